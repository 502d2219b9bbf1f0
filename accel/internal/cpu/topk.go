package cpu

import "math"

// topK finds the k highest scores in a stream, the earliest among equals.
type topK struct {
	k       int
	floor   float64 // only a score above it can be among them
	entries []candidate
}

type candidate struct {
	score    float64
	variable int
}

func (a candidate) beats(b candidate) bool {
	return a.score > b.score || a.score == b.score && a.variable < b.variable
}

func (l *topK) reset(k int) { l.k, l.floor, l.entries = k, math.Inf(-1), l.entries[:0] }

func (l *topK) add(score float64, variable int) {
	if l.entries = append(l.entries, candidate{score, variable}); len(l.entries) == 3*l.k {
		l.floor = l.top()[l.k-1].score
	}
}

// top drops all but the k best, by Hoare's selection.
func (l *topK) top() []candidate {
	e, last := l.entries, l.k-1
	if len(e) <= l.k {
		return e
	}
	for lo, hi := 0, len(e)-1; lo < hi; {
		pivot, i, j := e[last], lo, hi
		for i <= j {
			for e[i].beats(pivot) {
				i++
			}
			for pivot.beats(e[j]) {
				j--
			}
			if i <= j {
				e[i], e[j] = e[j], e[i]
				i, j = i+1, j-1
			}
		}
		if j < last {
			lo = i
		}
		if last < i {
			hi = j
		}
	}
	l.entries = e[:l.k]
	return l.entries
}
