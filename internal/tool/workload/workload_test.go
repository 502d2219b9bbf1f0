package workload

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/internal/tool/results"
	"github.com/mercer-go/mercer/kernels"
)

func newJob(t *testing.T, s Spec, backend accel.Backend) *Job {
	t.Helper()
	w, err := New(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	j, err := w.On(t.Context(), string(backend), 0, 0)
	if err != nil {
		t.Fatal(err)
	}
	return j
}

func small(op string, p accel.Precision) Spec {
	if op == "search" {
		return Spec{Op: op, N: 30, D: 3, Precision: p}
	}
	return Spec{Op: op, N: 101, D: 5, Centers: 30, Precision: p}
}

func mustPass(t *testing.T, j *Job) results.Sample {
	t.Helper()
	s, err := j.Sample(t.Context())
	if err == nil {
		err = Verdict(s)
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestEveryOperationPasses(t *testing.T) {
	for _, backend := range accel.Backends() {
		for _, op := range Ops() {
			for _, p := range []accel.Precision{accel.Float64, accel.Float32} {
				// A search is hundreds of the fits that svm makes.
				if backend.Available && op != "search" {
					t.Run(op+"/"+p.String()+"/"+string(backend.Name), func(t *testing.T) {
						mustPass(t, newJob(t, small(op, p), backend.Name))
					})
				}
			}
		}
	}
}

// Moving the points between a run and its check makes the result a wrong one.
func TestEveryCheckCanFail(t *testing.T) {
	for _, op := range Ops() {
		t.Run(op, func(t *testing.T) {
			j := newJob(t, small(op, accel.Float64), accel.Auto)
			trial, err := j.op.start(t.Context(), j)
			if err != nil {
				t.Fatal(err)
			}
			if _, _, err := j.timer.Time(t.Context(), trial.reset, trial.run); err != nil {
				t.Fatal(err)
			}
			floats.Scale(1.05, j.X.(*points.Dense).Data[:j.N*j.D])
			relative, err := trial.check(map[string]float64{})
			if err != nil || relative <= j.op.limit[accel.Float64] {
				t.Errorf("the check gives %v and error %v", relative, err)
			}
		})
	}
}

func TestSearchPasses(t *testing.T) {
	mustPass(t, newJob(t, small("search", accel.Float64), accel.Auto))
}

func TestAWrongGradientFails(t *testing.T) {
	j := newJob(t, small("gp", accel.Float64), accel.Generic)
	mustPass(t, j)
	j.likelihood.change *= 1.01
	if s, err := j.Sample(t.Context()); err != nil || Verdict(s) == nil {
		t.Errorf("got %v and error %v", s, err)
	}
}

func write(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFiles(t *testing.T) {
	train := write(t, "three classes", "1 1:1\n1 1:1.2\n2 2:1\n2 2:1.3\n3 3:1\n3 3:0.9\n")
	test := write(t, "test", "1 1:1.1\n2 2:1 4:0.1\n3 3:1\n1 3:1\n")
	s := mustPass(t, newJob(t, Spec{Op: "predict", Data: train, Test: test, C: 10, Lambda: 3, Kernel: kernels.RBF{Gamma: 0.5}}, accel.Generic))
	if want := "Predict/data=threeclasses/test=test/n=6/d=3/kernel=rbf(gamma=0.5)/c=10/precision=f64"; s.Name != want || s.Metrics[results.Accuracy] != 0.75 {
		t.Errorf("got %v, want %s with accuracy 0.75", s, want)
	}
	dna := write(t, "dna.fasta", ">1\nACGTAC\n>1\nACGTTC\n>0\nGGGTTT\n>0\nGGTTTT\n")
	for _, op := range []string{"gram", "apply", "cholesky", "smo", "krr", "gp", "svm", "predict"} {
		mustPass(t, newJob(t, Spec{Op: op, Data: train, N: 4}, accel.Generic))
		mustPass(t, newJob(t, Spec{Op: op, Data: dna, Kernel: kernels.GapWeighted{Length: 2, Lambda: 0.5}}, accel.Generic))
	}
}

func TestBadWorkloads(t *testing.T) {
	table := write(t, "table.csv", "a,y\n1,0.5\n2,1\n")
	for want, s := range map[string]Spec{
		"unknown operation":          {Op: "sort"},
		"has 2 rows":                 {Op: "gram", Data: table, N: 3},
		"whole numbers":              {Op: "svm", Data: table},
		"none of mercer's flags":     {Op: "gram", Data: write(t, "ragged.csv", "a,b,y\n1,2,3\n4,5,6\n7,8\n")},
		"two classes":                {Op: "smo", N: 1},
		"memory for the points":      {Op: "apply", N: math.MaxInt},
		"memory for the Gram matrix": {Op: "cholesky", N: 400_000, D: 1},
	} {
		w, err := New(t.Context(), s)
		if err == nil {
			_, err = newJob(t, w.Spec, accel.Generic).Sample(t.Context())
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want an error with %q", s, err, want)
		}
	}
}

func TestTimerDiscardsItsFirstRun(t *testing.T) {
	timer := Timer{MinTime: time.Millisecond}
	var resets, runs int
	reset, run := func() error { resets++; return nil }, func() error { runs++; return nil }
	for sample := range 2 {
		resets, runs = 0, 0
		iterations, _, err := timer.Time(t.Context(), reset, run)
		if err != nil || resets != runs || iterations != runs-1+sample {
			t.Errorf("sample %d: %d iterations of %d runs and %d resets, error %v", sample, iterations, runs, resets, err)
		}
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := timer.Time(cancelled, reset, run); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancelling", err)
	}
}

var kept []byte

func TestTimerCountsWhatARunAllocates(t *testing.T) {
	const size = 1 << 20
	var timer Timer
	allocate := func(bytes int) func() error { return func() error { kept = make([]byte, bytes); return nil } }
	if _, _, err := timer.Time(t.Context(), allocate(4*size), allocate(size)); err != nil || timer.allocated < size || timer.allocated > 2*size || timer.objects < 1 {
		t.Errorf("a run that takes %d bytes gives %+v, and error %v", size, timer, err)
	}
}
