package kernels_test

import (
	"context"
	"fmt"
	"image"
	"log"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

func ExampleRBF() {
	for _, k := range []kernels.RBF{{Gamma: 0.5}, {LengthScale: 1}, {LengthScales: []float64{1, 100}}} {
		v, err := kernels.Eval(k, []float64{0, 0}, []float64{1, 1})
		fmt.Printf("%.3f %v\n", v, err)
	}
	// Output:
	// 0.368 <nil>
	// 0.368 <nil>
	// 0.607 <nil>
}

func ExamplePolynomial() {
	k := kernels.Polynomial{Degree: 2, Gamma: 1, Offset: 1}
	fmt.Println(kernels.Eval(k, []float64{1, 2}, []float64{3, 4}))
	// Output: 144 <nil>
}

func ExampleMatern() {
	for _, nu := range []float64{0.5, 1.5, 2.5} { // from rough functions to smooth ones
		v, err := kernels.Eval(kernels.Matern{Nu: nu, LengthScale: 2}, []float64{0}, []float64{1})
		fmt.Printf("%.3f %v\n", v, err)
	}
	// Output:
	// 0.607 <nil>
	// 0.785 <nil>
	// 0.829 <nil>
}

func ExamplePeriodic() {
	for _, day := range []float64{3.5, 7} {
		v, err := kernels.Eval(kernels.Periodic{Period: 7}, []float64{0}, []float64{day})
		fmt.Printf("%.3f %v\n", v, err)
	}
	// Output:
	// 0.135 <nil>
	// 1.000 <nil>
}

func ExampleSpline() {
	fmt.Println(kernels.Eval(kernels.Spline{}, []float64{3}, []float64{4}))
	// Output: 26.5 <nil>
}

func ExamplePrecomputed() {
	ctx := context.Background()
	gram := mat.NewSymDense(2, []float64{1, 0.5, 0.5, 1})
	model, err := solvers.KRR{Kernel: kernels.Precomputed{}}.Fit(ctx, dataset.Precomputed(gram, nil), []float64{3, 0})
	if err != nil {
		log.Fatal(err)
	}
	// A new point is its kernel values against the two training points.
	y, err := model.Predict(ctx, dataset.Precomputed(mat.NewDense(1, 2, []float64{0.8, 0.6}), nil))
	fmt.Printf("%.2f %v\n", y, err)
	// Output: [2.00] <nil>
}

func ExampleSum() {
	trend := kernels.Scaled{Scale: 2500, Kernel: kernels.RBF{LengthScale: 50}}
	seasons := kernels.Product{kernels.RBF{LengthScale: 100}, kernels.Periodic{Period: 1}}
	fmt.Println(kernels.Sum{trend, seasons})
	// Output: 2500*rbf(lengthscale=50)+rbf(lengthscale=100)*periodic(period=1)
}

func ExampleParse() {
	k, err := kernels.Parse("4 * Matern(nu=2.5, lengthscale=[1, 2]) + 1")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(kernels.Params(k))
	// Output: [{scale 4} {matern.lengthscale[0] 1} {matern.lengthscale[1] 2} {constant.value 1}]
}

func ExampleIntersection() {
	fmt.Println(kernels.Eval(kernels.Intersection{}, []float64{3, 0, 2}, []float64{1, 4, 5}))
	// Output: 3 <nil>
}

func ExampleSpectrum() {
	// "an" occurs twice and once, and so does "na".
	fmt.Println(kernels.Eval(kernels.Spectrum{Length: 2}, "banana", "canal"))
	// Output: 4 <nil>
}

func ExampleGapWeighted() {
	// Only "ct" is in both, where it spans 3 symbols: λ³·λ³.
	fmt.Println(kernels.Eval(kernels.GapWeighted{Length: 2, Lambda: 0.5}, "cat", "cut"))
	// Output: 0.015625 <nil>
}

func ExampleWeightedDegree() {
	fmt.Println(kernels.Eval(kernels.WeightedDegree{Degree: 1}, "GATTACA", "GATCACA"))
	// Output: 6 <nil>
}

func ExampleWeisfeilerLehman() {
	const carbon, oxygen = 6, 8
	ethanol := dataset.Graph{Labels: []int{carbon, carbon, oxygen}, Edges: [][2]int{{0, 1}, {1, 2}}}
	methanol := dataset.Graph{Labels: []int{carbon, oxygen}, Edges: [][2]int{{0, 1}}}
	// Three pairs of atoms are alike, and the oxygens' neighbours are too.
	fmt.Println(kernels.Eval(kernels.WeisfeilerLehman{Iterations: 1}, ethanol, methanol))
	// Output: 4 <nil>
}

func ExamplePyramid() {
	bright := &image.Gray{Pix: []byte{0, 255, 0, 255}, Stride: 2, Rect: image.Rect(0, 0, 2, 2)}
	dim := &image.Gray{Pix: []byte{10, 20, 10, 20}, Stride: 2, Rect: image.Rect(0, 0, 2, 2)}
	x, err := dataset.Images([]image.Image{bright, dim}, 2, 2)
	if err != nil {
		log.Fatal(err)
	}
	v, err := kernels.Eval(kernels.Pyramid{}, x.RawRowView(0), x.RawRowView(1))
	fmt.Printf("%.3f %v\n", v, err)
	// Output: 1.000 <nil>
}

func ExampleFunc() {
	brownian := kernels.Func("brownian", func(a, b time.Duration) float64 { return min(a, b).Hours() })
	k := kernels.Normalized{Kernel: brownian}
	fmt.Println(k)
	fmt.Println(kernels.Eval(k, time.Hour, 4*time.Hour))
	// Output:
	// normalize(func("brownian"))
	// 0.5 <nil>
}

func ExampleFormula() {
	type gene struct{ Name, Sequence string }
	spectrum, err := kernels.Formula[string](kernels.Spectrum{Length: 2}, 0)
	if err != nil {
		log.Fatal(err)
	}
	k := kernels.Func("genes", func(a, b gene) float64 { return spectrum(a.Sequence, b.Sequence) })
	fmt.Println(kernels.Eval(k, gene{"a", "GATTACA"}, gene{"b", "TACT"}))
	// Output: 2 <nil>
}
