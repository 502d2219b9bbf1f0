package solvers_test

import (
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/tool/realdata"
	"github.com/mercer-go/mercer/internal/tool/usage"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// measure times job, which returns its report. It returns the process's peak
// resident memory meanwhile, data included, or 0 anywhere but on Linux.
func measure(b *testing.B, job func() solvers.Report) (peak int64) {
	resetPeak(b)
	var report solvers.Report
	for b.Loop() {
		report = job()
	}
	b.Log(report)
	b.ReportMetric(float64(report.Iterations), "iterations")
	if peak = peakResident(b); peak > 0 {
		b.ReportMetric(float64(peak)/(1<<20), "peak-MiB")
	}
	return peak
}

// resetPeak lowers the peak to the bytes in use now, and returns it.
func resetPeak(tb testing.TB) int64 {
	debug.FreeOSMemory()
	if !usage.ResetPeak() && runtime.GOOS == "linux" {
		tb.Fatal("cannot reset the peak of resident memory")
	}
	return peakResident(tb)
}

func peakResident(tb testing.TB) int64 {
	peak := usage.Peak()
	if peak == 0 && runtime.GOOS == "linux" {
		tb.Fatal("cannot read the peak of resident memory")
	}
	return peak
}

// measureKRR times a fit, which must keep to its budget, and returns the RMSE at z.
func measureKRR(b *testing.B, s solvers.KRR, x, z *mat.Dense, y, truth []float64) float64 {
	var model *solvers.KRRModel
	peak := measure(b, func() solvers.Report {
		model = must(s.Fit(b.Context(), x, y))(b)
		return model.Report()
	})
	if s.Options.Memory > 0 && peak > s.Options.Memory {
		b.Errorf("%d bytes were resident under a budget of %d", peak, s.Options.Memory)
	}
	rmse := rootMeanSquare(must(model.Predict(b.Context(), z))(b), truth)
	b.ReportMetric(rmse, "RMSE")
	return rmse
}

func BenchmarkKRR(b *testing.B) {
	const n, d, tested = 8192, 16, 1000
	x, y := dataset.Regression(n+tested, d, 0.1, 1)
	for _, method := range []solvers.Method{solvers.Auto, solvers.Direct} {
		b.Run(fmt.Sprintf("n=%d/method=%s", n, method), func(b *testing.B) {
			s := solvers.KRR{Kernel: kernels.RBF{Gamma: 1. / d}, Lambda: 0.1, Tolerance: 1e-10, Method: method}
			measureKRR(b, s, rowRange(x, 0, n), rowRange(x, n, n+tested), y[:n], y[n:])
		})
	}
}

// The direct solve needs 10 GiB. The expected RMSE is PyTorch's.
func BenchmarkKRRKin40k(b *testing.B) {
	const n, all = 36000, 40000
	x, y := realdata.Kin40k(b, 0, all)
	run := func(name string, method solvers.Method, o solvers.Options) {
		b.Run(name, func(b *testing.B) {
			s := solvers.KRR{Kernel: kernels.RBF{Gamma: 0.25}, Lambda: 0.01, Method: method, Options: o}
			if rmse := measureKRR(b, s, rowRange(x, 0, n), rowRange(x, n, all), y[:n], y[n:]); math.Abs(rmse-0.0851181307) > 1e-9 {
				b.Errorf("the RMSE is %.10f, want 0.0851181307", rmse)
			}
		})
	}
	run("method=auto/budget=2GiB", solvers.Auto, solvers.Options{Memory: 2 << 30})
	run("method=auto/budget=default", solvers.Auto, solvers.Options{})
	run("method=direct/budget=default", solvers.Direct, solvers.Options{})
}

func BenchmarkKRRNystrom(b *testing.B) {
	const d, tested = 16, 10000
	draw := func(n int, seed uint64) (*mat.Dense, []float64) {
		x, y := dataset.Normal(n, d, seed), make([]float64, n)
		for i := range y {
			y[i] = math.Sin(x.At(i, 0)) + x.At(i, 1)*x.At(i, 2)/2
		}
		return x, y
	}
	z, truth := draw(tested, 2)
	s := solvers.KRR{Kernel: kernels.RBF{Gamma: 0.02}, Lambda: 0.1, Method: solvers.Nystrom, Centers: 4000, Options: solvers.Options{Memory: 2 << 30}}
	for _, n := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprintf("n=%d", n), func(b *testing.B) {
			x, y := draw(n, 1)
			b.ReportMetric(measureKRR(b, s, x, z, y, truth)/stat.StdDev(truth, nil), "RMSE/std")
		})
	}
}
