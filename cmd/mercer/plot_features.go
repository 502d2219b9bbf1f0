package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/internal/tool/figure"
	"github.com/mercer-go/mercer/pipeline"
)

// axis is a numeric feature, which a picture can run along.
type axis struct {
	name   string // in a record
	column int    // among the model's encoded features
	values []float64

	center, scale float64 // that undo the scaling of a table
	date          bool
	dateFormat    string
}

// value returns a place on the axis as a record holds it.
func (a axis) value(v float64) any {
	if a.date {
		return datafile.Time(v)
	}
	return v
}

func (a axis) label() string {
	if _, err := strconv.Atoi(a.name); err == nil {
		return "feature " + a.name
	}
	return a.name
}

// numericFeatures returns the possible axes, without their values. Only a table's
// model can fill in other features, so any other has axes only if it has few.
func (s *scene) numericFeatures() (axes []axis) {
	column := 0
	for _, f := range s.info.Features {
		if _, ok := f.Fill.(float64); ok {
			axes = append(axes, axis{name: f.Name, column: column, center: f.Center, scale: f.Scale, date: f.Date, dateFormat: f.DateFormat})
		}
		column += max(len(f.Categories), 1)
	}
	first := 1
	if s.model.ReadOptions(dataset.ReadOptions{}).ZeroBased == dataset.Yes {
		first = 0
	}
	for j := 0; s.info.Format == dataset.LIBSVM && s.info.Width <= 2 && j < s.info.Width; j++ {
		axes = append(axes, axis{name: strconv.Itoa(first + j), column: j, scale: 1})
	}
	return axes
}

// axes returns the named features, taking the first that is left for an empty name.
func (s *scene) axes(names ...string) ([]axis, error) {
	left := s.numericFeatures()
	if len(left) < len(names) {
		return nil, fmt.Errorf("the model has too few numeric features to draw along: it needs %d, from a table or a LIBSVM file of at most two", len(names))
	}
	chosen := make([]axis, len(names))
	for k, name := range names {
		j := slices.IndexFunc(left, func(a axis) bool { return a.name == name || name == "" && !slices.Contains(names, a.name) })
		if j < 0 {
			return nil, command.Usagef("%q is not a numeric feature of the model, or is named twice (--x, --y): mercer show lists them", name)
		}
		chosen[k] = left[j]
		left = slices.Delete(left, j, j+1)
		var err error
		if chosen[k].values, err = s.valuesOf(chosen[k]); err != nil {
			return nil, err
		}
	}
	return chosen, nil
}

// valuesOf returns a feature of every row, in the file's units.
func (s *scene) valuesOf(a axis) ([]float64, error) {
	source := s.batch.Points // a table's, with its missing values filled
	switch {
	case s.data.Points != nil:
		source = s.data.Points
	case s.info.Features == nil:
		return s.data.Numbers(a.column)
	}
	x, err := dataset.Dense(source)
	if err != nil {
		return nil, err
	}
	values := make([]float64, s.data.Len())
	if _, width := x.Dims(); a.column < width { // sparse rows may all end early
		mat.Col(values, a.column, x)
	}
	floats.Scale(a.scale, values)
	floats.AddConst(a.center, values)
	return values, nil
}

// typical gives a record the commonest category of each column. Numbers that it leaves out take their means.
func (s *scene) typical(r pipeline.Record) pipeline.Record {
	for _, f := range s.info.Features {
		if f.Categories != nil {
			r[f.Name] = f.Fill
		}
	}
	return r
}

// sliceTitle is title for a picture along some of the features.
func (s *scene) sliceTitle(what string, shown int) string {
	if s.info.Width > shown {
		what += ", with the other features typical"
	}
	return s.title(what)
}

func (s *scene) boundary(ctx context.Context) (figure.Panel, error) {
	axes, err := s.axes(s.X, s.Y)
	if err != nil {
		return nil, err
	}
	x, y, classes := axes[0], axes[1], s.info.Classes
	_, isMachine := s.model.Fitted().(machineModel)
	b := figure.Boundary{
		Axes:    figure.Axes{Title: s.sliceTitle("decision boundary", 2), X: x.label(), Y: y.label(), XDates: x.date, YDates: y.date},
		Points:  figure.Points{X: x.values, Y: y.values, Support: s.supportRows()},
		Margins: isMachine && s.info.Solver != pipeline.OneClass,
	}
	detail := pipeline.Decision
	if s.info.Threshold != nil {
		if b.Threshold = *s.info.Threshold; s.info.Probabilities {
			detail, b.Margins = pipeline.Probabilities, false
		}
	}
	b.Points.Class, b.Points.Classes = classify(labelsOf(s.batch.Answers), classes)
	if s.info.Solver == pipeline.OneClass {
		b.Points.Classes = oneClassNames
	} else if s.hasClasses() {
		b.Points.Class, b.Points.Classes = classify(s.batch.Labels, classes)
	}
	b.Classify = func(grid *mat.Dense) (class []int, decision []float64, err error) {
		records := make([]pipeline.Record, grid.RawMatrix().Rows)
		for i := range records {
			records[i] = s.typical(pipeline.Record{x.name: x.value(grid.At(i, 0)), y.name: y.value(grid.At(i, 1))})
		}
		answers, err := s.model.PredictRecords(ctx, records, detail)
		for i := 0; i < len(answers) && len(classes) == 2; i++ {
			values := slices.Concat(answers[i].Probabilities, answers[i].Decision)
			decision = append(decision, values[len(values)-1])
		}
		class, _ = classify(labelsOf(answers), classes)
		return class, decision, err
	}
	return b, nil
}

// supportRows returns the rows of the data that are support vectors. They are
// found by value, since the data need not be the training file.
func (s *scene) supportRows() (rows []int) {
	m, ok := s.model.Fitted().(interface{ SupportVectors() dataset.Points })
	if _, isMachine := m.(machineModel); !ok || !isMachine { // the other solvers keep every row
		return nil
	}
	vectors := map[string]bool{}
	for _, key := range fingerprints(m.SupportVectors()) {
		vectors[key] = true
	}
	for i, key := range fingerprints(s.batch.Points) {
		if vectors[key] {
			rows = append(rows, i)
		}
	}
	return rows
}

// fingerprints spells each vector with fewer digits than LIBSVM's files keep.
func fingerprints(x dataset.Points) (keys []string) {
	m, err := dataset.Dense(x)
	for i := 0; err == nil && i < m.RawMatrix().Rows; i++ {
		keys = append(keys, fmt.Sprintf("%.7g", m.RawRowView(i)))
	}
	return keys
}
