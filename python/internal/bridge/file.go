package bridge

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

// move answers with the same model under other options.
func move(_ context.Context, c Call, r *Reply) error {
	var o solvers.Options
	err := decode(c.Settings, &o)
	if m, ok := c.Model.(*pipeline.Model); ok {
		o.Precision = m.Fitted().Report().Precision
		r.Model = m.Move(o)
	} else {
		r.Model = solvers.Move(c.Model.(solvers.Model), o)
	}
	return err
}

// write gives the bytes of a model's file, which is what a pickle holds.
func write(_ context.Context, c Call, r *Reply) (err error) {
	var file bytes.Buffer
	if m, ok := c.Model.(*pipeline.Model); ok {
		err = m.Write(&file)
	} else {
		err = solvers.Write(&file, c.Model.(solvers.Model))
	}
	putArray(r, "result", file.Bytes())
	return err
}

// read undoes write. X is one string of the bytes, and the settings say whether they are a pipeline's.
func read(_ context.Context, c Call, r *Reply) (err error) {
	var isPipeline bool
	if err := decode(c.Settings, &isPipeline); err != nil {
		return err
	}
	if file := strings.NewReader(c.X.(points.Strings)[0]); isPipeline {
		r.Model, err = pipeline.Read(file)
	} else {
		r.Model, err = solvers.Read(file)
	}
	return err
}

// save writes a model to the path in X. One of package solvers gets the origin in the settings.
func save(_ context.Context, c Call, _ *Reply) (err error) {
	m, ok := c.Model.(*pipeline.Model)
	if !ok {
		var origin pipeline.Origin
		if err := decode(c.Settings, &origin); err != nil {
			return err
		}
		if m, err = pipeline.Adopt(c.Model.(solvers.Model), origin); err != nil {
			return err
		}
	}
	return m.Save(c.X.(points.Strings)[0])
}

// load answers with the model at the path in X, and says what it takes and gives.
func load(_ context.Context, c Call, r *Reply) error {
	m, err := pipeline.Load(c.X.(points.Strings)[0])
	if err != nil {
		return err
	}
	info := m.Info()
	var features []string
	for _, f := range info.Features {
		features = append(features, f.Name)
	}
	r.Model = m
	r.put("solver", info.Solver)
	r.put("classes", info.Classes)
	r.put("features", features)
	r.put("header", info.Header)
	r.put("numeric", !slices.ContainsFunc(info.Features, func(f pipeline.Feature) bool { return f.Categories != nil || f.Date }))
	r.put("strings", info.Width == 0 && len(features) == 1)
	if info.Kernel != nil {
		r.put("kernel", info.Kernel.String())
	}
	return nil
}
