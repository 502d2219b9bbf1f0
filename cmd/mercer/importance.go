package main

import (
	"context"
	"fmt"

	"github.com/mercer-go/mercer/internal/outfile"
	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/internal/tool/figure"
	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

type importanceCommand struct {
	applyFlags
	Metric  string `enum:",${metrics}" default:"" placeholder:"NAME" help:"The score that a shuffle worsens, as for tune. By default accuracy or rmse."`
	Repeats count  `default:"5" help:"How often to shuffle each feature."`
	Seed    seed   `placeholder:"N" help:"Fixes the shuffles."`
	Top     count  `default:"20" help:"How many features to print and draw. --json and -o have them all."`
	Output  string `short:"o" placeholder:"FILE" help:"Write every feature's importance here, as CSV."`
	Plot    string `placeholder:"FILE" help:"Draw them as bars, in PNG or SVG."`
	JSON    bool   `name:"json" help:"Print one JSON object."`
}

func (importanceCommand) Help() string {
	return "Give it rows that the model was not fitted to. Without a target, it measures how far the model's own answers move.\n\n" +
		examples("mercer importance model test.csv --plot importance.png", "mercer importance model test.csv --metric auc --repeats 20 -o importance.csv")
}

func (c *importanceCommand) Run(ctx context.Context, streams command.Streams) (err error) {
	defer nameFlag(&err)
	if c.Plot != "" && c.Top > figure.MaxBars {
		return command.Usagef("--top is %d, and a picture holds at most %d bars", c.Top, figure.MaxBars)
	}
	if err := checkPicture("--plot", c.Plot, append(c.inputs(), c.Output)...); err != nil {
		return err
	}
	model, err := c.load(ctx, c.Output, outfile.CSV)
	if err != nil {
		return err
	}
	data, err := c.read(ctx, streams, model)
	if err != nil {
		return err
	}
	bar := command.NewBar(streams.Err)
	found, err := model.Importances(ctx, data, solvers.Permutation{
		Metric: solvers.Metric(c.Metric), Repeats: int(c.Repeats), Seed: uint64(c.Seed), Progress: showProgress(bar),
	})
	if bar.Clear(); err != nil {
		return err
	}
	if note(streams, found.Notes...); found.Rows < data.Len() {
		note(streams, fmt.Sprint("rows left out, for want of a target that the model could give: ", data.Len()-found.Rows))
	}
	top := found.Features[:min(int(c.Top), len(found.Features))]
	files := sheetFile(c.Output, func(out *sheet) error { return writeImportances(out, found.Features) })
	if c.Plot != "" {
		files = append(files, figure.File(c.Plot, 1, c.bars(model.Info().Solver, found, top)))
	}
	if c.JSON {
		top = found.Features
	} else if len(top) < len(found.Features) {
		note(streams, fmt.Sprintf("these are the first %d of %d features (--top)", len(top), len(found.Features)))
	}
	rows := make([]report, len(top))
	for i, f := range top {
		rows[i].add("feature", f.Name)
		rows[i].add("importance", f.Mean)
		rows[i].add("deviation", f.Std)
	}
	r := report{{"n", found.Rows}, {"against", against(found)}, {"metric", string(found.Metric)}}
	r.add("score", found.Score)
	return deliver(ctx, streams, append(r, report{{"repeats", int(c.Repeats)}, {"features", rows}}...), c.JSON, files...)
}

func against(found *pipeline.Importances) string {
	if found.OwnAnswers {
		return "its own answers"
	}
	return "the target"
}

func writeImportances(out *sheet, features []pipeline.Importance) error {
	out.text("feature", "importance", "deviation")
	for _, f := range features {
		if err := out.endRow(); err != nil {
			return err
		}
		out.text(f.Name)
		out.numbers(f.Mean, f.Std)
	}
	return out.endRow()
}

func (c *importanceCommand) bars(solver pipeline.Solver, found *pipeline.Importances, top []pipeline.Importance) figure.Bars {
	b := figure.Bars{Axes: figure.Axes{
		Title: fmt.Sprintf("%s: permutation importance on %d rows", solver, found.Rows),
		X:     fmt.Sprintf("how much worse %s gets, against %s (%.3g unshuffled)", found.Metric, against(found), found.Score),
	}}
	if len(top) < len(found.Features) {
		b.Axes.Y = fmt.Sprintf("the first %d of %d features", len(top), len(found.Features))
	}
	if c.Repeats > 1 {
		b.Spread = fmt.Sprintf("± deviation of %d shuffles", c.Repeats)
	}
	for _, f := range top {
		b.Names, b.Values, b.Spreads = append(b.Names, f.Name), append(b.Values, f.Mean), append(b.Spreads, f.Std)
	}
	return b
}
