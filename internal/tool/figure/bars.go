package figure

import (
	"fmt"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Bars shows named values as bars from zero, with the first at the top.
type Bars struct {
	Axes   Axes
	Names  []string
	Values []float64
	// Spreads has, for each value, how far a whisker reaches to either side. Spread names that in the legend.
	Spreads []float64
	Spread  string
}

// MaxBars is the most that a Bars draws.
const MaxBars = 100

func (b Bars) build() (*sheet, error) {
	if len(b.Names) > MaxBars {
		return nil, fmt.Errorf("cannot draw %d bars: the limit is %d", len(b.Names), MaxBars)
	}
	s := newSheet(b.Axes)
	ends := []float64{0}
	for i, v := range b.Values {
		ends = append(ends, v-b.Spreads[i], v+b.Spreads[i])
	}
	if err := s.cover(ends, ends); err != nil {
		return nil, err
	}
	s.pad()
	const fewestRows, halfBar, halfCap = 4, 0.35, 0.15 // in rows
	rows := float64(len(b.Names))
	spare := max(fewestRows-rows, 0) / 2 // so that one bar does not fill the page
	s.Y.Min, s.Y.Max, s.Y.Width = -0.5-spare, rows-0.5+spare, 0
	s.Y.Tick.Marker, s.Y.Scale = namedTicks(b.Names), plot.InvertedScale{Normalizer: plot.LinearScale{}}
	s.minHeight = vg.Length(rows)*13 + vg.Inch

	fill, whisker := tint(hue(0), 0.6), draw.LineStyle{Color: ink, Width: 0.9}
	s.Add(layer(func(c draw.Canvas, at func(x, y float64) vg.Point) {
		line := func(x0, y0, x1, y1 float64) []vg.Point { return []vg.Point{at(x0, y0), at(x1, y1)} }
		for i, v := range b.Values {
			y, low, high := float64(i), v-b.Spreads[i], v+b.Spreads[i]
			c.SetColor(fill)
			c.Fill(vg.Rectangle{Min: at(min(v, 0), y+halfBar), Max: at(max(v, 0), y-halfBar)}.Path())
			if low < high {
				c.StrokeLines(whisker, line(low, y, high, y), line(low, y-halfCap, low, y+halfCap), line(high, y-halfCap, high, y+halfCap))
			}
		}
		c.StrokeLines(draw.LineStyle{Color: grey, Width: 0.6}, line(0, s.Y.Min, 0, s.Y.Max))
	}))
	if b.Spread != "" {
		s.legend.add(lineEntry(b.Spread, whisker))
	}
	return s, nil
}
