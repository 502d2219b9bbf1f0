// Package portable is the micro-kernels in Go. [cpu.Table] says what each does.
package portable

import (
	"github.com/mercer-go/mercer/accel/internal/cpu"
	"github.com/mercer-go/mercer/internal/compute"
)

// nr is the width of a panel: a tile of two such rows, with its operands, fills sixteen registers.
const nr = 4

// Table returns the micro-kernels for one precision.
func Table[T cpu.Float]() *cpu.Table[T] {
	t := &cpu.Table[T]{
		NR: nr, Square: 1, SpinFlops: 2 * spinChains,
		Mul: mul[T], MulSparse: mulSparse[T],
		Solve: solve[T], Pack: pack[T], Transpose: transpose[T], Hadamard: hadamard[T], Axpy: axpy[T],
		Dots: dots[T], Accumulate: accumulate[T], Combine: combine[T], Step: step[T], Partner: partner[T], Spin: spin[T],
	}
	t.Reduce[compute.SquaredDistance] = squaredDistance[T]
	for _, r := range []compute.Reduction{compute.Manhattan, compute.ChiSquared, compute.Harmonic, compute.Intersection} {
		t.Reduce[r] = reduction[T](cpu.Term(r))
	}
	for p, f := range profiles(compute.FlushBelow(cpu.PrecisionOf[T]())) {
		t.Profile[p] = profileOf[T](f)
	}
	return t
}
