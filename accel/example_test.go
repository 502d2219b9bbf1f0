package accel_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/kernels"
)

func ExampleGram() {
	x := mat.NewDense(3, 1, []float64{0, 1, 2})
	k, err := accel.Gram(context.Background(), kernels.RBF{Gamma: 1}, x, accel.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f\n", mat.Formatted(k))
	// Output:
	// ⎡1.0000  0.3679  0.0183⎤
	// ⎢0.3679  1.0000  0.3679⎥
	// ⎣0.0183  0.3679  1.0000⎦
}

func ExampleCholesky() {
	a := mat.NewSymDense(2, []float64{4, 2, 2, 10})
	l, err := accel.Cholesky(context.Background(), a, accel.Options{})
	if err != nil {
		log.Fatal(err)
	}
	var factor mat.Cholesky
	factor.SetFromU(l.TTri())
	fmt.Printf("%.3g\ndeterminant %.3g\n", mat.Formatted(l), factor.Det())
	// Output:
	// ⎡2  0⎤
	// ⎣1  3⎦
	// determinant 36
}

func ExampleChoose() {
	choice, err := accel.Choose(1e9, accel.Options{Backend: accel.Generic})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(choice)
	// Output: generic: it was asked for by name
}
