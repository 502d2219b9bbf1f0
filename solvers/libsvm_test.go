package solvers_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/tool/realdata"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

func svmExported(t *testing.T, m solvers.Model) string {
	t.Helper()
	var file strings.Builder
	if err := (solvers.LIBSVM{}).Write(&file, m); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func svmThroughLIBSVM[M solvers.Model](t *testing.T, m M) M {
	t.Helper()
	return must(solvers.LIBSVM{}.Read(strings.NewReader(svmExported(t, m))))(t).(M)
}

func libsvmModelAt(t *testing.T, path string) svmModel {
	t.Helper()
	return must(solvers.LIBSVM{}.Read(bytes.NewReader(must(os.ReadFile(path))(t))))(t).(svmModel)
}

func TestLIBSVMRoundTrip(t *testing.T) {
	for _, classes := range []int{2, 4} {
		x, y := svmBlobs(80, classes, 0.5, 1)
		z := dataset.Normal(30, 2, 2)
		for name, fit := range svmKinds(t, kernels.RBF{LengthScale: 0.7}, true) {
			model := fit(x, y)
			imported := svmThroughLIBSVM(t, model)
			allNear(t, name, svmAnswers(t, reloaded(t, imported), z), svmAnswers(t, model, z), 1e-10)
			if svmExported(t, reloaded(t, imported)) != svmExported(t, model) {
				t.Errorf("%s: the second export differs from the first", name)
			}
		}
	}
}

// libsvmOutputIs checks a model against a file that svm-predict wrote for the points x.
func libsvmOutputIs(t *testing.T, path string, model svmModel, x dataset.Points) {
	t.Helper()
	header, rest, _ := strings.Cut(string(must(os.ReadFile(path))(t)), "\n")
	var got []float64
	if labels, ok := strings.CutPrefix(header, "labels"); ok {
		m := model.(*solvers.SVCModel)
		p := must(m.Probabilities(t.Context(), x))(t)
		for j := range p.RawMatrix().Rows {
			row := p.RawRowView(j)
			got = append(got, float64(m.Classes()[slices.Index(row, slices.Max(row))]))
			for _, label := range libsvmNumbers(t, labels) {
				got = append(got, row[slices.Index(m.Classes(), int(label))])
			}
		}
		allNear(t, "probabilities", got, libsvmNumbers(t, rest), 1e-6) // it prints six digits
		return
	}
	if m, ok := model.(solvers.Predictor[int]); ok {
		for _, label := range must(m.Predict(t.Context(), x))(t) {
			got = append(got, float64(label))
		}
	} else {
		got = svmValues(t, model, x)
	}
	allNear(t, "predictions", got, libsvmNumbers(t, header+" "+rest), 1e-9)
}

func libsvmNumbers(t *testing.T, text string) (numbers []float64) {
	for word := range strings.FieldsSeq(text) {
		numbers = append(numbers, must(strconv.ParseFloat(word, 64))(t))
	}
	return numbers
}

// libsvmData writes rows in LIBSVM's data format, numbered as a precomputed kernel's are if serial.
func libsvmData(t *testing.T, x *mat.Dense, y []int, serial bool) string {
	var text bytes.Buffer
	for i, label := range y {
		fmt.Fprint(&text, label)
		if serial {
			fmt.Fprintf(&text, " 0:%d", i+1)
		}
		for j, v := range x.RawRowView(i) {
			fmt.Fprintf(&text, " %d:%v", j+1, v)
		}
		fmt.Fprintln(&text)
	}
	return libsvmFile(t, text.String())
}

func libsvmFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// libsvmRun runs one of LIBSVM's programs, and returns the file that it writes.
func libsvmRun(t *testing.T, program string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skip(err)
	}
	path := filepath.Join(t.TempDir(), "output")
	if output, err := exec.CommandContext(t.Context(), program, append(args, path)...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", program, err, output)
	}
	return path
}

func TestAgainstLIBSVMsPrograms(t *testing.T) {
	types := map[string]string{"SVC": "-s 0 -c 2", "NuSVC": "-s 1 -n 0.63", "OneClass": "-s 2 -n 0.33", "SVR": "-s 3 -c 2 -p 0.3", "NuSVR": "-s 4 -c 2 -n 0.43"}
	for flags, k := range map[string]kernels.Kernel{
		"-t 0":                     kernels.Linear{},
		"-t 1 -d 2 -g 0.5 -r 1":    kernels.Polynomial{Degree: 2, Gamma: 0.5, Offset: 1},
		"-t 2 -g 2":                kernels.RBF{Gamma: 2},
		"-t 3 -g 0.03125 -r -0.25": kernels.Sigmoid{Gamma: 0.03125, Offset: -0.25},
		"-t 4":                     kernels.Precomputed{},
	} {
		for _, classes := range []int{2, 4} {
			x, y := svmBlobs(60, classes, 0.5, 3)
			z, truth := svmBlobs(100, classes, 1, 4)
			for i := range y {
				x.Set(i, 0, x.At(i, 0)+2) // the origin must lie outside, for a linear one-class SVM
				z.Set(i, 0, z.At(i, 0)+2)
			}
			slices.Reverse(y[:2]) // LIBSVM numbers the classes as they appear
			var train, test dataset.Points = x, z
			_, precomputed := k.(kernels.Precomputed)
			if precomputed {
				x, z = svmOracle{x, 1}.gram(x), svmOracle{x, 1}.gram(z)
				train, test = dataset.Precomputed(x, nil), dataset.Precomputed(z, nil)
			}
			trainFile, testFile := libsvmData(t, x, y, precomputed), libsvmData(t, z, truth, precomputed)
			for name, typeFlags := range types {
				t.Run(fmt.Sprintf("%s/%v/%d", name, k, classes), func(t *testing.T) {
					probability, modes := strings.HasSuffix(name, "SVC"), []string{"0"}
					if probability {
						modes = append(modes, "1")
					}
					ours := svmKinds(t, k, probability)[name](train, y)
					theirFile := libsvmRun(t, "svm-train", append(strings.Fields(typeFlags+" "+flags), "-e", "1e-8", "-b", modes[len(modes)-1], trainFile)...)
					theirs := libsvmModelAt(t, theirFile)
					for _, mode := range modes {
						libsvmOutputIs(t, libsvmRun(t, "svm-predict", "-b", mode, testFile, libsvmFile(t, svmExported(t, ours))), ours, test)
						libsvmOutputIs(t, libsvmRun(t, "svm-predict", "-b", mode, testFile, theirFile), theirs, test)
					}
					libsvmSameFit(t, ours, theirs, test)
				})
			}
		}
	}
}

// libsvmSameFit compares two fits of one problem, whose classes may be in any order.
func libsvmSameFit(t *testing.T, ours, theirs svmModel, z dataset.Points) {
	t.Helper()
	got, want := must(ours.MachineValues(t.Context(), z))(t), must(theirs.MachineValues(t.Context(), z))(t)
	for i, a := range ours.Machines() {
		j := slices.IndexFunc(theirs.Machines(), func(b solvers.Machine) bool {
			return min(a.Positive, a.Negative) == min(b.Positive, b.Negative) && max(a.Positive, a.Negative) == max(b.Positive, b.Negative)
		})
		var f mat.VecDense
		f.ScaleVec(svmSign(a, theirs.Machines()[j].Positive), want.ColView(j))
		// LIBSVM holds its kernel values in float32.
		allNear(t, "values", mat.Col(nil, i, got), f.RawVector().Data, 1e-4*mat.Norm(&f, math.Inf(1)))
	}
}

func TestPublishedLIBSVMModels(t *testing.T) {
	published := func(name string) string { return realdata.Path(t, "libsvm-models/"+name) }
	iris, _ := realdata.Classes(t, "libsvm-models/iris.svmdata")
	heart, _ := realdata.Classes(t, "libsvm/heart_scale")
	onBackends(t, func(t *testing.T, o solvers.Options) {
		libsvmOutputIs(t, published("iris.out"), solvers.Move(libsvmModelAt(t, published("iris.svmmodel")), o), iris)

		model := solvers.Move(libsvmModelAt(t, published("heart.svmmodel")), o).(*solvers.SVCModel)
		var got []float64
		for _, r := range mat.Col(nil, 1, must(model.Probabilities(t.Context(), heart))(t)) {
			p := asOldLIBSVMCoupled(r)
			got = append(got, math.Copysign(1, r-0.5), p, 1-p)
		}
		_, want, _ := strings.Cut(string(must(os.ReadFile(published("heart.out")))(t)), "labels 1 -1")
		allNear(t, "heart.out", got, libsvmNumbers(t, want), 1e-6)
	})
	for name, mode := range map[string]string{"heart.svmmodel": "1", "heart_one_class.svmmodel": "0"} {
		output := libsvmRun(t, "svm-predict", "-b", mode, realdata.Path(t, "libsvm/heart_scale"), published(name))
		libsvmOutputIs(t, output, libsvmModelAt(t, published(name)), heart)
	}
}

// asOldLIBSVMCoupled returns what the release that wrote heart.out printed for a
// two-class probability r. It ran pairwise coupling, whose exact answer is r, and
// stopped up to 0.005 short. LIBSVM 3.24 gives r itself, as Mercer does.
func asOldLIBSVMCoupled(r float64) float64 {
	p, v := []float64{0.5, 0.5}, []float64{1 - r, -r} // Q = v·vᵀ
	for {
		if e := floats.Dot(v, p); max(math.Abs(v[0]*e-e*e), math.Abs(v[1]*e-e*e)) < 0.005/2 {
			return p[0]
		}
		for i := range p {
			e := floats.Dot(v, p)
			p[i] += (e*e - v[i]*e) / (v[i] * v[i])
			floats.Scale(1/floats.Sum(p), p)
		}
	}
}

// libsvmSample has the machines f = x₁ − x₂, x₁ − x₃ and x₂ − x₃.
const libsvmSample = `svm_type c_svc
kernel_type linear
nr_class 3
total_sv 3
rho 0 0 0
label 7 2 5
probA -1 -1 -1
probB 0 0 0
nr_sv 1 1 1
SV
1 1 1:1
-1 1 2:1
-1 -1 3:1
`

func TestLIBSVMVotes(t *testing.T) {
	windows := "\ufeff" + strings.ReplaceAll(libsvmSample, "\n", " \r\n\r\n")
	cycle := strings.Replace(libsvmSample, "rho 0 0 0", "rho -9 9 -9", 1)
	z := mat.NewDense(4, 3, []float64{1, 0, 0, 0, 1, 0, 1, 1, 0, 0, 0, 0})
	for text, want := range map[string][]int{
		libsvmSample:                    {7, 2, 2, 5}, // a value of 0 votes for the later class
		windows:                         {7, 2, 2, 5},
		strings.TrimSpace(libsvmSample): {7, 2, 2, 5},
		cycle:                           {7, 7, 7, 7}, // tied votes go to the earliest
	} {
		model := must(solvers.LIBSVM{}.Read(strings.NewReader(text)))(t).(*solvers.SVCModel)
		if got := must(model.Predict(t.Context(), z))(t); !slices.Equal(got, want) {
			t.Errorf("labels %v, want %v from\n%s", got, want, text)
		}
		allNear(t, "w", svmCells(must(model.W())(t)), []float64{1, -1, 0, 1, 0, -1, 0, 1, -1}, 0)
	}
}

func TestLIBSVMZeroBased(t *testing.T) {
	text := strings.NewReplacer("1:1", "0:1", "2:1", "1:1", "3:1", "2:1").Replace(libsvmSample)
	model := must(solvers.LIBSVM{ZeroBased: true}.Read(strings.NewReader(text)))(t)
	if got := svmExported(t, model); got != libsvmSample {
		t.Errorf("counted from 1, the model is\n%s", got)
	}
}

var libsvmFaults = []struct{ old, new, cause string }{
	{libsvmSample, "", "ends before the line SV"},
	{libsvmSample, "+1 1:0.5 2:1\n", `line 1 of the LIBSVM model: "+1" is not a keyword`},
	{"c_svc", "c_svm", `svm_type "c_svm" is unknown`},
	{"c_svc", "nu_svr", "has nr_class 2"},
	{"linear", "cubic", `kernel_type "cubic" is unknown`},
	{"linear", "rbf", "no gamma"},
	{"linear", "rbf\ngamma 0", "gamma is 0"},
	{"linear", "rbf\ngamma -1", "gamma"},
	{"linear", "precomputed", "0:row"},
	{"nr_class 3", "nr_class 1", "two classes"},
	{"nr_class 3", "nr_class 2000000000", "rho has 3 values"},
	{"nr_class 3", "nr_class 3\nnr_class 3", "twice"},
	{"total_sv 3", "total_sv 2000000000", "add up"},
	{"label 7 2 5", "label 7 2 7", "listed twice"},
	{"label 7 2 5\n", "", "label has 0 values"},
	{"probB 0 0 0\n", "", "probB has 0"},
	{"nr_sv 1 1 1", "nr_sv 3 1 -1", "counts"},
	{"rho 0 0 0", "rho 0 nan 0", `line 5 of the LIBSVM model: "nan" is not a finite number`},
	{"-1 -1 3:1\n", "", "after 2 of its 3 support vectors"},
	{"-1 -1 3:1\n", "-1", "this has 1"},
	{"3:1\n", "3:1\n1 1\n", "more support vectors"},
	{"3:1", "3:", "not a finite number"},
	{"3:1", "3", "index:value"},
	{"3:1", "3:1 2:1", "must rise"},
	{"3:1", "0:1", "zero-based"},
	{"3:1", "4294967297:1", "32-bit"},
}

func TestLIBSVMRefusesDamagedFiles(t *testing.T) {
	for _, fault := range libsvmFaults {
		_, err := solvers.LIBSVM{}.Read(strings.NewReader(strings.Replace(libsvmSample, fault.old, fault.new, 1)))
		if refused(t, err, fault.cause); !errors.Is(err, solvers.ErrFormat) {
			t.Errorf("%v does not wrap ErrFormat", err)
		}
	}
}

func TestLIBSVMRefusesWhatItCannotHold(t *testing.T) {
	x, y := svmBlobs(30, 3, 0.5, 5)
	fit := func(s solvers.SVC) solvers.Model { return must(s.Fit(t.Context(), x, y))(t) }
	for cause, model := range map[string]solvers.Model{
		"against the rest":             fit(solvers.SVC{Kernel: kernels.RBF{}, Multiclass: solvers.OneVsAll}),
		"its kernel is laplacian":      fit(solvers.SVC{Kernel: kernels.Laplacian{}}),
		"one length scale":             fit(solvers.SVC{Kernel: kernels.RBF{LengthScales: []float64{1, 2}}}),
		"only constant is 1":           fit(solvers.SVC{Kernel: kernels.Constant{Value: 2}}),
		"not a support vector machine": must(solvers.Logistic{Kernel: kernels.RBF{}}.Fit(t.Context(), x, y))(t),
		"there is no model":            (*solvers.SVCModel)(nil),
	} {
		var file bytes.Buffer
		if refused(t, solvers.LIBSVM{}.Write(&file, model), cause); file.Len() > 0 {
			t.Errorf("a refused model wrote %q", &file)
		}
	}
}

func TestLIBSVMRenamesLabels(t *testing.T) {
	model := must(solvers.SVC{Kernel: kernels.Linear{}}.Fit(t.Context(), dataset.Normal(3, 2, 1), []int{1, 2, 3}))(t)
	var file strings.Builder
	if err := (solvers.LIBSVM{}).WriteRenamed(&file, model, map[int]int{1: 9, 3: 1}); err != nil {
		t.Fatal(err)
	}
	if want := strings.Replace(svmExported(t, model), "label 1 2 3", "label 9 2 1", 1); file.String() != want {
		t.Errorf("got\n%swant\n%s", &file, want)
	}
	refused(t, solvers.LIBSVM{}.WriteRenamed(&file, model, map[int]int{1: 2}), "one label")
}

// Whatever is read must predict without a panic, and survive both kinds of file.
func FuzzLIBSVM(f *testing.F) {
	f.Add(libsvmSample)
	f.Add("svm_type nu_svr\nkernel_type polynomial\ndegree 2\ngamma 1\ncoef0 0\nnr_class 2\ntotal_sv 1\nrho 1\nprobA 2\nSV\n1 2:3\n")
	f.Add("svm_type one_class\nkernel_type precomputed\nnr_class 2\ntotal_sv 1\nrho 1\nprob_density_marks 0 1 2 3 4 5 6 7 8 9\nSV\n1 0:3\n")
	for _, fault := range libsvmFaults {
		f.Add(strings.Replace(libsvmSample, fault.old, fault.new, 1))
	}
	f.Fuzz(func(t *testing.T, text string) {
		read, err := solvers.LIBSVM{}.Read(strings.NewReader(text))
		if err != nil {
			if !errors.Is(err, solvers.ErrFormat) {
				t.Fatalf("%v does not wrap ErrFormat", err)
			}
			return
		}
		model, z := read.(svmModel), dataset.Normal(2, 3, 1)
		again := svmThroughLIBSVM(t, reloaded(t, model))
		if svmExported(t, again) != svmExported(t, model) {
			t.Fatal("the second export differs from the first")
		}
		for _, points := range []dataset.Points{z, dataset.Precomputed(z, nil)} {
			if want, err := model.MachineValues(t.Context(), points); err == nil {
				allNear(t, "values", svmValues(t, again, points), svmCells(want), 0)
			}
		}
	})
}
