package pipeline

import (
	"strconv"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/param"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// chooseScale decides Auto.
func (p *Problem) chooseScale() Scale {
	r := p.recipe
	k := r.Kernel
	switch {
	case r.Scale != "" && r.Scale != Auto:
		return r.Scale
	case p.layout.format != dataset.Table || p.layout.precomputed || r.Solver == Spline:
		return None
	case lower.Uses[kernels.ChiSquared](k) || lower.Uses[kernels.AdditiveChiSquared](k) || lower.Uses[kernels.Intersection](k) ||
		lower.Uses[kernels.Hellinger](k) || lower.Uses[kernels.Pyramid](k):
		return None
	}
	return Standard
}

// keptUnits returns, for each of the encoded features, whether it is only to be centred. That is so where one number in the file's
// units must serve several that scaling would stretch unequally, as a period or a length scale that a GP will optimise
// must, and where a search's grid gives such a number.
func (p *Problem) keptUnits(e *encoder, width int) ([]bool, error) {
	owners := e.owners()
	k, err := numberColumns(p.recipe.Kernel, owners)
	if err != nil {
		return nil, err
	}
	kept := make([]bool, width)
	for _, q := range kernels.Describe(k) {
		if q.Value == 0 && !p.recipe.limits(q) || q.Kind != param.Period && (q.Kind != param.LengthScale || q.PerFeature || !p.recipe.optimizes()) {
			continue
		}
		if shared := columnsOf(q, width); len(shared) > 1 {
			for _, j := range shared {
				kept[j] = true
			}
		}
	}
	for j := 0; j < width && p.gridUnits != nil; j++ {
		kept[j] = kept[j] || p.gridUnits[ownerOf(j, owners)]
	}
	return kept, nil
}

// lengthFactor returns what scaling multiplies a hyperparameter by. The features that share one have the same scale.
func (e *encoder) lengthFactor(q param.Info) float64 {
	switch {
	case !q.IsLength() || !e.scales():
		return 1
	case q.PerFeature:
		return 1 / e.scaling.Scale[q.Feature]
	}
	return 1 / e.scaling.Scale[columnsOf(q, 1)[0]]
}

// columnsOf returns the features that a hyperparameter's kernel sees, among points of the given width.
func columnsOf(q param.Info, width int) []int {
	if q.Columns == nil {
		return points.Range(0, width)
	}
	return q.Columns
}

// ownerOf names encoded feature j in a way that holds in every fold.
func ownerOf(j int, owners []string) string {
	if owners == nil {
		return strconv.Itoa(j)
	}
	return owners[j]
}

// scaledKernel rewrites a kernel that has the file's columns and units for the encoded and scaled features.
func (e *encoder) scaledKernel(k kernels.Kernel) (kernels.Kernel, error) {
	k, err := numberColumns(k, e.owners())
	if err != nil {
		return nil, err
	}
	factors := make([]float64, len(e.scaling.Scale))
	for j, s := range e.scaling.Scale {
		factors[j] = 1 / s
	}
	return lower.Rescale(k, factors)
}

// fileKernel undoes scaledKernel.
func (e *encoder) fileKernel(k kernels.Kernel) kernels.Kernel {
	return withNames(e.inFileUnits(k), e.owners())
}

// inFileUnits undoes the scaling of a kernel. A default period has no single value in the
// units of unequal features, so such a kernel comes back as it is.
func (e *encoder) inFileUnits(k kernels.Kernel) kernels.Kernel {
	restored, err := lower.Rescale(k, e.scaling.Scale)
	if err != nil || !e.scales() {
		return k
	}
	// The trip there and back must not turn 1 into 0.9999999999999999.
	const digits = 15
	var values []float64
	for _, q := range kernels.Describe(restored) {
		if q.IsLength() {
			q.Value, _ = strconv.ParseFloat(strconv.FormatFloat(q.Value, 'g', digits, 64), 64)
		}
		values = append(values, q.Value)
	}
	if rounded := lower.WithParams(restored, values); rounded != nil {
		restored = rounded
	}
	return lower.ShareLengthScales(restored)
}
