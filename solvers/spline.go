package solvers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/modelfile"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/spline"
)

// Spline is the cubic smoothing spline: the function of one variable that minimises
//
//	Σᵢ wᵢ·(yᵢ − f(xᵢ))² + λ·∫f″(x)² dx,
//
// where wᵢ is the point's weight, from [dataset.WithWeights]. The x may be tied
// and in any order. Once they are sorted a fit takes O(n) time and memory, in
// float64 on one core, whatever the backend. A search may vary "lambda".
type Spline struct {
	// Lambda is λ, in the units of x³. By default it minimises [SplineModel.GCV].
	Lambda  float64
	Options Options
}

// Fit trains on the points x, which have one feature, with targets y.
func (s Spline) Fit(ctx context.Context, x dataset.Points, y []float64) (*SplineModel, error) {
	return enter(ctx, s, &s.Options, undivided, examples{x: x, y: points.RowVector(y)}, func(ctx context.Context, _ site, data examples) (*SplineModel, error) {
		return s.train(ctx, data.x, data.y.Row(0))
	})
}

func (s Spline) train(ctx context.Context, x dataset.Points, y []float64) (*SplineModel, error) {
	start := time.Now()
	data, err := trainingSet(x, len(y))
	if err != nil {
		return nil, err
	}
	if err := errors.Join(ctx.Err(), checkTargets(y), checkNonNegative("Lambda", s.Lambda)); err != nil {
		return nil, err
	}
	abscissae, err := oneFeature(data.Set)
	if err != nil {
		return nil, err
	}
	problem, err := spline.New(ctx, abscissae, y, data.Weights)
	if err != nil {
		return nil, err
	}
	m := &SplineModel{fitted: fitted{Report{Backend: accel.Generic, Precision: accel.Float64, Method: "state-space", Converged: true}}}
	m.report.Reason = "generic, since a spline takes O(n) time on one core"
	if s.Lambda > 0 {
		m.fit, err = problem.Solve(ctx, s.Lambda)
	} else {
		m.fit, m.report.Iterations, err = problem.Tune(ctx, func(tried int) { s.Options.tell(Progress{Stage: "gcv", Done: tried}) })
	}
	if err != nil {
		return nil, err
	}
	m.report.Time = time.Since(start)
	return m, nil
}

// oneFeature returns the only feature of each point.
func oneFeature(x points.Set) ([]float64, error) {
	vectors, ok := x.(points.Vectors)
	_, sparse := x.(*points.Sparse)
	n, d := x.Dims()
	if !ok || d > 1 || d == 0 && n > 0 && !sparse {
		return nil, fmt.Errorf("a spline is a function of one number, and the points are %s: choose one feature", points.Describe(x))
	}
	values := make([]float64, n)
	if m := points.ToDense(vectors); d == 1 {
		for i := range values {
			values[i] = m.Row(i)[0]
		}
	}
	return values, nil
}

func (s Spline) fit(ctx context.Context, x dataset.Points, y []float64) (Predictor[float64], error) {
	return s.Fit(ctx, x, y)
}

func (s Spline) edit(change func(settings)) Solver[float64] {
	change(settings{options: &s.Options, numbers: map[string]*float64{"lambda": &s.Lambda}})
	return s
}

// SplineModel is a fitted [Spline], and a [Regressor]. It is a cubic between
// neighbouring training points and a straight line beyond them.
type SplineModel struct {
	fitted
	fit spline.Fit
}

// Predict returns f(x) for each point.
func (m *SplineModel) Predict(ctx context.Context, x dataset.Points) ([]float64, error) {
	if err := checkModel(m); err != nil {
		return nil, err
	}
	const betweenChecks = 1 << 16 // points evaluated between looks at ctx
	data, err := points.From(x)
	if err != nil {
		return nil, err
	}
	values, err := oneFeature(data.Set)
	if err != nil {
		return nil, err
	}
	for i, v := range values {
		if i%betweenChecks == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		values[i] = m.fit.At(v)
	}
	if i := points.FirstNonFinite(values); i >= 0 {
		return nil, fmt.Errorf("the spline overflows at point %d, which is too far from the training points", i)
	}
	return values, nil
}

// Lambda returns the λ that was given or chosen.
func (m *SplineModel) Lambda() float64 { return m.fit.Lambda }

// DegreesOfFreedom returns the trace of the matrix A that takes the targets to
// their fitted values: from 2 for a straight line to the number of distinct x.
func (m *SplineModel) DegreesOfFreedom() float64 { return m.fit.Freedom }

// GCV returns the generalised cross-validation score n·Σᵢ wᵢ·(yᵢ − f(xᵢ))² / (n − tr A)²,
// where n counts the points of positive weight.
func (m *SplineModel) GCV() float64 { return m.fit.GCV }

func (m *SplineModel) moved(Options) Model { return m }

func (m *SplineModel) encode(f *modelfile.File) string {
	f.PutFloats("knots", m.fit.X)
	f.PutFloats("values", m.fit.Value)
	f.PutFloats("slopes", m.fit.Slope)
	f.PutFloat("lambda", m.fit.Lambda)
	f.PutFloat("freedom", m.fit.Freedom)
	f.PutFloat("gcv", m.fit.GCV)
	return "spline"
}

func decodeSpline(d *decoder) Model {
	c := spline.Curve{X: d.Floats("knots"), Value: d.Floats("values"), Slope: d.Floats("slopes")}
	n, rising := len(c.X), true
	for i := 1; i < n; i++ {
		rising = rising && c.X[i-1] < c.X[i]
	}
	d.Require(n > 0 && rising && len(c.Value) == n && len(c.Slope) == n, "a spline needs rising knots, each with a value and a slope")
	return &SplineModel{d.fitted, spline.Fit{Curve: c, Lambda: d.Float("lambda"), Freedom: d.Float("freedom"), GCV: d.Float("gcv")}}
}
