package memory

import "fmt"

// Growth counts data of unknown size as they arrive, and sees that there is always room to
// copy them once, as joining or extending them does. Its zero value has counted nothing.
type Growth struct {
	Bytes int64
	next  int64 // the size at which to ask the system again
}

// Add counts some more bytes, which the caller holds already.
func (g *Growth) Add(bytes int64) error {
	if g.Bytes += bytes; g.Bytes <= max(g.next, small) {
		return nil
	}
	Collect(0)
	room := Available()
	if g.Bytes > room {
		return fmt.Errorf("the data up to here take %s, half of the free memory", Format(float64(g.Bytes)))
	}
	// Each further byte adds to the copy and takes from the room, as does the garbage that comes with it.
	const caution = 8
	g.next = g.Bytes + (room-g.Bytes)/caution
	return nil
}
