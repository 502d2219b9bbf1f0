package hyper

import (
	"context"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/kernels"
)

// Of several ranks, rank 0 alone runs the search. It tells the others
// which evaluations to take part in, so no difference in their rounding can set them on different courses.

// request is an evaluation that rank 0 asks for, or the end of the search.
type request struct {
	Values   []float64 // as valuesOf returns them
	Gradient bool
	Found    *Optimum // without its kernel
}

// valuesOf returns the kernel's parameters, and last the noise.
func valuesOf(k kernels.Kernel, noise float64) (values []float64) {
	for _, p := range kernels.Params(k) {
		values = append(values, p.Value)
	}
	return append(values, noise)
}

// sharedEvidence is one whose evaluations are collective, as rank 0 sees it.
type sharedEvidence struct {
	Evidence
	ranks *cluster.Group
}

func (e sharedEvidence) Score(ctx context.Context, k kernels.Kernel, noise float64) (Score, error) {
	if _, err := cluster.First(e.ranks, request{Values: valuesOf(k, noise)}); err != nil {
		return Score{}, err
	}
	score, _, err := e.evaluate(ctx, k, noise, false)
	return score, err
}

func (e sharedEvidence) Path() Gradient {
	return func(ctx context.Context, k kernels.Kernel, noise float64) (float64, []float64, error) {
		if _, err := cluster.First(e.ranks, request{Values: valuesOf(k, noise), Gradient: true}); err != nil {
			return 0, nil, err
		}
		score, gradient, err := e.evaluate(ctx, k, noise, true)
		return score.Value, gradient, err
	}
}

// evaluate is every rank's part in a request. It has a Run of its own, since a search steps back from some errors.
func (e sharedEvidence) evaluate(ctx context.Context, k kernels.Kernel, noise float64, withGradient bool) (score Score, gradient []float64, err error) {
	err = e.ranks.Run(ctx, func(ctx context.Context) (err error) {
		if withGradient {
			score.Value, gradient, err = e.Evidence.Path()(ctx, k, noise)
		} else {
			score, err = e.Evidence.Score(ctx, k, noise)
		}
		return err
	})
	return score, gradient, err
}

// finish ends serve on the other ranks.
func (e sharedEvidence) finish(found Optimum) error {
	end := request{Values: valuesOf(found.Kernel, found.Noise), Found: &found}
	found.Kernel = nil
	_, err := cluster.First(e.ranks, end)
	return err
}

// serve takes part in rank 0's evaluations of kernels like the one given, and returns what it finds.
func (e sharedEvidence) serve(ctx context.Context, like kernels.Kernel) (Optimum, error) {
	for {
		r, err := cluster.First(e.ranks, request{})
		if err != nil {
			return Optimum{}, err
		}
		k, noise := lower.WithParams(like, r.Values), r.Values[len(r.Values)-1]
		if r.Found != nil {
			r.Found.Kernel = k
			return *r.Found, nil
		}
		if _, _, err := e.evaluate(ctx, k, noise, r.Gradient); unlessUnusable(err) != nil {
			return Optimum{}, err
		}
	}
}
