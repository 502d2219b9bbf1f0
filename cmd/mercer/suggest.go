package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/solvers/bayesopt"
)

type suggestCommand struct {
	Trials      string       `arg:"" optional:"" help:"A table with a row for each trial so far. One without a result is under way, or has failed."`
	Bounds      intervals    `required:"" placeholder:"COLUMN=LOW:HIGH" help:"Each variable with its range, which :int may follow for whole numbers and :log for a log scale."`
	Target      string       `placeholder:"COLUMN" help:"The result of a trial. By default the last column."`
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
	if c.Trials != "" {
		options, path := c.Read.options(ctx, c.Trials, streams)
		data, err := options.Read(ctx, path)
		if err == nil {
			err = c.tell(o, data, streams)
		}
		if err != nil && !errors.Is(err, dataset.ErrNoRows) {
			return err
		}
	}
	bar := command.NewBar(streams.Err)
	o.Options.Progress = showProgress(bar)
	batch, err := o.Ask(ctx, int(c.Count))
	if bar.Clear(); err != nil {
		return err
	}
	return writeSheet(streams.Out, func(out *sheet) error {
		for _, v := range o.Variables {
			out.text(v.Name)
		}
		err := out.endRow()
		for _, x := range batch {
			out.numbers(x...)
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

// tell gives o the trials in a table, and puts its variables in the order of their columns.
func (c *suggestCommand) tell(o *bayesopt.Optimizer, data *dataset.Data, streams command.Streams) error {
	if data.Format != dataset.Table {
		return fmt.Errorf("%s: trials must be a table, with a column for each variable and one for the result", data.Where(0))
	}
	note(streams, data.Notes...)
	columns, err := c.columns(o, data)
	if err != nil {
		return err
	}
	trials, err := data.Matrix(columns)
	if err != nil {
		return err
	}
	d, names, results, pending := len(o.Variables), data.Names(), 0, 0
	for i := range data.Len() {
		row := trials.RawRowView(i)
		if data.IsEmpty(i) {
			continue
		}
		if j := slices.IndexFunc(row[:d], math.IsNaN); j >= 0 {
			return fmt.Errorf("%s: %q is missing, and a trial needs every variable", data.Where(i), names[columns[j]])
		}
		if err := o.Tell(row[:d], row[d]); err != nil {
			return fmt.Errorf("%s: %w", data.Where(i), err)
		}
		if math.IsNaN(row[d]) {
			pending++
		} else {
			results++
		}
	}
	goal := map[bool]string{false: "least %q (--maximize seeks the greatest)", true: "greatest %q"}[c.Maximize]
	note(streams, fmt.Sprintf("read %d trials with a result and %d without; seeking the "+goal, results, pending, names[columns[d]]))
	if others := slices.DeleteFunc(points.Range(0, len(names)), func(j int) bool { return slices.Contains(columns, j) }); len(others) > 0 {
		note(streams, fmt.Sprintf("not variables, since they have no bounds: %s", cell(points.Take(names, others))))
	}
	if best, ok := o.Best(); ok {
		var at report
		for j, v := range o.Variables {
			at.add(v.Name, best.X[j])
		}
		note(streams, fmt.Sprintf("the best so far is %s, at %s", cell(best.Y), cell(at)))
	}
	return nil
}

// columns returns those of o's variables, which it sorts and names as the table does, and then that of the result.
func (c *suggestCommand) columns(o *bayesopt.Optimizer, data *dataset.Data) ([]int, error) {
	variables := map[int]bayesopt.Variable{}
	for _, v := range o.Variables {
		j, err := data.Column(v.Name)
		if err != nil {
			return nil, command.Usagef("%w (--bounds)", err)
		}
		if _, twice := variables[j]; twice {
			return nil, command.Usagef("--bounds gives column %q twice", data.Names()[j])
		}
		v.Name = data.Names()[j]
		variables[j] = v
	}
	target, err := data.Column(cmp.Or(c.Target, "-1"))
	if err != nil {
		return nil, command.Usagef("%w (--target)", err)
	}
	if _, bounded := variables[target]; bounded {
		return nil, command.Usagef("column %q has bounds, so it cannot be the result too: name that (--target)", data.Names()[target])
	}
	columns := slices.Sorted(maps.Keys(variables))
	for k, j := range columns {
		o.Variables[k] = variables[j]
	}
	return append(columns, target), nil
}
