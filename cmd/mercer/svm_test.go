package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSVMToolsUnderTheirOwnNames(t *testing.T) {
	f := newFolder(t)
	must(0, os.Mkdir(f.path("data"), 0o777))
	f.write("data/rows.txt", "1 1:1\n-1 1:-1\n")
	train, predict := f.link("svm-train"), f.link("svm-predict.exe")
	for _, flags := range []string{"-b 1", "-b 0", "-b 0"} { // each replaces the files of the last
		if r := f.tryProgram(train, flags+" -q -d 2.0 data/rows.txt"); r != (result{}) {
			t.Errorf("svm-train: %+v", r)
		}
		if r := f.tryProgram(predict, flags+" data/rows.txt rows.txt.model out"); r != (result{out: "Accuracy = 100% (2/2) (classification)\n"}) {
			t.Errorf("svm-predict: %+v", r)
		}
	}
	if got := f.read("out"); got != "1\n-1\n" {
		t.Errorf("the predictions are %q", got)
	}
	// Two points at ±1 take one step, to α = ½ and w = 1.
	f.wantText(f.run("svm-train -t 0 data/rows.txt @", os.DevNull).out, "#iter = 1\nnu = 0.500000\nobj = -0.500000, rho = 0.000000\nnSV = 2, nBSV = 0\nTotal nSV = 2\n")
	if filepath.Separator == '/' {
		f.wantText(f.run("svm-predict data/rows.txt rows.txt.model /dev/stdout").out, "1\n-1\nAccuracy")
	}
	f.wantText(f.run("svm-train --help").out, "Usage: svm-train")
}

func TestSVMToolsWarnAndGoOn(t *testing.T) {
	f := newFolder(t)
	f.writeBlobs(1, -1)
	f.write("fractions", "0.5 1:1\n1.5 1:2\n")
	f.write("titled", "my own rows\n"+f.read("train"))
	f.write("mixed", strings.Repeat("1 1:1\n-1 1:1\n", 4))
	for args, warning := range map[string]string{
		"-w5 2 train":      "-w5 has no effect",
		"-v 100 train":     "each row is a fold",
		"train model -c 2": "ignored: -c 2",
		"fractions":        "0.5 is class 0",
		"titled":           "are skipped",
		"-e 1e-300 train":  "stopped short",
		"-s 1 -v 2 mixed":  "count as wrong",
	} {
		if r := f.run("svm-train -q " + args); !strings.Contains(r.err, warning) || strings.Count(r.err, "WARNING") != 1 {
			t.Errorf("%s: got %q, want one warning of %q", args, r.err, warning)
		}
	}
}

// The machines of so many classes need more memory than the rows and the cache account for.
func TestSVMTrainOutgrowsATinyCache(t *testing.T) {
	f := newFolder(t)
	var rows strings.Builder
	for i := range 40 {
		fmt.Fprintf(&rows, "%d 1:%[1]d\n", i)
	}
	f.write("train", rows.String())
	f.wantText(f.run("svm-train -m 1e-9 train").out, "Total nSV = 40")
	f.wantText(f.run("svm-train -m 1e-9 -s 3 -v 2 train").out, "Cross Validation")
}

func TestSVMToolsFailAndLoseNothing(t *testing.T) {
	f := newFolder(t)
	f.writeBlobs(1, 1, -1)
	f.run("svm-train train model")
	f.write("unlabelled", "1:1\n")
	f.write("bare", "1\n-1\n")
	f.write("huge", "1 1:1\n1e10 1:2\n")
	f.write("serial", "1 0:1 1:1 2:0\n-1 0:3 1:0 2:1\n")
	f.write("empty", "")
	train, model := f.read("train"), f.read("model")
	for line, cause := range map[string]string{
		"svm-train":                         "usage",
		"svm-train -h":                      "usage",
		"svm-train -x 1 train":              "usage",
		"svm-train -t rbf train":            "usage",
		"svm-train -c 0,5 train":            "usage",
		"svm-train -w1.5 2 train":           "usage",
		"svm-train -v 1 train":              "usage",
		"svm-train -s 5 train":              "-s is 5",
		"svm-train -c 0 train model":        "-c is 0",
		"svm-train -e 0 train model":        "-e is 0",
		"svm-train -s 2 -n 0 train model":   "-n is 0",
		"svm-train -s 1 -n 0.9 train model": "nu is infeasible",
		"svm-train -w1 0 train model":       "-w1 is 0",
		"svm-train -t 4 serial model":       "0:i",
		"svm-train bare model":              "give -g",
		"svm-train huge model":              "32 bits",
		"svm-train empty model":             "no rows",
		"svm-train absent model":            "absent",
		"svm-train test train":              "would be lost",
		"svm-predict test model":            "usage",
		"svm-predict -b 1 test model out":   "no probabilities",
		"svm-predict unlabelled model out":  "line 1",
		"svm-predict test train out":        "LIBSVM model",
		"svm-predict test model train":      "would be lost",
		"svm-predict test model model":      "would be lost",
	} {
		r := f.try(line)
		if r.code != 1 || !strings.HasPrefix(r.err, "ERROR: ") || !strings.Contains(r.err, cause) || strings.HasPrefix(r.out, "Usage: ") != (cause == "usage") {
			t.Errorf("%s: got %+v, want exit 1 and %q", line, r, cause)
		}
	}
	if f.read("train") != train || f.read("model") != model {
		t.Error("a failure changed a file")
	}
}
