package solvers

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/multiclass"
)

const (
	// minNarrowValues is the number of kernel values below which loading the
	// vectors in a second precision costs more than it saves.
	minNarrowValues = 1 << 20
	// termRoundoffs is the allowance for each term of a decision value.
	termRoundoffs = 32
	// maxLabelError is the uncertainty, in margins, beyond which too many points would be done twice.
	maxLabelError = 0.5
)

// label returns the label that wins at each of a caller's points.
//
// A label needs less precision than a decision value. Where float32's error can
// be estimated, every point is tried in float32, and only those that the error
// could give to another class are done again in float64.
func (m *svmModel) label(ctx context.Context, x points.Set, rule multiclass.Rule) ([]int, error) {
	z, err := points.From(x)
	if err != nil {
		return nil, err
	}
	labels := make([]int, points.Len(z.Set))
	uncertain, err := m.labelInFloat32(ctx, z.Set, rule, labels)
	if err != nil {
		return nil, err
	}
	if len(uncertain) < len(labels) {
		z.Set = points.Subset(z.Set, uncertain)
	}
	err = m.exact.each(ctx, z.Set, func(f *points.Dense, j0 int) {
		for j, label := range rule.Predict(f) {
			labels[uncertain[j0+j]] = label
		}
	})
	if err != nil {
		return nil, err
	}
	return labels, nil
}

// labelInFloat32 sets the labels that float32 can settle, and returns the other rows.
func (m *svmModel) labelInFloat32(ctx context.Context, z points.Set, rule multiclass.Rule, labels []int) (uncertain []int, err error) {
	bounds := m.float32Errors(len(labels))
	if bounds == nil {
		return points.Range(0, len(labels)), nil
	}
	doubted := make([]bool, len(labels))
	err = m.narrow.each(ctx, z, func(f *points.Dense, j0 int) {
		found, doubts := rule.PredictWithin(f, bounds)
		copy(labels[j0:], found)
		for _, j := range doubts {
			doubted[j0+j] = true
		}
	})
	if errors.Is(err, compute.ErrOverflow) { // float64 may cope
		return points.Range(0, len(labels)), nil
	}
	return slices.DeleteFunc(points.Range(0, len(labels)), func(j int) bool { return !doubted[j] }), err
}

// float32Errors returns how far float32 may move each machine's values, or nil if
// it is not worth trying on this many points.
//
// An RBF value is at most 1, and errs by a few roundoffs of 1 + γ‖x‖² wherever the
// query lies. The errors of different vectors add in quadrature.
func (m *svmModel) float32Errors(queries int) []float64 {
	gamma, isRBF := rbfGamma(m.vectors.kernel)
	_, isVectors := m.vectors.x.(points.Vectors)
	if !isRBF || !isVectors || m.exact.together != nil || m.vectors.options.Precision != accel.Float64 || float64(queries)*float64(len(m.support)) < minNarrowValues {
		return nil
	}
	perTerm := termRoundoffs * (1 + gamma*largestSquaredNorm(m.vectors.x))
	bounds := make([]float64, len(m.bias))
	m.exact.terms(func(t, _ int, c float64) { bounds[t] += c * c })
	for t, squares := range bounds {
		value := job.Sensitivity{Gain: perTerm * math.Sqrt(squares), Allowed: maxLabelError}
		if value.Precision() != compute.Float32 {
			return nil
		}
		bounds[t] = value.Error(compute.Float32)
	}
	return bounds
}

// rbfGamma returns γ if k is an RBF kernel with one length scale.
func rbfGamma(k kernels.Kernel) (gamma float64, ok bool) {
	rbf, ok := k.(kernels.RBF)
	return cmp.Or(rbf.Gamma, 0.5/(rbf.LengthScale*rbf.LengthScale)), ok && len(rbf.LengthScales) == 0
}

func largestSquaredNorm(x points.Set) (largest float64) {
	for i := range points.Len(x) {
		_, row := points.StoredValues(x, i)
		largest = max(largest, floats.Dot(row, row))
	}
	return largest
}

func inFloat32(o Options) Options {
	o.Precision = accel.Float32
	return o
}
