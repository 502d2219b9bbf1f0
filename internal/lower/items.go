package lower

import (
	"context"
	"fmt"
	"reflect"

	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// function is a kernel made by kernels.Func.
type function interface {
	kernels.Kernel
	PointType() reflect.Type
}

// ItemType returns the type of point that the Go functions in k take, or nil if it has none.
func ItemType(k kernels.Kernel) reflect.Type {
	if f, ok := find[function](k); ok {
		return f.PointType()
	}
	return nil
}

func bindFunction(k function, x points.Set) (hostKernel, error) {
	f, err := kernels.Formula[any](k, 0)
	if err != nil {
		return hostKernel{}, err
	}
	training, err := itemsOf(k, x)
	if err != nil {
		return hostKernel{}, err
	}
	against := func(z points.Items) entries {
		return pairwise(func(i, j int) float64 { return f(z[i], training[j]) }, func(i int) float64 { return f(z[i], z[i]) })
	}
	return hostKernel{gram: against(training), query: func(_ context.Context, z points.Set) (entries, error) {
		if rows, ok := x.(*points.Dense); ok {
			if _, err := (domain{x: rows, width: rows.Cols}).admit(z); err != nil {
				return entries{}, err
			}
		}
		items, err := itemsOf(k, z)
		return against(items), err
	}}, nil
}

// itemsOf returns the points of s as values of the type that k takes.
func itemsOf(k function, s points.Set) (points.Items, error) {
	want := k.PointType()
	items := make(points.Items, points.Len(s))
	for i := range items {
		switch s := s.(type) {
		case points.Items:
			if items[i] = s[i]; !points.Holds(want, s[i]) {
				return nil, fmt.Errorf("kernel %v takes points of type %v, but point %d (counting from 0) has type %T", k, want, i, s[i])
			}
		case points.Strings:
			items[i] = s[i]
		case *points.Dense:
			items[i] = s.Row(i)
		case points.Graphs:
			if g := reflect.ValueOf(s[i]); g.CanConvert(want) {
				items[i] = g.Convert(want).Interface()
			}
		}
		if !points.Holds(want, items[i]) {
			return nil, fmt.Errorf("kernel %v takes points of type %v, but the points are %s: make them with dataset.Items", k, want, points.Describe(s))
		}
	}
	return items, nil
}
