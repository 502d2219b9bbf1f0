package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// mockKbench gives gram a fixed time, and logs its turns. Where that time is 100 it is the base,
// which lacks svm and has a backend called lost. The other crashes on gp.
const mockKbench = `package main

import ("os"; "slices")

const time = "%d"

func main() {
	log, _ := os.OpenFile(os.Getenv("TURNS"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	println("GODEBUG: a warning")
	switch {
	case slices.Contains(os.Args, "backends"):
		os.Stdout.WriteString("[{\"name\": \"lost\", \"available\": true}]")
	case slices.Contains(os.Args, "lost") && time == "100":
		os.Stdout.WriteString("BenchmarkGram/backend=lost 1 5 ns/op\n")
	case slices.Contains(os.Args, "gp") && time == "100":
		os.Stdout.WriteString("BenchmarkGP 1 5 ns/op\n")
	case slices.Contains(os.Args, "gp"), slices.Contains(os.Args, "lost"):
		panic("crashed")
	case slices.Contains(os.Args, "svm") && time == "100":
		println("kbench: --op must be one of gram\nRun 'kbench --help' for usage.")
		os.Exit(2)
	case slices.Contains(os.Args, "svm"):
		os.Stdout.WriteString("BenchmarkSVM 1 5 ns/op\n")
	default:
		log.WriteString(time + " ")
		os.Stdout.WriteString("BenchmarkGram 1 " + time + " ns/op\n")
	}
}
`

func TestGate(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	checkout, kept := t.TempDir(), t.TempDir()
	git := func(args ...string) string {
		out, err := output(t.Context(), checkout, "git", append([]string{"-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"}, args...)...)
		if err != nil {
			t.Fatal(err)
		}
		return strings.TrimSpace(out)
	}
	source, turns := filepath.Join(checkout, "cmd", "kbench"), filepath.Join(kept, "turns")
	if err := os.MkdirAll(source, 0o777); err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(checkout, "go.mod"), "module mock\n\ngo 1.26\n")
	write(t, filepath.Join(source, "main.go"), fmt.Sprintf(mockKbench, 100))
	git("init")
	git("add", ".")
	git("commit", "-m", "base")
	write(t, filepath.Join(source, "main.go"), fmt.Sprintf(mockKbench, 120))
	t.Chdir(source)
	t.Setenv("TURNS", turns)

	const line = "gate --base HEAD --precision f64 --backend generic"
	out, _ := kbench(t, 1, line+" --op gram,svm,gp --samples", kept)
	contains(t, words(out), "+20.00% (+20% to +20%, 8 pairs) FAIL: slower by more than 10%", "- added", "GP-1 5.000 ns - - FAIL: the new one did not run: panic: crashed", "2 of 3", git("rev-parse", "HEAD")+"-dirty")
	if got, want := load(t, turns), strings.Repeat("100 120 120 100 ", 4); got != want {
		t.Errorf("the turns were %s, want %s", got, want)
	}
	if changed := git("status", "--porcelain"); changed != "M cmd/kbench/main.go" {
		t.Errorf("the checkout now has %q", changed)
	}
	out, _ = kbench(t, 1, "compare --paired", filepath.Join(kept, "old.txt"), filepath.Join(kept, "new.txt"))
	contains(t, out, "8 pairs", "2 of 3")

	out, _ = kbench(t, 0, line+" --op gram --head HEAD")
	contains(t, out, "1 passed")
	out, _ = kbench(t, 1, "gate --base HEAD --precision f64 --op gram --ignore time")
	contains(t, out, "Gram/backend=lost", "1 of 2")
	_, log := kbench(t, 2, "gate --base nowhere")
	contains(t, log, "nowhere is no commit")
}
