package dataset_test

import (
	"image"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
)

func TestSubsetKeepsWeightsAndNoise(t *testing.T) {
	x := dataset.WithNoise(dataset.WithWeights(dataset.Strings([]string{"a", "b", "c"}), []float64{1, 2, 3}), []float64{4, 5, 6})
	want := points.Annotated{Set: points.Strings{"c", "a"}, Weights: []float64{3, 1}, Noise: []float64{6, 4}}
	if got := must(dataset.Subset(x, []int{2, 0})); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRepeatedEdgesCountOnce(t *testing.T) {
	x := dataset.Graphs([]dataset.Graph{{Labels: []int{1, 2, 3}, Edges: [][2]int{{2, 1}, {0, 1}, {1, 2}}}})
	if got := x.(points.Graphs)[0].Edges; !slices.Equal(got, [][2]int{{0, 1}, {1, 2}}) {
		t.Errorf("got %v", got)
	}
}

func TestImages(t *testing.T) {
	stripes := &image.Gray{Pix: []uint8{0, 51}, Stride: 2, Rect: image.Rect(5, 5, 7, 6)}
	transparent := image.NewNRGBA(image.Rect(0, 0, 8, 8))
	x := must(dataset.Images([]image.Image{stripes, transparent}, 2, 1))
	if !mat.Equal(x, mat.NewDense(2, 2, []float64{0, 0.2, 1, 1})) {
		t.Errorf("got %v", mat.Formatted(x))
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestPointsRefusals(t *testing.T) {
	sparse := func(index []int, value ...float64) (dataset.Points, error) {
		return dataset.Sparse([]dataset.SparseVector{{Index: index, Value: value}})
	}
	for want, err := range map[string]error{
		"2 indices but 1 values": errorOf(sparse([]int{0, 1}, 1)),
		"index -1":               errorOf(sparse([]int{-1}, 1)),
		"index 3":                errorOf(sparse([]int{3, 3}, 1, 2)),
		"NaN":                    errorOf(sparse([]int{0}, math.NaN())),
		"too large":              errorOf(dataset.Dense(must(sparse([]int{math.MaxInt32 - 1}, 1)))),
		"not vectors":            errorOf(dataset.Dense(dataset.Items([]bool{true}))),
		"row 2 is not among":     errorOf(dataset.Subset(dataset.Normal(2, 1, 0), []int{2})),
		"image 0 is empty":       errorOf(dataset.Images([]image.Image{nil}, 1, 1)),
		"must be positive":       errorOf(dataset.Images(nil, 0, 1)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestNormal(t *testing.T) {
	x := dataset.Normal(20_000, 2, 1)
	if mean, std := stat.MeanStdDev(x.RawMatrix().Data, nil); math.Abs(mean) > 0.02 || math.Abs(std-1) > 0.02 {
		t.Errorf("the mean is %v and the deviation %v", mean, std)
	}
	if start := x.Slice(0, 5, 0, 2); !mat.Equal(start, dataset.Normal(5, 2, 1)) || mat.Equal(start, dataset.Normal(5, 2, 2)) {
		t.Error("the first rows do not depend on the seed alone")
	}
	if x, y := dataset.Classification(-1, 2, 0, 1); !x.IsEmpty() || len(y) > 0 {
		t.Errorf("got %v and %v for a negative size", x, y)
	}
}

func TestRegressionInOneDimension(t *testing.T) {
	x, y := dataset.Regression(2000, 1, 0, 1)
	_, labels := dataset.Classification(2000, 1, 0, 1)
	for i, v := range x.RawMatrix().Data {
		if wave := y[i] - (v*v-1)/2; math.Abs(math.Abs(wave)-math.Abs(math.Sin(2*v))) > 1e-12 || y[i] > 0 != (labels[i] == 1) {
			t.Fatalf("%v has the target %v and the label %d", v, y[i], labels[i])
		}
	}
	_, noisy := dataset.Regression(2000, 1, 0.5, 1)
	if std := floats.Distance(y, noisy, 2) / math.Sqrt(2000); math.Abs(std-0.5) > 0.03 {
		t.Errorf("the noise has deviation %v", std)
	}
}

func TestMoonsAndCirclesLieOnTheirCurves(t *testing.T) {
	moons, moon := dataset.Moons(50, 0, 1)
	circles, circle := dataset.Circles(50, 0, 1)
	for i := range 50 {
		centre, radius := [][]float64{{0, 0}, {1, 0.5}}[moon[i]], []float64{1, 0.5}[circle[i]]
		if p := moons.RawRowView(i); math.Abs(floats.Distance(p, centre, 2)-1) > 1e-12 || p[1] < centre[1] != (i%2 == 1) {
			t.Errorf("%v is not on moon %d", p, moon[i])
		}
		if p := circles.RawRowView(i); math.Abs(floats.Norm(p, 2)-radius) > 1e-12 {
			t.Errorf("%v is not on circle %d", p, circle[i])
		}
	}
}

func TestPointsFromSlices(t *testing.T) {
	want := mat.NewDense(2, 3, []float64{1, 2, 3, 4, 5, float64(float32(0.1))})
	wide, narrow := slices.Clone(want.RawMatrix().Data), []float32{1, 2, 3, 4, 5, 0.1}
	var copies []*mat.Dense
	keep := func(m *mat.Dense, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		copies = append(copies, m)
	}
	keep(dataset.Rows([][]float64{wide[:3], wide[3:]}))
	keep(dataset.Rows([][]float32{narrow[:3], narrow[3:]}))
	keep(dataset.Flat(wide, 3))
	keep(dataset.Flat(narrow, 3))
	keep(dataset.Dense(dataset.Row(wide)))
	keep(dataset.Dense(dataset.Row(narrow)))
	keep(dataset.Rows([][]float64{}))
	keep(dataset.Flat([]float32{}, 3))
	wide[0], narrow[0] = -1, -1
	for i, m := range copies[:4] {
		if !mat.Equal(m, want) {
			t.Errorf("set %d is %v", i, mat.Formatted(m))
		}
	}
	if shared, own := copies[4].RawRowView(0), copies[5].RawRowView(0); !slices.Equal(shared, wide) || !slices.Equal(own, want.RawMatrix().Data) {
		t.Errorf("single rows are %v and %v", shared, own)
	}
	if !copies[6].IsEmpty() || !copies[7].IsEmpty() {
		t.Errorf("no values give %v and %v", copies[6], copies[7])
	}
}

func TestBadShapesOfSlices(t *testing.T) {
	errorOf := func(_ *mat.Dense, err error) error { return err }
	for cause, err := range map[string]error{
		"row 2 (counting from 0) has 1 values and row 0 has 2": errorOf(dataset.Rows([][]float64{{1, 2}, {3, 4}, {5}})),
		"row 1 (counting from 0) has 1 values and row 0 has 0": errorOf(dataset.Rows([][]float32{nil, {1}})),
		"the rows have no values":                              errorOf(dataset.Rows([][]float64{{}, {}})),
		"cannot have 0 features":                               errorOf(dataset.Flat([]float32{1}, 0)),
		"3 values do not make whole points of 2":               errorOf(dataset.Flat([]float32{1, 2, 3}, 2)),
	} {
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("error %v, want one that says %q", err, cause)
		}
	}
}
