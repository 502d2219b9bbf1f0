package compute

import (
	"context"

	"github.com/mercer-go/mercer/internal/points"
)

// PartialApplier is Points whose product can be divided without losing its use of symmetry.
type PartialApplier interface {
	// ApplyPart is Apply for one of some parts of K, which take about equal work and add up
	// to K. How they are cut is the backend's choice, so all must come from backends of one name.
	ApplyPart(ctx context.Context, dst, w *points.Dense, part, parts int) error
}

// Slice returns the source of the points lo to hi of X, for [Backend.Load].
func (s Source) Slice(lo, hi int) Source { return s.Against(points.Range(lo, hi), lo, hi) }

// Against returns the given points of X as queries, for the Points that were loaded from Slice(lo, hi).
func (s Source) Against(rows []int, lo, hi int) Source {
	if s.Host != nil {
		return Source{Host: hostPart{s.Host, rows, points.Range(lo, hi)}}
	}
	return Source{Program: s.Program, Vectors: points.Subset(s.Vectors, rows).(points.Vectors)}
}

// hostPart is some rows and columns of a Host.
type hostPart struct {
	whole      Host
	rows, cols []int
}

func (h hostPart) Dims() (m, n int) { return len(h.rows), len(h.cols) }

func (h hostPart) Block(ctx context.Context, dst *points.Dense, rows, cols []int) {
	h.whole.Block(ctx, dst, points.Take(h.rows, rows), points.Take(h.cols, cols))
}

func (h hostPart) Self(ctx context.Context, i int) float64 { return h.whole.Self(ctx, h.rows[i]) }

func (h hostPart) WithGapRow(row GapRow) Host {
	if gapped, ok := h.whole.(GapHost); ok {
		h.whole = gapped.WithGapRow(row)
	}
	return h
}
