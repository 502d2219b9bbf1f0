// Peers times Mercer beside other libraries, on the same points and cores, taking
// samples from each in turn. See docs/kbench.md.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/internal/tool/results"
	"github.com/mercer-go/mercer/internal/tool/workload"
)

const description = `Time Mercer beside other libraries. Samples go to standard output in Go's benchmark format, and ratios of median times to standard error.

Examples:

    make -s bench-peers > results.txt
    make -s bench-peers ARGS='--only cholesky --count 10'
    make -s bench-peers ARGS='--only svm-w8a --peer libsvm,onedal'`

// minTime is how long one sample repeats its work.
const minTime = 200 * time.Millisecond

// settle lets the threads of the library that ran last stop spinning.
const settle = 100 * time.Millisecond

type driver struct {
	Only    *regexp.Regexp `placeholder:"REGEXP" help:"Run only the workloads whose labels match."`
	Skip    *regexp.Regexp `placeholder:"REGEXP" help:"Leave out the workloads whose labels match."`
	Peer    []string       `default:"${cpuPeers}" enum:"${cpuPeers},libsvm,pytorch,gpytorch,mercer-cpu" help:"Libraries to run, of ${enum}. The last three need a GPU."`
	Alone   bool           `help:"Also run the workloads that none of those libraries takes, or whose libraries have failed."`
	Rows    int            `placeholder:"N" help:"Cut each workload to N points, to try the set-up. The ratios then mean nothing."`
	List    bool           `help:"List the chosen workloads, and run nothing."`
	Count   int            `default:"5" help:"Samples of each workload."`
	Budget  time.Duration  `default:"1m" help:"Start no further round of a workload after this long."`
	Backend string         `default:"simd" help:"Mercer's backend, where the workload does not name one."`
	Data    string         `env:"MERCER_DATA" placeholder:"FOLDER" help:"Public data sets. Without them, the workloads that need them are left out."`
	Cases   string         `placeholder:"FOLDER" help:"The data sets that cases.py wrote. Without them, likewise."`
	Python  string         `default:"python3" help:"The interpreter of an environment that has the peers."`
	MKL     string         `name:"mkl-python" default:"python3" help:"That of one with MKL, JAX and PyTorch for the CPU."`
	Worker  string         `default:"${worker}" placeholder:"FILE" help:"The script that runs a peer. By default, the one beside this program's source."`

	machine workload.Machine
}

func main() { command.Main(run) }

func run(ctx context.Context, args []string, streams command.Streams) int {
	_, source, _, _ := runtime.Caller(0)
	variables := kong.Vars{"cpuPeers": strings.Join(cpuPeers, ","), "worker": filepath.Join(filepath.Dir(source), "worker.py")}
	return command.Run(ctx, "peers", &driver{}, args, streams, kong.Description(description), variables)
}

// sampler takes samples of one workload in one library.
type sampler interface {
	Sample(context.Context) (results.Sample, error)
}

func (d *driver) Run(ctx context.Context, streams command.Streams) error {
	races := d.choose(streams)
	if len(races) == 0 || d.Count < 1 {
		return command.Usagef("nothing to run: see --list, --peer, --data and --count")
	}
	if d.List {
		for _, r := range races {
			fmt.Fprintf(streams.Out, "%-20s %v\n", r.label, r.peers)
		}
		return nil
	}
	lines, workers := results.NewWriter(streams.Out, results.Here()), map[string]*worker{}
	var failures []error
	for _, peer := range d.Peer {
		if peer == gonum || peer == mercerCPU || workers[peer] != nil || !slices.ContainsFunc(races, func(r race) bool { return slices.Contains(r.peers, peer) }) {
			continue
		}
		w, err := startWorker(ctx, d.interpreter(peer), d.Worker, peer, streams.Err)
		if err != nil && !d.Alone {
			return err
		} else if err != nil {
			failures = append(failures, err)
			continue
		}
		defer w.stop()
		workers[peer] = w
		lines.Describe(peer, w.version)
	}
	board := newScoreboard(streams.Err)
	for _, r := range races {
		if d.Alone { // a peer that has stopped must not cost Mercer's samples
			r.peers = slices.DeleteFunc(r.peers, func(peer string) bool {
				return peer != gonum && peer != mercerCPU && (workers[peer] == nil || workers[peer].stopped)
			})
		}
		samples, err := d.race(ctx, r, workers, lines)
		if err == nil {
			err = board.add(r, results.Group(samples))
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", r.label, err))
		}
		if ctx.Err() != nil {
			break
		}
	}
	board.finish()
	return errors.Join(failures...)
}

func (d *driver) interpreter(peer string) string {
	if slices.Contains(onMKL, peer) {
		return d.MKL
	}
	return d.Python
}

// folder returns where the race's files are.
func (d *driver) folder(r race) string {
	if r.generated {
		return d.Cases
	}
	return d.Data
}

// choose returns the races that the flags select, with only the chosen peers.
func (d *driver) choose(streams command.Streams) (races []race) {
	withoutData := 0
	for _, r := range suite() {
		r.peers = slices.DeleteFunc(r.peers, func(peer string) bool { return !slices.Contains(d.Peer, peer) })
		if d.Rows > 0 {
			r.N, r.answers = d.Rows, nil
		}
		switch {
		case len(r.peers) == 0 && !d.Alone, d.Only != nil && !d.Only.MatchString(r.label), d.Skip != nil && d.Skip.MatchString(r.label):
		case r.Data != "" && d.folder(r) == "" && !d.List:
			withoutData++
		default:
			races = append(races, r)
		}
	}
	if withoutData > 0 {
		fmt.Fprintf(streams.Err, "%d workloads are left out, since their data is missing: set MERCER_DATA.\n", withoutData)
	}
	return races
}

// race returns the samples of one workload, with Mercer's first in each round.
func (d *driver) race(ctx context.Context, r race, workers map[string]*worker, lines *results.Writer) (samples []results.Sample, err error) {
	for _, path := range []*string{&r.Data, &r.Test} {
		if *path != "" {
			*path = filepath.Join(d.folder(r), *path)
		}
	}
	w, err := workload.New(ctx, r.Spec)
	if err != nil {
		return nil, err
	}
	ours, err := w.On(ctx, cmp.Or(string(r.backend), d.Backend), 0, minTime)
	if err != nil {
		return nil, err
	}
	samplers := []sampler{ours}
	for _, peer := range r.peers {
		var s sampler
		switch peer {
		case gonum:
			s, err = newGonumCholesky(ctx, w)
		case mercerCPU:
			s, err = w.On(ctx, d.Backend, 0, minTime)
		default:
			s, err = workers[peer], workers[peer].load(ctx, w)
		}
		if err != nil {
			return nil, err
		}
		samplers = append(samplers, s)
	}
	for round, start := 0, time.Now(); round < d.Count && (round == 0 || time.Since(start) < d.Budget); round++ {
		for i, s := range samplers {
			time.Sleep(settle)
			sample, err := s.Sample(ctx)
			if err != nil {
				return nil, err
			}
			if i > 0 {
				sample = asPeer(sample, r.peers[i-1], samples[0])
			} else if err := d.machine.Rate(sample); err != nil {
				return nil, err
			}
			if err := lines.Write(sample); err != nil {
				return nil, err
			}
			samples = append(samples, sample)
		}
	}
	return samples, nil
}

// asPeer gives a peer's sample the name of one of ours, and throughputs for the same amount of work.
func asPeer(s results.Sample, peer string, ours results.Sample) results.Sample {
	s.Name, s.Backend, s.Threads = ours.Name, peer, ours.Threads
	for _, unit := range []string{results.Flops, results.Points, results.Bytes, results.OfPeak, results.OfBandwidth} {
		if rate, ok := ours.Metrics[unit]; ok {
			s.Metrics[unit] = rate * ours.Seconds / s.Seconds
		}
	}
	return s
}
