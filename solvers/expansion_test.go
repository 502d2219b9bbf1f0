package solvers

import (
	"os"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// Float64 would give the same labels, and hide it if float32 settled none.
func TestFloat32SettlesNearlyAllLabels(t *testing.T) {
	x, y := dataset.Moons(4000, 0.3, 1)
	m, err := SVC{Kernel: kernels.RBF{Gamma: 1}}.Fit(t.Context(), x, y)
	if err != nil {
		t.Fatal(err)
	}
	uncertain, err := m.labelInFloat32(t.Context(), points.FromMatrix(x), m.rule(), make([]int, len(y)))
	if err != nil || len(uncertain) > len(y)/100 {
		t.Errorf("%d of %d labels are left to float64, and the error is %v", len(uncertain), len(y), err)
	}
}

// BenchmarkPredictOneRow is a server's path: one point of 16 features against 1,000 vectors.
func BenchmarkPredictOneRow(b *testing.B) {
	const n, d = 1000, 16
	x, y := dataset.Regression(n, d, 0.1, 1)
	_, labels := dataset.Classification(n, d, 0.1, 2)
	z, rbf := dataset.Normal(1, d, 3), kernels.RBF{}
	b.Run("krr", func(b *testing.B) { benchmarkPredict(b, KRR{Kernel: rbf, Lambda: 0.1}, x, y, z) })
	b.Run("logistic", func(b *testing.B) { benchmarkPredict(b, Logistic{Kernel: rbf}, x, labels, z) })
	// The labels are those of other points, so nearly all are support vectors.
	b.Run("svc", func(b *testing.B) { benchmarkPredict(b, SVC{Kernel: kernels.RBF{Gamma: 0.25}}, x, labels, z) })
}

func benchmarkPredict[Y Target](b *testing.B, s Solver[Y], x dataset.Points, y []Y, z dataset.Points) {
	m, err := s.fit(b.Context(), x, y)
	if err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := m.Predict(b.Context(), z); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(len(m.(interface{ Support() []int }).Support())), "vectors")
}

func TestReleasedLinearModelsPredictThroughTheirWeights(t *testing.T) {
	for name, linear := range map[string]bool{"svr_linear": true, "svr_dense": false} {
		file, err := os.Open("testdata/format1/" + name + ".model")
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		model, err := Read(file)
		if err != nil {
			t.Fatal(err)
		}
		m := model.(*SVRModel)
		_, d := m.SupportVectors().Dims()
		if _, err := m.Predict(t.Context(), mat.NewDense(1, d, nil)); err != nil {
			t.Fatal(err)
		}
		if got := m.exact.blocks[0].collapsed.Load() != nil; got != linear {
			t.Errorf("whether %s has weights is %t", name, got)
		}
	}
}
