package compute

// Program is a kernel over vectors, lowered to a sum of products:
//
//	k(x,y) = Σ_t Terms[t].Scale · Π_{f ∈ Terms[t].Factors} Factors[f](x,y)
type Program struct {
	Terms   []Term
	Factors []Factor
}

// Linear returns c if the kernel is c·x·y over all the features, with c > 0.
func (p Program) Linear() (c float64, ok bool) {
	if len(p.Terms) != 1 || len(p.Terms[0].Factors) != 1 {
		return 0, false
	}
	f := p.Factors[p.Terms[0].Factors[0]]
	c = p.Terms[0].Scale * f.Gamma
	return c, c > 0 && f.Reduction == Dot && f.Profile == Identity && f.Offset == 0 && f.Columns == nil
}

// Limits on a Program. Larger kernels are evaluated on the host.
const (
	MaxTerms   = 32
	MaxFactors = 16
)

// Term is a scaled product of factors. With none it is a constant.
type Term struct {
	Scale   float64
	Factors []int // indices into Program.Factors, each at most once
}

// Factor is the elementary kernel
//
//	Profile(u), where u = Gamma·Reduction(x∘Scales, y∘Scales) + Offset,
//
// and x and y are the points' Columns.
type Factor struct {
	Reduction Reduction
	Profile   Profile
	Gamma     float64   // positive
	Offset    float64   // only with Dot
	Power     float64   // only with Polynomial and RationalQuadratic
	Period    float64   // only with Periodic
	Scales    []float64 // one for each feature that it sees, or nil; only with SquaredDistance
	// Columns is the features that it sees, strictly rising and at least one, or nil
	// for all. One that the points are too narrow to have is 0.
	Columns []int
}

// Reduction is a sum over the features of two vectors.
type Reduction int

// The reductions. The last four need non-negative features and take 0/0 as 0.
const (
	Dot             Reduction = iota // Σ xy
	SquaredDistance                  // Σ (x − y)²
	Manhattan                        // Σ |x − y|
	Periodic                         // Σ sin²(π(x − y)/Period)
	ChiSquared                       // Σ (x − y)²/(x + y)
	Harmonic                         // Σ 2xy/(x + y)
	Intersection                     // Σ min(x, y)
	Hellinger                        // Σ √(xy)
)

// IsDistance reports whether r is never negative, and 0 between equal vectors.
func (r Reduction) IsDistance() bool { return SquaredDistance <= r && r <= ChiSquared }

// Profile is the function applied to a reduction.
type Profile int

// The profiles. From Exponential on they go with distances, and only they do.
const (
	Identity          Profile = iota // u
	Polynomial                       // u^Power, for an integer Power ≥ 1
	Tanh                             // tanh u
	Exponential                      // exp(−u)
	Matern12                         // exp(−√u)
	Matern32                         // (1 + √u)·exp(−√u)
	Matern52                         // (1 + √u + u/3)·exp(−√u)
	RationalQuadratic                // (1 + u)^−Power
)
