package cuda

import (
	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/accel/cuda/internal/kernel"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// program is a compute.Program on the device.
type program struct {
	compute.Program
	p      compute.Precision
	at     pointer
	centre pointer // of the loaded points, if they are dense
}

// factorBits returns a term's factors in the form that kernels take.
func factorBits(term compute.Term) (bits int) {
	for _, f := range term.Factors {
		bits |= 1 << f
	}
	return bits
}

func (c *call) putProgram(alloc allocator, source compute.Program, p compute.Precision) program {
	flat := kernel.Program{TermCount: len(source.Terms), FactorCount: len(source.Factors)}
	for i, term := range source.Terms {
		flat.Terms[i] = kernel.Term{Scale: term.Scale, Factors: factorBits(term)}
	}
	for i, f := range source.Factors {
		flat.Factors[i] = kernel.Factor{
			Reduction: f.Reduction, Profile: f.Profile, Gamma: f.Gamma, Offset: f.Offset, Power: f.Power, Period: f.Period,
			Scales: put(c, alloc, f.Scales), ScaleCount: len(f.Scales),
		}
	}
	return program{Program: source, p: p, at: put(c, alloc, []kernel.Program{flat})}
}

// set is vectors on the device.
type set struct {
	kernel.Set
	at pointer
}

func (s set) isSparse() bool { return s.Start != 0 }

func (c *call) putSparse(alloc allocator, x *points.Sparse) set {
	n, d := x.Dims()
	start, first := make([]int, n+1), 0
	for i, offset := range x.Start {
		first = x.Start[0]
		start[i] = offset - first
	}
	s := kernel.Set{
		Count: n, Width: d, Start: put(c, alloc, start),
		Index: put(c, alloc, x.Index[first:][:start[n]]), Values: put(c, alloc, x.Value[first:][:start[n]]),
	}
	return set{s, put(c, alloc, []kernel.Set{s})}
}

func (c *call) putDense(alloc allocator, prog program, x *points.Dense) set {
	factors := len(prog.Factors)
	s := kernel.Set{
		Count: x.Rows, Width: x.Cols, Values: put(c, alloc, packed(x)),
		Views: alloc(factors * x.Rows * x.Cols * prog.p.Size()), Norms: alloc(factors * x.Rows * prog.p.Size()),
	}
	at := put(c, alloc, []kernel.Set{s})
	c.launch(prog.p, threadsFor(x.Rows, factors), &kernel.Pack{Program: prog.at, Set: at, Centre: prog.centre})
	return set{s, at}
}

// vectorKernel is the evaluator of a program. Its two sets are both dense, with
// one width, or both sparse.
type vectorKernel struct {
	program
	z, x  set
	owner *holding // of the program and x, which queries must keep alive
}

func (k *vectorKernel) Dims() (m, n int) { return k.z.Count, k.x.Count }

func (k *vectorKernel) diagonal(c *call, dst []float64) {
	values := c.scratch(8 * k.z.Count)
	c.launch(k.p, threadsFor(k.z.Count, 1), &kernel.Self{Program: k.at, Z: k.z.at, Dst: values})
	read(c, dst[:k.z.Count], values)
}

// usesBLAS reports whether a matrix in precision p gets its inner products from
// cuBLAS, which has tensor cores, at the price of a second pass over it.
func (k *vectorKernel) usesBLAS(c *call, p compute.Precision) bool {
	if p != k.p || k.x.isSparse() || k.x.Width < c.productWidth || len(k.Factors) != 1 {
		return false
	}
	r := k.Factors[0].Reduction
	return r == compute.Dot || r == compute.SquaredDistance || r == compute.Hellinger
}

// features returns the first factor's view of count points of s, one in each column.
func (k *vectorKernel) features(s set, first, count int) view {
	return view{s.Views, s.Width, s.Count, s.Width, k.p}.slice(0, s.Width, first, first+count)
}

// stripWidth returns how many columns of this height one launch evaluates.
func (t tuning) stripWidth(rows int) int {
	return min(roundUp(max(t.strip/max(rows, 1), 1), kernel.Tile), maxGridY*kernel.Tile)
}

// block returns the parameters that fill dst from a row and a column on.
func (k *vectorKernel) block(dst view, row, col, flags int) *kernel.Fill {
	if dst.p != k.p {
		flags |= kernel.Wide
	}
	return &kernel.Fill{
		Program: k.at, Z: k.z.at, FirstRow: row, Rows: dst.rows, X: k.x.at, FirstCol: col, Cols: dst.cols,
		Dst: dst.at, LD: dst.ld, Flags: flags,
	}
}

func (k *vectorKernel) fill(c *call, dst view, first int, list []int) {
	rows := put(c, c.scratch, narrow(list))
	c.inSteps(dst.cols, c.stripWidth(dst.rows), func(j0, j1 int) {
		strip := dst.slice(0, dst.rows, j0, j1)
		params := k.block(strip, first, j0, 0)
		params.RowList = rows
		if list == nil && k.usesBLAS(c, dst.p) {
			c.gemm(strip, 1, k.features(k.z, first, strip.rows), compute.Trans, k.features(k.x, j0, strip.cols), compute.NoTrans, 0)
			params.Flags |= kernel.Products
		}
		c.launch(k.p, tilesFor(strip.rows, strip.cols), params)
	})
}

func (k *vectorKernel) gram(c *call, dst view) {
	n := dst.rows
	c.inSteps(n, c.stripWidth(n), func(j0, j1 int) {
		params := k.block(dst.slice(j0, n, j0, j1), j0, j0, kernel.Lower)
		if k.usesBLAS(c, dst.p) {
			columns := k.features(k.x, j0, j1-j0)
			c.syrk(dst.slice(j0, j1, j0, j1), 1, columns, compute.Trans, 0)
			c.gemm(dst.slice(j1, n, j0, j1), 1, k.features(k.x, j1, n-j1), compute.Trans, columns, compute.NoTrans, 0)
			params.Flags |= kernel.Products
		}
		c.launch(k.p, tilesFor(n-j0, j1-j0), params)
	})
}

func (k *vectorKernel) cacheRows(c *call, cache view, rows, slots []int) {
	c.inSteps(len(rows), c.stripWidth(cache.rows), func(r0, r1 int) {
		params := k.block(cache, 0, 0, 0)
		params.Cols, params.ColList, params.Slots = r1-r0, put(c, c.scratch, narrow(rows[r0:r1])), put(c, c.scratch, narrow(slots[r0:r1]))
		c.launch(k.p, tilesFor(cache.rows, r1-r0), params)
	})
}

// apply sets dst = K·w without storing any of K. Where there are too few rows to
// occupy the device, the columns are shared out too.
func (k *vectorKernel) apply(c *call, dst, w []float64) {
	clear(dst)
	weights := put(c, c.scratch, w)
	c.inSteps(len(dst), c.stripWidth(len(w)), func(i0, i1 int) {
		rows := i1 - i0
		grid := tilesFor(rows, len(w))
		span := kernel.Tile * max(ceilDiv(grid.Y, ceilDiv(c.blocks, grid.X)), 1)
		grid.Y = ceilDiv(len(w), span)
		partial := c.scratch(8 * grid.Y * rows)
		c.launch(k.p, grid, &kernel.Apply{Program: k.at, Z: k.z.at, FirstRow: i0, Rows: rows, X: k.x.at, Span: span, W: weights, Partial: partial})
		c.addRows(dst[i0:i1], partial, grid.Y)
	})
}

// addRows adds to sum, in order, count vectors of its length that lie at src.
func (c *call) addRows(sum []float64, src pointer, count int) {
	values := read(c, make([]float64, count*len(sum)), src)
	for r := range count {
		floats.Add(sum, values[r*len(sum):][:len(sum)])
	}
}
