package main

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/solvers/bayesopt"
)

type suggestCommand struct {
	Trials      string       `arg:"" optional:"" help:"A table with a row for each trial so far. One without a result is under way, or has failed."`
	Bounds      intervals    `required:"" placeholder:"COLUMN=LOW:HIGH" help:"Each variable with its range, which :int may follow for whole numbers and :log for a log scale."`
	Target      string       `placeholder:"COLUMN" help:"The result of a trial. By default the column of numbers that follows the variables."`
	Maximize    bool         `help:"Seek the greatest result, and not the least."`
	Count       count        `short:"n" default:"1" placeholder:"N" help:"How many trials to suggest, to be run side by side."`
	Acquisition string       `enum:"logei,ucb" default:"logei" help:"What a trial is worth: its expected improvement (logei), or a confidence bound (ucb)."`
	Deviations  positive     `placeholder:"K" help:"How far out ucb's bound lies. By default 2; more explores more."`
	Initial     count        `placeholder:"N" help:"How many results to gather before a model takes over. By default twice the variables, and at least 5."`
	Seed        seed         `placeholder:"N" help:"Fixes every random choice."`
	Read        readFlags    `embed:"" group:"Reading"`
	Compute     computeFlags `embed:"" group:"Computing"`
}

func (suggestCommand) Help() string {
	return examples(
		"mercer suggest trials.csv --bounds temperature=20:80,minutes=5:60:int --maximize",
		"mercer suggest runs.csv --bounds rate=1e-5:0.1:log --bounds layers=1:8:int --target loss -n 4")
}

func (c *suggestCommand) Run(ctx context.Context, streams command.Streams) (err error) {
	defer nameFlag(&err)
	o, err := c.optimizer()
	if err != nil {
		return err
	}
	var known trials
	if c.Trials != "" {
		if known, err = c.read(ctx, o, streams); err != nil {
			return err
		}
	}
	bar := command.NewBar(streams.Err)
	o.Options.Progress = showProgress(bar)
	batch, err := o.Ask(ctx, int(c.Count))
	if bar.Clear(); err != nil {
		return err
	}
	for i, x := range batch {
		if slices.ContainsFunc(slices.Concat(known.points, batch[:i]), func(other []float64) bool { return slices.Equal(x, other) }) {
			note(streams, "there are too few untried points within the bounds, so these rows repeat some")
			break
		}
	}
	return writeSheet(streams.Out, func(out *sheet) error {
		out.w.Comma = cmp.Or(known.separator, ',')
		for _, v := range o.Variables {
			out.text(v.Name)
		}
		err := out.endRow()
		for _, x := range batch {
			for _, v := range x {
				out.row = append(out.row, strings.Replace(allDigits(v), ".", string(cmp.Or(known.decimal, '.')), 1))
			}
			err = cmp.Or(err, out.endRow())
		}
		return err
	})
}

// optimizer returns the one that the flags describe, which knows no trials.
func (c *suggestCommand) optimizer() (*bayesopt.Optimizer, error) {
	o := &bayesopt.Optimizer{Maximize: c.Maximize, Initial: int(c.Initial), Options: c.Compute.options(accel.Float64)}
	switch o.Options.Seed = uint64(c.Seed); {
	case c.Count > bayesopt.MaxBatch:
		return nil, command.Usagef("--count is %d, and the limit is %d", c.Count, bayesopt.MaxBatch)
	case c.Acquisition == "ucb":
		o.Acquisition = bayesopt.UCB{Deviations: float64(c.Deviations)}
	case c.Deviations != 0:
		return nil, command.Usagef("--deviations is for --acquisition ucb")
	}
	for _, b := range c.Bounds {
		v := bayesopt.Variable{Name: b.name, Low: b.low, High: b.high}
		if math.IsNaN(b.low + b.high) {
			return nil, command.Usagef("--bounds gives %q only one end: a search needs both", b.name)
		}
		for _, word := range b.words {
			if v.Integer, v.Log = v.Integer || word == "int", v.Log || word == "log"; word != "int" && word != "log" {
				return nil, command.Usagef("--bounds has %q after the ends of %q: only :int and :log may follow them", word, b.name)
			}
		}
		o.Variables = append(o.Variables, v)
	}
	if err := o.Validate(); err != nil {
		return nil, command.Usagef("--bounds: %w", err)
	}
	return o, nil
}
