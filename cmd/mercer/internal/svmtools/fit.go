package svmtools

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers"
)

// fit trains the model that s describes, and prints its result lines.
func (s settings) fit(ctx context.Context, data examples, c *console) (m model, err error) {
	var groups classes
	var y []int
	if s.classifies() {
		groups = groupClasses(data.y)
		m.labels, m.codes, y = groups.labels, classCodes(len(groups.labels)), make([]int, len(data.y))
		for class, rows := range groups.rows {
			for _, i := range rows {
				y[i] = m.codes[class]
			}
		}
		s.nu = min(s.nu, groups.maxNu()) // a fold's classes can be less even than the file's
	}
	if len(m.labels) == 1 {
		c.printf("WARNING: training data in only one class, which the model will always predict.\nTotal nSV = 0\n")
		return m, nil
	}

	m.machines, err = s.solve(ctx, data, y, m)
	switch {
	case errors.Is(err, solvers.ErrNotConverged):
		c.warnf("a fit stopped short of -e %v, and is used as it stands: scale the features, or lower C", s.tolerance)
	case errors.Is(err, solvers.ErrClass):
		return m, fmt.Errorf("%w (classes %v are the labels %v)", err, m.codes, m.labels)
	case err != nil:
		return m, err
	}
	s.printFit(c, m, groups, len(data.y))
	return m, nil
}

// classCodes returns the labels under which a solver keeps k classes in the order that
// they are given in. It sorts them, and of two it puts the larger first.
func classCodes(k int) []int {
	codes := points.Range(0, k)
	if k == 2 {
		slices.Reverse(codes)
	}
	return codes
}

// solve runs the solver. For a classifier, y holds the codes that m gives its classes.
func (s settings) solve(ctx context.Context, data examples, y []int, m model) (machines, error) {
	k, probability := s.kernel(), s.probability == 1
	o := solvers.Options{Cache: int64(math.Ceil(min(s.cacheMiB, 1<<40) * (1 << 20)))}
	switch s.svmType {
	case cSVC:
		weights := map[int]float64{}
		for class, label := range m.labels {
			weights[m.codes[class]] = s.weight(label)
		}
		return solvers.SVC{Kernel: k, C: s.c, ClassWeights: weights, Probability: probability, Tolerance: s.tolerance, Options: o}.Fit(ctx, data.x, y)
	case nuSVC:
		return solvers.NuSVC{Kernel: k, Nu: s.nu, Probability: probability, Tolerance: s.tolerance, Options: o}.Fit(ctx, data.x, y)
	case oneClass:
		return solvers.OneClass{Kernel: k, Nu: s.nu, Probability: probability, Tolerance: s.tolerance, Options: o}.Fit(ctx, data.x)
	case epsilonSVR:
		return solvers.SVR{Kernel: k, C: s.c, Epsilon: s.epsilon, Probability: probability, Tolerance: s.tolerance, Options: o}.Fit(ctx, data.x, data.y)
	}
	return solvers.NuSVR{Kernel: k, C: s.c, Nu: s.nu, Probability: probability, Tolerance: s.tolerance, Options: o}.Fit(ctx, data.x, data.y)
}
