package svm

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/multiclass"
	"github.com/mercer-go/mercer/solvers/internal/smo"
)

// ErrInfeasible is wrapped by the error of a ν that the sizes of two classes rule out.
var ErrInfeasible = errors.New("infeasible")

// binary is the two-class problem behind one machine.
type binary struct {
	*Sample
	sides   [2]int // equal for one class against the rest
	heldOut []int  // rows that come last, with weight 0
	// These are set by list, which a task leaves to the thread that states it.
	rows   []int
	sign   []int8
	weight []float64
	// isFold marks a part of a problem, made to calibrate it. It must not fail where
	// the whole succeeds: an infeasible ν is lowered, and a lost margin is no error.
	isFold bool
}

// size returns the number of its rows.
func (b *binary) size() int {
	if b.Scheme == multiclass.OneVsOne {
		return len(b.members[b.sides[0]]) + len(b.members[b.sides[1]]) + len(b.heldOut)
	}
	return len(b.Rows) + len(b.heldOut)
}

func (b *binary) list() {
	switch {
	case b.rows != nil:
		return
	case b.Scheme == multiclass.OneVsOne && len(b.Labels) > 2:
		b.rows = slices.Concat(b.members[b.sides[0]], b.members[b.sides[1]], b.heldOut)
	default:
		b.rows = append(slices.Clip(b.Rows), b.heldOut...)
	}
	b.sign, b.weight = make([]int8, len(b.rows)), points.Take(b.Sample.weight, b.rows)
	for i, row := range b.rows {
		b.sign[i] = -1
		if b.class[row] == b.sides[0] {
			b.sign[i] = 1
		}
	}
}

func (b *binary) String() string {
	first, second := b.Labels[b.sides[0]], b.Labels[b.sides[1]]
	if first == second {
		return fmt.Sprintf("class %d against the rest", first)
	}
	return fmt.Sprintf("classes %d and %d", min(first, second), max(first, second))
}

// task returns the task that solves b, and passes use what keep takes from each machine.
func (b *binary) task(keep func(m *smo.Machine) Result, use func(v int, r Result)) Task {
	return Task{
		Variables: b.size(),
		State:     b.state,
		Keep: func(m *smo.Machine) (Result, error) {
			switch {
			case m.Err == nil, b.isFold:
				return keep(m), nil
			case b.Nu:
				return Result{}, multiclass.Errorf("%v: %w at this ν: raise nu, or use a more flexible kernel", b, m.Err)
			}
			return Result{}, multiclass.Errorf("%v cannot be separated: %w: use a finite C, or a more flexible kernel", b, m.Err)
		},
		Use: func(v int, r Result) error {
			use(v, r)
			return nil
		},
	}
}

func (b *binary) state(value float64) (smo.Problem, error) {
	if b.list(); !b.Nu {
		return smo.Classification(b.rows, b.sign, b.weight, value), nil
	}
	// Weights that balance the sides do so only to rounding, and ν = 1 must pass.
	const rounding = 1 + 1e-9
	limit := smo.MaxNu(b.sign, b.weight)
	if value > limit*rounding && !b.isFold {
		return smo.Problem{}, multiclass.Errorf("ν = %v is %w for %v: it can be at most %.6g, twice the share of the smaller side", value, ErrInfeasible, b, limit)
	}
	return smo.NuClassification(b.rows, b.sign, b.weight, min(value, limit)), nil
}
