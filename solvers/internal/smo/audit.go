package smo

import (
	"context"
	"math"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

const (
	// AuditRows is how many entries of a float32 gradient are recomputed in
	// float64, and how many kernel rows are held at once to do so.
	AuditRows = 16
	// auditFactor turns the worst error among them, about two standard
	// deviations, into a bound for the gap, which is a difference of two extremes.
	auditFactor = 3
)

// gapErrors estimates how far rounding may have moved each machine's gap.
func (s *Solver) gapErrors(ctx context.Context, machines []*Machine) ([]float64, error) {
	if machines[0].problem.rounded { // as they all are, or none
		return s.audit(ctx, machines)
	}
	// There is nothing finer to compare with: take the roundoff of the largest term.
	noise := make([]float64, len(machines))
	s.each(machines, func(i int, m *Machine) {
		for v, alpha := range m.problem.dual.Alpha {
			noise[i] = max(noise[i], auditFactor*compute.Float64.Roundoff()*alpha*math.Abs(s.diagonal[m.problem.dual.Rows[v]]))
		}
	})
	return noise, nil
}

// probe names an entry of a machine's gradient.
type probe struct {
	machine, point int
	err            float64
}

// audit recomputes a few entries of each gradient from float64 kernel rows.
// Recomputing all of them would cost more than the fit.
func (s *Solver) audit(ctx context.Context, machines []*Machine) ([]float64, error) {
	n := len(s.diagonal)
	rows, probes := chooseProbes(machines, n)
	supports := make([]support, len(machines))
	s.each(machines, func(i int, m *Machine) { supports[i] = supportOf(&m.problem.dual) })
	buffer := points.NewDense(min(AuditRows, len(rows)), n)
	noise := make([]float64, len(machines))
	for first := 0; first < len(rows); first += AuditRows {
		chunk := rows[first:min(first+AuditRows, len(rows))]
		block := buffer.Slice(0, len(chunk), 0, n)
		if err := s.exactRows(ctx, block, chunk); err != nil {
			return nil, err
		}
		flops := VariableFlops / 8 * float64(len(chunk)*len(probes[first])) * float64(len(supports[0]))
		s.Job.Team.Ranges(len(chunk), 1, flops, func(r, _ int) {
			for k, p := range probes[first+r] {
				d := &machines[p.machine].problem.dual
				held := float64(d.Sign[p.point]) * (d.Gradient[p.point] - d.Linear[p.point])
				probes[first+r][k].err = math.Abs(supports[p.machine].dot(block.Row(r)) - held)
			}
		})
	}
	for _, ofRow := range probes {
		for _, p := range ofRow {
			noise[p.machine] = max(noise[p.machine], auditFactor*p.err)
		}
	}
	return noise, nil
}

// chooseProbes returns rows of the point set and, for each, the entries that it
// checks. A machine takes rows already chosen before it adds evenly spaced ones.
func chooseProbes(machines []*Machine, n int) (rows []int, probes [][]probe) {
	position := make([]int32, n) // in rows, from 1
	for i, m := range machines {
		own := m.problem.dual.Rows[:m.problem.points]
		missing := min(AuditRows, len(own))
		for point := 0; point < len(own) && missing > 0; point++ {
			if at := position[own[point]]; at > 0 {
				probes[at-1] = append(probes[at-1], probe{machine: i, point: point})
				missing--
			}
		}
		for j := range missing {
			if point := len(own) / missing * j; position[own[point]] == 0 {
				rows, probes = append(rows, own[point]), append(probes, []probe{{machine: i, point: point}})
				position[own[point]] = int32(len(rows))
			}
		}
	}
	return rows, probes
}

func (s *Solver) exactRows(ctx context.Context, dst *points.Dense, rows []int) error {
	exact, err := s.load(ctx, compute.Float64)
	if err != nil {
		return err
	}
	return compute.Overwrite(s.Job.Backend, compute.Float64, dst, func(block compute.Matrix) error { return exact.Fill(ctx, block, rows) })
}

// support lists the variables that are not 0, by row and signed α.
type support []struct {
	row         int
	coefficient float64
}

func supportOf(d *compute.Problem) support {
	count := 0
	for _, alpha := range d.Alpha {
		if alpha != 0 {
			count++
		}
	}
	terms := make(support, count)
	for v, alpha := range d.Alpha {
		if alpha != 0 {
			count--
			terms[count].row, terms[count].coefficient = d.Rows[v], float64(d.Sign[v])*alpha
		}
	}
	return terms
}

func (s support) dot(kernelRow []float64) float64 {
	sum := 0.0
	for _, term := range s {
		sum += term.coefficient * kernelRow[term.row]
	}
	return sum
}
