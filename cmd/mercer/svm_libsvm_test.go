package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/internal/tool/realdata"
)

// libsvm runs one of LIBSVM's own programs, and skips the test if that is not installed.
func (f *folder) libsvm(line string) result {
	f.Helper()
	name, args, _ := strings.Cut(line, " ")
	program, err := exec.LookPath(name)
	if err != nil {
		f.Skip(err)
	}
	return f.tryProgram(program, args)
}

// link returns the path of a link to mercer with the given name.
func (f *folder) link(name string) string {
	if err := os.Symlink(binary, f.path(name)); err != nil {
		f.Skip(err)
	}
	return f.path(name)
}

// writeBlobs writes overlapping classes, whose labels first occur in the order given, as the
// files train and test. train.k and test.k hold the same rows for a precomputed kernel.
func (f *folder) writeBlobs(labels ...int) {
	const n = 61
	random := rand.New(rand.NewPCG(1, 2))
	var training [][3]float64
	for _, name := range []string{"train", "test"} {
		rows := make([][3]float64, n)
		for i := range rows {
			for j := range rows[i] {
				rows[i][j] = math.Round(100*random.NormFloat64()) / 128
			}
			rows[i][i%len(labels)%3] += 1.5
		}
		if training == nil {
			training = rows
		}
		var vectors, kernel strings.Builder
		for i, x := range rows {
			fmt.Fprintf(&vectors, "%d 1:%v 2:%v 4:%v\n", labels[i%len(labels)], x[0], x[1], x[2])
			fmt.Fprintf(&kernel, "%d 0:%d", labels[i%len(labels)], i+1)
			for j, z := range training {
				fmt.Fprintf(&kernel, " %d:%v", j+1, math.Exp(-math.Hypot(x[0]-z[0], x[1]-z[1])))
			}
			fmt.Fprintln(&kernel)
		}
		f.write(name, vectors.String())
		f.write(name+".k", kernel.String())
	}
}

var (
	numeral = regexp.MustCompile(`-?\d+(\.\d+)?(e[-+]\d+)?`)
	// progress matches what depends on a solver's path and not on its result.
	progress = regexp.MustCompile(`(?m)^[.*]*\n|#iter = \d+|^WARNING.*\n`)
)

// wantAlike requires two texts to differ only in their numbers, and those by a tolerance that is relative above 1.
func (f *folder) wantAlike(what, got, want string, tolerance float64) {
	f.Helper()
	got, want = progress.ReplaceAllString(got, ""), progress.ReplaceAllString(want, "")
	near := func(a, b string) bool { return math.Abs(number(a)-number(b)) <= tolerance*max(1, math.Abs(number(b))) }
	if numeral.ReplaceAllString(got, "0") != numeral.ReplaceAllString(want, "0") ||
		!slices.EqualFunc(numeral.FindAllString(got, -1), numeral.FindAllString(want, -1), near) {
		f.Errorf("%s:\n%.1500s\nwant:\n%.1500s", what, got, want)
	}
}

// wantLIBSVMsFit trains with both programs, and has each predict from both models.
func (f *folder) wantLIBSVMsFit(flags, train, test string) {
	f.Helper()
	const tolerance = 2e-4 // LIBSVM rounds kernel values to float32
	want := f.libsvm("svm-train -e 1e-7 " + flags + " " + train + " theirs")
	f.wantAlike(flags, f.run("svm-train -e 1e-7 "+flags+" "+train+" ours").out, want.out, tolerance)
	header := func(model string) string { return strings.Split(f.read(model), "SV\n")[0] }
	if !strings.Contains(flags, "-d 0") { // whose γ has no effect, and is not kept
		f.wantAlike(flags+": the header", header("ours"), header("theirs"), tolerance)
	}
	f.wantAlike(flags+": predictions", f.wantLIBSVMsAnswers(test+" ours"), f.wantLIBSVMsAnswers(test+" theirs"), tolerance)
}

// wantLIBSVMsAnswers runs both programs' svm-predict, and returns the file that they agree on.
func (f *folder) wantLIBSVMsAnswers(args string) string {
	f.Helper()
	want, got := f.libsvm("svm-predict "+args+" want"), f.run("svm-predict "+args+" got")
	if got != want {
		f.Errorf("svm-predict %s: got %+v, want %+v", args, got, want)
	}
	if strings.Contains(want.out, "(regression)") {
		f.wantAlike(args, f.read("got"), f.read("want"), 1e-12)
	} else if f.read("got") != f.read("want") {
		f.Errorf("svm-predict %s wrote\n%.300swant\n%.300s", args, f.read("got"), f.read("want"))
	}
	return f.read("want")
}

func TestSVMTrainOnEveryTypeAndKernel(t *testing.T) {
	for _, svm := range []string{"-s 0 -c 2 -w7 2.7", "-s 1 -n 0.63", "-s 2 -n 0.33", "-s 3", "-s 4 -c 2 -n 0.43"} {
		t.Run(svm, func(t *testing.T) {
			t.Parallel()
			f := newFolder(t)
			f.writeBlobs(7, -2, 1)
			for _, kernel := range []string{"-t 0", "-t 1 -r 1", "", "-t 3 -g 0.01 -r -0.25"} {
				f.wantLIBSVMsFit(svm+" "+kernel, "train", "test")
			}
			f.wantLIBSVMsFit(svm+" -t 4", "train.k", "test.k")
		})
	}
}

func TestSVMTrainOrdersTwoLabelsAsLIBSVMDoes(t *testing.T) {
	f := newFolder(t)
	for _, labels := range [][]int{{-1, 1}, {0, 1}, {2, 1}} {
		f.writeBlobs(labels...)
		f.wantLIBSVMsFit("-w1 2", "train", "test")
	}
}

func TestSVMTrainOnOddInput(t *testing.T) {
	f := newFolder(t)
	f.writeBlobs(1, -1)
	f.write("odd", "-99 0:1 1:9999\n-99 1:0.2 2:-99\n5.5 0:3 1:1\n5 1:0.5 2:1 3:0\n1 1:2\n1 2:1\n1 1:3\n1 1:2.5\n1\n")
	f.write("one", "3 1:1\n3 2:1\n")
	f.write("empty", "")
	f.wantLIBSVMsFit("", "odd", "test") // which has a later index, and no index 0
	f.wantLIBSVMsFit("-s 3", "odd", "odd")
	f.wantLIBSVMsAnswers("empty ours")
	f.wantLIBSVMsFit("-t 1 -d 0", "train", "test")
	f.wantLIBSVMsFit("-g 0 -m 0.001 -h 0 -cost 3 -w+1 2 -w1 2 -w8 2 -n 7", "train", "odd")
	f.wantLIBSVMsFit("-s 1 -w1 9 -c 0 -m 1e30", "train", "test")
	f.wantLIBSVMsFit("-t 1", "one", "test")
	f.wantLIBSVMsFit("-b 1", "one", "test")
	f.wantLIBSVMsAnswers("-b 1 test ours")
}

func TestSVMPredictWithProbabilities(t *testing.T) {
	f := newFolder(t)
	f.writeBlobs(7, -2, 1)
	f.write("empty", "")
	probabilities := func(model string) string {
		return regexp.MustCompile(`(?m)^-?\d+ `).ReplaceAllString(f.wantLIBSVMsAnswers("-b 1 test "+model), "") // without the predicted labels
	}
	for _, flags := range []string{"-s 0", "-s 3"} {
		f.libsvm("svm-train -b 1 " + flags + " train theirs")
		f.run("svm-train -b 1 " + flags + " train ours")
		f.wantAlike("probabilities", probabilities("ours"), probabilities("theirs"), 0.15) // the two calibrate on different folds
		f.wantLIBSVMsAnswers("test ours")
		f.wantLIBSVMsAnswers("-q -b 1 empty ours")
	}
}

// LIBSVM 3.24 has no probabilities for one class. This is the layout of 3.37.
func TestSVMPredictWithOneClassProbabilities(t *testing.T) {
	f := newFolder(t)
	f.write("model", "svm_type one_class\nkernel_type linear\nnr_class 2\ntotal_sv 1\nrho 0\nprob_density_marks -5 -4 -3 -2 -1 1 2 3 4 5\nSV\n1 1:1\n")
	f.write("test", "1 1:2.5\n1 1:-9\n")
	f.run("svm-predict -b 1 test model got")
	if got, want := f.read("got"), "label normal outlier\n1 0.7 0.3\n-1 0.001 0.999\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	f.writeBlobs(1)
	f.run("svm-train -s 2 -b 1 train model")
	f.wantText(f.read("model"), "prob_density_marks")
}

func TestSVMTrainCrossValidatesOnLIBSVMsFolds(t *testing.T) {
	skipWithoutGNURand(t)
	f := newFolder(t)
	f.writeBlobs(7, -2, 1)
	f.write("lone", "1 1:1\n1 1:2\n1 1:3\n2 1:9\n")
	for _, args := range []string{"-v 4 train", "-v 3 -s 2 train", "-v 3 -s 4 train", "-v 3 -t 4 train.k", "-q -v 25 train", "-q -v 99 train", "-v 2 lone"} {
		f.wantAlike(args, f.run("svm-train -e 1e-7 "+args).out, f.libsvm("svm-train -e 1e-7 "+args).out, 2e-4)
	}
	if _, err := os.Stat(f.path("train.model")); err == nil {
		t.Error("cross-validation wrote a model")
	}
}

func skipWithoutGNURand(t *testing.T) {
	if exec.Command("getconf", "GNU_LIBC_VERSION").Run() != nil {
		t.Skip("LIBSVM's folds depend on the C library")
	}
}

func TestGridPyRunsOnALink(t *testing.T) {
	skipWithoutGNURand(t)
	f := newFolder(t)
	var programs []string
	for _, name := range []string{"python3", "svm-grid", "svm-train"} {
		path, err := exec.LookPath(name)
		if err != nil {
			t.Skip(err)
		}
		programs = append(programs, path)
	}
	search := func(svmTrain string) result {
		return f.tryProgram(programs[0], "@ -svmtrain @ -gnuplot null -out null -log2c -1,3,2 -log2g -1,-7,-3 @", programs[1], svmTrain, realdata.Path(t, "libsvm/heart_scale"))
	}
	if got, want := search(f.link("svm-train")), search(programs[2]); got != want || strings.Count(got.out, "[local]") != 9 {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}
