package solvers

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

const (
	// minScreenedValues is the number of kernel values below which loading the
	// vectors in a second precision costs more than it saves.
	minScreenedValues = 1 << 20
	// screenRoundoffs is the allowance, in float32 roundoffs, for each term of a decision value.
	screenRoundoffs = 32
	// maxScreenSlack is the uncertainty, in margins, beyond which too many points would be done twice.
	maxScreenSlack = 0.5
)

// label returns the label that wins at each of a caller's points.
//
// A label needs less precision than a decision value. Where float32's error can
// be estimated, every point is tried in float32, and only those that the error
// could give to another class are done again in float64.
func (m *svm) label(ctx context.Context, x points.Set, e election) ([]int, error) {
	z, err := points.From(x)
	if err != nil {
		return nil, err
	}
	labels := make([]int, points.Len(z.Set))
	doubtful := m.screen(ctx, z.Set, e, labels)
	if len(doubtful) < len(labels) {
		z.Set = points.Subset(z.Set, doubtful)
	}
	err = m.exact.each(ctx, z.Set, func(f *points.Dense, j0 int) {
		for j, class := range leaders(e.standing(f, nil, 0)) {
			labels[doubtful[j0+j]] = e.labels[class]
		}
	})
	if err != nil {
		return nil, err
	}
	return labels, nil
}

// screen sets the labels that float32 can settle, and returns the other rows.
func (m *svm) screen(ctx context.Context, z points.Set, e election, labels []int) (doubtful []int) {
	slack := m.float32Slack(len(labels))
	if slack == nil {
		return points.Range(0, len(labels))
	}
	err := m.rough.each(ctx, z, func(f *points.Dense, j0 int) {
		worst, best := e.standing(f, slack, -1), e.standing(f, slack, +1)
		for j, class := range leaders(worst) {
			labels[j0+j] = e.labels[class]
			for rival := range best.Rows {
				if rival != class && best.Row(rival)[j] >= worst.Row(class)[j] {
					doubtful = append(doubtful, j0+j)
					break
				}
			}
		}
	})
	if err != nil { // float64 either copes or meets the same error
		return points.Range(0, len(labels))
	}
	return doubtful
}

// float32Slack returns how far float32 may move each machine's values, or nil if
// this many points are not worth screening.
//
// An RBF value is at most 1, and errs by a few roundoffs of 1 + γ‖x‖² wherever the
// query lies. The errors of different vectors add in quadrature.
func (m *svm) float32Slack(queries int) []float64 {
	gamma, isRBF := rbfGamma(m.vectors.kernel)
	_, isVectors := m.vectors.x.(points.Vectors)
	if !isRBF || !isVectors || m.vectors.options.Precision != accel.Float64 || float64(queries)*float64(len(m.support)) < minScreenedValues {
		return nil
	}
	perTerm := screenRoundoffs * 0x1p-24 * (1 + gamma*largestSquaredNorm(m.vectors.x))
	slack := make([]float64, len(m.bias))
	m.exact.terms(func(t, _ int, c float64) { slack[t] += c * c })
	for t, squares := range slack {
		if slack[t] = perTerm * math.Sqrt(squares); !(slack[t] < maxScreenSlack) {
			return nil
		}
	}
	return slack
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
