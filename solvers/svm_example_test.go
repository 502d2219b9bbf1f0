package solvers_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

func ExampleSVC() {
	ctx := context.Background()
	x, y := dataset.Circles(200, 0.1, 1) // 0 on a circle of radius 1, and 1 on one of radius ½

	model, err := solvers.SVC{Kernel: kernels.RBF{Gamma: 1}, C: 10, Probability: true}.Fit(ctx, x, y)
	if err != nil {
		log.Fatal(err)
	}
	z := mat.NewDense(2, 2, []float64{0, 0.4, 1.1, 0})
	labels, err := model.Predict(ctx, z)
	if err != nil {
		log.Fatal(err)
	}
	p, err := model.Probabilities(ctx, z)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v\n%.2f\n", labels, mat.Formatted(p))
	// Output:
	// [1 0]
	// ⎡0.00  1.00⎤
	// ⎣1.00  0.00⎦
}

func ExampleSVC_hardMargin() {
	ctx := context.Background()
	x := mat.NewDense(4, 2, []float64{0, 2, 2, 0, 3, 3, 5, 4})

	model, err := solvers.SVC{Kernel: kernels.Linear{}, C: math.Inf(1)}.Fit(ctx, x, []int{-1, -1, +1, +1})
	if err != nil {
		log.Fatal(err)
	}
	w, err := model.W()
	if err != nil {
		log.Fatal(err)
	}
	margins, err := model.Margins(ctx)
	if err != nil {
		log.Fatal(err)
	}
	f := model.Machines()[0]
	fmt.Printf("w = %.2f, b = %.2f, margin %.2f, support rows %v\n", w.RawRowView(0), f.Intercept, margins[0], f.Support)
	// Output: w = [0.50 0.50], b = -2.00, margin 1.41, support rows [2 0 1]
}

func ExampleNuSVC() {
	x, y := dataset.Moons(200, 0.2, 1)
	model, err := solvers.NuSVC{Kernel: kernels.RBF{Gamma: 1}, Nu: 0.3}.Fit(context.Background(), x, y)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f of the points are support vectors\n", float64(len(model.Support()))/200)
	// Output: 0.3 of the points are support vectors
}

func ExampleSVR() {
	ctx := context.Background()
	x, y := mat.NewDense(5, 1, []float64{0, 1, 2, 3, 4}), []float64{0, 2, 4, 6, 8}

	// The flattest line that passes within 0.5 of every target.
	model, err := solvers.SVR{Kernel: kernels.Linear{}, C: 100, Epsilon: 0.5}.Fit(ctx, x, y)
	if err != nil {
		log.Fatal(err)
	}
	yhat, err := model.Predict(ctx, x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f from rows %v\n", yhat, model.Support())
	// Output: [0.50 2.25 4.00 5.75 7.50] from rows [0 4]
}

func ExampleNuSVR() {
	x, y := dataset.Regression(300, 2, 0.1, 1)
	model, err := solvers.NuSVR{Kernel: kernels.RBF{Gamma: 0.1}, Nu: 0.4}.Fit(context.Background(), x, y)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f of the points are support vectors\n", float64(len(model.Support()))/300)
	// Output: 0.4 of the points are support vectors
}

func ExampleOneClass() {
	ctx := context.Background()
	model, err := solvers.OneClass{Kernel: kernels.RBF{Gamma: 0.1}, Nu: 0.05}.Fit(ctx, dataset.Normal(500, 2, 1))
	if err != nil {
		log.Fatal(err)
	}
	labels, err := model.Predict(ctx, mat.NewDense(2, 2, []float64{0.5, 0, 4, 4}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(labels)
	// Output: [1 -1]
}

func ExampleLIBSVM() {
	x := mat.NewDense(2, 2, []float64{0, 1, 2, 1})
	model, err := solvers.SVC{Kernel: kernels.Linear{}}.Fit(context.Background(), x, []int{-1, +1})
	if err != nil {
		log.Fatal(err)
	}
	if err := (solvers.LIBSVM{}).Write(os.Stdout, model); err != nil {
		log.Fatal(err)
	}
	// Output:
	// svm_type c_svc
	// kernel_type linear
	// nr_class 2
	// total_sv 2
	// rho 1
	// label 1 -1
	// nr_sv 1 1
	// SV
	// 0.5 1:2 2:1
	// -0.5 2:1
}
