package cpu

import "context"

// each is [parallel.Team.Each] with scratch space for each task.
func (e *engine[T]) each(ctx context.Context, n int, flops float64, task func(s *scratch, i int)) error {
	return e.team.Each(ctx, n, flops, func(i int) {
		s := newScratch()
		defer s.release()
		s.ctx = ctx
		task(s, i)
	})
}

// share returns the size of ranges, in whole units, that give each thread a few of n items.
// Only work whose results do not depend on the cut may use it.
func (e *engine[T]) share(n, unit int) int {
	const tasksPerThread = 4
	if e.team.Size() == 1 {
		return roundUp(max(n, 1), unit)
	}
	return roundUp(n/(tasksPerThread*e.team.Size())+1, unit)
}

// triangleBand returns the height, at most tallest, of the bands in which threads share a triangle of order n.
// The longest band has 3·height/n of the work, which should not be more than a thread's share.
func (e *engine[T]) triangleBand(n, tallest int) (height int) {
	for height = tallest; 3*height*e.team.Size() > n && height/2%stripRows == 0 && height/2%e.NR == 0; {
		height /= 2
	}
	return height
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
func roundUp(a, b int) int { return ceilDiv(a, b) * b }

// volume returns a·b·c without overflow, as an estimate of work.
func volume(a, b, c int) float64 { return float64(a) * float64(b) * float64(c) }
