package svm

import (
	"slices"
	"testing"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// A cold start would give the same answers, so only the work shows that the path is followed.
func TestEachValueStartsFromTheLast(t *testing.T) {
	x, y := dataset.Regression(300, 2, 0.1, 1)
	in, err := job.Request{}.Bind(t.Context(), kernels.RBF{Gamma: 1}, points.FromMatrix(x))
	if err != nil {
		t.Fatal(err)
	}
	iterations := func(values ...float64) int {
		task := Regression{Y: y, Epsilon: 0.05}.Task(points.Range(0, len(y)), nil, func(int, []float64, bool) {})
		trainer, err := Settings{Input: in, Tolerance: 1e-3}.Start(t.Context(), 1, task.Variables)
		if err != nil {
			t.Fatal(err)
		}
		defer trainer.Free()
		if err := trainer.Run(t.Context(), slices.Values([]Task{task}), values...); err != nil || !trainer.Converged {
			t.Fatalf("converged is %v, and the error %v", trainer.Converged, err)
		}
		return trainer.Iterations
	}
	if one, both := iterations(1), iterations(1, 1.001); both > one*3/2 {
		t.Errorf("one value of C takes %d iterations, and two close ones %d", one, both)
	}
}
