// Package bridge is what the Python package asks of the library: calls by name, which take
// settings as JSON and arrays in place, and answer with JSON, arrays and perhaps a model.
package bridge

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/points"
)

// Call is the arguments of a call. Those that it does not take are nil.
type Call struct {
	Model    any // a solvers.Model, or a *pipeline.Model
	Settings []byte
	X        points.Set
	// Y has a row for each point. A class is given by its place among the names in the settings.
	Y points.Set
	// Weights has one for each point or, for a Gaussian process, its noise variance.
	Weights points.Set
	// Folds lists the training rows and then the test rows of each.
	Folds points.Set
}

var calls = map[string]func(context.Context, Call, *Reply) error{
	"backends":      backends,
	"fit":           fit,
	"search":        search,
	"likelihood":    likelihood,
	"factor":        factor,
	"predict":       predict,
	"decision":      decision,
	"machines":      machines,
	"vectors":       vectors,
	"probabilities": probabilities,
	"transform":     transform,
	"std":           std,
	"covariance":    covariance,
	"latent":        latent,
	"move":          move,
	"write":         write,
	"read":          read,
	"save":          save,
	"load":          load,
	"answer":        answer,
}

// Run makes the named call on what arguments returns. A panic would end the interpreter, so it becomes the reply's error.
func Run(name string, arguments func() (context.Context, Call)) (r *Reply) {
	r = new(Reply)
	defer func() {
		if p := recover(); p != nil {
			stack := debug.Stack()
			if shared, ok := p.(*accel.PanicError); ok {
				p, stack = shared.Value, shared.Stack
			}
			r = &Reply{Error: &Error{Kind: "fault", Message: fmt.Sprintf("a fault in Mercer's %s: %v\n%s", name, p, stack)}}
		}
	}()
	ctx, call := arguments()
	r.setError(calls[name](ctx, call, r))
	return r
}

// decode reads JSON into v. A field that v lacks is an error, so that no setting is dropped unseen.
func decode(text []byte, v any) error {
	d := json.NewDecoder(bytes.NewReader(text))
	d.DisallowUnknownFields()
	return d.Decode(v)
}

// values returns the numbers of a dense array, or nil if there is none.
func values(a points.Set) []float64 {
	if a == nil {
		return nil
	}
	return a.(*points.Dense).Data
}

func backends(ctx context.Context, _ Call, r *Reply) error {
	var usable []accel.Backend
	for _, status := range accel.Backends() {
		if status.Available {
			usable = append(usable, status.Name)
		}
	}
	r.put("backends", usable)
	return ctx.Err()
}
