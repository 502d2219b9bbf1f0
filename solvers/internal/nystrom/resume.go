package nystrom

import (
	"cmp"
	"context"
	"fmt"

	"gonum.org/v1/gonum/floats/scalar"

	"github.com/mercer-go/mercer/internal/checkpoint"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/ridge"
)

// savedFactor says that all the panels of a preconditioner are in a checkpoint, and for which basis.
type savedFactor struct{ BasisJitter float64 }

// keptPreconditioner is [Basis.Preconditioner], from r's checkpoint if that has it. With many centres it is most of a
// fit's time. Each panel has a file, so that saving takes no memory to speak of.
func (b *Basis) keptPreconditioner(ctx context.Context, r Regression) (f *ridge.Factor, err error) {
	const whole = "whole"
	store := r.Store.Sub("preconditioner").WrittenBy(b.Ranks)
	saved, err := checkpoint.Resume[savedFactor](b.Ranks, store, whole)
	if err != nil {
		return nil, err
	}
	suits := saved == nil || agreeToRounding(saved.BasisJitter, b.Factor.Jitter)
	if saved != nil && suits {
		if f, err = b.loadFactor(store); f != nil || err != nil {
			return f, err
		}
	}
	// A factor for another jitter is not replaced, since a kill could then leave panels of both.
	if f, err = b.Preconditioner(ctx, r); err != nil || store == nil || !suits || b.Ranks.Rank() > 0 {
		return f, err
	}
	for k, panel := range panels(f.L) {
		host := points.NewDense(panel.Dims())
		if err = panel.Read(host); err == nil {
			err = store.Save(fmt.Sprint(k), host)
		}
		if err != nil || ctx.Err() != nil {
			f.Free()
			return nil, cmp.Or(err, ctx.Err())
		}
	}
	if err := store.Save(whole, savedFactor{b.Factor.Jitter}); err != nil {
		f.Free()
		return nil, err
	}
	return f, nil
}

// loadFactor gives every rank the factor that rank 0 finds in a store, or nil if a panel is missing.
func (b *Basis) loadFactor(store *checkpoint.Store) (*ridge.Factor, error) {
	f, err := blankFactor(b.Backend, b.Factor.Len())
	if err != nil {
		return nil, err
	}
	for k, panel := range panels(f.L) {
		host, err := checkpoint.Resume[points.Dense](b.Ranks, store, fmt.Sprint(k))
		if host != nil {
			err = panel.Write(host)
		}
		if host == nil || err != nil {
			f.Free()
			return nil, err
		}
	}
	return f, nil
}

// rounding bounds the share by which scaled points, and the defaults that follow them, differ between numbers of ranks.
const rounding = 1e-10

func agreeToRounding(a, b float64) bool { return scalar.EqualWithinRel(a, b, rounding) }
