package kernels

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Linear is the kernel x·y.
type Linear struct{}

func (k Linear) String() string { return format(k) }

func (k Linear) form() form { return form{name: "linear", kernel: &k} }

func (Linear) at(x, y []float64) float64 { return floats.Dot(x, y) }

// Polynomial is the kernel (γ x·y + c)ᵈ. It is positive semi-definite for c ≥ 0.
type Polynomial struct {
	Degree int     // d, at most 1000; 3 by default
	Gamma  float64 // γ
	Offset float64 // c
}

func (k Polynomial) String() string { return format(k) }

func (k Polynomial) form() form {
	return form{name: "poly", kernel: &k, settings: []setting{count("degree", &k.Degree, 3, 1000), gamma(&k.Gamma), offset(&k.Offset)}}
}

func (k Polynomial) at(x, y []float64) float64 {
	return math.Pow(k.Gamma*floats.Dot(x, y)+k.Offset, float64(k.Degree))
}

// Sigmoid is the kernel tanh(γ x·y + c). It is not positive semi-definite in general.
type Sigmoid struct {
	Gamma  float64 // γ
	Offset float64 // c
}

func (k Sigmoid) String() string { return format(k) }

func (k Sigmoid) form() form {
	return form{name: "sigmoid", kernel: &k, settings: []setting{gamma(&k.Gamma), offset(&k.Offset)}}
}

func (k Sigmoid) at(x, y []float64) float64 { return math.Tanh(k.Gamma*floats.Dot(x, y) + k.Offset) }
