package pipeline_test

import (
	"errors"
	"io"
	"math"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

var errCallback = errors.New("the callback has a bug")

type panickingReader struct{}

func (panickingReader) Read([]byte) (int, error) { panic(errCallback) }

func TestACallbacksPanicReachesTheCaller(t *testing.T) {
	var left atomic.Int64 // the calls that will succeed
	left.Store(math.MaxInt64)
	r := pipeline.Recipe{Solver: pipeline.SVC, Options: solvers.Options{Threads: 4}}
	r.Kernel = kernels.Func("fragile", func(x, y []float64) float64 {
		if left.Add(-1) < 0 {
			panic(errCallback)
		}
		return math.Exp(-floats.Distance(x, y, 1))
	})
	ctx, text := t.Context(), string(must(os.ReadFile(flowers)))
	problem := must(read(t, r, text))
	m := must(problem.Fit(ctx))
	r.Reading.Input = io.MultiReader(strings.NewReader(text), panickingReader{})
	for name, work := range map[string]func(){
		"Read":          func() { must(r.Read(ctx, "train")) },
		"Fit":           func() { must(problem.Fit(ctx)) },
		"CrossValidate": func() { must(problem.CrossValidate(ctx, pipeline.Folds{})) },
		"Tune":          func() { must(problem.Tune(ctx, pipeline.Search{})) },
		"PredictData":   func() { must(predictText(t, m, text)) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if err, _ := recover().(error); !errors.Is(err, errCallback) {
					t.Errorf("recovered %v", err)
				}
			}()
			left.Store(2000) // enough for other threads to have joined in
			work()
		})
	}
	left.Store(math.MaxInt64)
	if _, err := predictText(t, m, text); err != nil {
		t.Errorf("after a panic, the model gives the error %v", err)
	}
}
