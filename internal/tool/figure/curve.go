package figure

import (
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Line is a function sampled at rising X. One without a name stays out of the legend.
type Line struct {
	Name string
	X, Y []float64
}

// Band is the area between two functions sampled at rising X.
type Band struct {
	Name         string
	X, Low, High []float64
	Inner        bool // shades it as if it lay within another, to match its like in another panel
}

// Around returns the band mean ± multiple·spread.
func Around(name string, x, mean, spread []float64, multiple float64) Band {
	side := func(by float64) []float64 { return floats.AddScaledTo(make([]float64, len(mean)), mean, by, spread) }
	return Band{Name: name, X: x, Low: side(-multiple), High: side(multiple)}
}

// Curve shows functions of one variable over data and error bands.
type Curve struct {
	Axes    Axes
	Points  Points
	Lines   []Line
	Samples []Line     // drawn thin, and all alike
	Bands   []Band     // the widest first
	Span    [2]float64 // if not zero, values that the upright axis reaches, so that panels can share a scale
}

func (p Curve) build() (*sheet, error) {
	s := newSheet(p.Axes)
	err := s.cover(p.Points.X, p.Points.Y)
	for _, line := range slices.Concat(p.Lines, p.Samples) {
		err = errors.Join(err, s.cover(line.X, line.Y))
	}
	for _, band := range p.Bands {
		err = errors.Join(err, s.cover(band.X, band.Low), s.cover(band.X, band.High))
	}
	if err != nil {
		return nil, err
	}
	if p.Span != [2]float64{} {
		s.Y.Min, s.Y.Max = min(s.Y.Min, p.Span[0]), max(s.Y.Max, p.Span[1])
	}
	s.pad()

	for i, band := range p.Bands {
		if band.Inner {
			i = max(i, 1)
		}
		s.addBand(band, 0.18*float64(i+1))
	}
	for _, line := range p.Samples {
		s.addLine(line, draw.LineStyle{Color: hue(1), Width: 0.7})
	}
	if p.Points.Classes == nil {
		p.Points.Classes = []string{"data"}
	}
	s.addDots(p.Points, func(class int) draw.GlyphStyle {
		return draw.GlyphStyle{Color: grey, Radius: dotRadius(len(p.Points.X)), Shape: shapes[class%len(shapes)]}
	})
	for i, line := range p.Lines {
		style := draw.LineStyle{Color: hue(i), Width: 0.8}
		if line.Name != "" {
			style.Width, style.Dashes = 1.5, dashes[i%len(dashes)]
		}
		s.addLine(line, style)
	}
	return s, nil
}

func (s *sheet) addLine(line Line, style draw.LineStyle) {
	s.Add(layer(func(c draw.Canvas, at func(x, y float64) vg.Point) {
		c.StrokeLines(style, trace(at, line.X, line.Y))
	}))
	s.legend.add(lineEntry(line.Name, style))
}

func (s *sheet) addBand(band Band, shade float64) {
	fill := tint(hue(0), min(shade, 1))
	s.Add(layer(func(c draw.Canvas, at func(x, y float64) vg.Point) {
		back := trace(at, band.X, band.High)
		slices.Reverse(back)
		c.FillPolygon(fill, append(trace(at, band.X, band.Low), back...))
	}))
	s.legend.add(fillEntry(band.Name, fill))
}

func trace(at func(x, y float64) vg.Point, x, y []float64) []vg.Point {
	path := make([]vg.Point, len(x))
	for i := range path {
		path[i] = at(x[i], y[i])
	}
	return path
}
