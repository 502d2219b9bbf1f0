package main

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/internal/tool/results"
	"github.com/mercer-go/mercer/internal/tool/workload"
)

// runner is a backend on some threads.
type runner struct {
	Backend string
	Threads int
}

func runners(backends []string, threads []int) (all []runner) {
	for _, backend := range backends {
		for _, n := range orDefault(threads) {
			if r := (runner{backend, cmp.Or(n, runtime.GOMAXPROCS(0))}); !slices.Contains(all, r) {
				all = append(all, r)
			}
		}
	}
	return all
}

// session is a run in progress.
type session struct {
	*runCommand
	runners []runner
	count   int
	machine workload.Machine
	bar     *command.Bar
	lines   *results.Writer // nil unless samples are printed as they come
	done    map[string]bool // by name, since a list may vary what an operation ignores
	samples []results.Sample
}

// measure samples the runners in turn, so that a drift in the machine's speed falls on all alike. A failure, or
// an interruption, is recorded in place of a sample, so that no file can pass for whole. The error is that of writing.
func (s *session) measure(ctx context.Context, spec workload.Spec, progress func(name string, fraction float64)) error {
	var w *workload.Workload
	name, refusal := spec.Name(), spec.Ranks.Run(ctx, func(ctx context.Context) (err error) {
		w, err = workload.New(ctx, spec)
		return err
	})
	if refusal == nil {
		name = w.Name
	}
	if s.done[name] {
		return nil
	}
	s.done[name] = true
	jobs, failures := make([]*workload.Job, len(s.runners)), make([]error, len(s.runners))
	for round := range s.count {
		progress(name, float64(round)/float64(s.count))
		for i, r := range s.runners {
			if failures[i] != nil {
				continue
			}
			var sample results.Sample
			if failures[i] = refusal; refusal == nil {
				failures[i] = spec.Ranks.Run(ctx, func(ctx context.Context) (err error) { // so that all ranks go on after one's failure
					if round == 0 {
						if jobs[i], err = w.On(ctx, r.Backend, r.Threads, s.MinTime); err != nil {
							return err
						}
					}
					sample, err = s.sample(ctx, jobs[i])
					return err
				})
			}
			if failures[i] != nil {
				sample = results.Sample{Name: name, Backend: r.Backend, Threads: r.Threads, Failure: failures[i].Error()}
			}
			if err := s.record(sample); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *session) sample(ctx context.Context, job *workload.Job) (results.Sample, error) {
	sample, err := job.Sample(ctx)
	if err == nil && s.Peak {
		err = s.machine.Rate(sample)
	}
	return sample, err
}

func (s *session) record(sample results.Sample) error {
	s.samples = append(s.samples, sample)
	if s.lines == nil {
		return nil
	}
	s.bar.Clear()
	return s.lines.Write(sample)
}
