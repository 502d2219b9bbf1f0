package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/dispatch"
	"github.com/mercer-go/mercer/internal/tool/command"
)

type backendsCommand struct {
	JSON bool `help:"Print a list of {name, available, reason}."`
}

func (c *backendsCommand) Run(streams command.Streams) error {
	statuses := accel.Backends()
	if c.JSON {
		return writeJSON(streams.Out, statuses)
	}
	table := newTable(streams.Out)
	for _, s := range statuses {
		if s.Available {
			fmt.Fprintf(table, "%s\tavailable\n", s.Name)
		} else {
			fmt.Fprintf(table, "%s\tnot available: %s\n", s.Name, s.Reason)
		}
	}
	fmt.Fprintln(table)
	for _, n := range []float64{1000, 30000} {
		choice, err := accel.Choose(n*n*n/3, accel.Options{Backend: accel.Auto})
		if err != nil {
			return err
		}
		fmt.Fprintf(table, "For an exact fit of %.0f points, auto picks %s: %s.\n", n, choice.Backend, choice.Reason)
	}
	// The variable comes before auto, so the lines above are not the whole story.
	if name := os.Getenv(dispatch.Variable); name != "" && name != string(accel.Auto) {
		if choice, err := accel.Choose(0, accel.Options{}); err != nil {
			fmt.Fprintf(table, "But %s is set, so a fit that names no backend fails: %v\n", dispatch.Variable, err)
		} else {
			fmt.Fprintf(table, "But %s is set, so a fit that names no backend uses %s.\n", dispatch.Variable, choice.Backend)
		}
	}
	return table.Flush()
}

// backendFlag is the choice of backends that commands share.
type backendFlag struct {
	Backend []string `placeholder:"NAME" help:"Backends: generic, avx2, avx512, neon, cuda, or simd for the best instruction set here. By default, every usable one."`
}

// column is a backend that a command was asked about.
type column struct {
	accel.Status
	Required bool `json:"required"` // whether its absence is a failure
}

// columns returns the distinct backends that the flag names, or else every one, and then any others that
// CI requires. One that is here but gives wrong answers is no more to be skipped than those.
func (f backendFlag) columns() ([]column, error) {
	var columns []column
	if len(f.Backend) == 0 {
		for _, name := range dispatch.Names() {
			err := dispatch.Probe(name)
			c := column{accel.Status{Name: accel.Backend(name), Available: err == nil}, errors.Is(err, compute.ErrSelfCheck)}
			if err != nil {
				c.Reason = err.Error()
			}
			columns = append(columns, c)
		}
	}
	known := append(dispatch.Names(), string(accel.SIMD), string(accel.Auto))
	for i, name := range slices.Concat(f.Backend, dispatch.Required()) {
		if !slices.Contains(known, name) {
			source := "--backend"
			if i >= len(f.Backend) {
				source = dispatch.RequireVariable
			}
			return nil, command.Usagef("%s: unknown backend %q: use one of %s", source, name, strings.Join(known, ", "))
		}
		c := column{Status: accel.Status{Name: accel.Backend(name)}, Required: true}
		if backend, err := dispatch.Open(name, 0); err != nil {
			c.Reason = err.Error()
		} else {
			c.Name, c.Available = accel.Backend(backend.Name()), true
		}
		if at := slices.IndexFunc(columns, func(other column) bool { return other.Name == c.Name }); at >= 0 {
			columns[at].Required = true
		} else if i < len(f.Backend) || !c.Available { // a required one need only be there
			columns = append(columns, c)
		}
	}
	return columns, nil
}

// backends returns the names of the columns that are not to be skipped.
func (f backendFlag) backends() (names []string, err error) {
	columns, err := f.columns()
	for _, c := range columns {
		if c.Available || c.Required {
			names = append(names, string(c.Name))
		}
	}
	return names, err
}
