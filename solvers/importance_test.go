package solvers_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// importanceData has half of its values zero, and targets that follow the second of four features. The third is all zero.
func importanceData() (x *mat.Dense, y []float64, labels []int) {
	x = dataset.Normal(40, 4, 1)
	x.Apply(func(_, j int, v float64) float64 { return max(v, 0) * math.Abs(float64(j-2)) }, x)
	y = mat.Col(nil, 1, x)
	for _, v := range y {
		labels = append(labels, int(math.Ceil(min(v, 1))))
	}
	return x, y, labels
}

// wantPlainImportance compares the importances with those from shuffling a whole copy of x and predicting every row.
func wantPlainImportance[Y solvers.Target](t *testing.T, m solvers.Predictor[Y], x *mat.Dense, y []Y, metric solvers.Metric, sign float64) {
	t.Helper()
	const repeats, seed = 3, 7
	weights := floats.Span(make([]float64, len(y)), 1, 3)
	score := func(x *mat.Dense) float64 {
		return metric.Of(must(solvers.Score(y, must(solvers.PredictAll(t.Context(), m, x))(t), weights))(t))
	}
	random, drops := rand.New(rand.NewPCG(seed, 0)), make([][]float64, 4)
	for range repeats {
		order := random.Perm(len(y))
		for j := range drops {
			z := mat.DenseCopyOf(x)
			z.SetCol(j, points.Take(mat.Col(nil, j, x), order))
			drops[j] = append(drops[j], sign*(score(x)-score(z)))
		}
	}
	// One more row, of weight zero, must neither be scored nor give its values to others.
	padded := must(dataset.Subset(x, append([]int{0}, points.Range(0, len(y))...)))(t).(*mat.Dense)
	padded.SetRow(0, []float64{9, 9, 0, 9})
	before := mat.DenseCopyOf(padded)
	for features, set := range map[int]dataset.Points{4: padded, 3: points.ToSparse(points.FromMatrix(padded))} {
		set = dataset.WithWeights(set, append([]float64{0}, weights...))
		got := must(solvers.PermutationImportance(t.Context(), m, set, append(y[:1:1], y...), solvers.Permutation{Metric: metric, Repeats: repeats, Seed: seed}))(t)
		near(t, "the score", got.Score, score(x), 1e-9)
		if len(got.Features) != features || got.Metric != metric || !mat.Equal(padded, before) {
			t.Fatalf("%d features by %s, want %d by %s, with the points unchanged", len(got.Features), got.Metric, features, metric)
		}
		for _, f := range got.Features {
			want := drops[f.Feature]
			mean := (want[0] + want[1] + want[2]) / 3
			allNear(t, string(metric), f.Drops, want, 1e-9)
			near(t, "the mean", f.Mean, mean, 1e-9)
			near(t, "the deviation", f.Std, floats.Distance(want, []float64{mean, mean, mean}, 2)/math.Sqrt2, 1e-9)
			if f.Feature != 1 && f.Mean >= got.Features[1].Mean {
				t.Errorf("by %s, noise in feature %d matters as much as the signal: %+v", metric, f.Feature, got.Features)
			}
		}
	}
}

func TestImportanceMatchesPlainShuffling(t *testing.T) {
	x, y, labels := importanceData()
	k := kernels.RBF{Gamma: 0.2}
	gp := must(solvers.GP{Kernel: k, Noise: 0.1}.Fit(t.Context(), x, y))(t)
	wantPlainImportance(t, gp, x, y, solvers.ByRMSE, -1)
	wantPlainImportance(t, gp, x, y, solvers.ByR2, 1)
	wantPlainImportance(t, gp, x, y, solvers.ByLogLoss, -1)
	svc := must(solvers.SVC{Kernel: k, C: 10, Probability: true}.Fit(t.Context(), x, labels))(t)
	wantPlainImportance(t, svc, x, labels, solvers.ByAccuracy, 1)
	wantPlainImportance(t, svc, x, labels, solvers.ByLogLoss, -1)
	wantPlainImportance(t, must(solvers.Logistic{Kernel: k, Lambda: 0.1}.Fit(t.Context(), x, labels))(t), x, labels, solvers.ByAUC, 1)
}

func TestImportanceOfVeryWideSparsePoints(t *testing.T) {
	const far = 2_000_000_000
	x := must(dataset.Sparse([]dataset.SparseVector{{Index: []int{far}, Value: []float64{1}}, {Index: []int{5}, Value: []float64{1}}, {}, {}}))(t)
	y := []float64{1, 0, 0, 0}
	m := must(solvers.KRR{Kernel: kernels.Linear{}, Lambda: 0.01}.Fit(t.Context(), x, y))(t)
	got := must(solvers.PermutationImportance(t.Context(), m, x, y, solvers.Permutation{}))(t)
	if f := got.Features; got.Metric != solvers.ByRMSE || len(f) != 2 || f[0].Feature != 5 || f[1].Feature != far || f[1].Mean < 0.1 || len(f[1].Drops) != 5 {
		t.Errorf("the importances are %+v", got)
	}
}

func TestImportanceStopsAndRefuses(t *testing.T) {
	x, y, _ := importanceData()
	m := must(solvers.KRR{Kernel: kernels.RBF{}, Lambda: 0.1}.Fit(t.Context(), x, y))(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var told []solvers.Progress
	_, err := solvers.PermutationImportance(ctx, m, x, y, solvers.Permutation{Progress: func(p solvers.Progress) { told = append(told, p); cancel() }})
	if !errors.Is(err, context.Canceled) || !slices.Equal(told, []solvers.Progress{{Stage: "importance", Done: 1, Total: 20}}) {
		t.Errorf("cancelled at once: %v, after %v", err, told)
	}
	try := func(m solvers.Regressor, x dataset.Points, y []float64, p solvers.Permutation) error {
		return errorOf(solvers.PermutationImportance(t.Context(), m, x, y, p))
	}
	wantSetting(t, try(m, x, y, solvers.Permutation{Metric: solvers.ByAUC}), "metric")
	wantSetting(t, try(m, x, y, solvers.Permutation{Metric: solvers.ByCoverage}), "metric")
	wantSetting(t, try(m, x, y, solvers.Permutation{Repeats: -1}), "repeats")
	refused(t, try(nil, x, y, solvers.Permutation{}), "there is no model")
	refused(t, try(m, x, y[:3], solvers.Permutation{}), "40 points and 3 targets")
	refused(t, try(m, x.Slice(0, 1, 0, 4), y[:1], solvers.Permutation{}), "at least 2 rows")
	refused(t, try(m, dataset.Strings([]string{"a", "b"}), y[:2], solvers.Permutation{}), "the points are strings")
}
