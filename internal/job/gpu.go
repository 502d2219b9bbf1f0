package job

import (
	"errors"
	"fmt"
	"time"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/dispatch"
)

// How many times as fast a GPU must be estimated to be. Estimates are rough, and a wrong one must not cost much.
const (
	leastGain = 1.5
	// leanerGain is for a GPU that has less room than the CPU. Its leaner method iterates, perhaps several times as long as is typical.
	leanerGain = 6
)

// endsBefore reports whether a plan on the CPU is too short to repay a GPU's start. That is
// charged even once the GPU is in use, so that a choice does not depend on what ran before.
func (p plan) endsBefore(gpu *dispatch.Entry) bool {
	return p.err == nil && p.seconds(false) <= leastGain*gpu.StartSeconds
}

// weigh returns the GPU and the plan on it, or nil if that is no better than the CPU's, with
// the reason. It opens the GPU only if it would win when empty, and prepares it only if it does win.
func (in Input) weigh(gpu *dispatch.Entry, cpu plan, hostBudget float64, t Task) (compute.Backend, plan, string) {
	switch {
	case in.Request.GPUFailure != "":
		return nil, plan{}, in.Request.GPUFailure
	case cpu.endsBefore(gpu):
		return nil, plan{}, "the job should end before a GPU could repay its start"
	case cpu.err != nil && !cpu.tooSlow && in.Request.Memory > 0:
		return nil, plan{}, "it has the same budget"
	case cpu.err == nil && t.NoGain != "":
		return nil, plan{}, t.NoGain
	}
	traits, err := gpu.Preview(in.Request.Threads)
	if err != nil {
		return nil, plan{}, err.Error()
	}
	if wins, reason := in.plan(traits, hostBudget, t).beats(cpu, gpu); !wins {
		return nil, plan{}, reason
	}
	backend, err := gpu.Open(in.Request.Threads)
	if err != nil {
		return nil, plan{}, err.Error()
	}
	p := in.plan(backend.Traits(), hostBudget, t)
	wins, reason := p.beats(cpu, gpu)
	if !wins {
		return nil, plan{}, reason
	}
	if err := backend.(compute.Device).Prepare(p.method.Work, p.method.Precision); err != nil {
		return nil, plan{}, err.Error()
	}
	if cpu.err == nil && cpu.method.LastResort == p.method.LastResort && p.seconds(true) > cpu.seconds(true) {
		p.job.slowInFloat64 = &compute.DeviceError{Err: fmt.Errorf("it proved to need float64, in which %s", estimates(p.seconds(true), cpu.seconds(true)))}
	}
	if cpu.err == nil && p.job.Chosen > cpu.job.Chosen {
		p.job.roomier = &cpu
	}
	return backend, p, reason
}

// beats compares a plan on the GPU with the CPU's.
func (p plan) beats(cpu plan, gpu *dispatch.Entry) (wins bool, reason string) {
	switch {
	case p.err != nil:
		return false, p.err.Error()
	case cpu.err != nil:
		return true, "the job is beyond the CPU"
	case p.method.LastResort && !cpu.method.LastResort:
		return false, "it has no room for " + cpu.method.Name
	case cpu.method.LastResort && !p.method.LastResort:
		return true, "only it has room for " + p.method.Name
	}
	there, here := gpu.StartSeconds+p.seconds(false), cpu.seconds(false)
	if p.job.Chosen > cpu.job.Chosen {
		return leanerGain*there < here, estimates(there, here) + ", which has room for " + cpu.method.Name
	}
	return leastGain*there < here, estimates(there, here)
}

func estimates(gpu, cpu float64) string {
	return fmt.Sprintf("the job is estimated at %.3g s on the GPU and %.3g s on the CPU", gpu, cpu)
}

// CheckFloat64 is for a method that was priced in float32, and must now do its work in
// float64. Its error, which is for [Request.Finish], says that the CPU would be faster after all.
func (j *Job) CheckFloat64() error { return j.slowInFloat64 }

// Retreat is for a method on a GPU that has less room than the CPU that auto passed over. It returns the CPU's
// seconds in precision p, and the error with which [Request.Finish] moves the work there. For other jobs that is nil.
func (j *Job) Retreat(p compute.Precision) (seconds float64, move error) {
	if j.roomier == nil {
		return 0, nil
	}
	return j.roomier.seconds(p == compute.Float64), &compute.DeviceError{Err: fmt.Errorf("it proved to need %s, for which the GPU has no room", j.roomier.method.Name)}
}

// Finish runs work, which starts its jobs with the given GPUFailure. If auto chose a GPU
// and that fails, it runs the work again, on the CPU. Work must have freed what it held by then.
func (r Request) Finish(work func(gpuFailure string) error) error {
	started := time.Now()
	err := work(r.GPUFailure)
	if !compute.DeviceFailed(err) || r.GPUFailure != "" {
		return err
	}
	if offer, _ := dispatch.Choose(r.Backend, r.Threads); offer.Alternative == nil {
		return err
	}
	failure, _ := errors.AsType[*compute.DeviceError](err)
	err = work(fmt.Sprintf("the job left it after %.2g s: %v", time.Since(started).Seconds(), failure))
	if errors.Is(err, compute.ErrMemory) {
		return fmt.Errorf("%w (on the GPU: %s)", err, failure.Error())
	}
	return err
}
