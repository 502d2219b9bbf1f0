package main

import (
	"context"
	"os"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/outfile"
	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

type fitCommand struct {
	Solver string    `arg:"" enum:"${supervised},one-class,pca" help:"One of ${enum}."`
	Output string    `short:"o" required:"" placeholder:"MODEL" help:"Where to save the model."`
	Split  foldFlags `embed:"" group:"Folds, to tune a threshold on"`
	trainingFlags
}

func (fitCommand) Help() string {
	return examples(
		"mercer fit svc flowers.csv --target variety -o model",
		"mercer fit svc a9a --kernel 'rbf(gamma=0.5)' --c 100 -o model",
		"mercer fit gp co2.txt --kernel 'rbf(lengthscale=50)*periodic(period=fixed(1))' -o model",
		"mercer fit svc genes.fasta --kernel 'normalize(spectrum(length=6))' -o model")
}

func (c *fitCommand) Run(ctx context.Context, streams command.Streams) (err error) {
	defer nameFlag(&err)
	if c.Split != (foldFlags{}) && c.Model.Threshold.metric() == "" {
		return command.Usagef("fit takes --folds, --groups and --time-ordered only to tune a threshold, as in --threshold f1")
	}
	if err := c.check(streams, c.Split, func(inputs []string) error { return checkOutput(c.Output, outfile.Model, inputs...) }); err != nil {
		return err
	}
	bar := command.NewBar(streams.Err)
	problem, err := c.problem(ctx, streams, bar, pipeline.Solver(c.Solver), c.Split)
	if err != nil {
		return err
	}
	start := time.Now()
	model, unconverged := problem.Fit(ctx)
	elapsed := time.Since(start)
	if bar.Clear(); model == nil {
		return unconverged
	}
	note(streams, lambdaNotes(model)...)
	r := describe(model)
	r.add("fit_seconds", elapsed.Seconds())
	return finish(ctx, streams, withLeftOut(r, problem), c.JSON, unconverged, c.modelFile(c.Output, model))
}

// lambdaNotes says when leave-one-out chose the least or the greatest λ that it tried.
func lambdaNotes(model *pipeline.Model) []string {
	m, ok := model.Fitted().(*solvers.KRRModel)
	if !ok {
		return nil
	}
	squared := m.LeaveOneOutErrors()
	if len(squared) < 2 || floats.MinIdx(squared)%(len(squared)-1) != 0 {
		return nil
	}
	return []string{edgeNote("lambda", m.Lambda())}
}

// modelFile returns the file that holds a model of this data.
func (f *trainingFlags) modelFile(path string, model *pipeline.Model) outfile.File {
	data := f.Data
	if data == "-" {
		data = os.Stdin.Name() // which leads to the file, if one was redirected
	}
	return outfile.File{Path: path, Kind: outfile.Model, Sources: outfile.SourcesOf(data, f.Read.Labels), Content: model.Write}
}

// withLeftOut adds the columns that were left out unasked to a report.
func withLeftOut(r report, problem *pipeline.Problem) report {
	if names := problem.LeftOut(); names != nil {
		r.add("left_out", names)
	}
	return r
}
