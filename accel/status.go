package accel

import (
	"fmt"
	"strings"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/dispatch"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
)

// Status says whether a backend works on this machine.
type Status struct {
	Name      Backend `json:"name"`
	Available bool    `json:"available"`
	// Reason says why the backend is not available, and is otherwise empty.
	Reason string `json:"reason"`
}

// Backends returns the status of every backend, slowest first. It opens each
// one, which for a GPU can take seconds.
func Backends() []Status {
	var all []Status
	for _, name := range dispatch.Names() {
		s := Status{Name: Backend(name), Available: true}
		if err := dispatch.Probe(name); err != nil {
			s.Available, s.Reason = false, err.Error()
		}
		all = append(all, s)
	}
	return all
}

// Options say where and how to compute. The zero value suits most jobs.
type Options struct {
	Backend   Backend
	Precision Precision
	// Threads bounds the cores used. By default it is GOMAXPROCS.
	Threads int
}

func (o Options) request() job.Request {
	return job.Request{Backend: string(o.Backend), Precision: compute.Precision(o.Precision), Threads: o.Threads}
}

// finish returns the matrix that work makes. If auto chose a GPU and that fails, work runs again on the CPU.
func (o Options) finish(work func(job.Request) (*points.Dense, error)) (result *points.Dense, err error) {
	r := o.request()
	err = r.Finish(func(gpuFailure string) (err error) {
		r.GPUFailure = gpuFailure
		result, err = work(r)
		return err
	})
	return result, err
}

// Choice is the backend that a job runs on, and why.
type Choice struct {
	Backend    Backend
	Reason     string
	PassedOver map[Backend]string // why each of the others that were considered was not taken
}

// Choose returns the backend that a job of about this many floating-point
// operations would run on. An exact fit of n points takes about n³/3.
func Choose(flops float64, o Options) (Choice, error) {
	if !(flops >= 0) {
		return Choice{}, fmt.Errorf("a job of %v operations: the count must not be negative or NaN", flops)
	}
	j, err := job.Input{Request: o.request()}.Start(job.Task{Methods: []job.Method{{Cost: job.Cost{Flops: flops}, Work: compute.MatrixWork, Precision: compute.Precision(o.Precision)}}})
	if err != nil {
		return Choice{}, err
	}
	chosen := j.Choice()
	c := Choice{Backend: Backend(chosen.Backend.Name()), Reason: chosen.Reason, PassedOver: map[Backend]string{}}
	for _, refusal := range chosen.PassedOver {
		c.PassedOver[Backend(refusal.Name)] = refusal.Reason
	}
	return c, nil
}

// String returns the choice, and then a line for each backend passed over.
func (c Choice) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s", c.Backend, c.Reason)
	for _, name := range dispatch.Names() {
		if reason, ok := c.PassedOver[Backend(name)]; ok {
			fmt.Fprintf(&b, "\n  not %s: %s", name, reason)
		}
	}
	return b.String()
}
