package solvers_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/tool/realdata"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// measureLikelihood times one likelihood with its gradient by a length scale for each feature.
func measureLikelihood(b *testing.B, x dataset.Points, y []float64, lengthScale, noise float64) {
	_, d := x.Dims()
	s := solvers.GP{Kernel: kernels.RBF{LengthScales: filled(lengthScale, d)}, Noise: noise}
	measure(b, func() solvers.Report { return must(s.Likelihood(b.Context(), x, y))(b).Report })
}

func BenchmarkGPLikelihood(b *testing.B) {
	const n, d = 2048, 16
	b.Run(fmt.Sprintf("n=%d", n), func(b *testing.B) {
		x, y := dataset.Regression(n, d, 0.1, 1)
		measureLikelihood(b, x, y, math.Sqrt(d/2), 0.1)
	})
}

// This is the size at which to compare GPUs. It needs 2 GiB.
func BenchmarkGPKin40k(b *testing.B) {
	x, y := realdata.Kin40k(b, 0, 16384)
	measureLikelihood(b, x, y, math.Sqrt2, 0.01)
}

func BenchmarkGPMaunaLoa(b *testing.B) {
	s, x, y := maunaLoa(b)
	var model *solvers.GPModel
	measure(b, func() solvers.Report {
		model = must(s.Fit(b.Context(), x, y))(b)
		return model.Report()
	})
	b.ReportMetric(likelihoodOf(model), "log-likelihood")
}

// BenchmarkGPAdd adds one point to the same model again and again, and then to each result in turn.
func BenchmarkGPAdd(b *testing.B) {
	const n, more = 1000, 200
	x, y := dataset.Regression(n+more, 6, 0.1, 1)
	first := must(solvers.GP{Kernel: bell, Noise: 0.1}.Fit(b.Context(), rowRange(x, 0, n), y[:n]))(b)
	for _, chain := range []int{1, more} {
		b.Run(fmt.Sprintf("n=%d/chain=%d", n, chain), func(b *testing.B) {
			model := first
			for i := n; b.Loop(); i++ {
				if i == n+chain {
					model, i = first, n
				}
				model = must(model.Add(b.Context(), rowRange(x, i, i+1), y[i:i+1]))(b)
			}
		})
	}
}

// BenchmarkGPApprox fits nine tenths of a table and tests the rest, beside exact KRR
// with the settings that mercer defaults to and with those that suit kin40k.
func BenchmarkGPApprox(b *testing.B) {
	for _, table := range []string{"kin40k", "protein"} {
		points, y := realdata.XY(b, "tables/"+table+".csv")
		all := points.(*mat.Dense)
		rows, d := all.Dims()
		for j := range d {
			values := mat.Col(nil, j, all)
			floats.Scale(1/stat.StdDev(values, nil), values)
			all.SetCol(j, values)
		}
		n := rows * 9 / 10
		x, z := rowRange(all, 0, n), rowRange(all, n, rows)
		b.Run("data="+table+"/fit=approx", func(b *testing.B) {
			var model *solvers.GPModel
			measure(b, func() solvers.Report {
				model = must(approxGP(d).Fit(b.Context(), x, y[:n]))(b)
				return model.Report()
			})
			rmse, coverage := bandScores(b, model, z, y[n:])
			b.ReportMetric(rmse, "RMSE")
			b.ReportMetric(coverage, "coverage")
		})
		b.Run("data="+table+"/fit=krr-default", func(b *testing.B) { measureKRR(b, solvers.KRR{Kernel: kernels.RBF{}, Lambda: 0.1}, x, z, y[:n], y[n:]) })
		if table == "kin40k" {
			b.Run("data=kin40k/fit=krr-tuned", func(b *testing.B) {
				measureKRR(b, solvers.KRR{Kernel: kernels.RBF{Gamma: 0.25}, Lambda: 0.01}, x, z, y[:n], y[n:])
			})
		}
	}
}
