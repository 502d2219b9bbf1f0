package main

import (
	"archive/zip"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/tool/command"
)

// build is the kbench of one commit.
type build struct {
	name, commit, program string
}

// output runs a tool in a folder, and returns what it printed.
func output(ctx context.Context, folder, tool string, args ...string) (string, error) {
	var log strings.Builder
	cmd := exec.CommandContext(ctx, tool, args...)
	cmd.Dir, cmd.Stderr = folder, &log
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", tool, args[0], err, strings.TrimSpace(log.String()))
	}
	return string(out), nil
}

// newBuild builds a revision of the checkout at root in an empty folder, or for "" its working tree. The checkout is only read.
func newBuild(ctx context.Context, root, revision, folder string) (b build, err error) {
	b, source := build{name: revision, program: filepath.Join(folder, "kbench.exe")}, root
	if revision == "" {
		b.name, revision = "the working tree", "HEAD"
	} else {
		source = filepath.Join(folder, "source")
	}
	if b.commit, err = output(ctx, root, "git", "rev-parse", "--verify", "--end-of-options", revision+"^{commit}"); err != nil {
		return build{}, command.Usagef("%s is no commit of this checkout: fetch it, or name another with --base or --head", revision)
	}
	b.commit = strings.TrimSpace(b.commit)
	if source == root {
		var changes string
		if changes, err = output(ctx, root, "git", "status", "--porcelain"); changes != "" {
			b.commit += "-dirty"
		}
	} else {
		err = export(ctx, root, b.commit, source)
	}
	if err != nil {
		return build{}, err
	}
	if _, err := output(ctx, source, "go", "build", "-buildvcs=false", "-o", b.program, "./cmd/kbench"); err != nil {
		return build{}, fmt.Errorf("%s does not build: %w", b.name, err)
	}
	return b, nil
}

// addBackends appends to some names those of the other backends that the build can use.
func (b build) addBackends(ctx context.Context, names []string) ([]string, error) {
	list, err := output(ctx, "", b.program, "backends", "--json")
	if err != nil {
		return nil, err
	}
	var statuses []accel.Status
	err = json.Unmarshal([]byte(list), &statuses)
	for _, s := range statuses {
		if s.Available && !slices.Contains(names, string(s.Name)) {
			names = append(names, string(s.Name))
		}
	}
	return names, err
}

// export writes the files of a commit into a folder.
func export(ctx context.Context, root, commit, folder string) error {
	archive, err := output(ctx, root, "git", "archive", "--format=zip", "-0", commit)
	if err != nil {
		return err
	}
	files, err := zip.NewReader(strings.NewReader(archive), int64(len(archive)))
	if err != nil {
		return err
	}
	return os.CopyFS(folder, files)
}
