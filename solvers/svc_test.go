package solvers_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

func TestMulticlassIsMadeOfBinaryFits(t *testing.T) {
	x, y := svmBlobs(150, 5, 0.6, 1)
	z := dataset.Normal(200, 2, 2)
	onBackends(t, func(t *testing.T, o solvers.Options) {
		for scheme, machines := range map[solvers.Multiclass]int{solvers.OneVsOne: 10, solvers.OneVsAll: 5, solvers.OneVsAllValue: 5} {
			s := solvers.SVC{Kernel: kernels.RBF{Gamma: 2}, C: 3, Multiclass: scheme, Tolerance: 1e-9, Options: o}
			model := must(s.Fit(t.Context(), x, y))(t)
			values, classes := must(model.MachineValues(t.Context(), z))(t), model.Classes()
			if len(model.Machines()) != machines || !slices.Equal(classes, []int{18, 21, 24, 27, 30}) {
				t.Fatalf("scheme %d has %d machines for the classes %v", scheme, len(model.Machines()), classes)
			}
			scores := mat.NewDense(200, 5, nil)
			for i, m := range model.Machines() {
				sides, weights := make([]int, len(y)), make([]float64, len(y))
				for row, label := range y {
					sides[row] = int(svmSign(m, label))
					if label == m.Positive || label == m.Negative || scheme != solvers.OneVsOne {
						weights[row] = 1
					}
				}
				binary := must(s.Fit(t.Context(), dataset.WithWeights(x, weights), sides))(t)
				f := svmValues(t, binary, z)
				allNear(t, "values", mat.Col(nil, i, values), f, 1e-6)
				if scheme == solvers.OneVsAll {
					f = svmCells(must(binary.Distances(t.Context(), z))(t))
				}
				for j, value := range f {
					switch row := scores.RawRowView(j); {
					case scheme != solvers.OneVsOne:
						row[slices.Index(classes, m.Positive)] = value
					case value > 0:
						row[slices.Index(classes, m.Positive)]++
					default:
						row[slices.Index(classes, m.Negative)]++
					}
				}
			}
			decision := must(model.Decision(t.Context(), z))(t)
			for j, label := range must(model.Predict(t.Context(), z))(t) {
				if want := classes[floats.MaxIdx(scores.RawRowView(j))]; label != want || classes[floats.MaxIdx(decision.RawRowView(j))] != want {
					t.Fatalf("scheme %d gives %d and %v for the scores %v", scheme, label, decision.RawRowView(j), scores.RawRowView(j))
				}
			}
			if scheme != solvers.OneVsOne {
				allNear(t, "decision", svmCells(decision), svmCells(scores), 1e-6)
			}
		}
	})
}

func TestClassWeightsAreWeights(t *testing.T) {
	x, y := svmBlobs(90, 3, 0.7, 3)
	for i := range 30 {
		y[i] = 30 // leaves 50, 20 and 20
	}
	weights := make([]float64, len(y))
	for i, label := range y {
		weights[i] = map[int]float64{30: 30. / 50, 27: 4 * 30. / 20, 24: 30. / 20}[label]
	}
	s := solvers.SVC{Kernel: kernels.RBF{Gamma: 1}, Tolerance: 1e-9}
	want := svmValues(t, must(s.Fit(t.Context(), dataset.WithWeights(x, weights), y))(t), x)
	s.Balanced, s.ClassWeights = true, map[int]float64{27: 4}
	allNear(t, "values", svmValues(t, must(s.Fit(t.Context(), x, y))(t), x), want, 1e-6)
	must(solvers.NuSVC{Kernel: s.Kernel, Nu: 1, Balanced: true}.Fit(t.Context(), x, y))(t)
}

func TestHardMargin(t *testing.T) {
	onBackends(t, func(t *testing.T, o solvers.Options) {
		// The nearest points of the two hulls are (1, 1) and (3, 3), in any unit.
		for _, unit := range []float64{1e-4, 1, 1e4} {
			x := mat.NewDense(5, 2, []float64{0, 2, 2, 0, -1, -1, 3, 3, 5, 4})
			x.Scale(unit, x)
			s := solvers.SVC{Kernel: kernels.Linear{}, C: math.Inf(1), Tolerance: 1e-9, Options: o}
			model := must(s.Fit(t.Context(), x, []int{0, 0, 0, 1, 1}))(t)
			w, m := must(model.W())(t), model.Machines()[0]
			allNear(t, "w", svmCells(w), []float64{0.5 / unit, 0.5 / unit}, 1e-8/unit)
			near(t, "bias", m.Intercept, -2, 1e-8)
			near(t, "margin", must(model.Margins(t.Context()))(t)[0]/unit, math.Sqrt2, 1e-8)
			near(t, "objective", m.Objective*unit*unit, -0.25, 1e-8)
			near(t, "primal", m.Primal*unit*unit, 0.25, 1e-8)
		}
		for _, n := range []int{40, 600} {
			x, y := dataset.Circles(n, 0.05, 4)
			s := solvers.SVC{Kernel: kernels.RBF{Gamma: 1}, C: math.Inf(1), Options: o}
			near(t, "gap", svmOracle{x, 1}.gap(must(s.Fit(t.Context(), x, y))(t).Machines()[0], y, s.C), 0, 1e-3)
			s.Kernel = kernels.Linear{}
			_, err := s.Fit(t.Context(), x, y)
			refused(t, err, "classes 0 and 1 cannot be separated")
			_, err = solvers.NuSVC{Kernel: s.Kernel, Nu: 0.1, Options: o}.Fit(t.Context(), x, y)
			refused(t, err, "raise nu")
		}
		for _, same := range []float64{0, 1} {
			_, err := solvers.SVC{Kernel: kernels.Linear{}, C: math.Inf(1), Options: o}.Fit(t.Context(), mat.NewDense(2, 1, []float64{same, same}), []int{0, 1})
			refused(t, err, "cannot be separated")
		}
	})
}

func TestProbabilitiesAreCalibrated(t *testing.T) {
	// Equal normal blobs have P(class | x) ∝ exp(centre·x/spread²).
	const spread = 0.8
	for _, k := range []int{2, 3} {
		x, y := svmBlobs(900, k, spread, 5)
		z, _ := svmBlobs(200, k, spread, 6)
		for _, scheme := range []solvers.Multiclass{solvers.OneVsOne, solvers.OneVsAll} {
			model := must(solvers.SVC{Kernel: kernels.Linear{}, Multiclass: scheme, Probability: true}.Fit(t.Context(), x, y))(t)
			p, miss := must(model.Probabilities(t.Context(), z))(t), 0.0
			for j := range 200 {
				truth := make([]float64, k)
				for blob := range k {
					sin, cos := math.Sincos(2 * math.Pi * float64(blob) / float64(k))
					truth[k-1-blob] = math.Exp((cos*z.At(j, 0) + sin*z.At(j, 1)) / (spread * spread))
				}
				floats.Scale(1/floats.Sum(truth), truth)
				miss += floats.Distance(p.RawRowView(j), truth, 1) / float64(200*k)
				near(t, "Σp", floats.Sum(p.RawRowView(j)), 1, 1e-12)
			}
			near(t, fmt.Sprintf("mean error with %d classes and scheme %d", k, scheme), miss, 0, 0.04)
		}
	}
}

func TestProbabilitiesFollowTheSeed(t *testing.T) {
	x, y := svmBlobs(60, 2, 1, 7)
	seeded := func(seed uint64) *mat.Dense {
		s := solvers.SVC{Kernel: kernels.RBF{}, Probability: true, Options: solvers.Options{Seed: seed}}
		return must(must(s.Fit(t.Context(), x, y))(t).Probabilities(t.Context(), x))(t)
	}
	if first := seeded(1); !mat.Equal(first, seeded(1)) || mat.Equal(first, seeded(2)) {
		t.Error("probabilities must be equal for equal seeds, and differ for others")
	}
}

func TestSVRErrorScale(t *testing.T) {
	const noise = 0.3
	x, y := dataset.Regression(600, 1, noise, 8)
	sigma, ok := must(solvers.SVR{Kernel: kernels.RBF{Gamma: 0.5}, C: 10, Probability: true}.Fit(t.Context(), x, y))(t).ErrorScale()
	near(t, "σ", sigma, noise*math.Sqrt(2/math.Pi), 0.03) // the mean absolute value of the noise
	if !ok {
		t.Error("the model has no error scale")
	}
}

// Predict tries float32 first. Points on a boundary, where float32 is as often
// wrong as right, must still get the label of float64.
func TestScreenedLabelsAreThoseOfFloat64(t *testing.T) {
	onBackends(t, func(t *testing.T, o solvers.Options) {
		for _, s := range []struct {
			classes int
			scheme  solvers.Multiclass
		}{{2, solvers.OneVsOne}, {4, solvers.OneVsOne}, {4, solvers.OneVsAll}} {
			x, y := svmBlobs(800, s.classes, 1.5, 9)
			model := must(solvers.SVC{Kernel: kernels.RBF{Gamma: 0.5}, C: 10, Multiclass: s.scheme, Options: o}.Fit(t.Context(), x, y))(t)
			exact := func(z *mat.Dense) (labels []int) {
				decision := must(model.Decision(t.Context(), z))(t)
				for j := range decision.RawMatrix().Rows {
					row := decision.RawRowView(j)
					if s.classes == 2 {
						row = []float64{0, row[0]}
					}
					labels = append(labels, model.Classes()[floats.MaxIdx(row)])
				}
				return labels
			}
			// Bisect between the first two blobs, keeping every point tried.
			z := dataset.Normal(3000, 2, 10)
			sin, cos := math.Sincos(2 * math.Pi / float64(s.classes))
			ends := [2][]float64{{1, 0}, {cos, sin}}
			first := exact(mat.NewDense(1, 2, ends[0]))[0]
			for j := range 36 {
				z.SetRow(j, []float64{(ends[0][0] + ends[1][0]) / 2, (ends[0][1] + ends[1][1]) / 2})
				if exact(mat.NewDense(1, 2, z.RawRowView(j)))[0] == first {
					ends[0] = z.RawRowView(j)
				} else {
					ends[1] = z.RawRowView(j)
				}
			}
			want := exact(z)
			o32 := o
			o32.Precision = accel.Float32
			if slices.Equal(must(solvers.Move(model, o32).Predict(t.Context(), z))(t), want) {
				t.Errorf("%+v: float32 alone gets every label, so nothing is tested", s)
			}
			near(t, "agreement", svmAgreement(must(model.Predict(t.Context(), z))(t), want), 1, 0)
			z.Set(50, 0, 1e40) // beyond float32
			near(t, "agreement with an outlier", svmAgreement(must(model.Predict(t.Context(), z))(t), exact(z)), 1, 0)
		}
	})
}

// svmPathAgrees checks that a search along a path scores each value as separate
// fits to each fold do. heldOut returns a separate fit's numbers for some points.
func svmPathAgrees[Y solvers.Target](t *testing.T, x dataset.Points, y []Y, s solvers.Solver[Y], path string, values []float64,
	heldOut func(s solvers.Solver[Y], x dataset.Points, y []Y, z dataset.Points) []float64) {
	t.Helper()
	for _, folds := range [][]solvers.Fold{must(solvers.RandomFolds(len(y), 3, 1))(t), must(solvers.TimeFolds(len(y), 2))(t)} {
		search := must(solvers.Search[Y]{Solver: s, Grid: solvers.Grid{path: values}, Folds: folds}.Run(t.Context(), x, y))(t)
		for _, trial := range search.Trials {
			v := must(solvers.CrossValidate(t.Context(), trial.Solver, x, y, folds))(t)
			if trial.Err != nil || !trial.Shared {
				t.Fatalf("error %v, shared %v", trial.Err, trial.Shared)
			}
			near(t, "score after a warm start", search.Metric.Of(trial.Scores), search.Metric.Of(v.Scores), 1e-6)
			for _, fold := range folds {
				var got []float64
				for _, row := range fold.Test {
					i := slices.Index(v.Rows, row)
					if predicted, ok := any(v.Predictions.Values[i]).(float64); ok {
						got = append(got, predicted)
					} else {
						got = append(got, v.Predictions.Decision.RawRowView(i)...)
					}
				}
				train, test := must(dataset.Subset(x, fold.Train))(t), must(dataset.Subset(x, fold.Test))(t)
				allNear(t, fmt.Sprintf("%+v", trial.Solver), got, heldOut(trial.Solver, train, points.Take(y, fold.Train), test), 1e-5)
			}
		}
	}
}

func TestSVMPathsEqualSeparateFits(t *testing.T) {
	const tol = 1e-8
	k, ctx := kernels.RBF{Gamma: 2}, t.Context()
	weigh := func(x *mat.Dense) dataset.Points {
		return dataset.WithWeights(x, slices.Repeat([]float64{0, 1.1, 0.7, 2.3, 1}, 24))
	}
	decide := func(s solvers.Solver[int], x dataset.Points, y []int, z dataset.Points) []float64 {
		if svc, ok := s.(solvers.SVC); ok {
			return svmCells(must(must(svc.Fit(ctx, x, y))(t).Decision(ctx, z))(t))
		}
		return svmCells(must(must(s.(solvers.NuSVC).Fit(ctx, x, y))(t).Decision(ctx, z))(t))
	}
	for _, classes := range []int{2, 3} {
		x, y := svmBlobs(120, classes, 0.7, 11)
		for _, s := range []solvers.SVC{{Balanced: true}, {Multiclass: solvers.OneVsAll}, {Options: solvers.Options{Memory: 300_000}}} {
			s.Kernel, s.Tolerance = k, tol
			svmPathAgrees(t, weigh(x), y, s, "c", []float64{0.5, 4, 100}, decide)
		}
		svmPathAgrees(t, weigh(x), y, solvers.NuSVC{Kernel: k, Tolerance: tol}, "nu", []float64{0.33, 0.52}, decide)
	}
	x, y := dataset.Regression(120, 2, 0.2, 12)
	svmPathAgrees(t, weigh(x), y, solvers.SVR{Kernel: k, Epsilon: 0.1, Tolerance: tol}, "c", []float64{0.5, 4, 30},
		func(s solvers.Solver[float64], x dataset.Points, y []float64, z dataset.Points) []float64 {
			return must(must(s.(solvers.SVR).Fit(ctx, x, y))(t).Predict(ctx, z))(t)
		})
	svmPathAgrees(t, weigh(x), y, solvers.NuSVR{Kernel: k, Nu: 0.41, Tolerance: tol}, "c", []float64{0.5, 4},
		func(s solvers.Solver[float64], x dataset.Points, y []float64, z dataset.Points) []float64 {
			return must(must(s.(solvers.NuSVR).Fit(ctx, x, y))(t).Predict(ctx, z))(t)
		})
}

func TestSVCRefusesARegressionTarget(t *testing.T) {
	const n = 100_000
	s := solvers.SVC{Kernel: kernels.RBF{}, Options: solvers.Options{Memory: 1 << 30}}
	if _, err := s.Fit(t.Context(), dataset.Normal(n, 1, 1), points.Range(0, n)); !errors.Is(err, solvers.ErrMemory) {
		t.Errorf("error %v, want ErrMemory", err)
	}
}

// The numbers of classes and of vectors in each choose how the machines are solved and evaluated.
func TestManyClassesMatchTheOracle(t *testing.T) {
	for _, size := range [][2]int{{160, 40}, {600, 4}} {
		x, y := svmBlobs(size[0], size[1], 1, 3)
		model, oracle := must(solvers.SVC{Kernel: bell}.Fit(t.Context(), x, y))(t), svmOracle{x, bell.Gamma}
		values := must(model.MachineValues(t.Context(), x))(t)
		for k, m := range model.Machines() {
			f := oracle.values(m, x)
			allNear(t, "f", mat.Col(nil, k, values), f, 1e-12)
			for i, label := range y {
				margin, at := svmSign(m, label)*f[i], slices.Index(m.Support, i)
				inside, outside := margin < 1-1e-3, margin > 1+1e-3
				if (label == m.Positive || label == m.Negative) && (outside && at >= 0 || inside && (at < 0 || math.Abs(m.Coefficients[at]) != 1)) {
					t.Fatalf("machine %d is not optimal at point %d, whose margin is %v", k, i, margin)
				}
			}
		}
	}
}

func TestSearchCalibratesOnlyTheWinner(t *testing.T) {
	x, y := dataset.Moons(80, 0.3, 1)
	s := solvers.Search[int]{Solver: solvers.SVC{Kernel: bell, Probability: true}, Grid: solvers.Grid{"c": {0.1, 1, 10}}}
	result := must(s.Fit(t.Context(), x, y))(t)
	for _, trial := range result.Trials {
		if !trial.Shared || !math.IsNaN(trial.Scores.LogLoss) {
			t.Errorf("%v was calibrated", trial.Settings)
		}
	}
	want := must(solvers.CrossValidate(t.Context(), result.Best.Solver, x, y, nil))(t)
	allNear(t, "probabilities", svmCells(result.Validation.Predictions.Probabilities), svmCells(want.Predictions.Probabilities), 0)
	must(result.Model.(*solvers.SVCModel).Probabilities(t.Context(), x))(t)
	s.Metric = solvers.ByLogLoss
	for _, trial := range must(s.Run(t.Context(), x, y))(t).Trials {
		if !(trial.Scores.LogLoss > 0) {
			t.Errorf("%v has the log loss %v", trial.Settings, trial.Scores.LogLoss)
		}
	}
}

func TestNuPathKeepsTheValuesBetweenItsFailures(t *testing.T) {
	x, y := svmBlobs(60, 2, 1, 13)
	y[1], y[3] = y[0], y[0] // unequal classes rule out ν = 1
	search := solvers.Search[int]{Solver: solvers.NuSVC{Kernel: kernels.Linear{}}, Grid: solvers.Grid{"nu": {0.005, 0.01, 0.7, 1}}}
	trials := must(search.Run(t.Context(), x, y))(t).Trials
	refused(t, trials[0].Err, "raise nu")
	refused(t, trials[1].Err, "raise nu")
	refused(t, trials[3].Err, "infeasible")
	alone := must(solvers.CrossValidate(t.Context(), trials[2].Solver, x, y, nil))(t)
	if !trials[2].Shared || trials[2].Scores.Accuracy != alone.Scores.Accuracy {
		t.Errorf("the feasible ν gave %+v, and alone %+v", trials[2], alone.Scores)
	}
}

// With so small a γ, a margin takes more steps than a search first allows.
func TestNuPathPersistsWhereItMatters(t *testing.T) {
	x, y := dataset.Moons(60, 0.15, 1)
	s := solvers.Search[int]{Solver: solvers.NuSVC{Kernel: kernels.RBF{}}, Grid: solvers.Grid{"gamma": {0.003}, "nu": {0.1, 0.2}}}
	for _, trial := range must(s.Run(t.Context(), x, y))(t).Trials {
		if alone := must(solvers.CrossValidate(t.Context(), trial.Solver, x, y, nil))(t); trial.Err != nil || trial.Scores.Accuracy != alone.Scores.Accuracy {
			t.Errorf("%v: accuracy %v and error %v, and alone %v", trial.Settings, trial.Scores.Accuracy, trial.Err, alone.Scores.Accuracy)
		}
	}
	s.Grid["gamma"] = []float64{0.003, 3}
	refused(t, must(s.Run(t.Context(), x, y))(t).Trials[0].Err, "a search's limit on steps")
}

func TestSearchCalibratesEveryTrialThatIsRankedByProbabilities(t *testing.T) {
	x, y := svmBlobs(60, 3, 0.8, 1)
	s := solvers.Search[int]{Solver: solvers.SVC{Kernel: bell, Probability: true}, Grid: solvers.Grid{"c": {0.1, 10}}, Metric: solvers.ByAUC}
	result := must(s.Run(t.Context(), x, y))(t)
	near(t, "the best AUC", result.Best.Scores.AUC, result.Validation.Scores.AUC, 0)
}
