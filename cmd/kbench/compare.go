package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/internal/tool/results"
)

type compareCommand struct {
	Old      string     `arg:"" help:"Results before the change."`
	New      string     `arg:"" optional:"" help:"Results after it. With --backends, by default the same file."`
	Backends []string   `placeholder:"OLD,NEW" help:"Compare one backend with another."`
	Paired   bool       `help:"Take the samples two by two, where each old one was taken next to a new one."`
	FailOver percentage `default:"5%" help:"The largest slow-down that passes."`
	limitFlags
	outputFlags
}

func (c *compareCommand) Help() string {
	return `Exits with 1 if a benchmark is slower, takes more memory, has a larger error or another answer, failed, was removed, ran on another machine, or has samples too few or too noisy to tell.

Examples:

    kbench compare old.txt new.txt --fail-over 10% -o verdict.md
    kbench compare results.txt --backends generic,avx2`
}

// Validate is called by kong, which reports its error as wrong usage.
func (c *compareCommand) Validate() error {
	switch {
	case len(c.Backends) == 0 && c.New == "":
		return errors.New("expected <new>, a second file, or else --backends")
	case len(c.Backends) != 0 && len(c.Backends) != 2:
		return errors.New("--backends takes two names, such as generic,avx2")
	}
	return nil
}

func (c *compareCommand) Run(streams command.Streams) error {
	if err := c.checkOutputs(); err != nil {
		return err
	}
	paths := [2]string{c.Old, c.Old}
	if c.New != "" {
		paths[1] = c.New
	}
	var sides [2]side
	for i, path := range paths {
		file, err := results.Read(path)
		if err != nil {
			return err
		}
		if sides[i] = (side{Name: path, Origin: file.Origin, samples: file.Samples}); len(c.Backends) > 0 {
			if sides[i], err = sides[i].only(c.Backends[i]); err != nil {
				return err
			}
		}
	}
	return c.conclude(streams, judge{c.limitFlags, c.FailOver, c.Paired}.compare(sides))
}

// only returns the samples of one backend, under names that match another's.
func (s side) only(backend string) (side, error) {
	kept := side{Name: backend + " in " + s.Name, Origin: s.Origin}
	var others []string
	for _, sample := range s.samples {
		if sample.Backend == backend {
			sample.Backend = ""
			kept.samples = append(kept.samples, sample)
		} else if sample.Backend != "" && !slices.Contains(others, sample.Backend) {
			others = append(others, sample.Backend)
		}
	}
	if len(kept.samples) == 0 {
		return side{}, fmt.Errorf("%s has no results of the backend %q, only of %q", s.Name, backend, others)
	}
	return kept, nil
}

// conclude writes a comparison, and returns an error unless it passed.
func (f outputFlags) conclude(streams command.Streams, c *comparison) error {
	if err := f.write(streams.Out, c); err != nil || c.Passed {
		return err
	}
	return errors.New(c.tally())
}
