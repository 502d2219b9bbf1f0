package solvers_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

func TestAModelsKernelIsACopy(t *testing.T) {
	in := anyInput{"sum", kernels.Sum{kernels.RBF{LengthScales: []float64{1, 2, 3}}, kernels.Linear{}}, denseInput(3)}
	for _, s := range everySolver {
		c := fitCase(t, s, in)
		k := c.model.(interface{ Kernel() kernels.Kernel }).Kernel().(kernels.Sum)
		k[0].(kernels.RBF).LengthScales[0], k[1] = 9, kernels.Constant{}
		c.wantAnswers(t, s.name+", once its kernel is changed,", reloaded(t, c.model), 0)
	}
}

func TestModelsThatNoFitMadeReturnErrors(t *testing.T) {
	given := []reflect.Value{reflect.ValueOf(t.Context()), reflect.ValueOf(mat.NewDense(1, 1, nil)), reflect.ValueOf(1), reflect.ValueOf(uint64(1)), reflect.ValueOf([]float64{1})}
	for _, m := range []solvers.Model{
		&solvers.SVCModel{}, &solvers.SVRModel{}, &solvers.OneClassModel{}, &solvers.KRRModel{},
		&solvers.GPModel{}, &solvers.LogisticModel{}, &solvers.PCAModel{}, &solvers.SplineModel{},
	} {
		for method, call := range reflect.ValueOf(solvers.Move(m, solvers.Options{})).Methods() {
			if !slices.Contains(slices.Collect(call.Type().Outs()), reflect.TypeFor[error]()) {
				continue
			}
			var args []reflect.Value
			for in := range call.Type().Ins() {
				args = append(args, given[slices.IndexFunc(given, func(v reflect.Value) bool { return v.Type().AssignableTo(in) })])
			}
			t.Run(fmt.Sprintf("%T.%s", m, method.Name), func(t *testing.T) {
				err, _ := call.Call(args)[1].Interface().(error)
				refused(t, err, "no model")
			})
		}
	}
	refused(t, errorOf(solvers.Move((*solvers.SVCModel)(nil), solvers.Options{}).Predict(t.Context(), nil)), "no model")
	refused(t, errorOf(solvers.CrossValidate(t.Context(), (*solvers.SVC)(nil), nil, []int{}, nil)), "solver is nil")
}

func TestOnlyAGPTakesNoise(t *testing.T) {
	d, _ := lineKind.training()
	d.kernel, d.x = kernels.RBF{}, dataset.WithNoise(d.x, filled(0.1, trainRows))
	for _, s := range append(slices.Clip(everySolver), splineSolver) {
		if _, err := s.fit(t.Context(), d); s.name[:2] != "gp" {
			refused(t, err, "only a Gaussian process")
		}
	}
	refused(t, errorOf(solvers.CrossValidate(t.Context(), solvers.SVR{Kernel: d.kernel}, d.x, d.y, nil)), "only a Gaussian process")
	must(solvers.CrossValidate(t.Context(), solvers.GP{Kernel: d.kernel}, d.x, d.y, nil))(t)
}

// With a feature in the hundreds, the terms of these predictions cancel all of float32's digits.
func TestFloat32GivesWayWhereTermsCancel(t *testing.T) {
	in := anyInput{"unscaled", kernels.Linear{}, func(i0, i1 int) (dataset.Points, func()) {
		x := randomRows(i0, i1, 3)
		for i := range i1 - i0 {
			x.Set(i, 0, 900+x.At(i, 0))
		}
		return x, nil
	}}
	onBackends(t, func(t *testing.T, o solvers.Options) {
		d, _ := in.training()
		for _, m := range []solvers.Model{
			must(solvers.KRR{Kernel: in.kernel, Lambda: 0.1}.Fit(t.Context(), d.x, d.y))(t),
			must(solvers.GP{Kernel: in.kernel, Noise: 0.1}.Fit(t.Context(), d.x, d.y))(t),
			must(solvers.SVR{Kernel: in.kernel}.Fit(t.Context(), d.x, d.y))(t),
			must(solvers.SVC{Kernel: in.kernel}.Fit(t.Context(), d.x, d.labels()))(t),
			must(solvers.Logistic{Kernel: in.kernel}.Fit(t.Context(), d.x, d.labels()))(t),
		} {
			o.Precision = accel.Float32
			got, want := must(allAnswers(t.Context(), solvers.Move(m, o), in.queries()))(t), must(allAnswers(t.Context(), m, in.queries()))(t)
			if !floats.EqualApprox(got, want, 1e-3) {
				t.Errorf("a %T answers %v in float32, and %v in float64", m, got, want)
			}
		}
	})
}

func TestOneRowGetsTheAnswerThatItHasInABatch(t *testing.T) {
	for s, in := range everyCase {
		z, dense := in.queries().(*mat.Dense)
		if !dense {
			continue
		}
		t.Run(s.name+"/"+in.name, func(t *testing.T) {
			d, _ := in.training()
			switch m := must(s.fit(t.Context(), d))(t).(type) {
			case solvers.Regressor:
				wantRowByRow(t, m, z)
			case solvers.Predictor[int]:
				wantRowByRow(t, m, z)
			default:
				pca := m.(*solvers.PCAModel)
				alone := must(pca.Transform(t.Context(), dataset.Row(z.RawRowView(1))))(t)
				allNear(t, "components", alone.RawRowView(0), must(pca.Transform(t.Context(), z))(t).RawRowView(1), 1e-9)
			}
		})
	}
	refused(t, errorOf(solvers.PredictOne[int](t.Context(), nil, []float32{1})), "there is no model")
}

func wantRowByRow[Y solvers.Target](t *testing.T, m solvers.Predictor[Y], z *mat.Dense) {
	t.Helper()
	for i, want := range must(m.Predict(t.Context(), z))(t) {
		near(t, "a row alone", float64(must(solvers.PredictOne(t.Context(), m, z.RawRowView(i)))(t)), float64(want), 1e-9)
	}
	_, d := z.Dims()
	for _, wrong := range []int{0, d + 1} {
		if _, err := solvers.PredictOne(t.Context(), m, make([]float32, wrong)); err == nil {
			t.Errorf("a model of %d features took %d", d, wrong)
		}
	}
}
