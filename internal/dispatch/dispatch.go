// Package dispatch opens backends by name, and picks one for a job.
package dispatch

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/internal/compute"
)

// Variable is the environment variable that names the default backend.
const Variable = "MERCER_BACKEND"

// Job is the size of a piece of work. The zero Job is small, and stays on the CPU.
type Job struct {
	Flops     float64 // floating-point operations, roughly
	Bytes     float64 // the least memory that a device would need
	Precision compute.Precision
	Threads   int // 0 means GOMAXPROCS
}

// Choice is an open backend with the reasons for it.
type Choice struct {
	Backend    compute.Backend
	Reason     string
	PassedOver []Refusal
}

// Refusal says why a backend was not chosen.
type Refusal struct{ Name, Reason string }

// Open returns the backend called name, where "auto" weighs the job, "simd" is
// the best instruction set here, and "" is the value of [Variable] or else "auto".
func Open(name string, job Job) (compute.Backend, error) {
	choice, err := Choose(name, job)
	return choice.Backend, err
}

// Choose is [Open] with its reasons.
func Choose(name string, job Job) (Choice, error) {
	if job.Threads < 0 {
		return Choice{}, fmt.Errorf("thread count %d is negative: use 0 for every core", job.Threads)
	}
	if job.Precision != compute.Float64 && job.Precision != compute.Float32 {
		return Choice{}, fmt.Errorf("unknown precision %d: use accel.Float64 or accel.Float32", int(job.Precision))
	}
	if name != "" {
		return compiled().choose(name, job)
	}
	name = os.Getenv(Variable)
	if name == "" {
		return compiled().choose("auto", job)
	}
	choice, err := compiled().choose(name, job)
	if err != nil {
		return Choice{}, fmt.Errorf("%s: %w", Variable, err)
	}
	choice.Reason += " (" + Variable + "=" + name + ")"
	return choice, nil
}

// Names returns every backend's name, usable here or not, slowest first.
func Names() []string {
	var names []string
	for _, e := range slices.Backward(compiled().all()) {
		names = append(names, e.name)
	}
	return names
}

// Probe opens the backend called name and returns why that failed, or nil.
// name must be one of [Names].
func Probe(name string) error {
	all := compiled().all()
	_, err := all[slices.IndexFunc(all, func(e entry) bool { return e.name == name })].open(0)
	return err
}

// entry is a backend that may or may not open here.
type entry struct {
	name string
	open func(threads int) (compute.Backend, error)
}

// machine is the backends to choose among.
type machine struct {
	gpu     entry
	simd    []entry // best first
	generic entry
}

func (m machine) cpus() []entry { return append(slices.Clip(m.simd), m.generic) }
func (m machine) all() []entry  { return append([]entry{m.gpu}, m.cpus()...) }

func (m machine) choose(name string, job Job) (Choice, error) {
	switch name {
	case "auto":
		return m.auto(job)
	case "simd":
		choice, err := firstUsable(m.simd, job.Threads)
		if err != nil {
			return Choice{}, fmt.Errorf("backend simd is not available: %w", err)
		}
		return choice, nil
	}
	known := []string{"auto", "simd"}
	for _, e := range m.all() {
		known = append(known, e.name)
		if e.name != name {
			continue
		}
		b, err := e.open(job.Threads)
		if err != nil {
			return Choice{}, fmt.Errorf("backend %s is not available: %w", name, err)
		}
		return Choice{Backend: b, Reason: "it was asked for by name"}, nil
	}
	return Choice{}, fmt.Errorf("unknown backend %q: use one of %s", name, strings.Join(known, ", "))
}

// firstUsable opens the first of the CPU backends that works.
func firstUsable(entries []entry, threads int) (Choice, error) {
	choice := Choice{Reason: "it is the fastest CPU backend here"}
	var reasons []string
	for _, e := range entries {
		if choice.Backend != nil {
			choice.PassedOver = append(choice.PassedOver, Refusal{e.name, choice.Backend.Name() + " is preferred"})
			continue
		}
		b, err := e.open(threads)
		if err != nil {
			choice.PassedOver = append(choice.PassedOver, Refusal{e.name, err.Error()})
			reasons = append(reasons, e.name+": "+err.Error())
			continue
		}
		choice.Backend = b
	}
	if choice.Backend == nil {
		return Choice{}, errors.New(strings.Join(reasons, "; "))
	}
	return choice, nil
}
