package nystrom

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/checkpoint"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/ridge"
)

// sums are what one pass over some observations adds up. Each rank has its own until the pass ends.
type sums struct {
	*Basis
	blocks      []compute.Matrix // that hold the moments
	unexplained float64
}

// savedSums is a pass under way, as a checkpoint holds it.
type savedSums struct {
	// Centers stands for the centres, and Terms is the jitter, the noise and the kernel's parameters. A search may have changed them.
	Centers, Terms []float64

	Done        []span // of all the ranks' rows, ascending
	Blocks      []*points.Dense
	Unexplained float64
}

// span is the rows from Lo to Hi, the end excluded.
type span struct{ Lo, Hi int }

// roundRows is what a rank does between two chances to save. It is whole blocks, so that saving changes no sum.
const roundRows = 4 * featureRows

// CheckpointBytes returns the host memory that it takes to save a pass on m centres: half a matrix, and its encoding as that grows.
func CheckpointBytes(m int) float64 { return 3 * 8 * float64(m) * float64(m) }

// run calls add for all of this rank's rows, and then adds up the ranks' sums. With a store, it
// leaves out the rows that a checkpoint of this name holds, and rank 0 starts from its sums.
func (s *sums) run(ctx context.Context, o Observations, name string, add func(span) error) (err error) {
	if o.Store == nil {
		err = add(span{0, len(o.Noise)})
	} else {
		err = s.runInRounds(ctx, o, name, add)
	}
	if err != nil {
		return err
	}
	if s.unexplained, err = s.Ranks.Total(s.unexplained); err != nil {
		return err
	}
	return ridge.Exchange(s.Ranks, (*cluster.Group).Sum, s.blocks...)
}

func (s *sums) runInRounds(ctx context.Context, o Observations, name string, add func(span) error) error {
	share, err := s.Ranks.Rows(len(o.Noise))
	if err != nil {
		return err
	}
	state, err := s.resume(ctx, o, name)
	if err != nil {
		return err
	}
	todo := remaining(share, state.Done)
	rounds, err := s.Ranks.Largest(float64(len(todo)))
	if err != nil {
		return err
	}
	var unsaved []span
	for round := range int(rounds) {
		if round < len(todo) {
			if err := add(span{todo[round].Lo - share.Lo, todo[round].Hi - share.Lo}); err != nil {
				return err
			}
			unsaved = append(unsaved, todo[round])
		}
		due, err := cluster.First(s.Ranks, round == int(rounds)-1 || o.Store.Due())
		if due && err == nil {
			state.Done, err = s.save(o.Store, name, state, unsaved)
			unsaved = nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// resume returns the state to go on from, without its sums, which rank 0 takes in place of its own.
func (s *sums) resume(ctx context.Context, o Observations, name string) (state savedSums, err error) {
	if state.Centers, err = summarise(ctx, s.Binding.Points()); err != nil {
		return state, err
	}
	noise, err := o.leastNoise(s.Ranks)
	if err != nil {
		return state, err
	}
	state.Terms = []float64{s.Factor.Jitter, noise}
	for _, p := range kernels.Params(s.Binding.Kernel()) {
		state.Terms = append(state.Terms, p.Value)
	}
	var saved savedSums
	if s.Ranks.Rank() == 0 {
		if _, err := o.Store.Load(name, &saved); err != nil {
			return state, err
		}
	}
	if floats.EqualApprox(saved.Centers, state.Centers, rounding) && floats.EqualFunc(saved.Terms, state.Terms, agreeToRounding) {
		state.Done, s.unexplained = saved.Done, saved.Unexplained
		for i, block := range s.blocks {
			if err := block.Write(saved.Blocks[i]); err != nil {
				return state, err
			}
		}
	}
	state.Done, err = cluster.First(s.Ranks, state.Done)
	return state, err
}

// summarise returns the numbers that some points are made of or, if they are strings or the like, a digest of them.
func summarise(ctx context.Context, x points.Set) (values []float64, err error) {
	for i := range points.Len(x) {
		_, stored := points.StoredValues(x, i)
		values = append(values, stored...)
	}
	if values != nil {
		return values, nil
	}
	digest, err := points.Digest(ctx, x, 0, func(h points.Hash, _ int) points.Hash { return h })
	return []float64{float64(uint32(digest)), float64(digest >> 32)}, err
}

// save adds the rows that each rank has done since the last time to a state, and has rank 0 write that with
// the sums so far. It returns all the rows that are done, and leaves the ranks' own sums as they are.
func (s *sums) save(store *checkpoint.Store, name string, state savedSums, unsaved []span) ([]span, error) {
	each, err := cluster.Gather(s.Ranks, unsaved)
	if err != nil {
		return nil, err
	}
	state.Done = merged(slices.Concat(append(each, state.Done)...))
	if state.Unexplained, err = s.Ranks.Total(s.unexplained); err != nil {
		return nil, err
	}
	for _, block := range s.blocks {
		total, err := ridge.Exchanged(s.Ranks, (*cluster.Group).Sum, block)
		if err != nil {
			return nil, err
		}
		if s.Ranks.Rank() == 0 {
			state.Blocks = append(state.Blocks, total)
		}
	}
	return state.Done, store.WrittenBy(s.Ranks).Save(name, state)
}

// merged sorts some spans that do not overlap, and joins those that touch.
func merged(spans []span) (joined []span) {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.Lo, b.Lo) })
	for _, s := range spans {
		if last := len(joined) - 1; last >= 0 && joined[last].Hi == s.Lo {
			joined[last].Hi = s.Hi
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

// remaining cuts the rows of a share that are not done into rounds.
func remaining(share cluster.Rows, done []span) (rounds []span) {
	lo := share.Lo
	for _, next := range append(slices.Clip(done), span{share.Hi, share.Hi}) {
		for end := min(next.Lo, share.Hi); lo < end; lo = min(lo+roundRows, end) {
			rounds = append(rounds, span{lo, min(lo+roundRows, end)})
		}
		lo = max(lo, next.Hi)
	}
	return rounds
}
