package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mercer-go/mercer/accel"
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

// duel is the flags of one run, and the samples that each build has given for them.
type duel struct {
	name  string
	flags []string
	sides [2]side
}

var sampleFiles = [2]string{"old.txt", "new.txt"}

func (c *gateCommand) Run(ctx context.Context, streams command.Streams) error {
	duels, err := c.duels()
	if err != nil {
		return err
	}
	if err := errors.Join(c.checkSamples(), c.checkOutputs()); err != nil {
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

	j := judge{c.limitFlags, c.FailOver, true}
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
			return !slices.ContainsFunc(j.compare(d.sides).Benchmarks, func(v *verdict) bool { return v.unsettled })
		})
	}
	bar.Clear()

	sides := pool(builds, duels)
	verdicts := j.compare(sides)
	verdicts.Command = "gate"
	return errors.Join(c.conclude(streams, verdicts), c.keep(sides))
}

func (c *gateCommand) duels() (duels []*duel, err error) {
	backends, err := c.backends()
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
	return duels, err
}

// sample adds a sample to the old side, 0, or the new. Each has a process of its own, since where a
// process's memory happens to lie moves all of its times alike. The error is one that ends the gate.
func (d *duel) sample(ctx context.Context, b build, i int) error {
	var log bytes.Buffer
	cmd := exec.CommandContext(ctx, b.program, append([]string{"run", "--format", "bench", "--count", "1", "--min-time", "40ms"}, d.flags...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), peakVariable+"=false"), &log // a commit without the flag would refuse it
	out, runErr := cmd.Output()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	message, _, _ := strings.Cut(log.String(), "\n")
	switch {
	case i == 0 && strings.HasPrefix(message, "kbench: --op must be one of"):
		return nil // an operation that has been added
	case strings.Contains(log.String(), "--help' for usage"):
		return command.Usagef("%s: %s", b.name, strings.TrimPrefix(message, "kbench: "))
	}
	s := &d.sides[i]
	file, err := results.Parse(b.name, out)
	if err == nil {
		s.Origin, s.samples = file.Origin, append(s.samples, file.Samples...)
		if runErr == nil || slices.ContainsFunc(file.Samples, func(s results.Sample) bool { return workload.Verdict(s) != nil }) {
			return nil
		}
	}
	// It crashed, or in some other way did not say what failed.
	s.samples = append(s.samples, results.Sample{Name: d.name, Threads: 1, Failure: fmt.Sprintf("%s (%v)", message, cmp.Or(runErr, err))})
	return nil
}

// pool gathers each build's samples.
func pool(builds [2]build, duels []*duel) (sides [2]side) {
	for i, b := range builds {
		for _, d := range duels {
			sides[i].Origin = cmp.Or(sides[i].Origin, d.sides[i].Origin)
			sides[i].samples = append(sides[i].samples, d.sides[i].samples...)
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
