package kernels_test

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/mercer-go/mercer/kernels"
)

func TestValidateRefuses(t *testing.T) {
	endless := kernels.Sum{nil}
	endless[0] = endless
	for _, c := range []struct {
		kernel kernels.Kernel
		cause  string
	}{
		{nil, "nil"},
		{(*kernels.RBF)(nil), "nil"},
		{kernels.Normalized{}, "nil"},
		{kernels.Sum{}, "empty"},
		{kernels.Product{}, "empty"},
		{endless, "too large"},
		{kernels.Scaled{Kernel: kernels.Linear{}}, "scale is 0"},
		{kernels.RBF{Gamma: -1}, "gamma is -1"},
		{kernels.RBF{Gamma: 1, LengthScale: 1}, "not both"},
		{kernels.Matern{LengthScale: 1, LengthScales: []float64{1}}, "not both"},
		{kernels.Matern{LengthScales: []float64{1, 0}}, "lengthscale is 0"},
		{kernels.Sigmoid{Offset: math.NaN()}, "finite"},
		{kernels.Sum{kernels.Linear{}, kernels.Periodic{Period: math.Inf(1)}}, "period is +Inf"},
		{kernels.Spectrum{Length: -1}, "positive"},
		{kernels.Pyramid{Levels: 7}, "at most 6"},
		{kernels.Func("", math.Min), "no name"},
		{kernels.Func[int]("f", nil), "nil"},
	} {
		refused(t, kernels.Validate(c.kernel), c.cause)
	}
	refused(t, errorOf(kernels.Parse(endless.String())), `"invalid"`)
}

func TestResolveSharesNothing(t *testing.T) {
	scales := []float64{1, 2}
	k := kernels.Sum{&kernels.RBF{}, kernels.Matern{LengthScales: scales}}
	got, err := kernels.Resolve(k, 2)
	scales[0], k[0] = 9, nil
	want := kernels.Sum{kernels.RBF{Gamma: 0.5}, kernels.Matern{Nu: 1.5, LengthScales: []float64{1, 2}}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestParams(t *testing.T) {
	const text = "2*rbf(lengthscale=[3,4])+5*rbf()*poly(degree=2,gamma=6,coef0=0)"
	k := parse(t, text)
	want := []kernels.Param{
		{Name: "scale1", Value: 2}, {Name: "rbf1.lengthscale[0]", Value: 3}, {Name: "rbf1.lengthscale[1]", Value: 4},
		{Name: "scale2", Value: 5}, {Name: "rbf2.gamma"}, {Name: "poly.gamma", Value: 6}, {Name: "poly.coef0"},
	}
	if got := kernels.Params(k); !slices.Equal(got, want) {
		t.Errorf("Params = %v, want %v", got, want)
	}
	changed, err := kernels.WithParams(k, kernels.Param{Name: "rbf1.lengthscale[1]", Value: 7}, kernels.Param{Name: "rbf2.gamma", Value: 8})
	if err != nil || changed.String() != "2*rbf(lengthscale=[3,7])+5*rbf(gamma=8)*poly(degree=2,gamma=6,coef0=0)" || k.String() != text {
		t.Errorf("WithParams gave %v, %v, and left %v", changed, err, k)
	}
	refused(t, errorOf(kernels.WithParams(k, kernels.Param{Name: "gamma", Value: 1})), `no hyperparameter "gamma": it has ["scale1"`)
	refused(t, errorOf(kernels.WithParams(k, kernels.Param{Name: "scale1", Value: -1})), "must be positive")
}
