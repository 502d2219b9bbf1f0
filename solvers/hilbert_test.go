package solvers

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
)

// Under the linear kernel a function is x ↦ w·x, and ⟨f,g⟩ is the dot product of
// two w, which can be read off the models' values at the origin and unit vectors.
func TestInnerProductsOfLinearFunctions(t *testing.T) {
	ctx, linear := t.Context(), kernels.Linear{}
	x, labels := sectors(60, 4, 1)
	z, y := dataset.Regression(30, 2, 0.1, 2)
	svc, err := SVC{Kernel: linear}.Fit(ctx, x, labels)
	if err != nil {
		t.Fatal(err)
	}
	krr, _ := KRR{Kernel: linear, Lambda: 1, Intercept: true}.Fit(ctx, z, y)
	logit, _ := Logistic{Kernel: linear}.Fit(ctx, x, labels)

	probes, differences := mat.NewDense(3, 2, []float64{0, 0, 1, 0, 0, 1}), mat.NewDense(2, 3, []float64{-1, 1, 0, -1, 0, 1})
	slopes := func(values *mat.Dense, _ error) *mat.Dense {
		var w mat.Dense
		w.Mul(differences, values)
		return &w
	}
	w := map[Model]*mat.Dense{svc: slopes(svc.MachineValues(ctx, probes)), krr: slopes(krr.PredictMulti(ctx, probes)), logit: slopes(logit.Decision(ctx, probes))}
	for f := range w {
		for g := range w {
			var want mat.Dense
			want.Mul(w[f].T(), w[g])
			if got, err := InnerProducts(ctx, f, g); err != nil || !mat.EqualApprox(got, &want, 1e-10) {
				t.Errorf("%T with %T: got %v (%v), want %v", f, g, got, err, &want)
			}
		}
		norms, err := Norms(ctx, f)
		if err != nil || len(norms) != w[f].RawMatrix().Cols {
			t.Fatalf("%T has norms %v (%v)", f, norms, err)
		}
		for s, got := range norms {
			if want := mat.Norm(w[f].ColView(s), 2); math.Abs(got-want) > 1e-10 {
				t.Errorf("function %d of %T has norm %v, want %v", s, f, got, want)
			}
		}
	}

	other, _ := KRR{Kernel: kernels.RBF{}, Lambda: 1}.Fit(ctx, z, y)
	if _, err := InnerProducts(ctx, krr, other); err == nil || !strings.Contains(err.Error(), "different spaces") {
		t.Errorf("across kernels: %v", err)
	}
	if _, err := Norms(ctx, nil); err == nil {
		t.Error("a nil model has norms")
	}
}
