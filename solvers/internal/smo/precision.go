package smo

import (
	"context"
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/parallel"
	"github.com/mercer-go/mercer/internal/points"
)

const (
	// Below these sizes, checking float32 rows costs more than they save.
	minFloat32Points, minFloat32Variables = 512, 64
	// float32Headroom is how many times the tolerance must exceed the rounding
	// error of one term of the gradient for float32 to be worth trying.
	float32Headroom = 8
)

// StartingPrecision returns that in which to try the kernel rows of n points, for problems of at most this many variables.
func StartingPrecision(n, variables int) compute.Precision {
	if n < minFloat32Points || variables < minFloat32Variables {
		return compute.Float64
	}
	return compute.Float32
}

// measure finds the diagonal and the magnitude of the kernel.
func (s *Solver) measure(ctx context.Context) error {
	if err := s.findDiagonal(ctx); err != nil {
		return err
	}
	agreed, err := s.Ranks.Largest(largest(s.diagonal))
	if err != nil {
		return err
	}
	if s.magnitude = agreed; !(s.magnitude <= math.MaxFloat64) {
		return ErrOverflow
	}
	s.reach = reach(s.Job.Team, s.Source)
	return nil
}

func (s *Solver) findDiagonal(ctx context.Context) error {
	if s.linear != nil { // it may never need the backend
		s.diagonal = make([]float64, points.Len(s.Source.Vectors))
		for i := range s.diagonal {
			s.diagonal[i] = s.linear.Self(i)
		}
		return ctx.Err()
	}
	exact, err := s.load(ctx, compute.Float64)
	if err != nil {
		return err
	}
	n, _ := exact.Dims()
	s.diagonal = make([]float64, n)
	return exact.Diagonal(ctx, s.diagonal)
}

// reach returns how many length scales the furthest coordinate lies from the
// origin, and at least 1. Rounding the inputs moves a kernel of distances by
// that many roundoffs, perhaps for a few outliers only, which a sample would miss.
func reach(team parallel.Team, src compute.Source) float64 {
	perUnit := 0.0
	for _, f := range src.Program.Factors {
		switch {
		case f.Reduction == compute.SquaredDistance && f.Scales != nil:
			perUnit = max(perUnit, math.Sqrt(f.Gamma)*largest(f.Scales))
		case f.Reduction == compute.SquaredDistance:
			perUnit = max(perUnit, math.Sqrt(f.Gamma))
		case f.Reduction == compute.Periodic:
			perUnit = max(perUnit, math.Sqrt(f.Gamma)*math.Pi/f.Period)
		case f.Reduction.IsDistance():
			perUnit = max(perUnit, f.Gamma)
		}
	}
	if perUnit == 0 {
		return 1
	}
	furthest := make([]float64, points.RangesOf(src.Vectors, 1))
	points.Pass(team, src.Vectors, len(furthest), func(part, lo, hi int) {
		own := 0.0
		for i := lo; i < hi; i++ {
			_, values := points.StoredValues(src.Vectors, i)
			own = max(own, largest(values))
		}
		furthest[part] = own
	})
	return max(1, perUnit*slices.Max(furthest))
}

// largest returns the largest magnitude in v, or NaN if there is one.
func largest(v []float64) float64 {
	var bits uint64 // non-negative floats order as their bits do, and integers compare faster
	for _, x := range v {
		bits = max(bits, math.Float64bits(x)&^(1<<63))
	}
	return math.Float64frombits(bits)
}

// sensitivity compares the tolerance with the rounding of one term of the gradient, which grows with k(x,x), reach and α.
func (s *Solver) sensitivity(d *compute.Problem) job.Sensitivity {
	return job.Sensitivity{Gain: float32Headroom * s.magnitude * s.reach * slices.Max(d.Upper), Allowed: d.Tolerance}
}

func (s *Solver) load(ctx context.Context, p compute.Precision) (compute.Points, error) {
	if s.points[p] == nil {
		loaded, err := s.Job.Backend.Load(ctx, s.Source, p)
		if err != nil {
			return nil, err
		}
		s.points[p] = loaded
	}
	return s.points[p], nil
}

// startBatch makes sure of a batch in the job's precision, which may have widened since the last one.
func (s *Solver) startBatch(ctx context.Context) error {
	if s.precision != s.Job.Precision() {
		s.release(s.precision)
		s.precision = s.Job.Precision()
	}
	if s.batch != nil {
		return nil
	}
	if err := s.Job.CheckFloat64(); err != nil && s.precision == compute.Float64 {
		return err
	}
	loaded, err := s.load(ctx, s.precision)
	if err != nil {
		return err
	}
	batch, err := loaded.NewBatch(s.CacheBytes)
	if err == nil {
		s.batch = batch
	}
	return err
}

// release frees what is held in precision p.
func (s *Solver) release(p compute.Precision) {
	if s.batch != nil && s.precision == p {
		s.batch.Free()
		s.batch = nil
	}
	if s.points[p] != nil {
		s.points[p].Free()
		s.points[p] = nil
	}
}
