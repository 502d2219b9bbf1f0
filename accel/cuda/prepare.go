package cuda

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// The known answers are a Gram matrix in each precision, and then a solve by the libraries.
const (
	knownSolve = iota + 2
	knownAnswers
)

func (b *backend) Prepare(w compute.Work, p compute.Precision) error {
	plain := &backend{device: b.device, tuning: b.tuning}
	once := func(answer int, try func(compute.Precision) ([]float64, error), want ...float64) error {
		_, err := b.tested[answer].get(func() (none struct{}, _ error) {
			got, err := try(p)
			if err == nil && !(math.Hypot(got[0]-want[0], got[1]-want[1]) < 1e-5) {
				err = fmt.Errorf("%w: got %v, want %v", compute.ErrSelfCheck, got, want)
			}
			if err != nil {
				return none, &compute.DeviceError{Err: fmt.Errorf("the start-up check in %v failed: %w", p, err)}
			}
			return none, nil
		})
		return err
	}
	if w == compute.MatrixWork || w == compute.InverseWork {
		if err := once(knownSolve, plain.trySolve, 1, 2); err != nil {
			return err
		}
	}
	return once(int(p), plain.tryGram, 1, 0.5)
}

// tryGram returns the first row of the RBF matrix of the points 0 and 1, with γ = ln 2.
func (b *backend) tryGram(p compute.Precision) ([]float64, error) {
	ctx := context.Background()
	x, err := b.Load(ctx, compute.Source{
		Vectors: &points.Dense{Rows: 2, Cols: 1, Stride: 1, Data: []float64{0, 1}},
		Program: compute.Program{
			Terms:   []compute.Term{{Scale: 1, Factors: []int{0}}},
			Factors: []compute.Factor{{Reduction: compute.SquaredDistance, Profile: compute.Exponential, Gamma: math.Ln2}},
		},
	}, p)
	if err != nil {
		return nil, err
	}
	defer x.Free()
	k := points.NewDense(2, 2)
	return k.Row(0), compute.Overwrite(b, p, k, func(m compute.Matrix) error { return x.Fill(ctx, m, nil) })
}

// trySolve solves [1 ½; ½ 1]·x = (2, 2½), which takes cuSOLVER and cuBLAS.
func (b *backend) trySolve(p compute.Precision) ([]float64, error) {
	ctx, system := context.Background(), &points.Dense{Rows: 3, Cols: 2, Stride: 2, Data: []float64{1, 0.5, 0.5, 1, 2, 2.5}}
	return system.Row(2), compute.Modify(b, p, system, func(m compute.Matrix) error {
		k, side := m.Slice(0, 2, 0, 2), m.Slice(2, 3, 0, 2)
		return cmp.Or(k.Cholesky(ctx), side.Solve(ctx, k, compute.NoTrans), side.Solve(ctx, k, compute.Trans))
	})
}
