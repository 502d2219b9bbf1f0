package cluster

import "unsafe"

// Exchange sends parts[r] to rank r, and returns what each rank sent to this one, in order of rank.
func Exchange[E Number](g *Group, parts [][]E) ([][]E, error) {
	if g == nil {
		return parts, nil
	}
	size := g.Size()
	own, longest := make([]int, size), 0
	for r, part := range parts {
		own[r] = len(part)
	}
	lengths, err := Concat(g, own)
	if err != nil {
		return nil, err
	}
	for _, length := range lengths {
		longest = max(longest, length)
	}
	// The transport takes parts of one length, so they go in padded pieces.
	elementBytes := int(unsafe.Sizeof(E(0)))
	piece := min(longest, max(largestMessage/elementBytes/size, 1))
	send, arrived, bounds := make([]E, size*piece), make([]E, size*piece), make([]int, size+1)
	received := make([][]E, size)
	for r := range size {
		bounds[r+1], received[r] = (r+1)*piece*elementBytes, make([]E, lengths[r*size+g.Rank()])
	}
	for lo := 0; lo < longest; lo += piece {
		for r, part := range parts {
			copy(send[r*piece:][:piece], part[min(lo, len(part)):])
		}
		if err := g.carry(bounds[size-1], func() error { return g.transport.AllToAll(bytesOf(send), bounds, bytesOf(arrived)) }); err != nil {
			return nil, err
		}
		for r, part := range received {
			copy(part[min(lo, len(part)):], arrived[r*piece:][:piece])
		}
	}
	return received, nil
}
