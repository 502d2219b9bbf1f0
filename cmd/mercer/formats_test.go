package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// withStones returns a folder that has one made-up problem in every format.
func withStones(t *testing.T) *folder {
	f := newFolder(t)
	for _, path := range must(filepath.Glob("../../dataset/testdata/stones*")) {
		f.write(filepath.Base(path), string(must(os.ReadFile(path))))
	}
	return f
}

const stonesArray, stonesMatrix = "stones.npy --labels stones-labels.npy", "stones-sparse.npz --labels stones-labels.npy"

func TestEveryFormatGivesTheSamePredictions(t *testing.T) {
	t.Parallel()
	f := withStones(t)
	files := []string{"stones.csv", stonesArray, "stones.npz", "stones.parquet", "stones-list.parquet", "stones.arff", "stones-sparse.arff"}
	f.run("fit svc stones.csv -o model")
	want := f.run("predict model stones.csv --decision")
	f.wantText(want.err, "accuracy")
	for _, training := range files {
		flags := map[string]string{"stones-list.parquet": " --target kind", "stones.npz": " --arrays X,y"}[training]
		f.run("fit svc " + training + flags + " -o model")
		for _, file := range append(files, stonesMatrix) {
			if got := f.try("predict model " + file + " --decision"); got.out != want.out || !strings.Contains(got.err, want.err) {
				t.Errorf("fitted to %s, %s gives\n%.200s\n%s", training, file, got.out, got.err)
			}
		}
		if f.stdin = f.read("stones.npy"); f.run("predict model - --decision").out != want.out {
			t.Errorf("fitted to %s, an array from a pipe gives other answers", training)
		}
	}
}

func TestModelsWithoutColumnsTakeEveryFormat(t *testing.T) {
	t.Parallel()
	f := withStones(t)
	f.write("y", strings.Repeat("1\n2\n3\n", 10))
	f.run("fit svc stones.npy --labels y --scale none -o dense")
	f.run("fit svc stones-sparse.npz --labels y -o sparse")
	f.run("export dense -o libsvm")
	want := f.run("predict dense stones.csv").out
	for _, model := range []string{"sparse", "libsvm"} {
		for _, file := range []string{"stones.npy", "stones.npz", "stones-sparse.npz", "stones.parquet", "stones-list.parquet", "stones.arff"} {
			if got := f.run("predict " + model + " " + file).out; got != want {
				t.Errorf("%s gives for %s\n%s", model, file, got)
			}
		}
	}
}

func TestColumnFlagsInEveryFormat(t *testing.T) {
	t.Parallel()
	f := withStones(t)
	f.write("weights", strings.Repeat("1\n2\n3\n", 10))
	f.write("weighted.arff", strings.NewReplacer("jade\n", "jade,{2}\n", "opal\n", "opal,{3}\n").Replace(f.read("stones.arff")))
	answers := func(fit string) string {
		f.run("fit " + fit + " -o model")
		return f.run("predict model stones.npy").out
	}
	for _, alike := range [][]string{
		{"pca stones.csv --ignore kind", "pca stones.npz", "pca " + stonesArray, "pca stones-list.parquet --features v"},
		{"pca stones.npz --weights weight", "pca stones.npy --weights weights", "pca weighted.arff --target kind"},
		{"pca stones.csv --target kind --kernel on([a,b,c],linear())", "pca stones-list.parquet --target kind --kernel on([v],linear())"},
	} {
		want := answers(alike[0])
		for _, fit := range alike[1:] {
			if got := answers(fit); got != want {
				t.Errorf("%s gives\n%.100s\nand %s\n%.100s", fit, got, alike[0], want)
			}
		}
	}
	f.wantText(f.try("fit gpc weighted.arff -o model").err, "gpc takes none")
	f.wantText(f.try("fit krr stones-list.parquet -o model").err, `the last column is the list "v"`)
}

func TestNameThatImpliesAnotherFormat(t *testing.T) {
	t.Parallel()
	f := withStones(t)
	f.run("fit one-class stones.npy -o model")
	for _, line := range []string{"export model -o new.onnx", "export model -o new.PMML", "predict model stones.npy -o new.parquet"} {
		if r := f.try(line); r.code != 2 || must(filepath.Glob(f.path("new*"))) != nil {
			t.Errorf("%s: exit %d, %s", line, r.code, r.err)
		}
	}
}
