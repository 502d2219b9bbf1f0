// Package dispatch lists the backends, and opens them by name.
package dispatch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/internal/compute"
)

// Variable is the environment variable that names the default backend.
const Variable = "MERCER_BACKEND"

// ErrUnavailable marks the error of a backend that exists, but not on this machine or in this build.
var ErrUnavailable = errors.New("not available")

// Unavailable returns the error for a backend that was asked for by name and does not open.
func Unavailable(name string, cause error) error {
	return fmt.Errorf("backend %s is %w: %w", name, ErrUnavailable, cause)
}

// Choice is an open backend with the reasons for it.
type Choice struct {
	Backend    compute.Backend
	Reason     string
	PassedOver []Refusal
	// Alternative is the GPU where the name was "auto", and otherwise nil. Package
	// job decides whether it is worth opening.
	Alternative *Entry
}

// Refusal says why a backend was not chosen.
type Refusal struct{ Name, Reason string }

// Open returns the backend called name, on this many threads or on GOMAXPROCS for 0. "simd" is
// the best instruction set here, "auto" the best CPU backend, and "" the value of [Variable] or else "auto".
func Open(name string, threads int) (compute.Backend, error) {
	choice, err := Choose(name, threads)
	return choice.Backend, err
}

// Choose is [Open] with its reasons.
func Choose(name string, threads int) (Choice, error) {
	if threads < 0 {
		return Choice{}, fmt.Errorf("thread count %d is negative: use 0 for every core", threads)
	}
	if name != "" {
		return compiled().choose(name, threads)
	}
	name = os.Getenv(Variable)
	if name == "" {
		return compiled().choose("auto", threads)
	}
	choice, err := compiled().choose(name, threads)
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
		names = append(names, e.Name)
	}
	return names
}

// Probe opens the backend called name, with all that any job would need of it, and
// returns why that failed, or nil. name must be one of [Names].
func Probe(name string) error {
	all := compiled().all()
	backend, err := all[slices.IndexFunc(all, func(e Entry) bool { return e.Name == name })].Open(0)
	if device, ok := backend.(compute.Device); ok {
		return cmp.Or(device.Prepare(compute.MatrixWork, compute.Float64), device.Prepare(compute.MatrixWork, compute.Float32))
	}
	return err
}

// Entry is a backend that may or may not open here.
type Entry struct {
	Name string
	Open func(threads int) (compute.Backend, error)
	// A GPU's Preview gives its traits when empty, at a small part of StartSeconds, the cost of starting to use it.
	Preview      func(threads int) (compute.Traits, error)
	StartSeconds float64
}

// machine is the backends to choose among.
type machine struct {
	gpu     Entry
	simd    []Entry // best first
	generic Entry
}

func (m machine) cpus() []Entry { return append(slices.Clip(m.simd), m.generic) }
func (m machine) all() []Entry  { return append([]Entry{m.gpu}, m.cpus()...) }

func (m machine) choose(name string, threads int) (Choice, error) {
	switch name {
	case "auto":
		choice, err := firstUsable(m.cpus(), threads)
		choice.Alternative = &m.gpu
		return choice, err
	case "simd":
		choice, err := firstUsable(m.simd, threads)
		if err != nil {
			return Choice{}, Unavailable(name, err)
		}
		return choice, nil
	}
	known := []string{"auto", "simd"}
	for _, e := range m.all() {
		known = append(known, e.Name)
		if e.Name != name {
			continue
		}
		b, err := e.Open(threads)
		if err != nil {
			return Choice{}, Unavailable(name, err)
		}
		return Choice{Backend: b, Reason: "it was asked for by name"}, nil
	}
	return Choice{}, fmt.Errorf("unknown backend %q: use one of %s", name, strings.Join(known, ", "))
}

// firstUsable opens the first of the CPU backends that works.
func firstUsable(entries []Entry, threads int) (Choice, error) {
	choice := Choice{Reason: "it is the fastest CPU backend here"}
	var reasons []string
	for _, e := range entries {
		if choice.Backend != nil {
			choice.PassedOver = append(choice.PassedOver, Refusal{e.Name, choice.Backend.Name() + " is preferred"})
			continue
		}
		b, err := e.Open(threads)
		if err != nil {
			choice.PassedOver = append(choice.PassedOver, Refusal{e.Name, err.Error()})
			reasons = append(reasons, e.Name+": "+err.Error())
			continue
		}
		choice.Backend = b
	}
	if choice.Backend == nil {
		return Choice{}, errors.New(strings.Join(reasons, "; "))
	}
	return choice, nil
}
