package hyper

import (
	"math"
	"slices"

	"github.com/mercer-go/mercer/kernels"
)

// findAmplitudes looks for free variances of which each term of the kernel has exactly one, and adds the noise.
func (b *Box) findAmplitudes() {
	variableOf := func(index int) int {
		return slices.IndexFunc(b.free, func(v variable) bool { return v.index == index })
	}
	// find takes the index of k's first hyperparameter.
	var find func(k kernels.Kernel, first int) []int
	find = func(k kernels.Kernel, first int) (found []int) {
		switch k := k.(type) {
		case kernels.Constant:
			if j := variableOf(first); j >= 0 {
				return []int{j}
			}
		case kernels.Scaled:
			return find(kernels.Product{kernels.Constant{}, k.Kernel}, first)
		case kernels.On:
			return find(k.Kernel, first)
		case kernels.Product:
			for i := 0; i < len(k) && found == nil; i++ {
				found, first = find(k[i], first), first+len(kernels.Params(k[i]))
			}
		case kernels.Sum:
			for _, term := range k {
				own := find(term, first)
				if own == nil {
					return nil
				}
				found, first = append(found, own...), first+len(kernels.Params(term))
			}
		}
		return found
	}
	last := len(b.params) - 1
	switch found := find(b.kernel, 0); {
	case found != nil && b.FitsNoise():
		b.amplitudes = append(found, variableOf(last))
	case b.params[last].Value == 0:
		b.amplitudes = found
	}
}

// Score is a log likelihood without its gradient.
type Score struct {
	Value float64
	// Misfit is yᵀA⁻¹y for the covariance A of Count normal values. Count is 0 if the likelihood is not of that form.
	Misfit float64
	Count  int
}

// amplify moves a point to its best amplitude, which has a closed form, and returns the log likelihood there.
// A start is then judged by its shape alone.
func (b *Box) amplify(point []float64, s Score) float64 {
	if b.amplitudes == nil || s.Count == 0 || s.Misfit <= 0 {
		return s.Value
	}
	shift := math.Log(s.Misfit / float64(s.Count))
	for _, j := range b.amplitudes {
		shift = min(max(shift, b.Lower[j]-point[j]), b.Upper[j]-point[j])
	}
	for _, j := range b.amplitudes {
		point[j] += shift
	}
	return s.Times(math.Exp(shift))
}

// Times returns the log likelihood with the covariance multiplied by a factor.
func (s Score) Times(factor float64) float64 {
	return s.Value + (s.Misfit*(1-1/factor)-float64(s.Count)*math.Log(factor))/2
}

// Amplified returns the kernel k of this box times a factor, by which the noise is to be multiplied too.
// It returns nil if that would take a hyperparameter that is fixed or has a prior, or one past a bound that the user gave.
func (b *Box) Amplified(k kernels.Kernel, noise, factor float64) kernels.Kernel {
	if b.amplitudes == nil {
		return nil
	}
	params := append(kernels.Params(k), kernels.Param{Value: noise})
	for _, j := range b.amplitudes {
		v, p := b.free[j], &params[b.free[j].index]
		if p.Value *= factor; v.prior != nil || v.bounded && v.clamp(p.Value) != p.Value {
			return nil
		}
	}
	k, _ = kernels.WithParams(k, params[:len(params)-1]...)
	return k
}
