package pipeline_test

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/cluster/clustertest"
	"github.com/mercer-go/mercer/pipeline"
)

// predictOnRanks returns the answers for d, and the bytes that the last rank received.
func predictOnRanks(t *testing.T, ranks int, m *pipeline.Model, d *dataset.Data, details ...pipeline.Detail) (b *pipeline.Batch, bytes int64) {
	traffic := must(clustertest.Run(t.Context(), ranks, func(ctx context.Context, g *cluster.Group) (int64, error) {
		err := m.PredictAcross(ctx, g, func(ctx context.Context, predict pipeline.PredictFunc) (err error) {
			b, err = predict(ctx, d, details...)
			return err
		})
		return g.Traffic().Bytes, err
	}))
	return b, traffic[ranks-1]
}

func TestRanksPredictTheSameBits(t *testing.T) {
	for i, c := range everySolver {
		m := fitFlowers(t, c.recipe)
		d := must(m.ReadOptions(dataset.ReadOptions{}).Read(t.Context(), flowers))
		want, _ := predictOnRanks(t, 1, m, d, c.details...)
		for k, plain := range must(m.PredictData(t.Context(), d, c.details...)).Answers {
			wantAnswer(t, want.Answers[k], plain)
		}
		// Seven ranks end a GP's part with a block of two rows, and twelve leave some parts empty.
		for _, ranks := range []int{2 + i%3, 7, 12} {
			if got, bytes := predictOnRanks(t, ranks, m, d, c.details...); !reflect.DeepEqual(got, want) || bytes < 8*int64(d.Len()) {
				t.Errorf("%s on %d ranks, of which the last received %d bytes, differs from one", c.recipe.Solver, ranks, bytes)
			}
		}
	}
}

func TestRanksKeepWhatWasFilledInEachRow(t *testing.T) {
	const rows = "x,soil,y,z\n1,clay,1,2\n2,clay,3,1\n5,sand,2,7\n6,sand,4,3\n"
	m := fitText(t, pipeline.Recipe{Solver: pipeline.KRR, Targets: []string{"y", "z"}}, rows)
	text := "x,soil\n" + strings.Repeat("1,clay\n,sand\n2,peat\n", 30)
	d := must(m.ReadOptions(dataset.ReadOptions{Input: strings.NewReader(text)}).Read(t.Context(), "test"))
	if got, _ := predictOnRanks(t, 2, m, d); got.Filled != 30 || got.Unseen != 30 || !reflect.DeepEqual(got, must(m.PredictData(t.Context(), d))) {
		t.Errorf("the last answer is %+v", got.Answers[d.Len()-1])
	}
}

func TestRanksStopPredictingAtTheFirstRanksError(t *testing.T) {
	m, badRow := fitFlowers(t, pipeline.Recipe{Solver: pipeline.SVC}), errors.New("a bad row")
	_, errs := clustertest.Each(3, func(g *cluster.Group) (any, error) {
		return nil, m.PredictAcross(t.Context(), g, func(context.Context, pipeline.PredictFunc) error { return badRow })
	})
	for rank, err := range errs {
		if !errors.Is(err, badRow) {
			t.Errorf("rank %d has the error %v", rank, err)
		}
	}
}
