package pipeline_test

import (
	"context"
	"errors"
	"testing"

	"github.com/mercer-go/mercer/pipeline"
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
