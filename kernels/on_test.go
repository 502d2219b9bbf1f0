package kernels_test

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/mercer-go/mercer/kernels"
)

func TestOnAsTyped(t *testing.T) {
	for _, c := range []struct {
		text, prints string
		want         kernels.On
	}{
		{"ON( [ 3, 1 ], rbf )", "on([3,1],rbf())", kernels.On{Columns: []int{2, 0}}},
		{"on(2,rbf)", "on([2],rbf())", kernels.On{Columns: []int{1}}},
		{"on(Day,rbf)", "on([Day],rbf())", kernels.On{Names: []string{"Day"}}},
		{"on([day,3],rbf)", "on([day,3],rbf())", kernels.On{Names: []string{"day", "3"}}},
		{`on(["3"],rbf)`, `on(["3"],rbf())`, kernels.On{Names: []string{"3"}}},
		{`on(["fixed acidity","pm2.5",दिन,a-b_c],rbf)`, `on(["fixed acidity",pm2.5,दिन,a-b_c],rbf())`, kernels.On{Names: []string{"fixed acidity", "pm2.5", "दिन", "a-b_c"}}},
	} {
		c.want.Kernel = kernels.RBF{}
		if got := parse(t, c.text); !reflect.DeepEqual(got, c.want) || got.String() != c.prints {
			t.Errorf("%s parses as %#v, and prints as %v", c.text, got, got)
		}
	}
}

func TestOnRefuses(t *testing.T) {
	for _, c := range []struct {
		on    kernels.On
		cause string
	}{
		{kernels.On{}, "no columns"},
		{kernels.On{Columns: []int{-1}}, "count from 0"},
		{kernels.On{Columns: []int{math.MaxInt}}, "most features"},
		{kernels.On{Columns: []int{0}, Names: []string{"a"}}, "not both"},
		{kernels.On{Columns: []int{0, 3}}, "column 4 (counting from 1), but the points have 3 features"},
		{kernels.On{Names: []string{"day"}}, `"day", but only package pipeline`},
		{kernels.On{Columns: []int{0}}, "2 length scales for 1 features"},
	} {
		c.on.Kernel = kernels.RBF{LengthScales: []float64{1, 2}}
		refused(t, errorOf(kernels.Resolve(c.on, 3)), c.cause)
	}
	refused(t, errorOf(kernels.Eval(parse(t, "on(1,spectrum)"), "a", "b")), "takes vectors")
	refused(t, errorOf(kernels.Eval(parse(t, "on(2,3)"), []float64{1, 2}, []float64{1})), "2 and 1 features")
	refused(t, errorOf(kernels.Eval(parse(t, "on(2,chi2)"), []float64{1, 2}, []float64{1, -2})), "-2")
}

func TestOnValues(t *testing.T) {
	x, y := []float64{1, -2, 3, 4}, []float64{2, -5, 1, 7}
	for text, want := range map[string]float64{
		"on([3,1],rbf(lengthscale=[2,1]))":     math.Exp(-1),
		"on([1,3],rbf)":                        math.Exp(-2.5),
		"on([4,2,1],on([3,1],linear)+1)":       31,
		"on([1,4],intersection)*on(2,linear)":  50,
		"on([2,4],poly(degree=2,gamma=auto))":  361,
		"on([2],normalize(linear))+on([1],.5)": 1.5,
	} {
		if got, err := kernels.Eval(parse(t, text), x, y); err != nil || math.Abs(got-want) > 1e-15*want {
			t.Errorf("%s is %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestParamsKnowTheirColumns(t *testing.T) {
	k, fixed, err := kernels.ParseFixed("2*on([5,3,8],on([3,1],rbf(lengthscale=[1,fixed(2)]))*laplacian)")
	if err != nil || !slices.Equal(fixed, []string{"rbf.lengthscale[1]"}) {
		t.Fatal(fixed, err)
	}
	features := []int{0, 7, 4, 0}
	for i, columns := range [][]int{nil, {7, 4}, {7, 4}, {4, 2, 7}} {
		if p := kernels.Describe(k)[i]; !slices.Equal(p.Columns, columns) || p.Feature != features[i] {
			t.Errorf("%s has columns %v and feature %d, want %v and %d", p.Name, p.Columns, p.Feature, columns, features[i])
		}
	}
}
