package solvers_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// wave returns n points x between 0 and 6, and sin x with noise of deviation 0.1.
func wave(n int) (x *mat.Dense, y []float64) {
	x, y = mat.NewDense(n, 1, nil), make([]float64, n)
	noise := dataset.Normal(n, 1, 1)
	for i := range y {
		x.Set(i, 0, 6*float64(i)/float64(n))
		y[i] = math.Sin(x.At(i, 0)) + 0.1*noise.At(i, 0)
	}
	return x, y
}

func ExampleKRR() {
	ctx := context.Background()
	x, y := wave(300)

	model, err := solvers.KRR{Kernel: kernels.RBF{Gamma: 0.5}, Lambda: 0.1}.Fit(ctx, x, y)
	if err != nil {
		log.Fatal(err)
	}
	f, err := model.Predict(ctx, mat.NewDense(2, 1, []float64{math.Pi / 2, 3 * math.Pi / 2}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f\n", f)
	// Output: [1.0 -1.0]
}

// Fit chooses among Lambdas by their exact leave-one-out error.
func ExampleKRR_leaveOneOut() {
	x, y := wave(100)
	krr := solvers.KRR{Kernel: kernels.RBF{Gamma: 2}, Lambdas: []float64{1e-6, 0.1, 100}, Intercept: true}
	model, err := krr.Fit(context.Background(), x, y)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("λ = %v of errors %.3f\n", model.Lambda(), model.LeaveOneOutErrors())
	// Output: λ = 0.1 of errors [0.016 0.011 0.396]
}

// The Gram matrix of 2,000 points takes 32 MB. The fit is as exact without it.
func ExampleKRR_memoryBudget() {
	x, y := wave(2000)
	krr := solvers.KRR{Kernel: kernels.RBF{Gamma: 0.5}, Lambda: 0.1, Options: solvers.Options{Memory: 4 << 20}}
	model, err := krr.Fit(context.Background(), x, y)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Report().Method, model.Report().Residual <= 1e-10)
	// Output: matrix-free cg true
}

func ExampleKRR_nystrom() {
	ctx := context.Background()
	x, y := wave(50_000)

	model, err := solvers.KRR{Kernel: kernels.RBF{Gamma: 0.5}, Lambda: 0.1, Method: solvers.Nystrom, Centers: 30}.Fit(ctx, x, y)
	if err != nil {
		log.Fatal(err)
	}
	f, err := model.Predict(ctx, mat.NewDense(1, 1, []float64{math.Pi / 6}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f from %d centres\n", f, len(model.Support()))
	// Output: [0.50] from 30 centres
}

// The search starts from the data's scale, since the kernel and the noise are left at zero.
func ExampleGP() {
	ctx := context.Background()
	x, y := wave(100)

	model, err := solvers.GP{Kernel: kernels.Product{kernels.Constant{}, kernels.RBF{}}, Optimize: true}.Fit(ctx, x, y)
	if err != nil {
		log.Fatal(err)
	}
	at, err := model.PredictStd(ctx, mat.NewDense(2, 1, []float64{math.Pi / 2, 20}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("noise %.1f\n", math.Sqrt(model.Noise()))
	fmt.Printf("among the points %.2f ± %.2f\n", at.Mean[0], at.Std[0])
	fmt.Printf("far from them ± %.1f\n", at.Std[1])
	// Output:
	// noise 0.1
	// among the points 1.01 ± 0.02
	// far from them ± 0.9
}

func ExampleGPModel_Add() {
	ctx := context.Background()
	x, y := wave(100)
	z := mat.NewDense(1, 1, []float64{10})

	before, err := solvers.GP{Kernel: kernels.RBF{LengthScale: 1}, Noise: 0.01}.Fit(ctx, x, y)
	if err != nil {
		log.Fatal(err)
	}
	after, err := before.Add(ctx, z, []float64{math.Sin(10)})
	if err != nil {
		log.Fatal(err)
	}
	for _, model := range []*solvers.GPModel{before, after} {
		at, err := model.PredictStd(ctx, z)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("± %.2f\n", at.Std[0])
	}
	// Output:
	// ± 1.00
	// ± 0.10
}
