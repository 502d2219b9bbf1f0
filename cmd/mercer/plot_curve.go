package main

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/internal/tool/figure"
	"github.com/mercer-go/mercer/pipeline"
)

// end is an end of a curve as it was written, since only the model knows whether that is a number or a date.
type end string

func (e *end) UnmarshalText(text []byte) error {
	*e = end(text)
	return nil
}

// place returns where on the axis the end that a flag gave is, or else the fallback.
func (s *scene) place(x axis, flag string, given *end, fallback float64) (float64, error) {
	if given == nil {
		return fallback, nil
	}
	if !x.date {
		var v finite
		if err := v.UnmarshalText([]byte(*given)); err != nil {
			return 0, command.Usagef("%s: %w", flag, err)
		}
		return float64(v), nil
	}
	format, _ := datafile.NewDateFormat(cmp.Or(string(s.Read.DateFormat), x.dateFormat)) // both have been checked
	year, _ := datafile.NewDateFormat("%Y")
	for _, f := range []datafile.DateFormat{format, year} {
		if days, ok := f.Parse(string(*given)); ok {
			return days, nil
		}
	}
	return 0, command.Usagef("%s: %q is not %s, and %s holds dates", flag, *given, format.Describe(), x.label())
}

// ends returns where a curve starts and stops.
func (s *scene) ends(x axis) (from, to float64, err error) {
	const beyond = 0.05 // the share of the data's range that is drawn on each side
	low, high := floats.Min(x.values), floats.Max(x.values)
	if from, err = s.place(x, "--from", s.From, low-beyond*(high-low)); err != nil {
		return 0, 0, err
	}
	if to, err = s.place(x, "--to", s.To, high+beyond*(high-low)); err != nil || from < to && !math.IsInf(to-from, 1) {
		return from, to, err
	}
	ends := []any{from, to}
	if x.date {
		ends = []any{datafile.FormatDays(from), datafile.FormatDays(to)}
	}
	return 0, 0, command.Usagef("a curve cannot run from %v to %v: give its ends (--from, --to)", ends...)
}

func (s *scene) curve(ctx context.Context) (figure.Panel, error) {
	const (
		samples = 2000
		band95  = 1.959963984540054 // deviations
	)
	axes, err := s.axes(s.X)
	if err != nil {
		return nil, err
	}
	x := axes[0]
	from, to, err := s.ends(x)
	if err != nil {
		return nil, err
	}
	at := floats.Span(make([]float64, samples), from, to)
	records := make([]pipeline.Record, samples)
	for i, v := range at {
		records[i] = s.typical(pipeline.Record{x.name: x.value(v)})
	}
	var details []pipeline.Detail
	if s.info.Solver == pipeline.GP {
		details = append(details, pipeline.Std)
	}
	answers, err := s.model.PredictRecords(ctx, records, details...)
	if err != nil {
		return nil, err
	}

	shifted := func(by func(pipeline.Answer) float64, times float64) []float64 {
		values := make([]float64, samples)
		for i, a := range answers {
			values[i] = a.Value + times*by(a)
		}
		return values
	}
	c := figure.Curve{Axes: figure.Axes{Title: s.sliceTitle("fitted curve", 1), X: x.label(), Y: s.target(), XDates: x.date}}
	band := func(name string, half func(pipeline.Answer) float64) {
		c.Bands = append(c.Bands, figure.Band{Name: name, X: at, Low: shifted(half, -1), High: shifted(half, 1)})
	}
	epsilon := func(pipeline.Answer) float64 { return s.info.Settings["epsilon"] }
	c.Lines = []figure.Line{{Name: "prediction", X: at, Y: shifted(epsilon, 0)}}
	if details != nil {
		band("95% of observations", func(a pipeline.Answer) float64 { return band95 * a.StdY })
		band("95% for the function", func(a pipeline.Answer) float64 { return band95 * a.Std })
	} else if s.info.Settings["epsilon"] > 0 {
		band("within ε", epsilon)
	}

	c.Points.Classes = []string{"data"}
	support := s.supportRows()
	for i, y := range s.batch.Targets {
		if math.IsNaN(y) || x.values[i] < from || x.values[i] > to {
			continue
		}
		if _, ok := slices.BinarySearch(support, i); ok {
			c.Points.Support = append(c.Points.Support, len(c.Points.X))
		}
		c.Points.X, c.Points.Y = append(c.Points.X, x.values[i]), append(c.Points.Y, y)
	}
	return c, nil
}
