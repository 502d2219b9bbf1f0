package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mercer-go/mercer/internal/outfile"
	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/internal/tool/figure"
	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

type tuneCommand struct {
	Solver     string     `arg:"" enum:"${supervised}" help:"One of ${enum}."`
	Output     string     `short:"o" required:"" placeholder:"MODEL" help:"Where to save the best model, fitted to all the rows but a holdout."`
	Metric     string     `enum:",${metrics}" default:"" placeholder:"NAME" help:"What to go by: accuracy, balanced-accuracy, precision, recall, f1, auc, average-precision or log-loss; rmse, mae, r2 or coverage. By default the first that applies, or one that ranks if --threshold is to be tuned."`
	Grid       []gridAxis `sep:"none" placeholder:"NAME=VALUES" help:"Values to try in place of the default ones: c=1,10,100, or gamma=0.01:10:7 for 7 in equal ratios. Repeat it for each setting."`
	Plot       string     `placeholder:"FILE" help:"Draw the scores as a heat map, in PNG or SVG."`
	Split      foldFlags  `embed:"" group:"Folds"`
	Holdout    share      `group:"Folds" xor:"test" placeholder:"SHARE" help:"Keep this share of the rows, such as 0.2, out of the search and the model, and score the model on it."`
	OuterFolds count      `group:"Folds" xor:"test" placeholder:"N" help:"Score the whole search by running it again in each of N folds."`
	trainingFlags
}

func (tuneCommand) Help() string {
	return "The default grid covers C, ν or λ, and the kernel's γ or length scale. A setting that you give is not searched.\n\n" + examples(
		"mercer tune svc flowers.csv -o model --plot search.png",
		"mercer tune svc flowers.csv --holdout 0.2 -o model",
		"mercer tune svr houses.csv --metric mae --grid c=1,10,100 --grid gamma=0.01:1:5 -o model")
}

func (c *tuneCommand) Run(ctx context.Context, streams command.Streams) (err error) {
	defer nameFlag(&err)
	if err := c.check(streams, c.Split, func(inputs []string) error {
		return cmp.Or(checkOutput(c.Output, outfile.Model, inputs...), checkPicture("--plot", c.Plot, append(inputs, c.Output)...))
	}); err != nil {
		return err
	}
	bar := command.NewBar(streams.Err)
	problem, err := c.problem(ctx, streams, bar, pipeline.Solver(c.Solver), c.Split)
	if err != nil {
		return err
	}
	search := pipeline.Search{Grid: solvers.Grid{}, Metric: solvers.Metric(c.Metric), Folds: c.Split.folds(), Holdout: float64(c.Holdout), OuterFolds: int(c.OuterFolds)}
	for _, axis := range c.Grid {
		search.Grid[axis.name] = append(search.Grid[axis.name], axis.values...)
	}
	start := time.Now()
	t, unconverged := problem.Tune(ctx, search)
	elapsed := time.Since(start)
	if bar.Clear(); t == nil {
		return unconverged
	}
	noteCopies(streams, &t.Validation)
	note(streams, searchNotes(t)...)
	r := append(withLeftOut(describe(t.Model), problem), report{{"best", sorted(t.Best.Settings)}, {"metric", string(t.Metric)}}...)
	r.addScore("score", t.Best.Score, t.Metric.Of(t.Validation.Baseline))
	if t.Test != nil {
		r = append(r, describeTest(t, c.Model.Threshold.metric())...)
	}
	r.add("tune_seconds", elapsed.Seconds())
	if c.JSON {
		r.add("scores", describeScores(&t.Validation))
		if t.Test != nil {
			r.add("test_scores", describeScores(t.Test))
		}
		r.add("trials", describeTrials(t.Trials))
	}
	files := []outfile.File{c.modelFile(c.Output, t.Model)}
	if c.Plot != "" {
		files = append(files, figure.File(c.Plot, 1, heatmap(t)))
	}
	return finish(ctx, streams, r, c.JSON, unconverged, files...)
}

// describeTest says how the search did on rows that had no part in it, by its metric and any that its threshold was tuned for.
func describeTest(t *pipeline.Tuning, threshold solvers.Metric) report {
	v := t.Test
	r := report{{"test_n", len(v.Rows)}}
	r.addScore("test_score", t.Metric.Of(v.Scores), t.Metric.Of(v.Baseline))
	r.addScore("test_"+memberName(threshold), threshold.Of(v.Scores), threshold.Of(v.Baseline))
	if len(v.FoldScores) == 1 {
		return r
	}
	if byFold, deviation := foldScores(v, t.Metric); deviation >= 0 {
		r.add("outer_fold_score", byFold)
		r.add("outer_fold_deviation", deviation)
	}
	return append(r, describeChosen(v, "outer_fold_")...)
}

func describeTrials(trials []pipeline.Trial) (rows []report) {
	for _, t := range trials {
		row := sorted(t.Settings)
		if row.add("score", t.Score); t.Err != nil {
			row.add("error", t.Err.Error())
		}
		rows = append(rows, row)
	}
	return rows
}

// axes returns the values that the trials took, by setting.
func axes(trials []pipeline.Trial) map[string][]float64 {
	values := map[string][]float64{}
	for _, t := range trials {
		for name, v := range t.Settings {
			if i, found := slices.BinarySearch(values[name], v); !found {
				values[name] = slices.Insert(values[name], i, v)
			}
		}
	}
	return values
}

func searchNotes(t *pipeline.Tuning) []string {
	notes := []string{fmt.Sprintf("combinations tried on %d folds: %d", len(t.Validation.FoldScores), len(t.Trials))}
	if failed := slices.DeleteFunc(slices.Clone(t.Trials), func(t pipeline.Trial) bool { return t.Err == nil }); len(failed) > 0 {
		notes = append(notes, fmt.Sprintf("%d of them failed, the first (%s) because %v", len(failed), cell(sorted(failed[0].Settings)), failed[0].Err))
	}
	tried := axes(t.Trials)
	for _, name := range slices.Sorted(maps.Keys(tried)) {
		if values, best := tried[name], t.Best.Settings[name]; len(values) > 2 && (best == values[0] || best == values[len(values)-1]) {
			notes = append(notes, edgeNote(name, best))
		}
	}
	return append(notes, lambdaNotes(t.Model)...)
}

func edgeNote(name string, best float64) string {
	return fmt.Sprintf("the best %s, %s, is at the edge of those tried: a better one may lie beyond", name, cell(best))
}

// heatmap shows the scores over the two settings that took the most values, with any others at their best.
func heatmap(t *pipeline.Tuning) figure.Heatmap {
	tried := axes(t.Trials)
	names := slices.Sorted(maps.Keys(tried))
	slices.SortStableFunc(names, func(a, b string) int { return len(tried[b]) - len(tried[a]) })
	names = append(names, "", "")
	down, across, others := min(names[0], names[1]), max(names[0], names[1]), names[2:]

	h := figure.Heatmap{
		Axes:     figure.Axes{Title: fmt.Sprintf("Cross-validated %s (baseline %.3g)", t.Metric, t.Metric.Of(t.Validation.Baseline)), X: symbol(across), Y: symbol(down)},
		Rows:     ticks(tried[down]),
		Columns:  ticks(tried[across]),
		Quantity: string(t.Metric), LowerIsBetter: slices.Contains([]solvers.Metric{solvers.ByRMSE, solvers.ByMAE, solvers.ByLogLoss}, t.Metric),
	}
	slices.Reverse(h.Rows) // so that values rise up the page
	for range h.Rows {
		h.Values = append(h.Values, slices.Repeat([]float64{math.NaN()}, len(h.Columns)))
	}
	place := func(t pipeline.Trial) *[2]int {
		return &[2]int{len(h.Rows) - 1 - max(slices.Index(tried[down], t.Settings[down]), 0), max(slices.Index(tried[across], t.Settings[across]), 0)}
	}
	for _, trial := range t.Trials {
		if at := place(trial); !slices.ContainsFunc(others, func(name string) bool { return trial.Settings[name] != t.Best.Settings[name] }) {
			h.Values[at[0]][at[1]] = trial.Score
		}
	}
	h.Chosen = place(t.Best)
	return h
}

func symbol(name string) string {
	return cmp.Or(map[string]string{"c": "C", "gamma": "γ", "lambda": "λ", "nu": "ν", "epsilon": "ε"}[name], name)
}

func ticks(values []float64) []string {
	labels := make([]string, max(len(values), 1))
	for i, v := range values {
		labels[i] = strconv.FormatFloat(v, 'g', 4, 64)
	}
	return labels
}

// gridAxis is the values to try for one setting.
type gridAxis struct {
	name   string
	values []float64
}

func (a *gridAxis) UnmarshalText(text []byte) error {
	const maxSteps = 1000
	name, list, _ := strings.Cut(string(text), "=")
	wrong := fmt.Errorf("%q is not a setting with its values, such as c=1,10,100, or gamma=0.01:10:7 for up to %d in equal ratios", text, maxSteps)
	items, isRange := strings.Split(list, ","), strings.Contains(list, ":")
	if isRange {
		items = strings.Split(list, ":")
	}
	a.name = strings.ToLower(strings.TrimSpace(name))
	for _, item := range items {
		v, err := strconv.ParseFloat(strings.TrimSpace(item), 64)
		if a.values = append(a.values, v); err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
			return wrong
		}
	}
	if v := a.values; isRange {
		if len(v) != 3 || slices.Min(v) <= 0 || v[2] != math.Trunc(v[2]) || v[2] > maxSteps {
			return wrong
		}
		a.values = solvers.LogSpace(v[0], v[1], int(v[2]))
	}
	return nil
}
