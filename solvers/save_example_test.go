package solvers_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

func ExampleRead() {
	ctx := context.Background()
	x, y := dataset.Circles(200, 0.1, 1) // 0 on a circle of radius 1, and 1 on one of radius ½
	model, err := solvers.SVC{Kernel: kernels.RBF{Gamma: 1}}.Fit(ctx, x, y)
	if err != nil {
		log.Fatal(err)
	}
	var file bytes.Buffer
	if err := solvers.Write(&file, model); err != nil {
		log.Fatal(err)
	}

	loaded, err := solvers.Read(&file)
	if err != nil {
		log.Fatal(err)
	}
	labels, err := loaded.(solvers.Classifier).Predict(ctx, mat.NewDense(2, 2, []float64{0, 0.4, 1.1, 0}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%T predicts %v\n", loaded, labels)
	// Output: *solvers.SVCModel predicts [1 0]
}
