package solvers_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

func ExampleCrossValidate() {
	x, y := dataset.Moons(200, 0.3, 1)
	cv, err := solvers.CrossValidate(context.Background(), solvers.SVC{Kernel: kernels.RBF{Gamma: 1}}, x, y, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("accuracy %.3f against a baseline of %.3f, AUC %.2f\n", cv.Scores.Accuracy, cv.Scores.Baseline, cv.Scores.AUC)
	// Output: accuracy 0.895 against a baseline of 0.500, AUC 0.96
}

func ExampleSearch() {
	ctx := context.Background()
	x, y := dataset.Moons(200, 0.3, 1)
	result, err := solvers.Search[int]{
		Solver: solvers.SVC{Kernel: kernels.RBF{}},
		Grid:   solvers.Grid{"c": solvers.LogSpace(0.1, 100, 4), "gamma": {0.01, 1, 100}},
	}.Fit(ctx, x, y)
	if err != nil {
		log.Fatal(err)
	}

	// The best of many trials is partly the luckiest, so it is scored on new points.
	z, truth := dataset.Moons(200, 0.3, 2)
	predictions, err := solvers.PredictAll(ctx, result.Model, z)
	if err != nil {
		log.Fatal(err)
	}
	scores, err := solvers.Score(truth, predictions, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v: accuracy %.3f in the search, and %.3f after\n", result.Best.Settings, result.Best.Scores.Accuracy, scores.Accuracy)
	// Output: map[c:1 gamma:1]: accuracy 0.895 in the search, and 0.875 after
}

// Both λ and the threshold are chosen without the rows that score them.
func ExampleNested() {
	x, y := dataset.Moons(100, 0.3, 1)
	nested, err := solvers.Nested[int]{
		Search: solvers.Search[int]{
			Solver: solvers.Logistic{Kernel: kernels.RBF{Gamma: 1}},
			Grid:   solvers.Grid{"lambda": {0.1, 10}},
			Metric: solvers.ByLogLoss,
		},
		Adjust: func(inner *solvers.SearchResult[int], held solvers.Predictions[int]) (solvers.Predictions[int], error) {
			var truth []int
			for _, row := range inner.Validation.Rows {
				truth = append(truth, y[row])
			}
			threshold, err := solvers.TuneThreshold(truth, inner.Validation.Predictions, nil, solvers.ByF1)
			if err != nil {
				return held, err
			}
			return threshold.Apply(held)
		},
	}.Run(context.Background(), x, y)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("F1 %.2f\n", nested.Validation.Scores.F1)
	// Output: F1 0.93
}
