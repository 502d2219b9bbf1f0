package cluster

import "slices"

// FirstError returns the error of the first rank that has one, so that all can go on from it alike.
func (g *Group) FirstError(own error) error {
	if g == nil {
		return own
	}
	all, err := Gather(g, Pack(own))
	switch first := slices.IndexFunc(all, func(e *Error) bool { return e != nil }); {
	case first < 0:
		return err
	case first == g.Rank():
		return own
	default:
		return all[first].Unpack()
	}
}

// Any reports whether a condition holds on some rank.
func (g *Group) Any(holds bool) (bool, error) {
	own := 0.0
	if holds {
		own = 1
	}
	most, err := g.Largest(own)
	return most > 0, err
}

// Census is the different values in a column of text, whose rows may be shared out.
type Census struct {
	Spellings []string       // in the order in which they first occur, and without ""
	Counts    map[string]int // with ""
	Len       int
}

// Census counts the cells of all the ranks.
func (g *Group) Census(cells []string) (Census, error) {
	own := Census{Counts: map[string]int{}, Len: len(cells)}
	for _, cell := range cells {
		if own.Counts[cell]++; own.Counts[cell] == 1 && cell != "" {
			own.Spellings = append(own.Spellings, cell)
		}
	}
	if g == nil {
		return own, nil
	}
	parts, err := Gather(g, own)
	all := Census{Counts: map[string]int{}}
	for _, part := range parts {
		for _, spelling := range part.Spellings {
			if all.Counts[spelling] == 0 {
				all.Spellings = append(all.Spellings, spelling)
			}
			all.Counts[spelling] += part.Counts[spelling]
		}
		all.Counts[""] += part.Counts[""]
		all.Len += part.Len
	}
	return all, err
}
