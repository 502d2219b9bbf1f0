package accel_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
)

func TestBackendsAgreeWithChoose(t *testing.T) {
	t.Setenv("MERCER_BACKEND", "")
	auto, err := accel.Choose(0, accel.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range accel.Backends() {
		_, err := accel.Choose(0, accel.Options{Backend: s.Name})
		if s.Available != (err == nil) || s.Available != (s.Reason == "") {
			t.Errorf("%+v, but choosing it gives %v", s, err)
		}
		if (s.Name == auto.Backend) == (auto.PassedOver[s.Name] != "") {
			t.Errorf("%s should be either chosen or passed over:\n%v", s.Name, auto)
		}
	}
}

func TestGramCrossAndCholesky(t *testing.T) {
	const n, m = 53, 7
	x := dataset.Normal(n, 4, 1)
	want := mat.NewSymDense(n, nil)
	for i := range n {
		for j := range n {
			r := floats.Distance(x.RawRowView(i), x.RawRowView(j), 2)
			want.SetSym(i, j, math.Exp(-2*r*r))
		}
	}
	for precision, tolerance := range map[accel.Precision]float64{accel.Float64: 1e-13, accel.Float32: 1e-5} {
		o, k := accel.Options{Precision: precision}, kernels.RBF{Gamma: 2}
		gram, err := accel.Gram(t.Context(), k, x, o)
		if err != nil || !mat.EqualApprox(gram, want, tolerance) {
			t.Fatalf("%v: wrong Gram matrix, error %v", precision, err)
		}
		cross, err := accel.Cross(t.Context(), k, x.Slice(0, m, 0, 4), x, o)
		if err != nil || !mat.EqualApprox(cross, mat.DenseCopyOf(want).Slice(0, m, 0, n), tolerance) {
			t.Errorf("%v: wrong cross matrix, error %v", precision, err)
		}
		for _, a := range []mat.Symmetric{want, want.SliceSym(3, 40), mat.NewDiagDense(2, []float64{4, 9})} {
			l, err := accel.Cholesky(t.Context(), a, o)
			if err != nil {
				t.Fatal(err)
			}
			var product mat.Dense
			if product.Mul(l, l.T()); !mat.EqualApprox(&product, a, tolerance) {
				t.Errorf("%v: L·Lᵀ differs from a %T", precision, a)
			}
		}
	}
}

func TestCholeskyNamesThePivot(t *testing.T) {
	_, err := accel.Cholesky(t.Context(), mat.NewDiagDense(3, []float64{1, 1, -1}), accel.Options{})
	if pivot, ok := errors.AsType[*accel.PivotError](err); !ok || pivot.Pivot != 2 {
		t.Errorf("got %v, want pivot 2", err)
	}
}

func TestBadInput(t *testing.T) {
	ctx, rbf, x := t.Context(), kernels.RBF{Gamma: 1}, mat.NewDense(2, 1, []float64{100, 200})
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	var o accel.Options
	errorOf := func(_ any, err error) error { return err }
	for _, c := range []struct {
		want string
		err  error
	}{
		{"nil", errorOf(accel.Gram(ctx, rbf, nil, o))},
		{"kernel", errorOf(accel.Gram(ctx, nil, x, o))},
		{"no points", errorOf(accel.Gram(ctx, rbf, &mat.Dense{}, o))},
		{"NaN", errorOf(accel.Gram(ctx, rbf, mat.NewDense(1, 1, []float64{math.NaN()}), o))},
		{"scale the features", errorOf(accel.Gram(ctx, kernels.Polynomial{Degree: 30, Gamma: 1}, x, accel.Options{Precision: accel.Float32}))},
		{"not enough memory", errorOf(accel.Gram(ctx, rbf, mat.NewDense(2_000_000, 1, nil), o))},
		{"unknown backend", errorOf(accel.Gram(ctx, rbf, x, accel.Options{Backend: "tpu"}))},
		{"canceled", errorOf(accel.Gram(cancelled, rbf, x, o))},
		{"features", errorOf(accel.Cross(ctx, rbf, mat.NewDense(1, 2, nil), x, o))},
		{"empty", errorOf(accel.Cholesky(ctx, nil, o))},
		{"empty", errorOf(accel.Cholesky(ctx, &mat.SymDense{}, o))},
		{"(0,1) is +Inf", errorOf(accel.Cholesky(ctx, mat.NewSymDense(2, []float64{1, math.Inf(1), 0, 1}), o))},
		{"negative", errorOf(accel.Choose(-1, o))},
	} {
		if c.err == nil || !strings.Contains(c.err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", c.err, c.want)
		}
	}
}
