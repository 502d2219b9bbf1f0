package solvers_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

func ExamplePCA() {
	ctx := context.Background()
	x := mat.NewDense(4, 2, []float64{2, 0, -2, 0, 0, 1, 0, -1})
	model, err := solvers.PCA{Kernel: kernels.Linear{}, Components: 3}.Fit(ctx, x)
	if err != nil {
		log.Fatal(err)
	}
	coordinates, err := model.Transform(ctx, mat.NewDense(1, 2, []float64{3, 4}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f explain %.1f, with %d dropped\n", coordinates.RawRowView(0), model.ExplainedVariance(), model.Dropped())
	// Output: [3.0 4.0] explain [0.8 0.2], with 1 dropped
}

func ExampleCheckPSD() {
	x := mat.NewDense(2, 1, []float64{1, 2})
	for _, k := range []kernels.Kernel{kernels.RBF{Gamma: 1}, kernels.Sigmoid{Gamma: 1}} {
		d, err := solvers.CheckPSD(context.Background(), k, x, solvers.Options{})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%v %.4f\n", d.PSD, d.Smallest)
	}
	// Output:
	// true 0.6321
	// false -0.0909
}

func ExampleFeatureMap() {
	phi, err := solvers.FeatureMap(context.Background(), mat.NewSymDense(2, []float64{5, 3, 3, 5}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f %.1f\n", phi.RawRowView(0), phi.RawRowView(1))
	// Output: [2.0 1.0] [2.0 -1.0]
}

func ExamplePolynomialFeatures() {
	phi, err := solvers.PolynomialFeatures(kernels.Polynomial{Degree: 2, Gamma: 1, Offset: 1}, mat.NewDense(1, 2, []float64{2, 3}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", phi.RawRowView(0))
	// Output: [4.00 8.49 2.83 9.00 4.24 1.00]
}
