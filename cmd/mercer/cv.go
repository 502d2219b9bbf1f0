package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/internal/outfile"
	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

type foldFlags struct {
	Folds       count  `placeholder:"N" help:"How many folds. By default 5."`
	Groups      string `placeholder:"COLUMN" xor:"folds" help:"Keep the rows of each group, such as a patient, in one fold."`
	TimeOrdered bool   `xor:"folds" help:"Test each run of rows on a model of those before it."`
}

func (f foldFlags) check() error {
	if f.Folds == 1 {
		return command.Usagef("--folds must be at least 2")
	}
	return nil
}

func (f foldFlags) folds() pipeline.Folds {
	return pipeline.Folds{Count: int(f.Folds), TimeOrdered: f.TimeOrdered}
}

type cvCommand struct {
	Solver string    `arg:"" enum:"${supervised}" help:"One of ${enum}."`
	Output string    `short:"o" placeholder:"FILE" help:"Write the out-of-fold predictions here, as CSV."`
	Split  foldFlags `embed:"" group:"Folds"`
	trainingFlags
}

func (cvCommand) Help() string {
	return examples("mercer cv svc flowers.csv --c 10", "mercer cv krr visits.csv --groups patient --folds 10 -o held-out.csv")
}

func (c *cvCommand) Run(ctx context.Context, streams command.Streams) (err error) {
	defer nameFlag(&err)
	if err := c.check(streams, c.Split, func(inputs []string) error { return checkOutput(c.Output, outfile.CSV, inputs...) }); err != nil {
		return err
	}
	bar := command.NewBar(streams.Err)
	problem, err := c.problem(ctx, streams, bar, pipeline.Solver(c.Solver), c.Split)
	if err != nil {
		return err
	}
	v, unconverged := problem.CrossValidate(ctx, c.Split.folds())
	if bar.Clear(); v == nil {
		return unconverged
	}
	noteCopies(streams, v)
	r := report{{"solver", c.Solver}, {"n", len(v.Rows)}, {"folds", len(v.FoldScores)}, {"converged", unconverged == nil}}
	if t := c.Model.Threshold; t.threshold != nil && t.metric() == "" {
		r.add("threshold", t.threshold.Value)
	}
	if r = withLeftOut(r, problem); v.Targets == nil {
		r = append(r, describeScores(v)...)
		describeParts(&r, v)
	} else {
		r = append(append(r, describeChosen(v, "fold_")...), field{"targets", describeTargets(v)})
	}
	return finish(ctx, streams, r, c.JSON, unconverged, sheetFile(c.Output, func(out *sheet) error { return writeHeldOut(out, v) })...)
}

func noteCopies(streams command.Streams, v *pipeline.Validation) {
	if v.Copies > 0 {
		note(streams, fmt.Sprint("rows whose features repeat an earlier row's, and so share its fold: ", v.Copies))
	}
}

func writeHeldOut(out *sheet, v *pipeline.Validation) error {
	columns := answerColumns{classes: v.Classes, targets: v.Targets}
	var truths []string
	for _, target := range v.Targets {
		truths = append(truths, "truth_"+target)
	}
	if truths == nil {
		truths = []string{"truth"}
	}
	out.text(slices.Concat(columns.headings(v.Answers[0]), truths, []string{"row"})...)
	if v.Files != nil {
		out.text("file")
	}
	for i, a := range v.Answers {
		if err := out.endRow(); err != nil {
			return err
		}
		columns.write(out, a)
		columns.write(out, v.Truth[i])
		out.numbers(float64(v.Rows[i] + 1))
		if v.Files != nil {
			out.text(v.Files[i])
		}
	}
	return out.endRow()
}

// describeScores returns each score that applies, followed by that of a constant answer.
func describeScores(v *pipeline.Validation) (r report) {
	for _, metric := range []solvers.Metric{
		solvers.ByAccuracy, solvers.ByBalancedAccuracy, solvers.ByPrecision, solvers.ByRecall, solvers.ByF1, solvers.ByAUC, solvers.ByAveragePrecision,
		solvers.ByRMSE, solvers.ByMAE, solvers.ByR2, solvers.ByCoverage, solvers.ByLogLoss,
	} {
		r.addScore(memberName(metric), metric.Of(v.Scores), metric.Of(v.Baseline))
	}
	return r
}

// describeTargets returns the scores of each of several targets.
func describeTargets(v *pipeline.Validation) (rows []report) {
	for t, target := range v.Targets {
		rows = append(rows, append(report{{"target", target}}, describeScores(&v.PerTarget[t])...))
	}
	return rows
}

func memberName(metric solvers.Metric) string { return strings.ReplaceAll(string(metric), "-", "_") }

// describeChosen lists, for each setting that the folds chose, the value in each.
func describeChosen(v *pipeline.Validation, prefix string) (r report) {
	byFold := map[string][]float64{}
	for _, settings := range v.Chosen {
		for name, value := range settings {
			byFold[name] = append(byFold[name], value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byFold)) {
		r.add(prefix+name, byFold[name])
	}
	return r
}

// foldScores returns each fold's score and their deviation, which is NaN if a fold has no score, as one of no weight has not.
func foldScores(v *pipeline.Validation, metric solvers.Metric) (byFold []float64, deviation float64) {
	for _, s := range v.FoldScores {
		byFold = append(byFold, metric.Of(s))
	}
	return byFold, stat.StdDev(byFold, nil)
}

// describeParts adds the main score of each fold, and the scores of each class.
func describeParts(r *report, v *pipeline.Validation) {
	metric := solvers.ByRMSE
	if v.Classes != nil {
		metric = solvers.ByAccuracy
	}
	if byFold, deviation := foldScores(v, metric); deviation >= 0 {
		r.add("fold_"+string(metric), byFold)
		r.add("fold_deviation", deviation)
	}
	*r = append(*r, describeChosen(v, "fold_")...)
	if len(v.Classes) == 2 {
		r.add("positive", v.Classes[1])
	}
	var rows []report
	for _, c := range v.Scores.PerClass {
		rows = append(rows, report{{"class", v.Classes[c.Label]}, {"count", c.Count}, {"precision", c.Precision}, {"recall", c.Recall}, {"f1", c.F1}})
	}
	if rows != nil {
		r.add("classes", rows)
	}
}
