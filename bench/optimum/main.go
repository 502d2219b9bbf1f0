// Optimum is Mercer's side of optimum.py. It fits a table as "mercer fit gp" does by default,
// several times, and prints the log likelihood and the seconds of each fit.
//
//	optimum TABLE TIMES [KERNEL]
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/pipeline"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: optimum TABLE TIMES [KERNEL]")
	}
	ctx, recipe := context.Background(), pipeline.Recipe{Solver: pipeline.GP}
	names := must(dataset.Read(ctx, os.Args[1])).Names()
	recipe.Features = names[:len(names)-1] // so that none is taken for a row's number
	if len(os.Args) > 3 {
		var err error
		recipe.Kernel, recipe.Fixed, err = kernels.ParseFixed(os.Args[3])
		must(0, err)
	}
	problem := must(recipe.Read(ctx, os.Args[1]))
	for range must(strconv.Atoi(os.Args[2])) {
		start := time.Now()
		model := must(problem.Fit(ctx))
		elapsed := time.Since(start)
		fmt.Println(*model.Info().LogLikelihood, elapsed.Seconds())
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
