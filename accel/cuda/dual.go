package cuda

import (
	"context"
	"math"
	"slices"
	"unsafe"

	"github.com/mercer-go/mercer/accel/cuda/internal/driver"
	"github.com/mercer-go/mercer/accel/cuda/internal/kernel"
	"github.com/mercer-go/mercer/internal/compute"
)

// batch implements compute.Batch.
type batch struct{ cache *rowCache }

func (x *pointSet) NewBatch(cacheBytes int64) (compute.Batch, error) {
	cache, err := newRowCache(x, cacheBytes)
	return &batch{cache}, err
}

func (b *batch) Free() { b.cache.memory.free() }

// Each takes the problems in waves, whose rounds share their launches.
func (b *batch) Each(ctx context.Context, problems []compute.Problem, drive func(int, compute.Duals) error) error {
	largest := 1
	for _, p := range problems {
		largest = max(largest, len(p.Rows))
	}
	if largest > maxSide {
		return tooMany(largest, "variables")
	}
	if err := b.cache.x.verifyRow(ctx); err != nil {
		return err
	}
	b.cache.suit(problems)
	err := b.cache.x.run(ctx, func(c *call) {
		c.inRounds = true
		size := min(roundUp(largest, kernel.Owned*kernel.Warp), c.workingSet)
		c.inSteps(len(problems), max(c.waveEntries/(size*size), 1), func(from, to int) {
			w := newWave(c, b.cache, problems[from:to], size)
			if _, onHost := b.cache.x.evaluator.(hostKernel); onHost && !problems[from].Partial {
				w.ahead = true
				w.choose()
				w.fetch(w.memberPoints.at, w.memberBeta.at)
			}
			c.stop(drive(from, w))
		})
	})
	if err != nil {
		b.cache.forget() // some rows that have a slot may not have been written
	}
	return err
}

// wave implements compute.Duals for the problems in flight, in the terms of smo.cu.
// A round waits for the device once, to read its results.
type wave struct {
	c             *call
	cache         *rowCache
	problems      []compute.Problem
	size, largest int // of a working set, and of a problem
	status        []compute.Status
	// ahead is for a kernel written in Go, whose rows the host must evaluate before a working set is solved. So that
	// one read gives it the next sets too, Optimize also queues this round's Update and the next round's Select.
	ahead bool

	// The arrays lie end to end in memory, in this order, so that one read takes all that a step needs.
	memory                      mirror[byte]
	beta, indicator, bound      mirror[float64] // a value for each variable
	changes                     mirror[float64] // a value for each member of a working set, like those named member
	memberPoints                mirror[int32]
	states                      mirror[kernel.Problem]
	memberBeta, memberIndicator mirror[float64]
	members, points, live       mirror[int32] // live is the problems that have not ended
	nominees                    pointer       // as many as members
	blocks                      pointer       // a column for each member
}

// mirror is values on the device, with a copy on the host.
type mirror[T any] struct {
	at   pointer
	host []T
}

// cut takes n values from the front of m.
func cut[T any](m *mirror[byte], n int) mirror[T] {
	part := mirror[T]{m.at, unsafe.Slice((*T)(unsafe.Pointer(&m.host[0])), n)}
	m.at, m.host = m.at.Plus(len(bytesOf(part.host))), m.host[len(bytesOf(part.host)):]
	return part
}

// allocate makes room for n variables.
func (w *wave) allocate(n int) {
	count, places := len(w.problems), len(w.problems)*w.size
	bytes := roundUp((3*8+4)*n+(3*8+2*4)*places+(4+int(unsafe.Sizeof(kernel.Problem{})))*count, alignment) // of the arrays cut below
	w.memory = mirror[byte]{w.c.scratch(bytes), make([]byte, bytes)}
	w.nominees, w.blocks = w.c.scratch(4*places), w.c.scratch(places*w.size*w.cache.x.p.Size())
	m := new(w.memory)
	w.beta, w.indicator, w.bound, w.changes = cut[float64](m, n), cut[float64](m, n), cut[float64](m, n), cut[float64](m, places)
	w.memberPoints, w.states, w.memberBeta, w.memberIndicator = cut[int32](m, places), cut[kernel.Problem](m, count), cut[float64](m, places), cut[float64](m, places)
	w.members, w.points, w.live = cut[int32](m, places), cut[int32](m, n), cut[int32](m, count)
}

func newWave(c *call, cache *rowCache, problems []compute.Problem, size int) *wave {
	w, variables := &wave{c: c, cache: cache, problems: problems, size: size, status: make([]compute.Status, len(problems))}, 0
	for _, p := range problems {
		variables, w.largest = variables+len(p.Rows), max(w.largest, len(p.Rows))
	}
	w.allocate(variables)
	copy(w.members.host, slices.Repeat([]int32{-1}, len(w.members.host)))
	var start []compute.Move
	flag, v := map[bool]int{true: 1}, 0
	for id, p := range problems {
		w.live.host[id], w.states.host[id] = int32(id), kernel.Problem{First: v, Count: len(p.Rows),
			PerSign: flag[p.PerSign], Partial: flag[p.Partial], Tolerance: p.Tolerance, MaxIterations: p.MaxIterations}
		for i, row := range p.Rows {
			sign, alpha, gradient := float64(p.Sign[i]), 0.0, p.Linear[i]
			if p.Alpha != nil {
				alpha = p.Alpha[i]
			}
			if p.Gradient != nil {
				gradient = p.Gradient[i]
			} else if alpha != 0 {
				start = append(start, compute.Move{Problem: id, Point: row, Change: sign * alpha})
			}
			if p.Partial { // whose points serve only to find its values in the cache
				row = cache.place(row)
			}
			w.beta.host[v], w.bound.host[v], w.indicator.host[v], w.points.host[v] = sign*alpha, sign*p.Upper[i], -sign*gradient, int32(row)
			v++
		}
	}
	write(c, w.memory.at, w.memory.host)
	w.Update(start)
	return w
}

// perSet returns a grid with a block for each of n working sets.
func (w *wave) perSet(n int) driver.Grid {
	return driver.Grid{X: n, Y: 1, Z: 1, Threads: w.size / kernel.Owned}
}

// fetch waits for the device, reads the arrays from one address up to another, and updates the status.
func (w *wave) fetch(from, to pointer) {
	read(w.c, w.memory.host[from-w.memory.at:to-w.memory.at], from)
	w.c.stop(w.c.ctx.Err())
	for id, state := range w.states.host {
		w.status[id].Gap, w.status[id].Iterations = state.Gap, state.Iterations
	}
}

func (w *wave) Select() {
	if !w.ahead {
		w.choose()
	}
}

func (w *wave) choose() {
	if w.largest > w.size {
		w.c.launch(w.cache.x.p, driver.Grid{X: w.size / kernel.Owned, Y: len(w.live.host), Z: 1, Threads: kernel.Warp}, &kernel.Nominate{
			Problems: w.states.at, Live: w.live.at, Beta: w.beta.at, Bound: w.bound.at, Indicator: w.indicator.at, Members: w.members.at, Nominees: w.nominees,
		})
	}
	w.c.launch(w.cache.x.p, w.perSet(len(w.live.host)), &kernel.Select{
		Problems: w.states.at, Live: w.live.at, Beta: w.beta.at, Bound: w.bound.at, Indicator: w.indicator.at, Points: w.points.at, Nominees: w.nominees,
		Members: w.members.at, MemberPoints: w.memberPoints.at, MemberBeta: w.memberBeta.at, MemberIndicator: w.memberIndicator.at,
	})
}

// stepsPerMember bounds a round, and with it the wait for a cancellation.
const stepsPerMember = 8

// Optimize ends a problem that makes no move, since the gap that Select found is then final.
func (w *wave) Optimize() (status []compute.Status, moves []compute.Move, err error) {
	points := w.memberPoints.host
	if w.ahead {
		points = slices.Clone(points) // the read brings the next round's
		w.solveFromCache()
	} else {
		w.evaluateBlocks()
		w.solve()
	}
	w.fetch(w.changes.at, w.memberBeta.at)
	for _, id := range w.live.host {
		before := len(moves)
		for place := int(id) * w.size; place < int(id+1)*w.size; place++ {
			if change := w.changes.host[place]; change != 0 {
				moves = append(moves, compute.Move{Problem: int(id), Point: int(points[place]), Change: change})
			}
		}
		w.status[id].Ended = len(moves) == before || math.IsNaN(w.status[id].Gap)
	}
	w.live.host = slices.DeleteFunc(w.live.host, func(id int32) bool { return w.status[id].Ended })
	write(w.c, w.live.at, w.live.host)
	return w.status, moves, w.c.err
}

func (w *wave) solve() {
	w.c.launch(w.cache.x.p, w.perSet(len(w.live.host)), &kernel.Solve{
		Problems: w.states.at, Live: w.live.at, Beta: w.beta.at, Bound: w.bound.at, Indicator: w.indicator.at,
		Members: w.members.at, Blocks: w.blocks, MaxSteps: stepsPerMember * w.size, Changes: w.changes.at,
	})
}

// evaluateBlocks sets the kernel matrices of the live working sets. They are
// evaluated afresh, so that whole rows are needed only for members that move.
func (w *wave) evaluateBlocks() {
	if k, ok := w.cache.x.evaluator.(*vectorKernel); ok && !w.cache.values.empty() {
		params, grid := k.block(view{w.blocks, w.size, w.size, w.size, k.p}, 0, 0, 0), tilesFor(w.size, w.size)
		params.RowList, params.ColList, params.Batch, grid.Z = w.memberPoints.at, w.memberPoints.at, w.live.at, len(w.live.host)
		w.c.launch(k.p, grid, params)
	}
}

// solveFromCache queues a round of a wave that runs ahead.
func (w *wave) solveFromCache() {
	c, rows := w.c, w.cache.values
	var problems []int
	var places, points []int32
	for _, id := range w.live.host {
		for place := int(id) * w.size; place < int(id+1)*w.size && !rows.empty(); place++ {
			problems, places, points = append(problems, int(id)), append(places, int32(place)), append(points, w.memberPoints.host[place])
		}
	}
	w.cache.visit(c, points, func(first int, slots []int32) {
		c.launch(rows.p, w.perSet(len(slots)), &kernel.Gather{
			Cache: rows.at, LD: rows.ld, Slots: put(c, c.scratch, slots), Places: put(c, c.scratch, places[first:][:len(slots)]),
			MemberPoints: w.memberPoints.at, Size: w.size, Blocks: w.blocks,
		})
	})
	w.solve()
	w.subtractRows(problems, points, func(first, count int) (pointer, pointer) {
		return put(c, c.scratch, places[first:][:count]), w.changes.at
	})
	w.choose()
}

func (w *wave) Update(moves []compute.Move) {
	if w.ahead {
		return
	}
	problems, points, changes := make([]int, len(moves)), make([]int32, len(moves)), make([]float64, len(moves))
	for k, m := range moves {
		problems[k], points[k], changes[k] = m.Problem, int32(m.Point), m.Change
	}
	w.subtractRows(problems, points, func(first, count int) (pointer, pointer) {
		return 0, put(w.c, w.c.scratch, changes[first:][:count])
	})
}

// subtractRows updates the indicators of the ascending problems from the rows of the points
// beside them. multiples locates the changes of some of those, as [kernel.Update] takes them.
func (w *wave) subtractRows(problems []int, points []int32, multiples func(first, count int) (places, changes pointer)) {
	c, rows := w.c, w.cache.values
	// Small blocks let a single problem reach every multiprocessor.
	threads := min(roundUp(ceilDiv(max(w.largest*len(w.live.host), 1), c.blocks), kernel.Warp), kernel.Threads)
	w.cache.visit(c, points, func(first int, slots []int32) {
		start := make([]int, len(w.problems)+1)
		for id := range start {
			start[id], _ = slices.BinarySearch(problems[first:][:len(slots)], id)
		}
		places, changes := multiples(first, len(slots))
		c.launch(rows.p, driver.Grid{X: ceilDiv(w.largest, threads), Y: len(w.problems), Z: 1, Threads: threads}, &kernel.Update{
			Problems: w.states.at, Points: w.points.at, Indicator: w.indicator.at, Cache: rows.at, LD: rows.ld,
			Start: put(c, c.scratch, narrow(start)), Slots: put(c, c.scratch, slots), Places: places, Changes: changes,
		})
	})
}

func (w *wave) Solutions() ([]compute.Solution, error) {
	w.fetch(w.beta.at, w.bound.at)
	solutions := make([]compute.Solution, len(w.problems))
	for id, state := range w.states.host {
		s := compute.Solution{Alpha: make([]float64, state.Count), Gradient: make([]float64, state.Count), Gap: state.Gap, Iterations: state.Iterations}
		for i, sign := range w.problems[id].Sign {
			s.Alpha[i], s.Gradient[i] = math.Abs(w.beta.host[state.First+i]), -float64(sign)*w.indicator.host[state.First+i]
		}
		solutions[id] = s
	}
	w.cache.x.verifySolution(w.c, w.problems[0], solutions[0])
	return solutions, w.c.err
}
