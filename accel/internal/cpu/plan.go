package cpu

import (
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/parallel"
	"github.com/mercer-go/mercer/internal/points"
)

// method is a way to compute a reduction.
type method int

const (
	denseProduct   method = iota // a matrix product; a distance is ‖x‖² + ‖y‖² − 2x·y
	sparseProduct                // the same on compressed rows
	direct                       // term by term, on dense rows
	merged                       // term by term, on compressed rows, in scalar float64
	integerProduct               // exactly, on small whole numbers
)

const (
	// termwiseShare is the share of non-zeros from which a term-by-term reduction is done on dense rows.
	termwiseShare = 1.0 / 32
	// Distances by products lose this many roundings at most: they are used while
	// no scaled point's squared norm passes it.
	productRange64, productRange32 = 256, 64
	// directRange32 is the squared norm past which rounding a point to float32 moves it too far.
	directRange32 = 4096
	// directDepth is the most features for which differences cost no more than products.
	directDepth = 4
)

// What steps cost, in as many flops of a matrix product.
const profileFlops, sparseLoad, scalarStep, lookup = 32, 6, 128, 8

// plan is how one factor is computed on one point set. A feature x is stored
// as (x − centre)·stretch, and the reduction's term is weighted by weight.
type plan struct {
	compute.Factor
	reduction       compute.Reduction // after lifting
	gamma           float64           // multiplies the reduction to give the profile routine's argument
	method          method
	centre, stretch []float64
	weight          []float64
	slot            []int32 // for sparseProduct: a common feature's row in the panels, or −1
	depth           int     // the rows of the panels
	flops           float64 // per kernel value, roughly
	needsFloat64    bool
}

// unit returns what the profile routine's argument is multiplied by: Exponential works in base 2.
func unit(f compute.Factor) float64 {
	if f.Profile == compute.Exponential {
		return math.Log2E
	}
	return 1
}

func scaleOf(f compute.Factor, feature int) float64 {
	if feature < len(f.Scales) {
		return f.Scales[feature]
	}
	return 1
}

// newIntegerPlan plans f on small whole numbers, or returns nil where that would gain nothing or the first point has others.
func (e *engine[T]) newIntegerPlan(f compute.Factor, x points.Vectors) *plan {
	n, d := x.Dims()
	// A linear kernel is left in floats for the sake of [primal].
	suits := f.Reduction == compute.SquaredDistance && f.Scales == nil || f.Reduction == compute.Dot && f.Profile != compute.Identity
	const largestGamma = 1e25 // times any distance, it is finite in float32
	if e.Integers == nil || !suits || n == 0 || f.Gamma > largestGamma {
		return nil
	}
	flops := integerFlops[T](e.Integers, d)
	if _, first := points.StoredValues(x, 0); flops >= min(2*float64(d), sparseLoad*float64(points.Stored(x))/float64(n)) ||
		slices.ContainsFunc(first, func(v float64) bool { return float64(uint8(v)) != v }) {
		return nil
	}
	words := e.Integers.Words(d) + 1
	return &plan{Factor: f, reduction: f.Reduction, gamma: f.Gamma * unit(f), method: integerProduct, depth: ceilDiv(4*words, sizeOf[T]()), flops: profileFlops + flops}
}

// newPlan plans f for the lifted points x.
func (e *engine[T]) newPlan(f compute.Factor, names *features, x points.Vectors) *plan {
	n, d := x.Dims()
	reduction, weight := lowered(f)
	p := &plan{Factor: f, reduction: reduction, gamma: f.Gamma * weight * unit(f), depth: d,
		centre: make([]float64, d), stretch: ones(d), weight: ones(d)}
	mean, share := columnStatistics(e.team, x)
	density := float64(points.Stored(x)) / max(volume(n, d, 1), 1)
	product, termwise := sparseProduct, merged
	if density >= denseShare {
		product = denseProduct
	}
	if density >= termwiseShare {
		termwise = direct
	}
	single := sizeOf[T]() == 4
	switch reduction {
	case compute.Dot:
		p.method = product
	case compute.SquaredDistance:
		for j := range p.stretch {
			p.stretch[j] = math.Sqrt(p.gamma)
			if f.Scales != nil {
				p.stretch[j] *= scaleOf(f, names.original(j))
			}
		}
		if product == denseProduct {
			p.centre = mean
		}
		limit := map[bool]float64{false: productRange64, true: productRange32}[single] * unit(f)
		// Matérn ½ takes a square root, which would turn an error of ε into one of √ε.
		if p.method = termwise; f.Profile != compute.Matern12 && d > directDepth && p.largestNorm(e.team, x) <= limit {
			p.method = product
		}
	case compute.Manhattan:
		fill(p.stretch, p.gamma)
		p.method = termwise
	default:
		p.method = termwise
	}
	if stretched := reduction == compute.SquaredDistance || reduction == compute.Manhattan; stretched && p.method == termwise {
		if p.centre = mean; single && termwise == direct {
			p.needsFloat64 = p.largestNorm(e.team, x) > directRange32
		} else { // differences of the raw values are exact
			p.centre, p.stretch, p.weight = make([]float64, d), p.weight, p.stretch
		}
	}
	p.needsFloat64 = single && (p.needsFloat64 || p.method == merged)
	p.estimate(share)
	return p
}

// estimate sets the cost, and for sparse products picks the common features.
func (p *plan) estimate(share []float64) {
	p.flops = profileFlops
	if p.method == sparseProduct {
		p.slot, p.depth = make([]int32, len(share)), 0
	}
	for j, q := range share {
		switch {
		case p.method == denseProduct:
			p.flops += 2
		case p.method == direct:
			p.flops += 6
		case p.method == merged:
			p.flops += 4 * scalarStep * q
		case q >= compute.CommonShare:
			p.slot[j] = int32(p.depth)
			p.depth++
			p.flops += sparseLoad * q
		default:
			p.slot[j] = -1
			p.flops += scalarStep*q*q + lookup*q
		}
	}
}

// columnStatistics returns each feature's mean, and the share of points that store it.
func columnStatistics(team parallel.Team, x points.Vectors) (mean, share []float64) {
	n, d := x.Dims()
	sums, each := points.NewDense(points.RangesOf(x, d), 2*d), 1/float64(n)
	points.Pass(team, x, sums.Rows, func(part, lo, hi int) {
		mean, share := sums.Row(part)[:d], sums.Row(part)[d:]
		for i := lo; i < hi; i++ {
			index, values := points.StoredValues(x, i)
			for j, v := range values {
				if index != nil {
					j = int(index[j])
				}
				mean[j] += v * each
				share[j] += each
			}
		}
	})
	total := make([]float64, 2*d)
	for part := range sums.Rows {
		for j, sum := range sums.Row(part) {
			total[j] += sum
		}
	}
	return total[:d:d], total[d:]
}

// largestNorm returns the largest squared norm among the stored points.
func (p *plan) largestNorm(team parallel.Team, x points.Vectors) float64 {
	var origin float64
	for j, c := range p.centre {
		origin += (c * p.stretch[j]) * (c * p.stretch[j])
	}
	largest := make([]float64, points.RangesOf(x, 1))
	points.Pass(team, x, len(largest), func(part, lo, hi int) {
		var own float64
		for i := lo; i < hi; i++ {
			index, values := points.StoredValues(x, i)
			var stored, missing float64 = 0, origin
			for j, v := range values {
				if index != nil {
					j = int(index[j])
				}
				at, zero := (v-p.centre[j])*p.stretch[j], p.centre[j]*p.stretch[j]
				stored, missing = stored+at*at, missing-zero*zero
			}
			if len(values) < len(p.centre) {
				stored += max(missing, 0)
			}
			own = max(own, stored)
		}
		largest[part] = own
	})
	return slices.Max(largest)
}

// beyond returns what a query's unseen features add to the profile routine's argument.
func (p *plan) beyond(index []int32, values []float64) (sum float64) {
	for k, v := range values {
		if p.Reduction == compute.Periodic {
			v = 2 * math.Sin(math.Pi*math.Remainder(v, p.Period)/p.Period)
		}
		sum += Term(p.reduction)(v*scaleOf(p.Factor, int(index[k])), 0)
	}
	return p.gamma * sum
}

func ones(n int) []float64 {
	v := make([]float64, n)
	fill(v, 1)
	return v
}
