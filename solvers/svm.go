package solvers

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// Machine is one decision function of a support vector model:
//
//	f(x) = w·φ(x) + Intercept = Σᵢ Coefficients[i]·k(xᵢ, x) + Intercept, for xᵢ at row Support[i].
type Machine struct {
	// Positive is the label on the side f > 0, and Negative the label on the
	// other. They are equal where one class stands against all the rest, and 0
	// outside classification.
	Positive, Negative int
	// Support holds rows of the training set, as the model's Support does.
	Support []int
	// Coefficients are the signed dual variables: yᵢαᵢ, or αᵢ − αᵢ* in regression.
	Coefficients []float64
	// Intercept is LIBSVM's −ρ.
	Intercept float64

	// Objective is the dual's value as LIBSVM prints it: a minimum, and negative
	// for C-SVC. Primal is the primal's value, which for C-SVC is ½‖w‖² plus C times
	// the weighted hinge losses. DualityGap = Primal + Objective bounds how far
	// either is from its optimum. A LIBSVM file holds none of the three, and gives 0.
	Objective, Primal, DualityGap float64

	// Iterations counts this machine's steps, and Epsilon is the ε that a [NuSVR]
	// found. No file holds them, so both are 0 in a model that was loaded.
	Iterations int
	Epsilon    float64
}

// svmModel is the part that all support vector models share: machines over one set of
// support vectors.
//
// The vectors' coefficients have a row for each machine, unless sizes is set. Then
// the machines are the pairs of classes, and the rows are as [svm.Classifier.LayOut] has them.
type svmModel struct {
	fitted
	vectors *expansion
	support []int // the training row of each vector
	sizes   []int // the vectors in each class
	nu      bool  // whether ν stated the problem

	bias, dual, dualityGap []float64                  // per machine
	norms                  *atomic.Pointer[[]float64] // ‖w‖ per machine, once known
	iterations             []int                      // per machine, or nil if not known
	epsilon                float64                    // that a ν regression found

	exact, narrow machineSet // in the model's precision, and in float32
}

// bind gives m its vectors. norms may be nil.
func (m *svmModel) bind(vectors *expansion, norms []float64) {
	m.vectors, m.norms = vectors, new(atomic.Pointer[[]float64])
	if norms != nil {
		m.norms.Store(&norms)
	}
	m.exact, m.narrow = m.machineSet(vectors.options), m.machineSet(inFloat32(vectors.options))
	for _, b := range m.narrow.blocks {
		b.extent = math.Inf(1) // labelInFloat32 allows for its rounding
	}
}

// with returns the same machines, computed with other options.
func (m *svmModel) with(o Options) *svmModel {
	moved := *m
	moved.bind(m.vectors.with(o), m.knownNorms())
	return &moved
}

// Kernel returns a copy of the model's kernel, with its defaults filled in.
func (m *svmModel) Kernel() kernels.Kernel { return m.vectors.Kernel() }

// Support returns the rows of the training set, counted from 0, that are support
// vectors of any machine. In a classifier they are grouped by class. A LIBSVM
// file does not say which rows they were, so its vectors are numbered in order,
// unless its kernel is precomputed.
func (m *svmModel) Support() []int { return slices.Clone(m.support) }

// SupportVectors returns a copy of the points that Support lists. With a
// precomputed kernel, each is a sparse vector with a 1 in that point's column.
func (m *svmModel) SupportVectors() dataset.Points { return m.vectors.SupportVectors() }

// Machines returns the model's decision functions. There is one, unless the
// model is a classifier of more than two classes.
func (m *svmModel) Machines() []Machine {
	machines, sizes := make([]Machine, len(m.bias)), make([]int, len(m.bias))
	m.exact.terms(func(t, _ int, _ float64) { sizes[t]++ })
	for t, size := range sizes {
		machines[t] = Machine{
			Support: slices.Grow([]int(nil), size), Coefficients: slices.Grow([]float64(nil), size),
			Intercept: m.bias[t], Objective: m.dual[t], Primal: m.dualityGap[t] - m.dual[t], DualityGap: m.dualityGap[t],
			Epsilon: m.epsilon,
		}
	}
	for t, steps := range m.iterations {
		machines[t].Iterations = steps
	}
	m.exact.terms(func(t, vector int, c float64) {
		machines[t].Support = append(machines[t].Support, m.support[vector])
		machines[t].Coefficients = append(machines[t].Coefficients, c)
	})
	return machines
}

// MachineValues returns f(x), with a row for each point and a column for each machine.
func (m *svmModel) MachineValues(ctx context.Context, x dataset.Points) (*mat.Dense, error) {
	if m == nil {
		return nil, errNoModel
	}
	return m.exact.table(ctx, x, len(m.bias), func(dst, f *points.Dense) {
		for t := range f.Rows {
			for j, value := range f.Row(t) {
				dst.Row(j)[t] = value
			}
		}
	})
}

// Distances returns the signed distance f(x)/‖w‖ from each machine's boundary, in
// the kernel's feature space. It has the shape of MachineValues.
func (m *svmModel) Distances(ctx context.Context, x dataset.Points) (*mat.Dense, error) {
	margins, err := m.Margins(ctx)
	if err != nil {
		return nil, err
	}
	if t := points.FirstNonFinite(margins); t >= 0 {
		return nil, fmt.Errorf("machine %d is constant, so it has no boundary to measure from", t)
	}
	f, err := m.MachineValues(ctx, x)
	if err != nil {
		return nil, err
	}
	for j := range f.RawMatrix().Rows {
		floats.Mul(f.RawRowView(j), margins)
	}
	return f, nil
}

// Margins returns 1/‖w‖ for each machine: the distance from its boundary to
// f = ±1, or half the width of the street. It is +Inf for a constant machine. With
// an indefinite kernel, ‖w‖² stands for its absolute value.
//
// A fit knows its margins. A model from a LIBSVM file computes them when first asked.
func (m *svmModel) Margins(ctx context.Context) ([]float64, error) {
	if m == nil {
		return nil, errNoModel
	}
	if m.knownNorms() == nil {
		if isPrecomputed(m.vectors.kernel) {
			return nil, errors.New("the margin needs the training matrix, which a LIBSVM model with a precomputed kernel does not hold")
		}
		norms, err := m.exact.norms(ctx)
		if err != nil {
			return nil, err
		}
		m.norms.Store(&norms)
	}
	margins := slices.Clone(m.knownNorms())
	for t, norm := range margins {
		margins[t] = 1 / norm
	}
	return margins, nil
}

func (m *svmModel) knownNorms() []float64 {
	if norms := m.norms.Load(); norms != nil {
		return *norms
	}
	return nil
}

// W returns the weights of a model whose kernel is [kernels.Linear], with a row
// for each machine and a column for each feature, so that f(x) = w·x + Intercept.
func (m *svmModel) W() (*mat.Dense, error) {
	if m == nil {
		return nil, errNoModel
	}
	if _, linear := m.Kernel().(kernels.Linear); !linear {
		return nil, fmt.Errorf("only a linear kernel has a weight for each feature, and this one is %v", m.Kernel())
	}
	x := points.ToSparse(m.vectors.x.(points.Vectors))
	if x.Cols == 0 {
		return nil, errors.New("the points have no features")
	}
	if err := m.vectors.options.request().Require("w", 8*float64(len(m.bias))*float64(x.Cols), "use the coefficients of Machines with SupportVectors"); err != nil {
		return nil, err
	}
	w := mat.NewDense(len(m.bias), x.Cols, nil)
	m.exact.terms(func(t, vector int, c float64) {
		index, value := x.Row(vector)
		row := w.RawRowView(t)
		for k, j := range index {
			row[j] += c * value[k]
		}
	})
	return w, nil
}
