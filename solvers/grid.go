package solvers

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mercer-go/mercer/kernels"
)

// Grid lists the values to try for each setting. A name is a numeric field of
// the solver in lower case ("c", "nu", "epsilon", "lambda", "noise") or one of
// the kernel's [kernels.Params] ("rbf.gamma", or "gamma" if there is only one).
type Grid map[string][]float64

// LogSpace returns n values from first to last, which are positive, each the
// same multiple of the one before.
func LogSpace(first, last float64, n int) []float64 {
	const digits = 14 // few enough to hide rounding, so that 0.01 is not 0.010000000000000002
	values := make([]float64, max(n, 0))
	for i := range values {
		v := first * math.Exp2(math.Log2(last/first)*float64(i)/float64(max(n-1, 1)))
		values[i], _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64)
	}
	return values
}

// maxCandidates bounds the size of a search.
const maxCandidates = 100_000

// candidate is one point of a search.
type candidate struct {
	kernel kernels.Kernel // nil to keep the solver's
	values map[string]float64
	trial  int // its place among all
}

// lines returns every combination of a kernel and the grid's values, in runs
// that differ only in the setting called path. Names and values ascend.
func (g Grid) lines(choices []kernels.Kernel, path string) ([][]candidate, error) {
	var all []candidate
	for _, k := range choices {
		if err := kernels.Validate(k); err != nil {
			return nil, err
		}
		all = append(all, candidate{kernel: k, values: map[string]float64{}})
	}
	if all == nil {
		all = []candidate{{values: map[string]float64{}}}
	}
	names, run := slices.Sorted(maps.Keys(g)), 1
	if i := slices.Index(names, path); i >= 0 {
		names = append(slices.Delete(names, i, i+1), path)
	}
	for _, name := range names {
		values := slices.Compact(slices.Sorted(slices.Values(g[name])))
		switch {
		case len(values) == 0:
			return nil, badSetting("grid", "the grid has no values for %q", name)
		case math.IsNaN(values[0]):
			return nil, badSetting("grid", "the grid's values for %q include NaN", name)
		case len(values) > maxCandidates/len(all):
			return nil, badSetting("grid", "the grid has more than %d combinations: use fewer values", maxCandidates)
		case name == path:
			run = len(values)
		}
		all = extend(all, name, values)
	}
	for i := range all {
		all[i].trial = i
	}
	return slices.Collect(slices.Chunk(all, run)), nil
}

// extend returns each of the candidates with each value of one more setting.
func extend(candidates []candidate, name string, values []float64) []candidate {
	var out []candidate
	for _, c := range candidates {
		for _, v := range values {
			next := candidate{kernel: c.kernel, values: maps.Clone(c.values)}
			next.values[name] = v
			out = append(out, next)
		}
	}
	return out
}

// configure returns s with the candidate's settings.
func configure[Y Target](s Solver[Y], c candidate) (Solver[Y], error) {
	var err error
	s = s.edit(func(s settings) { err = c.apply(s) })
	return s, err
}

func (c candidate) apply(s settings) error {
	if c.kernel != nil {
		if s.kernel == nil {
			return fmt.Errorf("the solver takes no kernel, so it cannot try %v", c.kernel)
		}
		*s.kernel = c.kernel
	}
	for _, name := range slices.Sorted(maps.Keys(c.values)) {
		if err := s.set(name, c.values[name]); err != nil {
			return err
		}
	}
	return nil
}

func (s settings) set(name string, value float64) error {
	if number := s.numbers[name]; number != nil {
		*number = value
		return nil
	}
	var named []kernels.Param
	known, owners := slices.Sorted(maps.Keys(s.numbers)), map[string]bool{}
	if s.kernel != nil {
		if err := kernels.Validate(*s.kernel); err != nil {
			return err
		}
		for _, p := range kernels.Describe(*s.kernel) {
			if known = append(known, p.Name); p.HasGridName(name) {
				named, owners[p.Owner] = append(named, kernels.Param{Name: p.Name, Value: value}), true
			}
		}
	}
	if len(owners) != 1 {
		return badSetting("grid", "the grid's %q does not name one setting: use one of %s", name, strings.Join(known, ", "))
	}
	k, err := kernels.WithParams(*s.kernel, named...)
	if *s.kernel = k; err != nil {
		return &SettingError{"grid", err}
	}
	return nil
}
