package job

import (
	"context"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/parallel"
	"github.com/mercer-go/mercer/internal/points"
)

// Stream is k(Z,X) in blocks of rows, for one pass or many. A device keeps the first blocks,
// as many as it has room for, and is sent each of the others while it works on the one before.
type Stream struct {
	x    *Resident
	z    points.Set
	rows int
	room float64
	kept []compute.Operator
}

// NewStream returns the stream of z, which may keep this many bytes until it is freed.
func (r *Resident) NewStream(z points.Set, rows int, room float64) *Stream {
	return &Stream{x: r, z: z, rows: rows, room: room}
}

// Free releases the blocks that were kept.
func (s *Stream) Free() {
	for _, k := range s.kept {
		k.Free()
	}
	s.kept = nil
}

// Each calls visit with k(Z,X) for rows i0 to i1 of z, in order.
func (s *Stream) Each(ctx context.Context, visit func(k compute.Operator, i0, i1 int) error) error {
	n := points.Len(s.z)
	_, onDevice := s.x.Backend.(compute.Device)
	var ahead func() block // waits for the next one, if it is on its way
	defer func() {
		if ahead != nil {
			ahead().free()
		}
	}()
	for b, i0 := 0, 0; i0 < n; b, i0 = b+1, i0+s.rows {
		i1 := min(i0+s.rows, n)
		var this block
		switch {
		case ahead != nil:
			wait := ahead
			ahead = nil
			this = wait()
		case b < len(s.kept):
			this.k = s.kept[b]
		default:
			this = s.query(ctx, i0)
		}
		if this.err != nil {
			return this.err
		}
		if held, ok := this.k.(compute.DeviceOperator); ok && b == len(s.kept) {
			if bytes := float64(held.DeviceBytes()); 0 < bytes && bytes <= s.room {
				s.kept, s.room = append(s.kept, this.k), s.room-bytes
			}
		}
		if onDevice && i1 < n && b+1 >= len(s.kept) {
			ahead = parallel.Go(func() block { return s.query(ctx, i1) })
		}
		err := func() error {
			if b >= len(s.kept) {
				defer this.free()
			}
			return visit(this.k, i0, i1)
		}()
		if err != nil {
			return err
		}
	}
	return nil
}

// block is the outcome of a query.
type block struct {
	k   compute.Operator
	err error
}

func (b block) free() {
	if b.err == nil {
		b.k.Free()
	}
}

// query returns the block that starts at row i0.
func (s *Stream) query(ctx context.Context, i0 int) block {
	if err := ctx.Err(); err != nil {
		return block{err: err}
	}
	z := s.z
	if n := points.Len(z); n > s.rows {
		z = points.Slice(z, i0, min(i0+s.rows, n))
	}
	k, err := s.x.Query(ctx, z)
	return block{k, err}
}
