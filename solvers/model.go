package solvers

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/modelfile"
	"github.com/mercer-go/mercer/internal/points"
)

// Model is the result of a fit. It never changes, is safe for concurrent use,
// and needs no closing. Only this package implements it.
type Model interface {
	// Report says how the model was fitted.
	Report() Report

	// encode adds the model's sections to f, and returns its key in decoders.
	// The report is written for it.
	encode(f *modelfile.File) (kind string)
	// moved returns a copy that computes with other options, and caches nothing yet.
	moved(Options) Model
}

// Target is what is predicted: a number, or the label of a class.
type Target interface{ float64 | int }

// Predictor is a model that gives one target for each point.
type Predictor[Y Target] interface {
	Model
	Predict(ctx context.Context, x dataset.Points) ([]Y, error)
}

// Regressor is a model that predicts numbers.
type Regressor = Predictor[float64]

// Classifier is a model that predicts labels.
type Classifier interface {
	Predictor[int]
	// Classes returns the labels in ascending order.
	Classes() []int
	// Decision returns a row for each point and a column for each class, larger
	// where the class is more likely. For two classes there is one column, which
	// is positive for the second.
	Decision(ctx context.Context, x dataset.Points) (*mat.Dense, error)
}

// PredictOne returns what m predicts for one vector. A model's other methods take one as a [dataset.Row].
func PredictOne[Y Target, T float32 | float64](ctx context.Context, m Predictor[Y], features []T) (Y, error) {
	if err := checkModel(m); err != nil {
		return 0, err
	}
	values, err := m.Predict(ctx, dataset.Row(features))
	if err != nil {
		return 0, err
	}
	return values[0], nil
}

// Move returns a model with m's coefficients that predicts on the backend, and
// with the precision, threads and memory, of o. m stays usable. A backend that
// does not work here is reported by the first prediction.
func Move[M Model](m M, o Options) M {
	if checkModel(m) != nil {
		return m // whose first prediction reports that too
	}
	return m.moved(o).(M)
}

// fitted is the part that every model embeds.
type fitted struct{ report Report }

// Report says how the model was fitted.
func (f fitted) Report() Report { return f.report }

// note adds to the reasons of a model that no caller has yet.
func (f *fitted) note(reason string) { f.report.Reason = clauses(f.report.Reason, reason) }

// columns returns the transpose of m, whose rows are vectors over points, in the
// form that callers get: a row for each point. Without values it is empty.
func columns(m *points.Dense) *mat.Dense {
	if m.Rows == 0 || m.Cols == 0 {
		return &mat.Dense{}
	}
	data := make([]float64, m.Rows*m.Cols)
	for t := range m.Rows {
		for i, v := range m.Row(t) {
			data[i*m.Rows+t] = v
		}
	}
	return mat.NewDense(m.Cols, m.Rows, data)
}
