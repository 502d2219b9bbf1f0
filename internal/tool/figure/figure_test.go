package figure

import (
	"bytes"
	"encoding/xml"
	"errors"
	"image/png"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func halfPlanes(grid *mat.Dense) (class []int, decision []float64, err error) {
	decision = mat.Col(nil, 1, grid)
	class = make([]int, len(decision))
	for i, y := range decision {
		if y > 0 {
			class[i] = 1
		}
	}
	return class, decision, nil
}

// everyPanel returns one panel of each kind, with the given text wherever a user's text can go.
func everyPanel(name string) []Panel {
	axes := Axes{Title: name, X: name, Y: name}
	x, y := []float64{-2, 0, 2}, []float64{-2, 2, 1}
	points := Points{X: x, Y: y, Class: []int{0, 1, 1}, Classes: []string{name, "other"}, Support: []int{2}}
	return []Panel{
		Scatter{axes, points},
		Boundary{Axes: axes, Points: points, Classify: halfPlanes, Margins: true},
		Curve{Axes: axes, Points: points, Lines: []Line{{name, x, y}}, Bands: []Band{{Name: "band", X: x, Low: x, High: y}}},
		Parity{axes, x, y},
		Bars{axes, []string{name, "b"}, []float64{2, -1}, []float64{0.5, 0}, "spread"},
		Scatter3D{Axes: axes, Height: name, Points: points, Z: x, Plane: func(_, y float64) float64 { return y }},
		Heatmap{Axes: axes, Rows: []string{name}, Columns: []string{"a", "b"}, Values: [][]float64{{1, math.NaN()}}, Chosen: &[2]int{}},
		Confusion{name, points.Classes, points.Class, []int{0, 0, 1}},
	}
}

func TestLabelsStayTextInSVG(t *testing.T) {
	const label = "<script>a&b</script>\x01"
	for _, panel := range everyPanel(label) {
		var svg bytes.Buffer
		if err := Write(&svg, SVG, 1, panel); err != nil {
			t.Fatalf("%T: %v", panel, err)
		}
		var texts []string
		for decoder := xml.NewDecoder(&svg); ; {
			token, err := decoder.Token()
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatalf("%T: %v", panel, err)
			}
			if data, ok := token.(xml.CharData); ok {
				texts = append(texts, strings.TrimSpace(string(data)))
			}
		}
		if !slices.Contains(texts, "<script>a&b</script>") {
			t.Errorf("%T: the label is not among the texts %q", panel, texts)
		}
	}
}

func TestRegionsAreTheRightWayUp(t *testing.T) {
	var file bytes.Buffer
	if err := Write(&file, PNG, 1, everyPanel("a")[1]); err != nil {
		t.Fatal(err)
	}
	picture, err := png.Decode(&file)
	if err != nil {
		t.Fatal(err)
	}
	size := picture.Bounds().Size()
	if r, _, b, _ := picture.At(size.X/4, size.Y*35/100).RGBA(); r <= b {
		t.Error("the upper half is not in the second class's orange")
	}
	if r, _, b, _ := picture.At(size.X/4, size.Y*70/100).RGBA(); r >= b {
		t.Error("the lower half is not in the first class's blue")
	}
}

func TestDegenerateData(t *testing.T) {
	for _, v := range [][]float64{nil, {0}, {1e300, 1e300}, {1, 1 + 1e-15}} {
		if err := Write(io.Discard, PNG, 2, Scatter{Points: Points{X: v, Y: v}}, Parity{True: v, Predicted: v}); err != nil {
			t.Errorf("%v: %v", v, err)
		}
	}
	if err := Write(io.Discard, PNG, 1, Parity{True: []float64{1}, Predicted: []float64{math.NaN()}}); err == nil {
		t.Error("NaN was plotted")
	}
}

func TestRoundTicks(t *testing.T) {
	var got []string
	for _, tick := range roundTicks(-0.13, 0.42) {
		got = append(got, tick.Label)
	}
	if want := []string{"-0.1", "0", "0.1", "0.2", "0.3", "0.4"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLettersAreNotLeftBlank(t *testing.T) {
	for title, wantPNG := range map[string]bool{"Ёж, γ and é…": true, "アデリー": false} {
		panel := Parity{Axes: Axes{Title: title}, True: []float64{1}, Predicted: []float64{1}}
		if png, svg := Write(io.Discard, PNG, 1, panel), Write(io.Discard, SVG, 1, panel); (png == nil) != wantPNG || svg != nil {
			t.Errorf("%s: %v as PNG, %v as SVG", title, png, svg)
		}
	}
}

func TestDateTicks(t *testing.T) {
	for ends, want := range map[[2]float64]string{
		{-7700, -3200}: "1950|1952|1954|1956|1958|1960",
		{20, 300}:      "1970-03|1970-05|1970-07|1970-09",
		{0.5, 4.5}:     "1970-01-02|1970-01-03|1970-01-04|1970-01-05",
		{0.1, 0.4}:     "1970-01-01\n04:00|1970-01-01\n06:00|1970-01-01\n08:00",
	} {
		var labels []string
		for _, tick := range dateTicks(ends[0], ends[1]) {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, "|"); got != want {
			t.Errorf("the days %v are labelled %q, want %q", ends, got, want)
		}
	}
}
