package solvers_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

func ExampleLogistic() {
	ctx := context.Background()
	x, y := dataset.Circles(200, 0.1, 1) // 0 on a circle of radius 1, and 1 on one of radius ½

	model, err := solvers.Logistic{Kernel: kernels.RBF{Gamma: 1}, Lambda: 0.1}.Fit(ctx, x, y)
	if err != nil {
		log.Fatal(err)
	}
	p, err := model.Probabilities(ctx, mat.NewDense(3, 2, []float64{0.5, 0, 0.75, 0, 1, 0}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", mat.Formatted(p))
	// Output:
	// ⎡0.03  0.97⎤
	// ⎢0.58  0.42⎥
	// ⎣0.98  0.02⎦
}
