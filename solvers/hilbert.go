package solvers

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// inHilbertSpace is a model made of functions Σᵢ cᵢ·k(xᵢ,·).
type inHilbertSpace interface {
	Kernel() kernels.Kernel
	// functions returns them without their intercepts.
	functions() machineSet
}

func (e *expansion) functions() machineSet {
	bare := newExpansion(e.kernel, e.x, e.coef, nil, e.options)
	return machineSet{
		blocks:  []vectorBlock{{bare, 0, points.Range(0, e.coef.Rows)}},
		bias:    bare.offset,
		options: e.options,
	}
}

func (m *svmModel) functions() machineSet {
	s := m.exact
	s.bias = make([]float64, len(s.bias))
	return s
}

// InnerProducts returns ⟨f_s, g_t⟩ at row s and column t, in the Hilbert space of
// the kernel that the two models share:
//
//	⟨Σᵢ αᵢ·k(xᵢ,·), Σⱼ βⱼ·k(zⱼ,·)⟩ = Σᵢⱼ αᵢ·βⱼ·k(xᵢ,zⱼ).
//
// A model has a function for each target, machine, column of Decision or
// component. Intercepts and a GP's prior mean are no part of them.
func InnerProducts(ctx context.Context, f, g Model) (*mat.Dense, error) {
	left, err := asFunctions(f)
	if err != nil {
		return nil, err
	}
	right, err := asFunctions(g)
	if err != nil {
		return nil, err
	}
	if left.Kernel().String() != right.Kernel().String() {
		return nil, fmt.Errorf("the models are in different spaces: their kernels are %v and %v", left.Kernel(), right.Kernel())
	}
	fs, gs := left.functions(), right.functions()
	if err := job.RequireResult(len(fs.bias), len(gs.bias), 8, "use models with fewer functions"); err != nil {
		return nil, err
	}
	out := mat.NewDense(len(fs.bias), len(gs.bias), nil)
	for _, b := range fs.blocks {
		// ⟨k(x,·), g⟩ = g(x)
		err := gs.inOrder(ctx, b.x, func(values *points.Dense, j0 int) {
			for r, s := range b.machines {
				for t := range values.Rows {
					out.RawRowView(s)[t] += floats.Dot(b.coef.Row(r)[j0:j0+values.Cols], values.Row(t))
				}
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}

// Norms returns ‖f‖ = √⟨f,f⟩ for each of the model's functions, as [InnerProducts]
// describes them. With an indefinite kernel, ⟨f,f⟩ stands for its absolute value.
func Norms(ctx context.Context, m Model) ([]float64, error) {
	f, err := asFunctions(m)
	if err != nil {
		return nil, err
	}
	return f.functions().norms(ctx)
}

func asFunctions(m Model) (inHilbertSpace, error) {
	if err := checkModel(m); err != nil {
		return nil, err
	}
	f, ok := m.(inHilbertSpace)
	if !ok {
		return nil, fmt.Errorf("a %T is not a sum of kernel functions", m)
	}
	if _, ok := f.Kernel().(kernels.Precomputed); ok {
		return nil, errors.New("the model does not keep its precomputed kernel values: multiply its coefficients by the Gram matrix")
	}
	return f, nil
}
