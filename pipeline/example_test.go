package pipeline_test

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"log"

	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

func Example() {
	ctx := context.Background()
	problem, err := pipeline.Recipe{Solver: pipeline.SVC, Target: "variety"}.Read(ctx, "../examples/data/flowers.csv")
	if err != nil {
		log.Fatal(err)
	}
	model, err := problem.Fit(ctx)
	if err != nil {
		log.Fatal(err)
	}
	answer, err := model.Predict(ctx, pipeline.Record{"petal_mm": 40.5, "stem_cm": 32, "soil": "loam", "bloom_days": nil})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(answer.Label)
	// Output: blush
}

func ExampleProblem_Tune() {
	ctx := context.Background()
	problem, err := pipeline.Recipe{Solver: pipeline.KRR, Target: "bloom_days", Ignore: []string{"variety"}}.Read(ctx, "../examples/data/flowers.csv")
	if err != nil {
		log.Fatal(err)
	}
	tuned, err := problem.Tune(ctx, pipeline.Search{Grid: solvers.Grid{"gamma": {0.01, 0.3, 10}, "lambda": {0.03, 3}}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v: RMSE %.0f days\n", tuned.Best.Settings, tuned.Best.Score)
	// Output: map[gamma:0.3 lambda:0.03]: RMSE 2 days
}

//go:embed testdata/format1-svc.mercer
var embedded []byte

// A service can carry its model inside its own binary.
func ExampleRead() {
	model, err := pipeline.Read(bytes.NewReader(embedded))
	if err != nil {
		log.Fatal(err)
	}
	answer, err := model.Predict(context.Background(), pipeline.Record{"area": 55, "town": "north"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Info().Target, answer.Label)
	// Output: kind flat
}
