package kernels

import "math"

// histogram is a kernel that is defined only on vectors without negative entries.
type histogram interface {
	bin(x, y float64) float64
}

// Intersection is the histogram kernel Σⱼ min(xⱼ, yⱼ). Negative entries are an error.
type Intersection struct{}

func (k Intersection) String() string { return format(k) }

func (k Intersection) form() form { return form{name: "intersection", kernel: &k} }

func (Intersection) bin(x, y float64) float64 { return min(x, y) }

func (k Intersection) at(x, y []float64) float64 { return sumBins(k, x, y) }

// Hellinger is the histogram kernel Σⱼ √(xⱼyⱼ). Negative entries are an error.
type Hellinger struct{}

func (k Hellinger) String() string { return format(k) }

func (k Hellinger) form() form { return form{name: "hellinger", kernel: &k} }

func (Hellinger) bin(x, y float64) float64 { return math.Sqrt(x) * math.Sqrt(y) }

func (k Hellinger) at(x, y []float64) float64 { return sumBins(k, x, y) }

// AdditiveChiSquared is the histogram kernel Σⱼ 2xⱼyⱼ/(xⱼ + yⱼ), where 0/0 is 0.
// Negative entries are an error.
type AdditiveChiSquared struct{}

func (k AdditiveChiSquared) String() string { return format(k) }

func (k AdditiveChiSquared) form() form { return form{name: "additive_chi2", kernel: &k} }

func (AdditiveChiSquared) bin(x, y float64) float64 { return 2 * x * (y / (x + y)) }

func (k AdditiveChiSquared) at(x, y []float64) float64 { return sumBins(k, x, y) }

// ChiSquared is the histogram kernel exp(−γ Σⱼ (xⱼ − yⱼ)²/(xⱼ + yⱼ)), where 0/0
// is 0. Negative entries are an error.
type ChiSquared struct {
	Gamma float64 // γ
}

func (k ChiSquared) String() string { return format(k) }

func (k ChiSquared) form() form {
	return form{name: "chi2", kernel: &k, settings: []setting{gamma(&k.Gamma)}}
}

func (ChiSquared) bin(x, y float64) float64 { return (x - y) * ((x - y) / (x + y)) }

func (k ChiSquared) at(x, y []float64) float64 { return math.Exp(-k.Gamma * sumBins(k, x, y)) }

func sumBins(k histogram, x, y []float64) float64 {
	sum := 0.0
	for j := range x {
		if x[j] != 0 || y[j] != 0 {
			sum += k.bin(x[j], y[j])
		}
	}
	return sum
}
