package bridge

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/solvers"
)

// Each of these calls answers with an array called "result".

// predict gives the place of each point's class, ±1 for a one-class model, or a regression's values.
func predict(ctx context.Context, c Call, r *Reply) error {
	switch m := c.Model.(type) {
	case interface {
		PredictMulti(context.Context, dataset.Points) (*mat.Dense, error)
	}:
		return r.result(m.PredictMulti(ctx, c.X))
	case solvers.Regressor:
		y, err := m.Predict(ctx, c.X)
		putArray(r, "result", y)
		return err
	}
	labels, err := c.Model.(solvers.Predictor[int]).Predict(ctx, c.X)
	if m, ok := c.Model.(solvers.Classifier); ok {
		classes := m.Classes()
		for i, label := range labels {
			labels[i], _ = slices.BinarySearch(classes, label)
		}
	}
	putArray(r, "result", labels)
	return err
}

func (r *Reply) result(m *mat.Dense, err error) error {
	r.putMatrix("result", m)
	return err
}

func decision(ctx context.Context, c Call, r *Reply) error {
	d, err := c.Model.(interface {
		Decision(context.Context, dataset.Points) (*mat.Dense, error)
	}).Decision(ctx, c.X)
	if err == nil && countsVotes(c.Model) {
		restateVotes(d)
	}
	return r.result(d, err)
}

func countsVotes(model any) bool {
	m, ok := model.(*solvers.SVCModel)
	return ok && m.Multiclass() == solvers.OneVsOne
}

// restateVotes turns an SVC's decision values for three or more classes into scikit-learn's. Ours are the votes,
// plus ½ for the winner, plus a fraction within ±¼. Its own have no ½, and the same fraction stretched to ±⅓.
func restateVotes(d *mat.Dense) {
	rows, classes := d.Dims()
	for i := 0; i < rows && classes > 1; i++ {
		row := d.RawRowView(i)
		row[floats.MaxIdx(row)] -= 0.5
		for class, value := range row {
			votes := math.Round(value)
			row[class] = votes + (value-votes)*4/3
		}
	}
}

func machines(ctx context.Context, c Call, r *Reply) error {
	return r.result(c.Model.(*solvers.SVCModel).MachineValues(ctx, c.X))
}

func probabilities(ctx context.Context, c Call, r *Reply) error {
	return r.result(c.Model.(interface {
		Probabilities(context.Context, dataset.Points) (*mat.Dense, error)
	}).Probabilities(ctx, c.X))
}

func transform(ctx context.Context, c Call, r *Reply) error {
	return r.result(c.Model.(*solvers.PCAModel).Transform(ctx, c.X))
}
