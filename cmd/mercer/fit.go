package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mercer-go/mercer/internal/command"
	"github.com/mercer-go/mercer/pipeline"
)

type fitCommand struct {
	Solver string `arg:"" enum:"${supervised},one-class,pca" help:"One of ${enum}."`
	Output string `short:"o" required:"" placeholder:"MODEL" help:"Where to save the model."`
	trainingFlags
}

func (fitCommand) Help() string {
	return examples(
		"mercer fit svc flowers.csv --target variety -o model",
		"mercer fit svc a9a --kernel 'rbf(gamma=0.5)' --c 100 -o model",
		"mercer fit gp co2.txt --na -99.99 --kernel 'rbf(lengthscale=50)*periodic(period=fixed(1))' -o model",
		"mercer fit svc genes.fasta --kernel 'normalize(spectrum(length=6))' -o model")
}

func (c *fitCommand) Run(ctx context.Context, streams command.Streams) error {
	if err := checkOutput(c.Output, c.inputs("")...); err != nil {
		return err
	}
	bar := command.NewBar(streams.Err)
	problem, err := c.problem(ctx, streams, bar, pipeline.Solver(c.Solver), "")
	if err != nil {
		return err
	}
	start := time.Now()
	model, unconverged := problem.Fit(ctx)
	elapsed := time.Since(start)
	if bar.Clear(); model == nil {
		return unconverged
	}
	r := describe(model)
	r.add("fit_seconds", elapsed.Seconds())
	return c.save(streams, model, c.Output, r, unconverged)
}

// save writes a model and prints its report. One that did not converge is still
// saved, since it may be good enough, but the command fails.
func (f *trainingFlags) save(streams command.Streams, model *pipeline.Model, path string, r report, unconverged error) error {
	if err := model.Save(path); err != nil {
		return err
	}
	if unconverged != nil {
		unconverged = fmt.Errorf("%w\n%s holds the model as far as it got", unconverged, path)
	}
	return errors.Join(r.print(streams.Out, f.JSON), unconverged)
}
