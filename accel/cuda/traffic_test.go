package cuda_test

import (
	"fmt"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/accel/cuda"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// The counts are those of a process's first fit, with the start-up check. Left to
// choose, the first card factors in float64, and the second tries an iteration and then float32.
func TestARidgeFitSeldomWaitsOrAllocates(t *testing.T) {
	d := normals(2000, 16)
	for name, c := range map[string]struct {
		card   *cuda.Card
		method solvers.Method
	}{
		"A100":    {&cuda.Card{Attributes: cuda.A100}, solvers.Auto},
		"GeForce": {&cuda.Card{Attributes: cuda.GeForce}, solvers.Auto},
		"CG":      {&cuda.Card{Attributes: cuda.A100}, solvers.CG},
	} {
		t.Run(name, func(t *testing.T) {
			insert(t, c.card, false)
			r := krr(solvers.KRR{Kernel: kernels.RBF{Gamma: 1. / 16}, Lambda: 0.1, Method: c.method}, d).must(t, solvers.Options{Backend: accel.CUDA}).Report()
			traffic := c.card.Traffic()
			t.Logf("%v: %+v", r, traffic)
			// Another card may round its way to an iteration or two more.
			if traffic.Waits > int64(max(100, 25+2*r.Iterations)) || traffic.Allocations > 20 || traffic.Launches > 600 || traffic.Uploaded+traffic.Downloaded > 5*mib {
				t.Error("that is too much")
			}
		})
	}
}

func TestNystromUploadsItsRowsOnceIfTheyFit(t *testing.T) {
	const n, width, rowsBytes = 8000, 40, 8 * 8000 * 40
	d := normals(n, width)
	f := krr(solvers.KRR{Kernel: kernels.RBF{Gamma: 1. / width}, Lambda: 1e-3, Method: solvers.Nystrom, Centers: 20}, d)
	want := answers(t, f.must(t, solvers.Options{Backend: accel.Generic}), d.x)
	for _, memory := range []int64{0, 4 * mib} {
		t.Run(fmt.Sprint("memory=", memory), func(t *testing.T) {
			card := insert(t, new(cuda.Card), false)
			m := f.must(t, solvers.Options{Backend: accel.CUDA, Memory: memory})
			// Besides the rows there are the targets, and a sample for the preconditioner.
			times, overlapped, iterations := float64(card.Traffic().Uploaded)/rowsBytes, float64(card.SideUploads)/rowsBytes, float64(m.Report().Iterations)
			t.Logf("%.2f uploads in %v iterations, of which %.2f beside the work", times, iterations, overlapped)
			if iterations < 5 || memory == 0 && times > 1.15 || memory > 0 && (overlapped < iterations/2 || overlapped < times-0.15) {
				t.Fail()
			}
			if got := answers(t, m, d.x); !floats.EqualApprox(got, want, 1e-4) {
				t.Errorf("got %v, want %v", got[:5], want[:5])
			}
		})
	}
}

// The budget holds the rows, and not their kernel values.
func TestNystromLogisticKeepsItsRowsToo(t *testing.T) {
	const n, width = 10_000, 2
	card, d := insert(t, new(cuda.Card), false), normals(n, width)
	s := solvers.Logistic{Kernel: rbf, Method: solvers.Nystrom, Centers: 40, MaxIterations: 2, Options: solvers.Options{Backend: accel.CUDA, Memory: 4 * mib}}
	m, err := s.Fit(t.Context(), d.x, d.labels)
	if m == nil {
		t.Fatal(err)
	}
	if times := float64(card.SideUploads) / (8 * n * width); times < 1 || times > 1.5 || strings.Contains(m.Report().Reason, "stored") {
		t.Errorf("%.2f uploads by %v", times, m.Report())
	}
}

func TestAGramMatrixCrossesOnce(t *testing.T) {
	const n = 300
	card := insert(t, new(cuda.Card), false)
	if _, err := accel.Gram(t.Context(), rbf, dataset.Normal(n, 4, 1), accel.Options{Backend: accel.CUDA}); err != nil {
		t.Fatal(err)
	}
	if traffic := card.Traffic(); traffic.Uploaded > n*n || traffic.Downloaded > 8*n*n+100 {
		t.Errorf("%+v", traffic)
	}
}
