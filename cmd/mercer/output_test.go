//go:build unix

package main

import (
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"
)

const sparse = "0 1:100 2:7\n1 1:160 2:9\n0 1:110 2:8\n1 1:150 2:7\n"

// wantKept runs a call that must fail for the given cause, and leave a file as it was.
func (f *folder) wantKept(name, cause, line string, paths ...string) {
	f.Helper()
	before := f.read(name)
	if r := f.try(line, paths...); r.code == 0 || !strings.Contains(r.err, cause) || f.read(name) != before {
		f.Errorf("mercer %s: exit %d, want %q and %s untouched\n%s", line, r.code, cause, name, r.err)
	}
}

func TestAFailedRunLeavesTheEarlierModel(t *testing.T) {
	f := newFolder(t)
	f.write("data", small)
	f.run("fit svc data -o model")
	for _, verb := range []string{"fit", "tune"} {
		f.wantKept("model", "did not converge", verb+" krr @ --target bloom_days --method cg --lambda 1 -k rbf(gamma=1) --tol 1e-300 -o model", flowers)
	}
	before := f.read("model")
	closed, out, err := os.Pipe()
	must(0, err)
	must(0, closed.Close())
	defer out.Close()
	cmd := f.command(binary, "fit logistic data -o model")
	cmd.Stdout = out
	if _ = cmd.Run(); cmd.ProcessState.ExitCode() != 1 || f.read("model") != before || len(must(os.ReadDir(f.dir))) != 2 {
		t.Errorf("with nowhere to print: %v", cmd.ProcessState)
	}
}

func TestNoOutputReplacesAnotherKindOfFile(t *testing.T) {
	f := newFolder(t)
	f.write("data", small)
	f.write("other.csv", small)
	f.write("sparse", sparse)
	f.write("notes.svg", "# Notes\n\nFirst, this.\n")
	f.run("fit svc sparse -o model")
	f.wantKept("other.csv", "not a Mercer model", "fit svc data -o other.csv")
	f.wantKept("model", "not a CSV file", "cv svc data --folds 2 -o model")
	f.wantKept("sparse", "not a CSV file", "gram data -k rbf() -o sparse")
	f.wantKept("notes.svg", "not a CSV file", "predict model sparse -o notes.svg")
	f.wantKept("notes.svg", "not a picture", "plot model sparse -o notes.svg")
	f.wantKept("sparse", "not a LIBSVM model", "export model -o sparse")
	for range 2 {
		for _, line := range []string{"plot model sparse -o a.png", "plot model sparse -o a.svg", "export model -o svm", "predict model sparse -o other.csv"} {
			f.run(line)
		}
	}

	f.write("script.py", "import os\nprint(1)\n")
	f.write("new.csv", "x,y\n1,2\n")
	f.run("fit svc data -o table")
	f.wantKept("script.py", "not a CSV file", "predict table new.csv -o script.py")
	f.wantKept("data", "holds data", "predict table new.csv -o data")

	must(0, os.Mkdir(f.path("graphs"), 0o777))
	f.write("graphs/G_graph_indicator.txt", "1\n1\n2\n")
	f.write("graphs/G_A.txt", "1, 2\n")
	f.wantKept("graphs/G_A.txt", "would replace", "gram graphs -k wl() -o graphs/G_A.txt")
}

func TestRangesStayWithTheirModel(t *testing.T) {
	f := newFolder(t)
	f.write("data", sparse)
	f.run("fit svc data --scale standard -o scaled")
	f.run("fit svc data -o plain")
	f.write("mine.range", "mine\n")
	f.wantKept("mine.range", "--range", "export scaled -o mine")
	f.run("export scaled -o svm")
	f.run("export scaled -o svm")
	f.wantKept("svm", "svm.range", "export plain -o svm")
	f.wantKept("svm", "--scaled", "predict svm data")
	f.wantText(f.run("predict svm data --range svm.range").out, "\n0\n1\n0\n1\n")
}

func TestStreamsAreWrittenTo(t *testing.T) {
	f := newFolder(t)
	f.write("data", small)
	f.write("model", f.run("fit svc data -o /dev/stdout").out)
	for _, path := range []string{"/dev/stdout", "/dev/fd/3"} {
		f.write("log", "earlier\n")
		log := must(os.OpenFile(f.path("log"), os.O_WRONLY|os.O_APPEND, 0))
		cmd := f.command(binary, "predict model data -o "+path)
		if cmd.ExtraFiles = []*os.File{log}; path == "/dev/stdout" {
			cmd.Stdout = log
		}
		must(0, cmd.Run())
		must(0, log.Close())
		if got := f.read("log"); got != "earlier\nprediction\na\na\nb\nb\n" {
			t.Errorf("%s: got %q", path, got)
		}
	}
}

func TestAModelIsNoMoreReadableThanItsData(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o022))
	f := newFolder(t)
	wantMode := func(name string, want fs.FileMode) {
		t.Helper()
		if got := must(os.Stat(f.path(name))).Mode().Perm(); got != want {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
	f.write("data", sparse)
	for _, mode := range []fs.FileMode{0o644, 0o640, 0o600} {
		must(0, os.Chmod(f.path("data"), mode))
		for _, name := range []string{"model", "new" + mode.String()} {
			f.run("fit svc data -o " + name)
			wantMode(name, mode)
		}
	}
	f.run("export model -o svm")
	wantMode("svm", 0o600)

	f.stdin = sparse
	f.run("fit svc - -o piped")
	wantMode("piped", 0o600)

	must(0, os.Mkdir(f.path("private"), 0o700))
	f.write("private/data", sparse)
	for name, want := range map[string]fs.FileMode{"outside": 0o600, "private/inside": 0o644} {
		f.run("fit svc private/data -o " + name)
		wantMode(name, want)
	}
}
