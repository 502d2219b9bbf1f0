package cuda

import (
	"cmp"
	"slices"
	"sync"
)

// alignment is that of the driver's own allocations.
const alignment = 256

// pool cuts device memory from segments that it gets from the driver, since allocating
// costs far more than a launch, and freeing must wait for the device. Memory that is
// given back can be taken again at once, because the stream keeps its uses in order.
type pool struct {
	api *meter
	reserves

	mu       sync.Mutex
	segments []*segment
}

type extent struct {
	at    pointer
	bytes int
}

func (e extent) end() pointer { return e.at.Plus(e.bytes) }

// segment is one allocation by the driver.
type segment struct {
	extent
	free []extent // by address, and no two touch
}

func (s *segment) unused() bool { return len(s.free) == 1 && s.free[0] == s.extent }

// take returns the start of the smallest free extent that is large enough, or of a new segment.
func (p *pool) take(bytes int) (extent, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var best *segment
	var place int
	for _, s := range p.segments {
		if s.bytes > max(p.segment, 2*bytes) { // a small block must not keep a large segment from being freed
			continue
		}
		for i, e := range s.free {
			if e.bytes >= bytes && (best == nil || e.bytes < best.free[place].bytes) {
				best, place = s, i
			}
		}
	}
	if best == nil {
		var err error
		if best, err = p.grow(bytes); err != nil {
			return extent{}, err
		}
	}
	from := &best.free[place]
	taken := extent{from.at, min(roundUp(bytes, alignment), from.bytes)}
	if *from = (extent{taken.end(), from.bytes - taken.bytes}); from.bytes == 0 {
		best.free = slices.Delete(best.free, place, place+1)
	}
	return taken, nil
}

// grow adds a segment. If the device is full, it returns the unused ones and asks for no more than it must.
func (p *pool) grow(bytes int) (*segment, error) {
	size := max(bytes, p.segment)
	at, err := p.api.Alloc(size)
	if outOfMemory(err) {
		if size, err = bytes, p.trim(0); err == nil {
			at, err = p.api.Alloc(size)
		}
	}
	if err != nil {
		return nil, err
	}
	s := &segment{extent{at, size}, []extent{{at, size}}}
	p.segments = append(p.segments, s)
	return s, nil
}

// makeRoom runs a step that takes memory from the driver itself, and again without the unused segments if there is none.
func (p *pool) makeRoom(step func() error) error {
	if err := step(); !outOfMemory(err) {
		return err
	}
	if err := p.empty(); err != nil {
		return err
	}
	return step()
}

// empty frees every unused segment.
func (p *pool) empty() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.trim(0)
}

// give takes back what take returned.
func (p *pool) give(extents []extent) error {
	if len(extents) == 0 {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range extents {
		s := p.segments[slices.IndexFunc(p.segments, func(s *segment) bool { return s.at <= e.at && e.at < s.end() })]
		i, _ := slices.BinarySearchFunc(s.free, e.at, func(free extent, at pointer) int { return cmp.Compare(free.at, at) })
		j := i
		if j < len(s.free) && e.end() == s.free[j].at {
			e.bytes, j = e.bytes+s.free[j].bytes, j+1
		}
		if i > 0 && s.free[i-1].end() == e.at {
			e, i = extent{s.free[i-1].at, s.free[i-1].bytes + e.bytes}, i-1
		}
		s.free = slices.Replace(s.free, i, j, e)
	}
	return p.trim(p.idle)
}

// trim keeps the oldest unused segments that fit in this many bytes, and frees the others.
func (p *pool) trim(keep int) error {
	var surplus []pointer
	p.segments = slices.DeleteFunc(p.segments, func(s *segment) bool {
		switch {
		case !s.unused():
			return false
		case s.bytes <= keep:
			keep -= s.bytes
			return false
		}
		surplus = append(surplus, s.at)
		return true
	})
	if len(surplus) == 0 {
		return nil
	}
	err := p.api.Synchronize()
	for _, at := range surplus {
		err = cmp.Or(err, p.api.Free(at))
	}
	return err
}

// spare returns the bytes that the pool holds and no one uses.
func (p *pool) spare() (bytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.segments {
		for _, e := range s.free {
			bytes += e.bytes
		}
	}
	return bytes
}
