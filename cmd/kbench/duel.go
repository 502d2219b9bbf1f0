package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/internal/tool/results"
	"github.com/mercer-go/mercer/internal/tool/workload"
)

// duel is the flags of one `kbench run`, and what the old build and the new have given for them.
type duel struct {
	name    string
	flags   []string
	sides   [2]side
	crashes [2]string // why a build ended without saying which benchmark failed
}

// complaint finds a program's error among its notes and the runtime's warnings.
var complaint = regexp.MustCompile(`(?m)^(kbench|panic|fatal error): .*`)

// sample adds a sample to the old side, 0, or the new. Each has a process of its own, since where a
// process's memory happens to lie moves all of its times alike. The error is one that ends the gate.
func (d *duel) sample(ctx context.Context, b build, i int) error {
	var log strings.Builder
	cmd := exec.CommandContext(ctx, b.program, append([]string{"run", "--format", "bench", "--count", "1", "--min-time", "40ms"}, d.flags...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), peakVariable+"=false"), &log // a commit without the flag would refuse it
	out, runErr := cmd.Output()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	message := strings.TrimPrefix(complaint.FindString(log.String()), "kbench: ")
	switch {
	case i == 0 && strings.HasPrefix(message, "--op must be one of"):
		return nil // an operation that has been added
	case strings.Contains(log.String(), "--help' for usage"):
		return command.Usagef("%s: %s", b.name, message)
	}
	file, err := results.Parse(b.name, out)
	if err == nil {
		// Both builds run here, though an older one may have another name for the machine.
		file.Origin.Machine = results.Here().Machine
		for k := range file.Samples {
			file.Samples[k].Machine = file.Origin.Machine
		}
		s := &d.sides[i]
		s.Origin, s.samples = file.Origin, append(s.samples, file.Samples...)
		if runErr == nil || slices.ContainsFunc(file.Samples, func(s results.Sample) bool { return workload.Verdict(s) != nil }) {
			return nil
		}
	}
	d.crashes[i] = fmt.Sprintf("%s (%v)", message, cmp.Or(runErr, err))
	return nil
}

// results returns both sides, with a crash as the failure of each benchmark that either has named.
func (d *duel) results() [2]side {
	sides, named := d.sides, results.Group(slices.Concat(d.sides[0].samples, d.sides[1].samples))
	if len(named) == 0 {
		named = []results.Series{{{Name: d.name, Threads: 1}}}
	}
	for i, crash := range d.crashes {
		for _, series := range named {
			if s := series[0]; crash != "" {
				sides[i].samples = append(slices.Clip(sides[i].samples), results.Sample{Name: s.Name, Backend: s.Backend, Threads: s.Threads, Failure: crash})
			}
		}
	}
	return sides
}
