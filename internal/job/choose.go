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

// plan is a task fitted to one backend.
type plan struct {
	job     *Job
	method  Method
	seconds float64
	err     error // why no method suits the backend
	tooSlow bool  // whether that is for want of time
}

// choose fits the task to the backend on offer, and to its alternative if there is one.
func (in Input) choose(offer dispatch.Choice, hostBudget float64, t Task) (*Job, error) {
	best := in.plan(offer.Backend, hostBudget, t)
	if gpu := offer.Alternative; gpu != nil {
		better, reason := in.weigh(gpu, best, hostBudget, t)
		if better != nil {
			offer.PassedOver = slices.Insert(offer.PassedOver, 0, dispatch.Refusal{Name: offer.Backend.Name(), Reason: "the GPU should be faster"})
			best, offer.Backend, offer.Reason = *better, better.job.offer.Backend, reason
		} else {
			offer.PassedOver = append(offer.PassedOver, dispatch.Refusal{Name: gpu.Name, Reason: reason})
			if best.err == nil && best.seconds > gpu.StartSeconds {
				best.job.Note("not %s: %s", gpu.Name, reason)
			}
		}
	}
	if best.err != nil {
		return nil, best.err
	}
	best.job.offer = offer
	return best.job, nil
}

// weigh returns the plan on the GPU, or nil if it is no better than the CPU's, with the reason.
// The GPU's start is charged even once it is open, so that a choice does not depend on what ran before.
func (in Input) weigh(gpu *dispatch.Entry, cpu plan, hostBudget float64, t Task) (*plan, string) {
	if cpu.err == nil && cpu.seconds <= gpu.StartSeconds {
		return nil, "the job should end before a GPU could be opened"
	}
	if cpu.err != nil && !cpu.tooSlow && in.Request.Memory > 0 {
		return nil, "it has the same budget"
	}
	backend, err := gpu.Open(in.Request.Threads)
	if err != nil {
		return nil, err.Error()
	}
	p := in.plan(backend, hostBudget, t)
	switch {
	case p.err != nil:
		return nil, p.err.Error()
	case cpu.err != nil:
		return &p, "the job is beyond the CPU"
	case p.method.LastResort && !cpu.method.LastResort:
		return nil, "it has no room for " + cpu.method.Name
	case cpu.method.LastResort && !p.method.LastResort:
		return &p, "only it has room for " + p.method.Name
	}
	p.seconds += gpu.StartSeconds
	estimate := fmt.Sprintf("the job is estimated at %.3g s on the GPU and %.3g s on the CPU", p.seconds, cpu.seconds)
	if p.seconds >= cpu.seconds {
		return nil, estimate
	}
	return &p, estimate
}

// plan takes the first method that a backend has the memory and the time for.
func (in Input) plan(backend compute.Backend, hostBudget float64, t Task) plan {
	j := &Job{Input: in, Started: time.Now(), offer: dispatch.Choice{Backend: backend}, traits: backend.Traits()}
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
		if seconds := j.seconds(m.Precision, m.Cost, j.traits.Threads); m.Patience > 0 && seconds > m.Patience.Seconds() {
			remedy := fmt.Sprintf("%s, or %s, which fits but would take some %.0f hours", t.Remedy, m.Name, seconds/3600)
			return plan{err: overBudget(t.What, need, budget, remedy), tooSlow: true}
		}
		j.Chosen, j.precision = i, m.Precision
		j.divideBudget(m, hostBudget)
		j.Team = parallel.NewTeam(j.traits.Threads)
		if in.Request.Team != nil {
			j.Team = in.Request.Team.AtMost(j.traits.Threads)
		}
		j.Backend = backend.Within(compute.Limits{Team: j.Team, Bytes: in.Request.Memory})
		return plan{job: j, method: m, seconds: j.seconds(m.Precision, m.Cost, j.traits.Threads)}
	}
	return plan{err: overBudget(t.What, need, budget, t.Remedy)}
}
