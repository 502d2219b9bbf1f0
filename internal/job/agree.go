package job

import (
	"slices"
	"time"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/compute"
)

// SharedBy returns t for some ranks, which can wait for as much more work as they are many.
func (t Task) SharedBy(ranks int) Task {
	t.Methods = slices.Clone(t.Methods)
	for i := range t.Methods {
		t.Methods[i].Patience *= time.Duration(ranks)
	}
	return t
}

// Agree makes the job steer alike on every rank of g, each on its own backend. From then on
// its budget is the least that any has, and [Job.Seconds] is rank 0's for the present points.
// It is collective, and reports whether all the ranks have the same CPU backend, and so round alike.
func (j *Job) Agree(g *cluster.Group) (alike bool, err error) {
	if g == nil {
		return !j.traits.Device, nil
	}
	type terms struct {
		Backend       string
		Device        bool
		Budget, Spare float64
		Prices        [2]prices
	}
	all, err := cluster.Gather(g, terms{
		j.Backend.Name(), j.traits.Device, j.budget, j.spare,
		[2]prices{j.prices(compute.Float64, referenceThreads), j.prices(compute.Float32, referenceThreads)},
	})
	if err != nil {
		return false, err
	}
	for _, t := range all {
		j.budget, j.spare = min(j.budget, t.Budget), min(j.spare, t.Spare)
	}
	// A rank that left its GPU for a faster course would do so alone.
	j.agreed, j.slowInFloat64, j.roomier = &all[0].Prices, nil, nil
	j.Note("%d ranks share the work", g.Size())
	return !slices.ContainsFunc(all, func(t terms) bool { return t.Device || t.Backend != all[0].Backend }), nil
}
