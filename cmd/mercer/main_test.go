package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// These tests drive the built command, as a user does.
var binary string

var flowers = must(filepath.Abs("../../examples/data/flowers.csv"))

func TestMain(m *testing.M) {
	dir := must(os.MkdirTemp("", "mercer"))
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "mercer"+strings.TrimPrefix(filepath.Ext(os.Args[0]), ".test"))
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, ".").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	m.Run()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// folder is an empty working directory, in which a test runs commands.
type folder struct {
	*testing.T
	dir   string
	stdin string
}

func newFolder(t *testing.T) *folder { return &folder{T: t, dir: t.TempDir()} }

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) write(name, text string) { must(0, os.WriteFile(f.path(name), []byte(text), 0o666)) }

func (f *folder) read(name string) string { return string(must(os.ReadFile(f.path(name)))) }

type result struct {
	out, err string
	code     int
}

// command splits line at blanks, and puts the paths in place of each @.
func (f *folder) command(program, line string, paths ...string) *exec.Cmd {
	args := strings.Fields(line)
	for i, arg := range args {
		if arg == "@" {
			args[i], paths = paths[0], paths[1:]
		}
	}
	cmd := exec.CommandContext(f.Context(), program, args...)
	cmd.Dir = f.dir
	return cmd
}

func (f *folder) try(line string, paths ...string) result {
	return f.tryProgram(binary, line, paths...)
}

// tryProgram is try for any program.
func (f *folder) tryProgram(program, line string, paths ...string) result {
	var out, notes strings.Builder
	cmd := f.command(program, line, paths...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(f.stdin), &out, &notes
	if err := cmd.Run(); cmd.ProcessState == nil {
		f.Fatal(err)
	}
	return result{out.String(), notes.String(), cmd.ProcessState.ExitCode()}
}

// run is try for a call that must succeed.
func (f *folder) run(line string, paths ...string) result {
	f.Helper()
	r := f.try(line, paths...)
	if r.code != 0 {
		f.Fatalf("mercer %s %s: exit %d\n%s", line, paths, r.code, r.err)
	}
	return r
}

type object map[string]any

func (f *folder) json(line string, paths ...string) (o object) {
	f.Helper()
	must(0, json.Unmarshal([]byte(f.run(line+" --json", paths...).out), &o))
	return o
}

// number is NaN for a member that is absent, so that every comparison fails.
func (o object) number(name string) float64 {
	if v, ok := o[name].(float64); ok {
		return v
	}
	return math.NaN()
}

func (f *folder) wantText(text string, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			f.Errorf("no %q in:\n%.2000s", part, text)
		}
	}
}

func (f *folder) wantNear(what string, got, want, tolerance float64) {
	f.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		f.Errorf("%s is %v, want %v ± %v", what, got, want, tolerance)
	}
}

func (f *folder) wantAtLeast(what string, got, least float64) {
	f.Helper()
	if f.Logf("%s is %v", what, got); !(got >= least) {
		f.Errorf("%s is %v, want at least %v", what, got, least)
	}
}

func table(text string) [][]string { return must(csv.NewReader(bytes.NewBufferString(text)).ReadAll()) }

func number(cell string) float64 { return must(strconv.ParseFloat(cell, 64)) }
