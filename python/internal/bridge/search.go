package bridge

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

// detailBytes bounds the decision values of a whole search, and its probabilities. Past it, only the labels are kept.
const detailBytes = 256 << 20

// grid is the settings of a search: a problem with each of the kernels, and each of the ascending values of one number.
type grid struct {
	problem
	Kernels []string
	Name    string
	Values  []float64
}

// search gives what each trial predicts for the test rows of all the folds, end to end. Trials go
// by kernel and then by value. "done" marks those that converged on every fold, and the others' predictions are void.
func search(ctx context.Context, c Call, r *Reply) error {
	var g grid
	if err := decode(c.Settings, &g); err != nil {
		return err
	}
	choices := make([]kernels.Kernel, len(g.Kernels))
	for i, text := range g.Kernels {
		var err error
		if choices[i], err = kernels.Parse(text); err != nil {
			return err
		}
	}
	for i, value := range g.Values {
		g.Values[i] = orInfinity(value)
	}
	solver, err := g.solver(choices[0], nil)
	if err != nil {
		return err
	}
	if s, ok := solver.(solvers.Solver[int]); ok {
		return runSearch(ctx, s, g, choices, c, g.labels(c), r)
	}
	return runSearch(ctx, solver.(solvers.Solver[float64]), g, choices, c, values(c.Y), r)
}

func runSearch[Y solvers.Target](ctx context.Context, s solvers.Solver[Y], g grid, choices []kernels.Kernel, c Call, y []Y, r *Reply) error {
	folds, tested := foldsOf(c)
	held := heldOut[Y]{trials: len(choices) * len(g.Values), tested: tested, classes: len(g.Classes)}
	held.values, held.whole = make([]Y, held.trials*tested), make([]bool, held.trials)
	held.votes = g.Solver == pipeline.SVC || g.Solver == pipeline.NuSVC
	result, err := solvers.Search[Y]{Solver: s, Kernels: choices, Grid: solvers.Grid{g.Name: g.Values}, Folds: folds, Observe: held.record}.Run(ctx, c.X, y)
	if failed(err) {
		return err
	}
	done := make([]bool, held.trials)
	for t, trial := range result.Trials {
		done[t] = trial.Err == nil && held.whole[t]
	}
	r.put("done", done)
	putArray(r, "predict", held.values, held.trials, tested)
	for name, detail := range map[string][]float64{"decision_function": held.decision, "predict_proba": held.probabilities} {
		if detail != nil {
			putArray(r, name, detail, held.trials, tested, len(detail)/held.trials/tested)
		}
	}
	return nil
}

// foldsOf returns the call's folds, and how many rows they test between them.
func foldsOf(c Call) (folds []solvers.Fold, tested int) {
	lists := c.Folds.(*points.Sparse)
	list := func(i int) []int {
		rows := make([]int, 0, lists.Start[i+1]-lists.Start[i])
		for _, row := range lists.Index[lists.Start[i]:lists.Start[i+1]] {
			rows = append(rows, int(row))
		}
		return rows
	}
	for f := range points.Len(lists) / 2 {
		folds = append(folds, solvers.Fold{Train: list(2 * f), Test: list(2*f + 1)})
		tested += len(folds[f].Test)
	}
	return folds, tested
}

// heldOut gathers the predictions of a search. A class is given by its place.
type heldOut[Y solvers.Target] struct {
	trials, tested, classes int
	votes                   bool // whether the decision values are an SVC's

	values                  []Y
	decision, probabilities []float64
	whole                   []bool // for each trial, whether every fold trained on every class
}

func (h *heldOut[Y]) record(trial int, folds []solvers.Predictions[Y]) {
	if slices.ContainsFunc(folds, func(p solvers.Predictions[Y]) bool { return len(p.Classes) != h.classes }) {
		return
	}
	h.whole[trial] = true
	row := trial * h.tested
	for _, p := range folds {
		for i, value := range p.Values {
			if h.classes > 0 {
				class, _ := slices.BinarySearch(p.Classes, int(value))
				value = Y(class)
			}
			h.values[row+i] = value
		}
		if kept := h.keep(&h.decision, row, p.Decision); kept != nil && h.votes {
			restateVotes(kept)
		}
		h.keep(&h.probabilities, row, p.Probabilities)
		row += len(p.Values)
	}
}

// keep copies a fold's rows into those of all the trials, from the given one on. It returns the copy, or nil if it made none.
func (h *heldOut[Y]) keep(all *[]float64, row int, fold *mat.Dense) *mat.Dense {
	if fold == nil {
		return nil
	}
	rows, columns := fold.Dims()
	if h.trials*h.tested > detailBytes/8/columns {
		return nil
	}
	if *all == nil {
		*all = make([]float64, h.trials*h.tested*columns)
	}
	kept := mat.NewDense(rows, columns, (*all)[row*columns:][:rows*columns])
	kept.Copy(fold)
	return kept
}
