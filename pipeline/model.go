package pipeline

import (
	"maps"
	"math"
	"slices"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/outfile"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// Model is a fitted solver with the column names, encoding, scaling and class
// names of its training data. It never changes, and is safe for concurrent use.
type Model struct {
	solver          Solver
	scale           Scale
	settings        map[string]float64
	rows            int
	layout          *layout
	encoder         *encoder
	classes         vocabulary
	fitted          solvers.Model
	threshold       *solvers.Threshold // or nil
	sources         outfile.Sources
	fromLIBSVM      bool
	leaveOneOutRMSE float64

	codes   []int            // of the classes, as fitted knows them
	columns map[string]int   // the layout's names
	lists   map[string][]int // the columns of each list among those
}

// indexed completes a model with what follows from its other fields.
func (m *Model) indexed() *Model {
	if m.solver == OneClass {
		m.classes = newVocabulary([]string{"-1", "1"}, false)
	}
	m.codes, _ = m.classes.codes()
	m.columns, m.lists = indexOf(m.layout.names), datafile.Lists(m.layout.names)
	return m
}

// Fitted returns the solver's own model, which takes encoded and scaled points, and knows no [Threshold].
func (m *Model) Fitted() solvers.Model { return m.fitted }

// Move returns the same model, predicting with other options, as [solvers.Move] does.
func (m *Model) Move(o solvers.Options) *Model {
	moved := *m
	moved.fitted = solvers.Move(m.fitted, o)
	return &moved
}

// Info says what a model is and how it was fitted.
type Info struct {
	Solver Solver
	// Kernel has the file's columns and units, as [Recipe.Kernel] is. A spline has none.
	Kernel kernels.Kernel
	// Kernels has that of each class, of which Kernel is the first, for a GPC whose classes do not share one.
	Kernels []kernels.Kernel
	// Terms are those of the sum that a GP's Kernel is, or that kernel alone.
	Terms []kernels.Kernel
	// Settings holds the solver's numbers, whether given, default or found by the
	// fit, under the names of their flags: "c", "epsilon", "noise" and so on.
	Settings map[string]float64
	Scale    Scale
	Format   dataset.Format
	Rows     int // that it was fitted to; 0 if that is not known
	Width    int // of an encoded point; 0 for strings and graphs
	Target   string
	// Targets names several targets, of which Target is the first, and TargetSpreads has what each was divided by. Both are nil for one.
	Targets       []string
	TargetSpreads []float64
	// LogLikelihood is a GPC's or GP's log marginal likelihood, of the targets or their logarithms in their own units, or nil if the fit gave none.
	LogLikelihood *float64
	// Warning is that of the fit's report, with the names of any columns that it speaks of.
	Warning string
	// LogTarget is the recipe's.
	LogTarget bool
	// NoiseColumn names the column of a table that has each row's own noise variance, if there is one.
	NoiseColumn string
	// Classes are in the order of an Answer's probabilities and decision values.
	Classes []string
	// Probabilities says whether the model can give that [Detail].
	Probabilities bool
	// Threshold is the value of the model's [Threshold], given or tuned, or nil if it has none.
	Threshold *float64
	// LeaveOneOutRMSE is that of the λ which [Recipe.AutoLambda] chose for a KRR. It is otherwise 0, as it is once saved and for several targets.
	// With LogTarget it is that of the logarithms.
	LeaveOneOutRMSE float64
	// FromLIBSVM says that the model was read from a file of LIBSVM's, which holds no scaling: see [Model.WithRanges].
	FromLIBSVM bool
	// Features are the columns of a table that the model takes.
	Features []Feature
	// Header says that the training data named its columns.
	Header bool
}

// Feature is a column of a table. A number x becomes (x − Center)/Scale.
type Feature struct {
	Name       string
	Categories []string // nil for numbers and for a column of strings; "" is the category of missing cells, if training had any
	// Fill is the mean, a float64, or the commonest category, a string. It stands in for a missing value that has no category.
	Fill          any
	Center, Scale float64
	// Date says that its numbers are days since the start of 1970. DateFormat is how training spelt them, or "" for ISO's way.
	Date       bool
	DateFormat string
}

// Info describes the model. The result is the caller's to change.
func (m *Model) Info() Info {
	e := m.encoder
	info := Info{
		Solver: m.solver, Settings: maps.Clone(m.settings), Scale: m.scale, Format: m.layout.format, Rows: m.rows,
		Width: max(m.layout.width, e.width()), Target: m.layout.target(), Classes: slices.Clone(m.classes.words),
		Probabilities: m.check(Probabilities) == nil, FromLIBSVM: m.fromLIBSVM, LeaveOneOutRMSE: m.leaveOneOutRMSE,
		Header: m.layout.header, Warning: m.fitted.Report().Warning, LogTarget: e.target.log, NoiseColumn: m.layout.noiseColumn(),
	}
	if info.Targets = m.layout.several(); info.Targets != nil {
		for _, t := range e.transforms() {
			info.TargetSpreads = append(info.TargetSpreads, t.unit())
		}
	}
	if m.threshold != nil {
		info.Threshold = new(m.threshold.Value)
	}
	if f, ok := m.fitted.(interface{ Kernel() kernels.Kernel }); ok {
		info.Kernel, info.Warning = e.fileKernel(f.Kernel()), e.withColumns(info.Warning, f.Kernel())
	}
	switch f := m.fitted.(type) {
	case *solvers.SplineModel:
		info.Settings["lambda"] = f.Lambda()
	case *solvers.KRRModel:
		info.Settings["lambda"] = f.Lambda()
	case *solvers.GPCModel:
		info.LogLikelihood = new(f.LogLikelihood())
		if all := f.Kernels(); slices.ContainsFunc(all, func(k kernels.Kernel) bool { return k.String() != all[0].String() }) {
			for _, k := range all {
				info.Kernels = append(info.Kernels, e.fileKernel(k))
			}
		}
	case *solvers.GPModel:
		info.Settings["noise"] = f.Noise()
		for _, term := range f.Terms() {
			info.Terms = append(info.Terms, e.fileKernel(term))
		}
		if likelihood, ok := f.LogLikelihood(); ok {
			for _, t := range e.transforms() {
				likelihood -= float64(m.rows) * math.Log(t.unit())
			}
			info.LogLikelihood = &likelihood
		}
	}
	if j := slices.Index(m.layout.roles, sequenceRole); j >= 0 {
		info.Features = []Feature{{Name: m.layout.names[j]}}
	}
	first := 0
	for _, f := range e.features {
		feature := Feature{Name: f.name, Categories: slices.Clone(f.categories.words), Fill: f.fill, Scale: 1, Date: f.date}
		feature.DateFormat = m.layout.dateFormats[m.columns[canonical(f.name)]].String()
		if f.categorical() {
			feature.Fill = f.categories.words[int(f.fill)]
		} else if e.scales() {
			feature.Center, feature.Scale = e.scaling.Center[first], e.scaling.Scale[first]
		}
		info.Features, first = append(info.Features, feature), first+f.width()
	}
	return info
}
