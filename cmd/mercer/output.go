package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/mercer-go/mercer/internal/atomicfile"
	"github.com/mercer-go/mercer/internal/command"
)

// checkOutput refuses, before any long work, a file that cannot be written or
// that would replace one of the others. An empty path is no file.
func checkOutput(path string, others ...string) error {
	if path == "" {
		return nil
	}
	if path == "-" {
		return command.Usagef("this output needs the name of a file, and - stands for a standard stream")
	}
	if dir, err := os.Stat(filepath.Dir(path)); err != nil || !dir.IsDir() {
		return fmt.Errorf("cannot write %s: there is no folder %s", path, filepath.Dir(path))
	}
	if slices.ContainsFunc(others, func(other string) bool { return replaces(path, other) }) {
		return command.Usagef("writing %s would replace a file that this command also uses: choose another name", path)
	}
	return atomicfile.Check(path)
}

// replaces reports whether writing to path would destroy other, which may be standard input or another output.
func replaces(path, other string) bool {
	out, err := os.Stat(path)
	if err != nil {
		a, _ := filepath.Abs(path)
		b, _ := filepath.Abs(other)
		return a == b
	}
	in, err := os.Stat(other)
	if other == "-" {
		in, err = os.Stdin.Stat()
	}
	return err == nil && out.Mode().IsRegular() && os.SameFile(in, out)
}
