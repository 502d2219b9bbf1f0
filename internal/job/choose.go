package job

import (
	"fmt"
	"slices"
	"time"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/dispatch"
	"github.com/mercer-go/mercer/internal/memory"
	"github.com/mercer-go/mercer/internal/parallel"
)

// plan is a task fitted to one backend's traits.
type plan struct {
	job     *Job // not yet on the backend
	method  Method
	err     error // why no method suits the backend
	tooSlow bool  // whether that is for want of time
}

// seconds estimates the plan's time. With widened, all of its work is in float64.
func (p plan) seconds(widened bool) float64 {
	m, j, narrow := p.method, p.job, compute.Float32
	if widened {
		m.Precision, narrow = compute.Float64, compute.Float64
	}
	threads := j.traits.Threads
	return j.seconds(m.Precision, m.Cost, threads) + j.seconds(narrow, m.Narrow, threads) + j.seconds(compute.Float64, m.Wide, threads)
}

// choose fits the task to the backend on offer, and to its alternative if there is one.
func (in Input) choose(offer dispatch.Choice, hostBudget float64, t Task) (*Job, error) {
	best := in.plan(offer.Backend.Traits(), hostBudget, t)
	if gpu := offer.Alternative; gpu != nil {
		device, better, reason := in.weigh(gpu, best, hostBudget, t)
		if device != nil {
			offer.PassedOver = slices.Insert(offer.PassedOver, 0, dispatch.Refusal{Name: offer.Backend.Name(), Reason: "the GPU should be faster"})
			offer.Backend, offer.Reason = device, reason
			return better.job.on(offer), nil
		}
		offer.PassedOver = append(offer.PassedOver, dispatch.Refusal{Name: gpu.Name, Reason: reason})
		if best.err == nil && (in.Request.GPUFailure != "" || !best.endsBefore(gpu)) {
			best.job.Note("not %s: %s", gpu.Name, reason)
		}
	}
	if best.err != nil {
		return nil, best.err
	}
	if device, ok := offer.Backend.(compute.Device); ok {
		if err := device.Prepare(best.method.Work, best.method.Precision); err != nil {
			return nil, dispatch.Unavailable(device.Name(), err)
		}
	}
	return best.job.on(offer), nil
}

// on puts a planned job on its backend. A GPU that nobody asked for by name must have its results verified.
func (j *Job) on(offer dispatch.Choice) *Job {
	j.offer = offer
	j.Backend = offer.Backend.Within(compute.Limits{Team: j.Team, Bytes: j.Request.Memory, Verify: offer.Alternative != nil})
	return j
}

// plan takes the first method that a backend has the memory and the time for.
func (in Input) plan(traits compute.Traits, hostBudget float64, t Task) plan {
	if traits.Failure != nil {
		return plan{err: traits.Failure}
	}
	j := &Job{Input: in, Started: time.Now(), traits: traits}
	var need, budget float64 // of the leanest method that was too large
	for i, m := range t.Methods {
		if m.OnHost && j.traits.Device {
			continue
		}
		if bytes, limit, ok := j.room(m, hostBudget); !ok {
			need, budget = bytes, limit
			j.shortfalls = append(j.shortfalls, fmt.Sprintf("%s needs %s and the budget is %s", m.Name, memory.Format(need), memory.Format(budget)))
			continue
		}
		p := plan{job: j, method: m}
		if m.Patience > 0 && p.seconds(false) > m.Patience.Seconds() {
			remedy := fmt.Sprintf("%s, or %s, which fits but would take some %.0f hours", t.Remedy, m.Name, p.seconds(false)/3600)
			return plan{err: overBudget(t.What, need, budget, remedy), tooSlow: true}
		}
		j.Chosen, j.precision = i, m.Precision
		j.divideBudget(m, hostBudget)
		j.Team = parallel.NewTeam(j.traits.Threads)
		if in.Request.Team != nil {
			j.Team = in.Request.Team.AtMost(j.traits.Threads)
		}
		return p
	}
	return plan{err: overBudget(t.What, need, budget, t.Remedy)}
}
