package workload

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/compute/checks"
	"github.com/mercer-go/mercer/internal/compute/reference"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/internal/tool/results"
	"github.com/mercer-go/mercer/solvers"
)

// checkedMachines is how many of a multi-class model's machines one sample checks.
const checkedMachines = 4

// startSMO times the dual of C-SVC, from an empty row cache.
func startSMO(ctx context.Context, j *Job) (*trial, error) {
	classes := slices.Compact(slices.Sorted(slices.Values(j.Y)))
	if len(classes) != 2 {
		return nil, fmt.Errorf("smo needs two classes, and the points have %d", len(classes))
	}
	p := compute.Problem{Rows: points.Range(0, j.N), Sign: slices.Repeat([]int8{1}, j.N),
		Linear: slices.Repeat([]float64{-1}, j.N), Upper: slices.Repeat([]float64{j.C}, j.N),
		Tolerance: DualTolerance, MaxIterations: max(10_000_000, 100*j.N)}
	for i, label := range j.Y {
		if label == classes[0] {
			p.Sign[i] = -1
		}
	}
	free, err := j.freeMemory()
	if err != nil {
		return nil, err
	}
	loaded, err := j.backend.Load(ctx, j.binding.Source(), j.precision())
	if err != nil {
		return nil, err
	}
	cache := cmp.Or(j.Memory, free/2)
	var solutions []compute.Solution
	return &trial{
		free: loaded.Free,
		run: func() error {
			batch, err := loaded.NewBatch(cache)
			if err != nil {
				return err
			}
			defer batch.Free()
			solutions, err = compute.Solve(ctx, batch, []compute.Problem{p}, nil)
			return err
		},
		check: func(metrics map[string]float64) (float64, error) {
			metrics[results.Dual] = -reference.Objective(p, solutions[0].Alpha, solutions[0].Gradient)
			return j.checkDual(p, solutions[0]), nil
		},
	}, nil
}

// checkDual returns the error of some rows of the gradient, provided that α is
// feasible and that the gradient shows it to be optimal.
func (j *Job) checkDual(p compute.Problem, s compute.Solution) float64 {
	w := reference.Coefficients(p, s.Alpha, j.N)
	if slices.Min(s.Alpha) < 0 || !feasible(w, j.C) || !(reference.Gap(p, s.Alpha, s.Gradient) <= p.Tolerance) {
		return noDigits
	}
	var d deviation
	k := gramOracle(j.binding)
	for _, i := range j.someRows(j.N, checkedRows) {
		f, size := dot(k.row(i), w)
		d.add(s.Gradient[i], float64(p.Sign[i])*f-1, size)
	}
	return d.relative()
}

// feasible reports whether signed dual variables lie within ±c and sum to 0.
func feasible(w []float64, c float64) bool {
	var sum, size float64
	for _, v := range w {
		if !(math.Abs(v) <= c) {
			return false
		}
		sum, size = sum+v, size+math.Abs(v)
	}
	return math.Abs(sum) <= checks.Tolerance(compute.Float64)*size
}

func (j *Job) svc() solvers.SVC {
	return solvers.SVC{Kernel: j.Kernel, C: j.C, Tolerance: DualTolerance, Options: j.options()}
}

func startSVM(ctx context.Context, j *Job) (*trial, error) {
	y := labels(j.Y)
	var model *solvers.SVCModel
	return &trial{
		run: func() (err error) {
			model, err = j.svc().Fit(ctx, j.X, y)
			return forCheck(err)
		},
		check: func(metrics map[string]float64) (float64, error) {
			for _, m := range model.Machines() {
				metrics[results.Dual] -= m.Objective
			}
			return j.checkOptimality(ctx, model, fixedC(j.C))
		},
	}, nil
}

// dualBound returns the C of a machine that was trained on so many points.
type dualBound func(m solvers.Machine, members int) float64

func fixedC(c float64) dualBound { return func(solvers.Machine, int) float64 { return c } }

// coefficient returns a machine's signed dual variable for a training point.
func coefficient(m solvers.Machine, row int) float64 {
	if s := slices.Index(m.Support, row); s >= 0 {
		return m.Coefficients[s]
	}
	return 0
}

// checkOptimality returns how far some training points are from the KKT conditions:
// y·f(x) ≥ 1 where α < C, and y·f(x) ≤ 1 where α > 0.
func (j *Job) checkOptimality(ctx context.Context, model *solvers.SVCModel, bound dualBound) (float64, error) {
	binding, err := lower.New(ctx, model.Kernel(), j.X)
	if err != nil {
		return 0, err
	}
	k, machines := gramOracle(binding), model.Machines()
	var worst float64
	for _, m := range points.Take(machines, j.someRows(len(machines), checkedMachines)) {
		var members []int
		for i, label := range labels(j.Y) {
			if label == m.Positive || label == m.Negative {
				members = append(members, i)
			}
		}
		c := bound(m, len(members))
		if !feasible(m.Coefficients, c) || !model.Report().Converged {
			return noDigits, nil
		}
		for _, i := range points.Take(members, j.someRows(len(members), checkedRows)) {
			f, _ := dot(k.entries(i, m.Support), m.Coefficients)
			margin, alpha := f+m.Intercept, math.Abs(coefficient(m, i))
			if int(j.Y[i]) == m.Negative {
				margin = -margin
			}
			if alpha < c {
				worst = max(worst, 1-margin)
			}
			if alpha > 0 {
				worst = max(worst, margin-1)
			}
		}
	}
	return worst, nil
}

// startPredict times a C-SVC model's first prediction, which packs its support vectors.
func startPredict(ctx context.Context, j *Job) (_ *trial, err error) {
	if j.fitted == nil {
		if j.fitted, err = j.svc().Fit(ctx, j.X, labels(j.Y)); err != nil {
			return nil, err
		}
	}
	var predicted []int
	return &trial{
		count: points.Len(j.Z),
		run: func() (err error) {
			predicted, err = solvers.Move(j.fitted, j.options()).Predict(ctx, j.Z)
			return err
		},
		check: func(metrics map[string]float64) (float64, error) {
			metrics[results.Accuracy] = j.accuracy(predicted)
			return j.checkPredictions(ctx, predicted)
		},
	}, nil
}

// checkPredictions returns the error of the decision values of some queries,
// provided that the predicted labels are the winners by those values.
func (j *Job) checkPredictions(ctx context.Context, predicted []int) (float64, error) {
	rows := j.someRows(len(predicted), checkedRows)
	z := points.Subset(j.Z, rows)
	values, err := j.fitted.MachineValues(ctx, z)
	if err != nil {
		return 0, err
	}
	k, err := queryOracle(ctx, j.binding, z)
	if err != nil {
		return 0, err
	}
	var d deviation
	machines := j.fitted.Machines()
	for r, i := range rows {
		row, wins, most := k.row(r), map[int]int{}, 0
		for c, m := range machines {
			f, size := dot(points.Take(row, m.Support), m.Coefficients)
			d.add(values.At(r, c), f+m.Intercept, size)
			winner := m.Negative
			if values.At(r, c) > 0 {
				winner = m.Positive
			}
			wins[winner]++
			most = max(most, wins[winner])
		}
		if wins[predicted[i]] < most {
			return noDigits, nil
		}
	}
	return d.relative(), nil
}

func (j *Job) accuracy(predicted []int) float64 {
	var right float64
	for i, label := range predicted {
		if label == int(j.ZY[i]) {
			right++
		}
	}
	return right / float64(len(predicted))
}

// SearchGrid returns the grid of Hsu, Chang and Lin's practical guide.
func SearchGrid() solvers.Grid {
	return solvers.Grid{"c": solvers.LogSpace(0x1p-5, 0x1p15, 11), "gamma": solvers.LogSpace(0x1p-15, 0x1p3, 10)}
}

// SearchFolds returns the folds that w's search uses.
func (w *Workload) SearchFolds() ([]solvers.Fold, error) {
	return solvers.StratifiedFolds(labels(w.Y), Folds, w.Seed)
}

// startSearch times a cross-validated search for C and γ, with its final fit.
func startSearch(ctx context.Context, j *Job) (*trial, error) {
	folds, err := j.SearchFolds()
	if err != nil {
		return nil, err
	}
	search, y := solvers.Search[int]{Solver: j.svc(), Grid: SearchGrid(), Folds: folds}, labels(j.Y)
	var found *solvers.SearchResult[int]
	return &trial{
		run: func() (err error) {
			found, err = search.Fit(ctx, j.X, y)
			return err
		},
		check: func(metrics map[string]float64) (float64, error) {
			predicted, err := found.Model.Predict(ctx, j.Z)
			if err != nil {
				return 0, err
			}
			metrics[results.Accuracy] = j.accuracy(predicted)
			return j.checkOptimality(ctx, found.Model.(*solvers.SVCModel), fixedC(found.Best.Settings["c"]))
		},
	}, nil
}
