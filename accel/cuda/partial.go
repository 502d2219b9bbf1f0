package cuda

import (
	"math"

	"github.com/mercer-go/mercer/accel/cuda/internal/kernel"
	"github.com/mercer-go/mercer/internal/compute"
)

// These are the steps of a wave whose other variables are on other ranks.

func (w *wave) WorkingSets() (status []compute.Status, members []compute.Member, err error) {
	w.fetch(w.states.at, w.points.at)
	for place, v := range w.members.host {
		if id := place / w.size; v >= 0 {
			members = append(members, compute.Member{Problem: id, Variable: int(v),
				Alpha: math.Abs(w.memberBeta.host[place]), Gradient: -float64(w.problems[id].Sign[v]) * w.memberIndicator.host[place]})
		}
	}
	return w.status, members, w.c.err
}

func (w *wave) Assign(members []compute.Member) {
	c, variables, beta := w.c, make([]int, len(members)), make([]float64, len(members))
	defer c.releaseTo(c.mark())
	for k, m := range members {
		variables[k], beta[k] = w.states.host[m.Problem].First+m.Variable, float64(w.problems[m.Problem].Sign[m.Variable])*m.Alpha
	}
	c.launch(w.cache.x.p, threadsFor(len(members), 1), &kernel.Assign{Beta: w.beta.at, Variables: put(c, c.scratch, variables), Values: put(c, c.scratch, beta), Count: len(members)})
}

func (w *wave) OptimizeBlock(p compute.Problem) ([]float64, int, error) {
	c := w.c
	defer c.releaseTo(c.mark())
	block := newWave(c, w.cache, []compute.Problem{p}, min(roundUp(len(p.Rows), kernel.Owned*kernel.Warp), kernel.Owned*kernel.Threads))
	block.choose()
	if h, onHost := w.cache.x.evaluator.(hostKernel); onHost {
		block.fetch(block.memberPoints.at, block.states.at)
		at := make([]int, block.size)
		for k, point := range block.memberPoints.host {
			at[k] = int(point)
		}
		c.store(view{block.blocks, block.size, block.size, block.size, w.cache.x.p}, h.evaluate(c, at, at))
	}
	block.evaluateBlocks()
	block.solve()
	block.fetch(block.beta.at, block.memberBeta.at)
	if math.IsNaN(block.status[0].Gap) {
		return nil, 0, c.err
	}
	for i, beta := range block.beta.host {
		block.beta.host[i] = math.Abs(beta)
	}
	return block.beta.host, block.status[0].Iterations, c.err
}

// Shrink sets nothing aside, as for whole problems: a thread takes each variable.
func (*wave) Shrink([]compute.Extremes) {}

func (*wave) Unshrink() {}
