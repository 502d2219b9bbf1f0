package pipeline

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers"
)

// Origin is what a solver's model does not know about the data that it was fitted to. Any field may be left empty.
type Origin struct {
	// Solver tells [NuSVC] and [NuSVR] from their twins. It, Rows and Settings are as in [Info].
	Solver   Solver
	Rows     int
	Settings map[string]float64

	// Features names the columns, or the one column of strings. Without names they go by place.
	Features []string
	// The solver was given (x − Centers[j])/Scales[j] for the value x of column j.
	Centers, Scales []float64
	// Fills stand in for missing cells of named columns, before any scaling.
	Fills []float64

	// Targets names the target, or each of several.
	Targets []string
	// The solver was given (y − TargetCenters[t])/TargetScales[t] for the value y of target t.
	TargetCenters, TargetScales []float64
	// Classes names the classes, whose labels were those of [Labels].
	Classes []string
}

// Labels returns the labels to give a solver for these classes, if its model is to be adopted: their own values
// if they spell whole numbers that ascend, and otherwise 0, 1, ….
func Labels(classes []string) []int {
	labels, _ := newVocabulary(classes, false).codes()
	return labels
}

// Adopt gives a model of package solvers the names and scaling of its data, so
// that it takes raw rows and answers in their terms, as if a [Recipe] had made it.
func Adopt(fitted solvers.Model, o Origin) (*Model, error) {
	var x points.Set = &points.Dense{Cols: 1} // a spline's
	if f, ok := fitted.(interface{ SupportVectors() dataset.Points }); ok {
		x = f.SupportVectors()
	}
	m, err := bare(fitted, x, dataset.No)
	if err != nil {
		return nil, err
	}
	m.solver, m.rows = cmp.Or(o.Solver, m.solver), o.Rows
	maps.Copy(m.settings, o.Settings)
	if o.Classes != nil {
		m.classes = newVocabulary(o.Classes, false)
	}
	if err := cmp.Or(m.adoptColumns(o), m.adoptScaling(o)); err != nil {
		return nil, err
	}
	// Reading a file checks that its parts agree.
	var file bytes.Buffer
	if err := m.Write(&file); err != nil {
		return nil, err
	}
	if m, err = Read(&file); err != nil {
		return nil, fmt.Errorf("the names and scaling do not suit the model: %w", err)
	}
	return m, nil
}

// adoptColumns lays the model's data out as a table, unless it is vectors that need no names.
func (m *Model) adoptColumns(o Origin) error {
	targets, old := targetsOf(m.fitted), m.layout
	if old.precomputed || old.format == dataset.GraphFolder || o.Features == nil && !old.takesStrings() && targets == 1 {
		if targets > 1 {
			return errors.New("a model of several targets needs named columns, which graphs and precomputed kernels lack")
		}
		return nil
	}
	l := &layout{format: dataset.Table, header: o.Features != nil, roles: slices.Repeat([]role{numberRole}, old.width)}
	if old.takesStrings() {
		l.roles, l.verbatim = []role{sequenceRole}, []int{0}
	}
	features := len(l.roles)
	if m.solver.supervised() {
		l.roles = append(l.roles, slices.Repeat([]role{targetRole}, targets)...)
	}
	if targets > 1 {
		l.targetOrder = points.Range(features, len(l.roles))
	}
	if o.Features != nil && len(o.Features) != features || o.Fills != nil && len(o.Fills) != old.width || o.Targets != nil && len(o.Targets) != len(l.roles)-features {
		return fmt.Errorf("the model has %s and %s, and its names or fills differ in number", counted(features, "feature"), counted(len(l.roles)-features, "target"))
	}
	for j := range l.roles {
		l.names = append(l.names, strconv.Itoa(j+1))
	}
	if old.takesStrings() {
		copy(l.names, []string{sequenceName, "label"})
	}
	copy(l.names, o.Features)
	copy(l.names[features:], o.Targets)
	for t := features; t < len(l.names); t++ {
		for l.names[t] == "" || slices.Contains(l.names[:t], l.names[t]) { // a target's name matters little, so it gives way
			l.names[t] += "_"
		}
	}
	if len(indexOf(l.names)) < len(l.names) || slices.Contains(l.names, "") {
		return fmt.Errorf("the features are called %s: give each a name of its own", listed(l.names[:features]))
	}
	for j := range old.width {
		m.encoder.features = append(m.encoder.features, anyNumber(l.names[j]))
		if o.Fills != nil {
			m.encoder.features[j].fill = o.Fills[j]
		}
	}
	m.layout = l
	return nil
}

func (m *Model) adoptScaling(o Origin) error {
	if m.encoder.scaling = (points.Scaling{Center: o.Centers, Scale: o.Scales}); m.encoder.scales() {
		m.scale = Standard
	}
	transforms := make([]transform, targetsOf(m.fitted))
	if n := len(o.TargetScales); n != len(o.TargetCenters) || n > 0 && n != len(transforms) {
		return fmt.Errorf("the model has %s, and their centres or scales differ in number", counted(len(transforms), "target"))
	}
	for t, scale := range o.TargetScales {
		transforms[t] = transform{offset: o.TargetCenters[t], spread: scale}
	}
	m.encoder.target, m.encoder.furtherTargets = transforms[0], transforms[1:]
	return nil
}
