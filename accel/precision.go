package accel

import (
	"fmt"

	"github.com/mercer-go/mercer/internal/compute"
)

// Precision is the accuracy of an answer. It is written as "f64" or "f32".
type Precision int

// The precisions.
const (
	Float64 = Precision(compute.Float64) // about 16 digits; the zero value
	Float32 = Precision(compute.Float32) // about 7 digits, in half the time and memory
)

// String returns "f64" or "f32".
func (p Precision) String() string {
	if p != Float64 && p != Float32 {
		return fmt.Sprintf("Precision(%d)", int(p))
	}
	return compute.Precision(p).String()
}

// MarshalText returns "f64" or "f32", and an error for any other value.
func (p Precision) MarshalText() ([]byte, error) {
	if p != Float64 && p != Float32 {
		return nil, fmt.Errorf("unknown precision %d: use accel.Float64 or accel.Float32", int(p))
	}
	return []byte(p.String()), nil
}

// UnmarshalText reads "f64" or "f32".
func (p *Precision) UnmarshalText(text []byte) error {
	switch string(text) {
	case Float64.String():
		*p = Float64
	case Float32.String():
		*p = Float32
	default:
		return fmt.Errorf("unknown precision %q: use f64 or f32", text)
	}
	return nil
}
