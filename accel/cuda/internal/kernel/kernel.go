// Package kernel holds the CUDA C sources, the PTX compiled from them, and the
// Go form of each entry point's parameters and of each structure on the device.
//
// The sources document what an entry point does. A type here has its name, and
// its parameters in order; the tests hold the two, and the PTX, to that.
// After changing a source, run ".ci/cuda generate".
package kernel

import (
	"embed"
	"reflect"

	"github.com/mercer-go/mercer/accel/cuda/internal/driver"
	"github.com/mercer-go/mercer/internal/compute"
)

//go:embed ptx/*.ptx
var compiled embed.FS

// Module is one source file in one precision. A driver takes up to a second to
// compile one, so each is loaded only when it is first launched.
type Module struct {
	Source    string // without its ending, .cu
	Precision compute.Precision
	Entries   []reflect.Type // that stand for its entry points
}

// Modules returns them all.
func Modules() (all []Module) {
	add := func(source string, p compute.Precision, entries ...any) {
		m := Module{Source: source, Precision: p}
		for _, entry := range entries {
			m.Entries = append(m.Entries, reflect.TypeOf(entry))
		}
		all = append(all, m)
	}
	for _, p := range []compute.Precision{compute.Float64, compute.Float32} {
		add("fill", p, Pack{}, Self{}, Fill{})
		add("apply", p, Apply{}, AddPartials{})
		add("matrix", p, Import{}, Export{}, Scale{}, AddDiagonal{}, SquaredNorms{}, Columns{})
		add("smo", p, Nominate{}, Select{}, Solve{}, Assign{}, Update{}, Gather{})
	}
	add("gradient", compute.Float64, Gradient{})
	return all
}

// PTX returns the module as the driver takes it.
func (m Module) PTX() (string, error) {
	text, err := compiled.ReadFile("ptx/" + m.Source + "_" + m.Precision.String() + ".ptx")
	return string(text), err
}

// Name returns an entry point's name in the PTX, such as "Fill_f64".
func Name(entry reflect.Type, p compute.Precision) string { return entry.Name() + "_" + p.String() }

// What the PTX needs: CUDA 12.0 made it, for compute capability 7.0.
const (
	MinDriver     = 12000
	MinCapability = 70
)

// Sizes that the sources fix.
const (
	Threads = 256 // in a block
	Warp    = 32
	Tile    = 64 // the side of the matrix that a block evaluates
	Owned   = 4  // members of a working set for each thread
)

// The flags of [Fill].
const (
	Lower = 1 << iota
	Products
	Wide
	Mirror
)

// The sums that [Gradient] writes.
const (
	SumValue = iota
	SumGamma
	SumOffset
	SumPower
	SumPeriod
	SumFeature
)

type pointer = driver.Pointer

// Structures in device memory. An int has 8 bytes wherever the driver loads.
type (
	// Factor is a compute.Factor.
	Factor struct {
		Reduction                    compute.Reduction
		Profile                      compute.Profile
		Gamma, Offset, Power, Period float64
		Scales                       pointer
		ScaleCount                   int
		Columns                      pointer
		ColumnCount                  int
	}
	// Term is a compute.Term, with a bit for each factor.
	Term struct {
		Scale   float64
		Factors int
	}
	// Program is a compute.Program.
	Program struct {
		TermCount, FactorCount int
		Terms                  [compute.MaxTerms]Term
		Factors                [compute.MaxFactors]Factor
	}
	// Set is a set of dense or sparse vectors.
	Set struct {
		Count, Width                                  int
		Values, Start, Index, Views, Norms            pointer
		RunStart, Features, Holders, First, ByFeature pointer
	}
	// Problem is the state of a dual problem.
	Problem struct {
		First, Count, PerSign, Partial int
		Tolerance                      float64
		MaxIterations, Iterations      int
		Gap                            float64
	}
)

// The entry points in fill.cu, apply.cu and gradient.cu.
type (
	// Pack prepares points.
	Pack struct{ Program, Set, Centre pointer }
	// Self evaluates each point against itself.
	Self struct{ Program, Z, Dst pointer }
	// Fill stores a block of a kernel matrix.
	Fill struct {
		Program, Z, RowList pointer
		FirstRow, Rows      int
		X, ColList          pointer
		FirstCol, Cols      int
		Dst                 pointer
		LD                  int
		Slots, Batch        pointer
		Flags               int
	}
	// Apply multiplies a kernel matrix by a vector.
	Apply struct {
		Program, Z      pointer
		FirstRow, Rows  int
		X               pointer
		Span            int
		W, ByRow, ByCol pointer
	}
	// AddPartials sums what Apply wrote.
	AddPartials struct {
		Parts         pointer
		Count, Length int
		Scale         float64
		Dst           pointer
		Step          int
	}
	// Gradient sums the derivatives of one factor of one term. It exists in float64 only.
	Gradient struct {
		Program, X           pointer
		F, Others            int
		W                    pointer
		LD, FirstCol, EndCol int
		Partial              pointer
		SumCount             int
	}
)

// The entry points in matrix.cu.
type (
	// Import copies host values into a matrix.
	Import struct {
		M              pointer
		LD, Rows, Cols int
		Src            pointer
	}
	// Export is the reverse of Import.
	Export struct {
		M              pointer
		LD, Rows, Cols int
		Dst            pointer
	}
	// Scale scales or clears a matrix.
	Scale struct {
		M              pointer
		LD, Rows, Cols int
		Factor         float64
		ByRow, ByCol   pointer
	}
	// AddDiagonal shifts a diagonal.
	AddDiagonal struct {
		M     pointer
		LD, N int
		Shift pointer
	}
	// SquaredNorms sums the squares of rows or columns.
	SquaredNorms struct {
		M                             pointer
		Stride, Step, Vectors, Length int
		Dst                           pointer
	}
	// Columns copies columns to rows.
	Columns struct {
		M              pointer
		LD, Rows, Cols int
		Src            pointer
		SrcLD          int
		List           pointer
	}
)

// The entry points in smo.cu.
type (
	// Nominate finds the candidates for working sets.
	Nominate struct{ Problems, Live, Beta, Bound, Indicator, Members, Nominees pointer }
	// Select chooses working sets.
	Select struct{ Problems, Live, Beta, Bound, Indicator, Points, Nominees, Members, MemberPoints, MemberBeta, MemberIndicator pointer }
	// Solve improves working sets.
	Solve struct {
		Problems, Live, Beta, Bound, Indicator, Members, Blocks pointer
		MaxSteps                                                int
		Changes                                                 pointer
	}
	// Assign sets variables.
	Assign struct {
		Beta, Variables, Values pointer
		Count                   int
	}
	// Update brings gradients up to date from cached rows.
	Update struct {
		Problems, Points, Indicator, Cache pointer
		LD                                 int
		Start, Slots, Places, Changes      pointer
	}
	// Gather builds the kernel matrices of working sets from cached rows.
	Gather struct {
		Cache                       pointer
		LD                          int
		Slots, Places, MemberPoints pointer
		Size                        int
		Blocks                      pointer
	}
)
