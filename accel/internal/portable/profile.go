package portable

import (
	"math"

	"github.com/mercer-go/mercer/accel/internal/cpu"
	"github.com/mercer-go/mercer/internal/compute"
)

type profile func(u, power float64) float64

// profiles returns the profiles, with exponentials under least flushed to zero.
func profiles(least float64) map[compute.Profile]profile {
	limit := -math.Log(least)
	decay := func(u float64) float64 {
		if u > limit {
			return 0
		}
		return math.Exp(-u)
	}
	matern := func(linear, quadratic float64) profile {
		return func(u, _ float64) float64 {
			s := math.Sqrt(min(max(u, 0), 2*limit*limit))
			return (1 + s*(linear+s*quadratic)) * decay(s)
		}
	}
	return map[compute.Profile]profile{
		compute.Identity:          func(u, _ float64) float64 { return u },
		compute.Tanh:              func(u, _ float64) float64 { return math.Tanh(u) },
		compute.Exponential:       func(u, _ float64) float64 { return decay(max(u, 0) * math.Ln2) },
		compute.Matern12:          matern(0, 0),
		compute.Matern32:          matern(1, 0),
		compute.Matern52:          matern(1, 1.0/3),
		compute.RationalQuadratic: func(u, power float64) float64 { return decay(power * math.Log1p(max(u, 0))) },
	}
}

func profileOf[T cpu.Float](f profile) func(m, n int, c []T, ldc int, scale T, row, col []T, power T) {
	return func(m, n int, c []T, ldc int, scale T, row, col []T, power T) {
		for i, own := range row[:m] {
			values := c[i*ldc:][:n]
			for j, v := range values {
				values[j] = T(f(float64(scale*v+(own+col[j])), float64(power)))
			}
		}
	}
}
