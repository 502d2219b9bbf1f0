package figure

import (
	"context"
	"image"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/mercer-go/mercer/dataset"
)

// Boundary shows points over the regions that a classifier gives to each class.
type Boundary struct {
	Axes   Axes
	Points Points
	// Classify is called once, with a grid of points (x, y) in its rows. It
	// returns an index into Points.Classes for each and, for two classes, may
	// return decision values, which are drawn as a line where they equal Threshold.
	Classify  func(grid *mat.Dense) (class []int, decision []float64, err error)
	Threshold float64
	// Margins also draws where the decision value is ±1.
	Margins bool
}

// BySign returns a Classify for two classes, of which the second has the positive decision values.
func BySign(ctx context.Context, decide func(context.Context, dataset.Points) (*mat.Dense, error)) func(*mat.Dense) ([]int, []float64, error) {
	return func(grid *mat.Dense) ([]int, []float64, error) {
		f, err := decide(ctx, grid)
		if err != nil {
			return nil, nil, err
		}
		decision := mat.Col(nil, 0, f)
		class := make([]int, len(decision))
		for i, v := range decision {
			if v > 0 {
				class[i] = 1
			}
		}
		return class, decision, nil
	}
}

// gridSide is the number of points along each axis at which a classifier is asked.
const gridSide = 300

func (p Boundary) build() (*sheet, error) {
	s := newSheet(p.Axes)
	if err := s.cover(p.Points.X, p.Points.Y); err != nil {
		return nil, err
	}
	s.pad()

	// The grid's points are the centres of the image's pixels, top row first.
	grid := mat.NewDense(gridSide*gridSide, 2, nil)
	for i := range gridSide * gridSide {
		grid.Set(i, 0, s.X.Min+(s.X.Max-s.X.Min)*(float64(i%gridSide)+0.5)/gridSide)
		grid.Set(i, 1, s.Y.Max-(s.Y.Max-s.Y.Min)*(float64(i/gridSide)+0.5)/gridSide)
	}
	class, decision, err := p.Classify(grid)
	if err != nil {
		return nil, err
	}
	regions := image.NewNRGBA(image.Rect(0, 0, gridSide, gridSide))
	for i, c := range class {
		regions.SetNRGBA(i%gridSide, i/gridSide, tint(hue(c), 0.2))
	}
	s.Add(layer(func(c draw.Canvas, _ func(x, y float64) vg.Point) { c.DrawImage(c.Rectangle, regions) }))

	s.addPoints(p.Points)
	if decision != nil {
		s.addContours("boundary", boundaryLine, grid, decision, p.Threshold)
	}
	if decision != nil && p.Margins {
		s.addContours("margin", draw.LineStyle{Color: grey, Width: 0.6}, grid, decision, -1, 1)
	}
	return s, nil
}

// addContours draws where f, known on the grid, takes each level. It marches
// over the squares and joins the points at which their sides cross the level.
func (s *sheet) addContours(name string, style draw.LineStyle, grid *mat.Dense, f []float64, levels ...float64) {
	s.Add(layer(func(c draw.Canvas, at func(x, y float64) vg.Point) {
		var path vg.Path
		for _, level := range levels {
			for square := range (gridSide - 1) * (gridSide - 1) {
				i := square + square/(gridSide-1)
				corners := [...]int{i, i + 1, i + 1 + gridSide, i + gridSide, i}
				extend, next := path.Move, path.Line
				for side := range 4 {
					a, b := corners[side], corners[side+1]
					if (f[a] < level) == (f[b] < level) {
						continue
					}
					t := (level - f[a]) / (f[b] - f[a])
					extend(at((1-t)*grid.At(a, 0)+t*grid.At(b, 0), (1-t)*grid.At(a, 1)+t*grid.At(b, 1)))
					extend, next = next, extend
				}
			}
		}
		c.SetLineStyle(style)
		c.Stroke(path)
	}))
	s.legend.add(lineEntry(name, style))
}
