package pipeline

import (
	"context"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/points"
)

// PredictFunc answers for the rows of d, as [Model.PredictData] does.
type PredictFunc func(ctx context.Context, d *dataset.Data, details ...Detail) (*Batch, error)

// PredictAcross divides predictions among the ranks of c, which may be nil. Every rank calls it, with the same model.
// Rank 0 alone then runs work, which reads the rows and passes them to predict, one call at a time. The others answer
// their part of each call's rows. All return the error of work, which must end at any error of predict.
func (m *Model) PredictAcross(ctx context.Context, c accel.Cluster, work func(ctx context.Context, predict PredictFunc) error) error {
	ranks := cluster.Of(c)
	return ranks.Run(ctx, func(ctx context.Context) error {
		if ranks.Rank() > 0 {
			return m.serve(ctx, ranks)
		}
		err := work(ctx, func(ctx context.Context, d *dataset.Data, details ...Detail) (*Batch, error) {
			return m.predictData(ctx, d, func(x points.Set, noise []float64, answers []Answer) error {
				return m.answerAcross(ctx, ranks, question{x, noise, details}, answers)
			})
		})
		if err == nil {
			_, err = cluster.First(ranks, question{})
		}
		return err
	})
}

// question is encoded rows for the ranks to answer. One without points says that there are no more.
type question struct {
	X       points.Set
	Noise   []float64
	Details []Detail
}

// serve answers this rank's part of each of rank 0's questions.
func (m *Model) serve(ctx context.Context, ranks *cluster.Group) error {
	for {
		q, err := cluster.First(ranks, question{})
		if err != nil || q.X == nil {
			return err
		}
		if _, err := m.answerParts(ctx, ranks, q); err != nil {
			return err
		}
	}
}

// answerAcross is [Model.answer] on rank 0, while the others [Model.serve].
func (m *Model) answerAcross(ctx context.Context, ranks *cluster.Group, q question, answers []Answer) error {
	if len(answers) < 2*partRows || ranks == nil && m.spareRows(q.Details) == 0 {
		return m.answer(ctx, q.X, q.Noise, q.Details, answers)
	}
	if _, err := cluster.First(ranks, q); err != nil {
		return err
	}
	parts, err := m.answerParts(ctx, ranks, q)
	for _, part := range parts {
		for _, a := range part {
			a.Filled, a.Unseen = answers[0].Filled, answers[0].Unseen
			for t := range a.PerTarget {
				a.PerTarget[t].Filled, a.PerTarget[t].Unseen = a.Filled, a.Unseen
			}
			answers[0], answers = a, answers[1:]
		}
	}
	return err
}

// partRows is the fewest rows that a rank is given. A backend takes fewer by other routines, which round differently.
const partRows = 32

// spareRows returns how many rows to add after a part, so that its answers do not depend on where it ends. Variances
// are solved for in blocks, and a last block of three rows or fewer takes another routine.
func (m *Model) spareRows(details []Detail) int {
	if m.solver.gaussian() && len(details) > 0 {
		return 3
	}
	return 0
}

// answerParts answers this rank's part of a question, and returns every rank's answers.
func (m *Model) answerParts(ctx context.Context, ranks *cluster.Group, q question) ([][]Answer, error) {
	n := points.Len(q.X)
	lo, hi := ranks.Share(n / partRows)
	if lo, hi = lo*partRows, hi*partRows; ranks.Rank() == ranks.Size()-1 {
		hi = n
	}
	rows := append(points.Range(lo, hi), points.Range(0, m.spareRows(q.Details))...)
	own := make([]Answer, len(rows))
	if lo < hi {
		if err := m.answer(ctx, points.Subset(q.X, rows), points.Take(q.Noise, rows), q.Details, own); err != nil {
			return nil, err
		}
	}
	return cluster.Gather(ranks, own[:hi-lo])
}
