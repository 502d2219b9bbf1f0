package pipeline_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

// Four rows cannot make nine folds, which is the error of a call that gets as far as dealing them.
func TestEncodingStopsWhenCancelled(t *testing.T) {
	p := must(read(t, pipeline.Recipe{Solver: pipeline.SVC}, "x,y\n1,a\n2,b\n3,a\n4,b\n"))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := p.CrossValidate(ctx, pipeline.Folds{Count: 9}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// watched counts how often it is asked whether it has ended.
type watched struct {
	context.Context
	looks int
}

func (w *watched) Err() error {
	w.looks++
	return w.Context.Err()
}

// The budget stops each fit once its points are ready. The larger table takes three runs for each pass, and the smaller one.
func TestEachPassOfEncodingLooksAtTheContext(t *testing.T) {
	looks := func(pairs int) int {
		recipe := pipeline.Recipe{Solver: pipeline.KRR, Method: solvers.Nystrom, Options: solvers.Options{Memory: 1}}
		p := must(read(t, recipe, strings.Repeat(strings.Repeat("1,2,", 100)+"3\n"+strings.Repeat("2,1,", 99)+"2,,4\n", pairs)))
		ctx := &watched{Context: t.Context()}
		if _, err := p.Fit(ctx); !errors.Is(err, solvers.ErrMemory) {
			t.Fatalf("got %v", err)
		}
		return ctx.looks
	}
	const passes = 7 // means, fills, ranges, deviations, scaling, and two for the default γ
	if more := looks(1500) - looks(10); more < 2*passes {
		t.Errorf("the larger table had %d more looks, want %d", more, 2*passes)
	}
}
