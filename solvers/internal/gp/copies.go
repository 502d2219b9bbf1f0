package gp

import (
	"context"
	"slices"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/points"
)

// WithoutCopies keeps one row of each point whose rows all have the same targets, if nearly all repeated rows are of such points.
//
// Those rows were copied, not measured again. Taken as measurements they would prove that there is no noise, and the likelihood would
// rise without end towards a function with a spike at each point. Where more rows disagree, as ratings and counts do, equal ones are chance.
func (o Observations) WithoutCopies(ctx context.Context) (Observations, error) {
	if _, opaque := o.X.(points.Items); opaque {
		return o, nil
	}
	keys, err := points.Keys(ctx, o.X, 0)
	if err != nil {
		return o, err
	}
	r := repeats{keys, make(map[uint64]int, len(keys)), map[uint64]bool{}}
	if err := points.Walk(ctx, o.X, len(keys), func(i int) {
		if first, seen := r.firsts[keys[i]]; !seen {
			r.firsts[keys[i]] = i
		} else if o.targetDigest(i) != o.targetDigest(first) {
			r.disagree[keys[i]] = true
		}
	}); err != nil {
		return o, err
	}
	if o.Ranks != nil {
		if err := r.pool(o); err != nil {
			return o, err
		}
	}
	distinct, err := o.Ranks.Total(float64(len(r.firsts)))
	if err != nil || int(distinct) == o.Total() {
		return o, err
	}
	rows := slices.DeleteFunc(points.Range(0, len(keys)), func(i int) bool { return !r.isFirst(i) && !r.disagree[keys[i]] })
	kept, err := o.Ranks.Total(float64(len(rows)))
	// The share of the repeats that may disagree. Where points seldom recur, few can do so by chance.
	slips, all := 0.02, float64(o.Total())
	if 2*distinct > all {
		slips = 0.2
	}
	if err != nil || kept-distinct > slips*(all-distinct) {
		return o, err
	}
	return o.Subset(ctx, rows)
}

// targetDigest tells apart rows whose targets differ.
func (o Observations) targetDigest(i int) uint64 {
	var h points.Hash
	for t := range o.Y.Rows {
		h = h.Floats(o.Y.Row(t)[i] + 0) // which turns −0 to 0
	}
	return uint64(h)
}

// repeats says which rows have the same point.
type repeats struct {
	keys     []uint64        // of each row's point
	firsts   map[uint64]int  // the first row of each point, if that is this rank's
	disagree map[uint64]bool // whether a point's rows have different targets
}

func (r repeats) isFirst(i int) bool {
	first, own := r.firsts[r.keys[i]]
	return own && first == i
}

// pool extends what each rank knows of its own rows to all. Every point has a judge, the rank that its key
// picks, to which those that have it send it. So no rank sees more than its part of the points.
func (r repeats) pool(o Observations) error {
	const (
		words                 = 2 // in a claim: the key, and a digest of the targets
		seenEarlier, disagree = 1, 2
	)
	claims := make([][]uint64, o.Ranks.Size())
	for i, key := range r.keys {
		if judge := key % uint64(len(claims)); r.isFirst(i) {
			digest := o.targetDigest(i)
			if r.disagree[key] { // and so with every other rank's
				digest = uint64(points.Hash(digest).Ints(o.Ranks.Rank()))
			}
			claims[judge] = append(claims[judge], key, digest)
		}
	}
	received, err := cluster.Exchange(o.Ranks, claims)
	if err != nil {
		return err
	}
	verdicts, digests, disputed := make([][]byte, len(received)), map[uint64]uint64{}, map[uint64]bool{}
	for rank, part := range received {
		verdicts[rank] = make([]byte, len(part)/words)
		for k := range verdicts[rank] {
			key, digest := part[words*k], part[words*k+1]
			if first, seen := digests[key]; !seen {
				digests[key] = digest
			} else if verdicts[rank][k] = seenEarlier; first != digest {
				disputed[key] = true
			}
		}
	}
	for rank, part := range received {
		for k := range verdicts[rank] {
			if disputed[part[words*k]] {
				verdicts[rank][k] |= disagree
			}
		}
	}
	if verdicts, err = cluster.Exchange(o.Ranks, verdicts); err != nil {
		return err
	}
	for judge, part := range verdicts {
		for k, verdict := range part {
			key := claims[judge][words*k]
			if verdict&seenEarlier != 0 {
				delete(r.firsts, key)
			}
			if verdict&disagree != 0 {
				r.disagree[key] = true
			}
		}
	}
	return nil
}
