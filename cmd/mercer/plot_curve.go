package main

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/internal/tool/figure"
	"github.com/mercer-go/mercer/pipeline"
)

// place returns where on the axis the end that a flag gave is, or else the fallback. Only the model knows whether it is a number or a date.
func (s *scene) place(x axis, flag string, given *string, fallback float64) (float64, error) {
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
		if days, ok := f.Parse(*given); ok {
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

// curves returns the picture of a regression along one feature and, if they are asked for, one of each term.
func (s *scene) curves(ctx context.Context) ([]figure.Panel, error) {
	const samples = 2000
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
		details = append(details, pipeline.Band)
	}
	if s.Terms {
		details = append(details, pipeline.Terms)
	}
	answers, err := s.model.PredictRecords(ctx, records, details...)
	if err != nil {
		return nil, err
	}

	for i := range answers {
		answers[i] = answers[i].Target(s.drawn)
	}
	t := trace{at, answers}
	c := figure.Curve{
		Axes:  figure.Axes{Title: s.sliceTitle("fitted curve", 1), X: x.label(), Y: s.target(), XDates: x.date},
		Lines: t.prediction(), Points: s.pointsBetween(x, from, to),
	}
	if epsilon := s.info.Settings["epsilon"]; details != nil {
		c.Bands = []figure.Band{t.band("95% of observations", func(a pipeline.Answer) (_, _ float64) { return a.Lower, a.Upper }), t.functionBand()}
	} else if epsilon > 0 {
		c.Bands = []figure.Band{t.band("within ε", func(a pipeline.Answer) (_, _ float64) {
			if s.info.LogTarget {
				return a.Value * math.Exp(-epsilon), a.Value * math.Exp(epsilon)
			}
			return a.Value - epsilon, a.Value + epsilon
		})}
	}
	panels := []figure.Panel{c}
	for k := range answers[0].Terms {
		panels = append(panels, s.termCurve(c.Axes, t, k))
	}
	return panels, nil
}

// termCurve returns the picture of term k alone, given the axes and the trace of the whole.
func (s *scene) termCurve(axes figure.Axes, whole trace, k int) figure.Curve {
	t := trace{at: whole.at}
	for _, a := range whole.answers {
		t.answers = append(t.answers, a.Terms[k])
	}
	axes.Title = termName(k) + ": " + longNumber.ReplaceAllStringFunc(s.info.Terms[k].String(), func(digits string) string {
		v, _ := strconv.ParseFloat(digits, 64)
		v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64)
		return strconv.FormatFloat(v, 'g', -1, 64)
	})
	if k > 0 && s.info.LogTarget {
		axes.Y = "factor on " + axes.Y
	} else if k > 0 {
		axes.Y = "added to " + axes.Y
	}
	return figure.Curve{Axes: axes, Lines: t.prediction(), Bands: []figure.Band{t.functionBand()}}
}

// longNumber matches a fitted value, whose digits would crowd a title.
var longNumber = regexp.MustCompile(`\b\d+\.\d{4,}(e[-+]\d+)?`)

// trace is the answers at rising places on an axis.
type trace struct {
	at      []float64
	answers []pipeline.Answer
}

func (t trace) prediction() []figure.Line {
	line := figure.Line{Name: "prediction", X: t.at}
	for _, a := range t.answers {
		line.Y = append(line.Y, a.Value)
	}
	return []figure.Line{line}
}

func (t trace) band(name string, ends func(pipeline.Answer) (low, high float64)) figure.Band {
	b := figure.Band{Name: name, X: t.at}
	for _, a := range t.answers {
		low, high := ends(a)
		b.Low, b.High = append(b.Low, low), append(b.High, high)
	}
	return b
}

func (t trace) functionBand() figure.Band {
	b := t.band("95% for the function", func(a pipeline.Answer) (_, _ float64) { return a.LowerF, a.UpperF })
	b.Inner = true
	return b
}

// pointsBetween returns the rows that have a target and lie within a curve's ends.
func (s *scene) pointsBetween(x axis, from, to float64) (p figure.Points) {
	support := s.supportRows()
	for i, y := range s.batch.Targets {
		if math.IsNaN(y) || x.values[i] < from || x.values[i] > to {
			continue
		}
		if _, ok := slices.BinarySearch(support, i); ok {
			p.Support = append(p.Support, len(p.X))
		}
		p.X, p.Y = append(p.X, x.values[i]), append(p.Y, y)
	}
	return p
}
