package job

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/dispatch"
	"github.com/mercer-go/mercer/internal/memory"
	"github.com/mercer-go/mercer/internal/node"
	"github.com/mercer-go/mercer/internal/points"
)

// defaultShare is the part of free memory that a job takes by default. The rest
// is for the Go heap, the driver and other programs.
const defaultShare = 0.8

// hostBudget returns the bytes of host memory that a job may use. The user's figure
// gives way only to a limit that would end the process.
func (r Request) hostBudget() float64 {
	if r.Memory > 0 {
		return float64(min(r.Memory, memory.Mappable(), math.MaxInt))
	}
	return defaultShare * float64(memory.Recent()) / float64(node.Own().Ranks)
}

// Require returns an error unless the budget holds this many bytes on the host.
// what and remedy are those of a [Task].
func (r Request) Require(what string, bytes float64, remedy string) error {
	if budget := r.hostBudget(); bytes > budget {
		return overBudget(what, bytes, budget, remedy)
	}
	return nil
}

// Divide returns how many of these jobs the budget lets run at once if each must have this many bytes, and the
// budget of each. That does not depend on the threads, so neither do the jobs' results. A device takes one at a time.
func (r Request) Divide(jobs int, bytes float64) (atOnce int, each int64) {
	budget := r.hostBudget()
	atOnce = int(min(float64(jobs), budget/bytes))
	if offer, err := dispatch.Choose(r.Backend, r.Threads); atOnce <= 1 || err != nil || offer.Backend.Traits().Device {
		return 1, r.Memory
	}
	return atOnce, int64(budget) / int64(atOnce)
}

// RequireResult is Require for a matrix that the user gets. That is no working
// memory, so it need only fit in what is free.
func RequireResult(rows, cols, entryBytes int, remedy string) error {
	if need, free := float64(entryBytes)*float64(rows)*float64(cols), float64(memory.Recent()); need > free {
		return fmt.Errorf("%w: a %d×%d matrix needs %s and %s is available: %s", compute.ErrMemory, rows, cols, memory.Format(need), memory.Format(free), remedy)
	}
	return nil
}

// RequireCopy is RequireResult for a copy of n of the points x.
func RequireCopy(x points.Set, n int) error {
	if a, ok := x.(points.Annotated); ok {
		x = a.Set
	}
	pointBytes := 8 * storedValues(x)
	switch x := x.(type) {
	case *points.Sparse:
		pointBytes += 4 * storedValues(x)
	case *points.Precomputed:
		pointBytes = 8 * float64(x.K.Cols)
	}
	if err := memory.Require(float64(n) * (pointBytes + 8)); err != nil {
		return fmt.Errorf("%w: a copy of the %d points %w: use fewer points", compute.ErrMemory, n, err)
	}
	return nil
}

// Copy is [points.Copy] if there is room for it. It is for copies that grow with the data.
func Copy[S points.Set](ctx context.Context, x S, rows []int) (none S, err error) {
	if err := RequireCopy(x, len(rows)); err != nil {
		return none, err
	}
	copied, err := points.Copy(ctx, x, rows)
	if err != nil {
		return none, err
	}
	return copied.(S), nil
}

// WithHostVectors returns t for methods that also hold this many numbers on the host for each of n rows.
func (t Task) WithHostVectors(count, n int) Task {
	t.Methods = slices.Clone(t.Methods)
	for i := range t.Methods {
		t.Methods[i].HostBytes += 8 * float64(count) * float64(n)
	}
	t.Remedy += " or rows"
	return t
}

// BlockRows returns how many rows of this size to work on at once: those that fill a
// buffer of the usual size, or a smaller one in proportion to a small budget.
func (r Request) BlockRows(usualBytes, rowBytes float64) int {
	const ample = 256 << 20
	if 0 < r.Memory && r.Memory < ample {
		usualBytes *= float64(r.Memory) / ample
	}
	return max(int(usualBytes/rowBytes), 1)
}

func overBudget(what string, need, budget float64, remedy string) error {
	return fmt.Errorf("%w: %s needs %s and the budget is %s: %s", compute.ErrMemory, what, memory.Format(need), memory.Format(budget), remedy)
}

// scratch returns the bytes of temporary buffers that a method takes on one thread, or on a device.
func (j *Job) scratch(m Method) float64 { return j.traits.Scratch(m.Work, j.Data.N, m.Precision) }

// room returns what a method needs on one thread and what it may have, where the
// backend computes, or on the host if that is what falls short.
func (j *Job) room(m Method, hostBudget float64) (need, budget float64, ok bool) {
	need = m.Bytes + min(j.scratch(m), m.Bytes/3) // buffers for small operands are small too
	switch {
	case !j.traits.Device:
		need, budget = need+m.HostBytes, hostBudget
	case m.HostBytes > hostBudget:
		need, budget = m.HostBytes, hostBudget
	case m.CopyBytes > float64(j.traits.Free):
		need, budget = m.CopyBytes, float64(j.traits.Free)
	case j.Request.Memory > 0:
		budget = min(hostBudget, float64(j.traits.Free)-m.CopyBytes)
	default:
		budget = defaultShare * (float64(j.traits.Free) - m.CopyBytes)
	}
	return need, budget, need <= budget
}

// divideBudget shares out what a method can spare, between itself, garbage and the scratch space of further threads.
//
// The part set aside for scratch does not depend on the number of threads, so that
// the method's course and results do not either. Threads also get whatever the method
// has no use for. Those whose scratch still finds no room are not started.
func (j *Job) divideBudget(m Method, hostBudget float64) {
	const manyThreads = 64
	need, budget, _ := j.room(m, hostBudget)
	spare, scratch := budget-need, j.scratch(m)
	if j.traits.Device {
		j.budget, j.spare = m.Bytes+spare, spare
		return
	}
	reserve := max(min(spare/4, manyThreads*scratch), spare/16)
	if j.spare = spare - reserve; j.Request.Memory > 0 { // the default budget leaves room for garbage outside itself
		j.spare = max(j.spare-memory.GarbageShare*budget, 0)
	}
	j.budget = m.Bytes + j.spare
	if threads := 1 + math.Floor(max(reserve, spare-m.ExtraBytes)/scratch); threads < float64(j.traits.Threads) {
		j.shortfalls = append(j.shortfalls, fmt.Sprintf("the budget has scratch space for %.0f of %d threads, at %s each", threads, j.traits.Threads, memory.Format(scratch)))
		j.traits.Threads = int(threads)
	}
}

// Budget returns the bytes that the method may use where it computes. It is at
// least the method's Bytes, and does not include its HostBytes or the backend's scratch.
func (j *Job) Budget() float64 { return j.budget }

// Spare returns the part of [Job.Budget] beyond the method's Bytes.
func (j *Job) Spare() float64 { return j.spare }

// HostRoom is [Job.Budget] for a method that works on the host as well as on the backend.
func (j *Job) HostRoom() float64 { return min(j.budget, j.Request.hostBudget()) }
