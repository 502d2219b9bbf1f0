package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/solvers/bayesopt"
)

// trials is what suggestions must know of a table, to be pasted into it.
type trials struct {
	points             [][]float64
	separator, decimal rune // or 0
}

// read gives o the trials in the table, and puts its variables in the order of their columns.
func (c *suggestCommand) read(ctx context.Context, o *bayesopt.Optimizer, streams command.Streams) (trials, error) {
	options, path := c.Read.options(ctx, c.Trials, streams)
	data, err := options.Read(ctx, path)
	if errors.Is(err, dataset.ErrNoRows) {
		return c.readHeader(ctx, o, options, path)
	} else if err != nil {
		return trials{}, err
	}
	if data.Format != dataset.Table {
		return trials{}, fmt.Errorf("%s: trials must be a table, with a column for each variable and one for the result", data.Where(0))
	}
	note(streams, data.Notes...)
	variables, err := c.variables(o, data)
	if err != nil {
		return trials{}, err
	}
	target, err := c.target(data, variables)
	if err != nil {
		return trials{}, err
	}
	tried, err := tell(o, data, variables, target)
	if err == nil {
		note(streams, c.summary(o, data, variables, target, len(tried))...)
	}
	return trials{tried, data.Reading.Separator, data.Reading.Decimal}, err
}

// readHeader is read for a file without trials, whose one line it takes first for a row and then for the names.
func (c *suggestCommand) readHeader(ctx context.Context, o *bayesopt.Optimizer, options dataset.ReadOptions, path string) (trials, error) {
	options.Header, options.Columns = dataset.No, nil
	line, err := options.Read(ctx, path)
	if errors.Is(err, dataset.ErrNoRows) { // not even a header
		return trials{}, nil
	}
	for j := 0; err == nil && j < len(line.Names()); j++ {
		var cells []string
		cells, err = line.Cells(j)
		options.Columns = append(options.Columns, cells...)
	}
	if err == nil {
		line, err = options.Read(ctx, path)
	}
	if err != nil {
		return trials{}, err
	}
	variables, err := c.variables(o, line)
	if err == nil && c.Target != "" {
		_, err = c.target(line, variables)
	}
	return trials{nil, line.Reading.Separator, options.Decimal}, err
}

// variables returns the columns of o's variables, which it sorts and names as the table does.
func (c *suggestCommand) variables(o *bayesopt.Optimizer, data *dataset.Data) ([]int, error) {
	byColumn := map[int]bayesopt.Variable{}
	for _, v := range o.Variables {
		j, err := data.Column(v.Name)
		if err != nil {
			return nil, command.Usagef("%w (--bounds)", err)
		}
		if _, twice := byColumn[j]; twice {
			return nil, command.Usagef("--bounds gives column %q twice", data.Names()[j])
		}
		v.Name = data.Names()[j]
		byColumn[j] = v
	}
	columns := slices.Sorted(maps.Keys(byColumn))
	for k, j := range columns {
		o.Variables[k] = byColumn[j]
	}
	return columns, nil
}

// target returns the column of results. Unless it is named, it must be the only one that could be.
func (c *suggestCommand) target(data *dataset.Data, variables []int) (int, error) {
	names := data.Names()
	if c.Target != "" {
		j, err := data.Column(c.Target)
		if err == nil && slices.Contains(variables, j) {
			err = fmt.Errorf("column %q has bounds, so it cannot be the result too", names[j])
		}
		if err != nil {
			return 0, command.Usagef("%w (--target)", err)
		}
		return j, nil
	}
	// Each step narrows the choice if it can: to what follows the variables, as a row's number does not, and to what is not blank, as notes may be.
	choices := slices.DeleteFunc(points.Range(0, len(names)), func(j int) bool { return slices.Contains(variables, j) })
	for _, unlikely := range []func(j int) bool{
		func(j int) bool { return j < slices.Max(variables) },
		data.IsText,
		func(j int) bool {
			values, err := data.Numbers(j)
			return err == nil && !slices.ContainsFunc(values, func(v float64) bool { return !math.IsNaN(v) })
		},
	} {
		if likely := slices.DeleteFunc(slices.Clone(choices), unlikely); len(likely) > 0 {
			choices = likely
		}
	}
	switch {
	case len(choices) == 0:
		return 0, command.Usagef("every column has bounds, so none is left for the result (--target)")
	case len(choices) > 1:
		return 0, command.Usagef("the result could be any of %s: name it (--target)", cell(points.Take(names, choices)))
	}
	return choices[0], nil
}

// tell gives o each row of a table as a trial, and returns their points.
func tell(o *bayesopt.Optimizer, data *dataset.Data, variables []int, target int) (tried [][]float64, err error) {
	x, err := data.Matrix(variables)
	if err != nil {
		return nil, err
	}
	y, err := data.Numbers(target)
	if err != nil {
		return nil, fmt.Errorf("%w\nleave the result of a failed trial empty, or name its spelling (--na)", err)
	}
	for i := range y {
		if data.IsEmpty(i) {
			continue
		}
		row := x.RawRowView(i)
		if j := slices.IndexFunc(row, math.IsNaN); j >= 0 {
			return nil, fmt.Errorf("%s: %q is missing, and a trial needs every variable", data.Where(i), o.Variables[j].Name)
		}
		if err := o.Tell(row, y[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", data.Where(i), err)
		}
		tried = append(tried, row)
	}
	return tried, nil
}

// summary says what was read, and what is sought.
func (c *suggestCommand) summary(o *bayesopt.Optimizer, data *dataset.Data, variables []int, target, count int) []string {
	names := data.Names()
	results, _ := data.Numbers(target) // which tell has read
	done := len(slices.DeleteFunc(results, math.IsNaN))
	goal := map[bool]string{false: "least %q (--maximize seeks the greatest)", true: "greatest %q"}[c.Maximize]
	notes := []string{fmt.Sprintf("read %d trials with a result and %d without; seeking the "+goal, done, count-done, names[target])}
	if others := slices.DeleteFunc(points.Range(0, len(names)), func(j int) bool { return j == target || slices.Contains(variables, j) }); len(others) > 0 {
		notes = append(notes, "not variables, since they have no bounds: "+cell(points.Take(names, others)))
	}
	if best, ok := o.Best(); ok {
		var at report
		for j, v := range o.Variables {
			at.add(v.Name, allDigits(best.X[j]))
		}
		notes = append(notes, fmt.Sprintf("the best so far is %s, at %s", allDigits(best.Y), cell(at)))
	}
	return notes
}
