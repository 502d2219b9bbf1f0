// Package figure draws the pictures of the mercer command and the examples.
// Panels are plain data; Save and Write lay them out as PNG or SVG.
package figure

import (
	"fmt"
	"image/color"
	"io"
	"path/filepath"
	"strings"
	"unicode"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/mercer-go/mercer/internal/outfile"
)

// Panel is one plot: a Scatter, Scatter3D, Boundary, Curve, Parity, Bars, Heatmap or Confusion.
type Panel interface {
	build() (*sheet, error)
}

// Axes names a panel and its axes.
type Axes struct {
	Title, X, Y string
	// XDates and YDates say that an axis counts days since 1970, and is labelled with dates.
	XDates, YDates bool
}

// Format is a kind of image file.
type Format string

// The formats that figures are written in.
const (
	PNG Format = ".png"
	SVG Format = ".svg"
)

// FormatOf returns the format that a file's name asks for.
func FormatOf(path string) (Format, error) {
	switch format := Format(strings.ToLower(filepath.Ext(path))); format {
	case PNG, SVG:
		return format, nil
	}
	return "", fmt.Errorf("cannot tell the image format of %q: end the name in .png or .svg", path)
}

const (
	aloneWidth, aloneHeight = 6 * vg.Inch, 4.6 * vg.Inch
	tileWidth, tileHeight   = 3.6 * vg.Inch, 3 * vg.Inch
	stackWidth, stackHeight = 7.5 * vg.Inch, 2.5 * vg.Inch
	margin                  = 10 // points around each panel
	dotsPerInch             = 130
)

// Save draws the panels as Write does, in the format that the file's name asks for.
func Save(path string, columns int, panels ...Panel) error {
	return outfile.Write(File(path, columns, panels...))
}

// File returns what [Save] writes.
func File(path string, columns int, panels ...Panel) outfile.File {
	return outfile.File{Path: path, Kind: outfile.Picture, Content: func(w io.Writer) error {
		format, err := FormatOf(path)
		if err != nil {
			return err
		}
		return Write(w, format, columns, panels...)
	}}
}

// Write draws the panels in rows of the given number of columns, with one
// legend for them all.
func Write(w io.Writer, format Format, columns int, panels ...Panel) error {
	sheets := make([]*sheet, len(panels))
	var key legend
	for i, panel := range panels {
		s, err := panel.build()
		if err != nil {
			return err
		}
		sheets[i] = s
		key.add(s.legend...)
	}

	tiles := draw.Tiles{
		Rows: (len(panels) + columns - 1) / columns, Cols: columns,
		PadTop: margin, PadBottom: margin, PadLeft: margin, PadRight: margin, PadX: 2 * margin, PadY: 2 * margin,
	}
	width, height := vg.Length(tiles.Cols)*tileWidth, vg.Length(tiles.Rows)*tileHeight
	if len(panels) == 1 {
		width, height = max(aloneWidth, sheets[0].minWidth), max(aloneHeight, sheets[0].minHeight)
	}
	stacked := len(panels) > 1 && columns == 1 // as the parts of a series are
	if stacked {
		width, height = stackWidth, vg.Length(tiles.Rows)*stackHeight
	}
	height = max(height, key.height())

	canvas := newCanvas(format, width+key.width(), height)
	page := draw.New(canvas)
	page.SetColor(color.White)
	page.Fill(page.Path())
	area := draw.Crop(page, 0, -key.width(), 0, 0)
	var aligned [][]draw.Canvas
	if stacked {
		plots := make([][]*plot.Plot, len(sheets))
		for i, s := range sheets {
			plots[i] = []*plot.Plot{s.Plot}
		}
		aligned = plot.Align(plots, tiles, area)
	}
	for i, s := range sheets {
		if stacked {
			s.Draw(aligned[i][0])
		} else {
			s.Draw(tiles.At(area, i%columns, i/columns))
		}
	}
	key.draw(draw.Crop(page, width, 0, 0, 0))
	_, err := canvas.WriteTo(w)
	return err
}

func newCanvas(format Format, width, height vg.Length) vg.CanvasWriterTo {
	if format == SVG {
		return vgsvg.New(width, height)
	}
	return &pngCanvas{PngCanvas: vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(dotsPerInch))}}
}

// pngCanvas refuses to be written with letters that the font lacks, which would be left blank.
type pngCanvas struct {
	vgimg.PngCanvas
	err error
}

func (c *pngCanvas) FillString(face font.Face, at vg.Point, text string) {
	for _, r := range text {
		if glyph, _ := face.Face.GlyphIndex(nil, r); glyph == 0 && !unicode.IsSpace(r) {
			c.err = fmt.Errorf("the font for PNG cannot draw %q: end the name in .svg, which uses the viewer's fonts", text)
		}
	}
	c.PngCanvas.FillString(face, at, text)
}

func (c *pngCanvas) WriteTo(w io.Writer) (int64, error) {
	if c.err != nil {
		return 0, c.err
	}
	return c.PngCanvas.WriteTo(w)
}

// sheet is a plot whose legend is drawn apart from it, so that it hides no data.
type sheet struct {
	*plot.Plot
	legend              legend
	minWidth, minHeight vg.Length
}

func newSheet(axes Axes) *sheet {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = printable(axes.Title, maxTitle), printable(axes.X, maxTitle), printable(axes.Y, maxTitle)
	p.Title.TextStyle.Font, p.Title.Padding = sans(12), 6
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Label.Padding = sans(11), 4
		axis.Tick.Label.Font, axis.Tick.Length = sans(9), 4
		axis.Tick.Marker = plot.TickerFunc(roundTicks)
	}
	if axes.XDates {
		p.X.Tick.Marker = plot.TickerFunc(dateTicks)
	}
	if axes.YDates {
		p.Y.Tick.Marker = plot.TickerFunc(dateTicks)
	}
	return &sheet{Plot: p}
}

// layer is a plotter that takes no part in choosing the axes' ranges.
type layer func(c draw.Canvas, at func(x, y float64) vg.Point)

func (l layer) Plot(c draw.Canvas, p *plot.Plot) {
	toX, toY := p.Transforms(&c)
	l(c, func(x, y float64) vg.Point { return vg.Point{X: toX(x), Y: toY(y)} })
}
