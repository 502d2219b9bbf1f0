package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/accel"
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

// columns returns the distinct backends that the flag names, or else every one, and then any others among required.
func (f backendFlag) columns(required ...string) ([]column, error) {
	var columns []column
	if len(f.Backend) == 0 {
		for _, s := range accel.Backends() {
			columns = append(columns, column{Status: s})
		}
	}
	known := append(dispatch.Names(), string(accel.SIMD), string(accel.Auto))
	for _, name := range slices.Concat(f.Backend, required) {
		if !slices.Contains(known, name) {
			return nil, command.Usagef("unknown backend %q: use one of %s", name, strings.Join(known, ", "))
		}
		c := column{Status: accel.Status{Name: accel.Backend(name)}, Required: true}
		if backend, err := dispatch.Open(name, 0); err != nil {
			c.Reason = err.Error()
		} else {
			c.Name, c.Available = accel.Backend(backend.Name()), true
		}
		if i := slices.IndexFunc(columns, func(other column) bool { return other.Name == c.Name }); i >= 0 {
			columns[i].Required = true
		} else {
			columns = append(columns, c)
		}
	}
	return columns, nil
}

// backends returns the names of those that the flag asks for, usable or not, or else of every usable one.
func (f backendFlag) backends() (names []string, err error) {
	columns, err := f.columns()
	for _, c := range columns {
		if c.Available || c.Required {
			names = append(names, string(c.Name))
		}
	}
	return names, err
}
