package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/dispatch"
	"github.com/mercer-go/mercer/internal/outfile"
	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/internal/tool/results"
	"github.com/mercer-go/mercer/internal/tool/workload"
)

type gateCommand struct {
	Base string `required:"" placeholder:"REVISION" help:"The commit to compare with."`
	Head string `placeholder:"REVISION" help:"The commit to judge. By default, the working tree."`

	Op []string `default:"${quickOps}" enum:"${ops}" placeholder:"NAME" help:"Operations: ${enum}. By default ${default}."`
	backendFlag
	N         []int             `default:"1024" help:"Numbers of points."`
	Precision []accel.Precision `default:"f64,f32" placeholder:"f64|f32" help:"Precisions (default both)."`
	RunFlags  []string          `arg:"" optional:"" help:"More flags for 'kbench run', after --."`

	Pairs    int        `default:"80" help:"The most pairs of samples to take of a benchmark whose verdict is still open."`
	FailOver percentage `default:"10%" help:"The largest slow-down that passes."`
	limitFlags
	outputFlags
	Samples string `placeholder:"FOLDER" help:"Keep the samples there, as old.txt and new.txt."`
}

func (c *gateCommand) Help() string {
	return `Run it in a checkout. It builds the kbench of both commits, lets them take samples in turn until each verdict is clear, and judges them as 'kbench compare --paired' does.

Examples:

    kbench gate --base main
    kbench gate --base HEAD~1 --op svm,predict --n 8000 --backend simd -- --d 128`
}

// Validate is called by kong, which reports its error as wrong usage.
func (c *gateCommand) Validate() error {
	switch {
	case c.Base == "":
		return errors.New("--base must name a commit, such as main")
	case c.Pairs < leastPairs:
		return fmt.Errorf("--pairs must be at least %d", leastPairs)
	}
	return nil
}

var sampleFiles = [2]string{"old.txt", "new.txt"}

func (c *gateCommand) Run(ctx context.Context, streams command.Streams) error {
	backends, err := c.backends()
	if err != nil {
		return err
	}
	if err := errors.Join(dispatch.CheckRequired(), c.checkSamples(), c.checkOutputs()); err != nil {
		return err
	}
	root, err := output(ctx, "", "git", "rev-parse", "--show-toplevel")
	if err != nil {
		return fmt.Errorf("gate needs git, and a checkout of Mercer to run in: %w", err)
	}
	folder, err := os.MkdirTemp("", "kbench-gate")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	bar := command.NewBar(streams.Err)
	defer bar.Clear()
	var builds [2]build
	for i, revision := range []string{c.Base, c.Head} {
		bar.Set("building", float64(i)/2)
		if builds[i], err = newBuild(ctx, strings.TrimSpace(root), revision, filepath.Join(folder, strconv.Itoa(i))); err != nil {
			return err
		}
	}

	// This program may be of the commit that is judged, and must not decide alone which backends there are.
	if len(c.Backend) > 0 {
		backends = c.Backend
	} else if backends, err = builds[0].addBackends(ctx, backends); err != nil {
		return err
	}

	j, duels := judge{c.limitFlags, c.FailOver, true}, c.duels(backends)
	// A round visits every open duel, so that a slow minute costs each of them a pair or two.
	for round, open := 0, slices.Clone(duels); round < c.Pairs && len(open) > 0; round++ {
		for _, d := range open {
			bar.Set(d.name, (float64(len(duels)-len(open))+float64(len(open)*round)/float64(c.Pairs))/float64(len(duels)))
			for turn := range builds {
				i := (round + turn) % 2 // each goes first as often as the other
				if err := d.sample(ctx, builds[i], i); err != nil {
					return err
				}
			}
		}
		open = slices.DeleteFunc(open, func(d *duel) bool {
			return !slices.ContainsFunc(j.compare(d.results()).Benchmarks, func(v *verdict) bool { return v.unsettled })
		})
	}
	bar.Clear()

	sides := pool(builds, duels)
	verdicts := j.compare(sides)
	verdicts.Command = "gate"
	return errors.Join(c.conclude(streams, verdicts), c.keep(sides))
}

func (c *gateCommand) duels(backends []string) (duels []*duel) {
	for _, op := range c.Op {
		for _, n := range c.N {
			for _, p := range c.Precision {
				if workload.OnlyFloat64(op) {
					p = accel.Float64
				}
				for _, backend := range backends {
					name := fmt.Sprintf("%s/n=%d/precision=%s/backend=%s", op, n, p, backend)
					if !slices.ContainsFunc(duels, func(d *duel) bool { return d.name == name }) {
						flags := []string{"--op", op, "--n", strconv.Itoa(n), "--precision", p.String(), "--backend", backend}
						duels = append(duels, &duel{name: name, flags: append(flags, c.RunFlags...)})
					}
				}
			}
		}
	}
	return duels
}

// pool gathers each build's samples.
func pool(builds [2]build, duels []*duel) (sides [2]side) {
	for i, b := range builds {
		for _, d := range duels {
			sides[i].Origin = cmp.Or(sides[i].Origin, d.sides[i].Origin)
			sides[i].samples = append(sides[i].samples, d.results()[i].samples...)
		}
		sides[i].Name, sides[i].Origin.Commit = b.name, b.commit
	}
	return sides
}

func (c *gateCommand) checkSamples() error {
	if c.Samples == "" {
		return nil
	}
	if err := os.MkdirAll(c.Samples, 0o777); err != nil {
		return err
	}
	return errors.Join(outfile.Check(filepath.Join(c.Samples, sampleFiles[0]), outfile.Timings), outfile.Check(filepath.Join(c.Samples, sampleFiles[1]), outfile.Timings))
}

func (c *gateCommand) keep(sides [2]side) error {
	if c.Samples == "" {
		return nil
	}
	var files []outfile.File
	for i, s := range sides {
		files = append(files, outfile.File{Path: filepath.Join(c.Samples, sampleFiles[i]), Kind: outfile.Timings, Content: func(w io.Writer) error {
			lines := results.NewWriter(w, s.Origin)
			for _, sample := range s.samples {
				if err := lines.Write(sample); err != nil {
					return err
				}
			}
			return nil
		}})
	}
	return outfile.Write(files...)
}
