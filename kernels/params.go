package kernels

import (
	"fmt"
	"strconv"

	"github.com/mercer-go/mercer/internal/param"
)

// Param is a hyperparameter: a setting that varies continuously.
type Param struct {
	// Name joins the kernel and the setting as they print: "rbf.gamma",
	// "matern.lengthscale[0]", or "scale" for the factor of a [Scaled]. Kernels
	// that occur more than once are numbered from the left: "rbf2.gamma", "scale1".
	Name string
	// Value is 0 for a setting left to its default: see [Resolve].
	Value float64
}

// Params returns the hyperparameters of k in the order that they print, or nil
// if k is nil or too large.
func Params(k Kernel) []Param {
	var params []Param
	for _, p := range Describe(k) {
		params = append(params, Param{p.Name, p.Value})
	}
	return params
}

// Describe is [Params] with what Mercer's own solvers need to know of each
// hyperparameter. The fields of its result may change from one release to the next.
func Describe(k Kernel) (params []param.Info) {
	if _, err := editParams(k, func(p param.Info, _ *float64) { params = append(params, p) }); err != nil {
		return nil
	}
	return params
}

// WithParams returns a copy of k with the named hyperparameters replaced.
func WithParams(k Kernel, params ...Param) (Kernel, error) {
	values := make(map[string]float64, len(params))
	for _, p := range params {
		values[p.Name] = p.Value
	}
	var names []string
	k, err := editParams(k, func(p param.Info, field *float64) {
		names = append(names, p.Name)
		if value, ok := values[p.Name]; ok {
			*field = value
			delete(values, p.Name)
		}
	})
	if err != nil {
		return nil, err
	}
	for _, p := range params {
		if _, ok := values[p.Name]; ok {
			return nil, fmt.Errorf("kernel has no hyperparameter %q: it has %q", p.Name, names)
		}
	}
	if err := Validate(k); err != nil {
		return nil, err
	}
	return k, nil
}

// editParams returns a copy of k in which visit has seen, and may have set, each hyperparameter.
func editParams(k Kernel, visit func(p param.Info, field *float64)) (Kernel, error) {
	total, seen := map[string]int{}, map[string]int{}
	if _, err := edit(k, func(f form) error { total[f.name]++; return nil }); err != nil {
		return nil, err
	}
	return edit(k, func(f form) error {
		owner := f.name
		if seen[f.name]++; total[f.name] > 1 {
			owner += strconv.Itoa(seen[f.name])
		}
		for _, s := range f.settings {
			if !s.varies() {
				continue
			}
			p := param.Info{Name: owner + "." + s.key, Value: s.get(), Kind: s.kind, Kernel: f.value(), Owner: owner, Key: s.key, Columns: f.columns}
			if f.name == s.key { // "scale" and not "scale.scale"
				p.Name = owner
			}
			name, list := p.Name, s.list()
			if len(list) == 0 {
				visit(p, s.number)
			}
			for j := range list {
				p.Name, p.Value, p.PerFeature, p.Feature = name+"["+strconv.Itoa(j)+"]", list[j], true, j
				if j < len(f.columns) {
					p.Feature = f.columns[j]
				}
				visit(p, &list[j])
			}
		}
		return nil
	})
}
