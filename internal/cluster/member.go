package cluster

// Member is a rank's place in a job, as the public API passes it around.
type Member interface {
	// Rank returns this process's number, from 0.
	Rank() int
	// Size returns the number of processes.
	Size() int

	group() *Group
}

func (g *Group) group() *Group { return g }

// Of returns the group of m, which may be nil.
func Of(m Member) *Group {
	if m == nil {
		return nil
	}
	return m.group()
}
