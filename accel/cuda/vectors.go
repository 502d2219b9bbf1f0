package cuda

import (
	"math"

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
			Scales: put(c, alloc, f.Scales), ScaleCount: len(f.Scales), Columns: put(c, alloc, narrow(f.Columns)), ColumnCount: len(f.Columns),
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

func (c *call) putDense(alloc allocator, prog program, x *points.Dense) set {
	return c.pack(alloc, prog, kernel.Set{
		Count: x.Rows, Width: x.Cols, Values: put(c, alloc, packed(x)), Views: alloc(len(prog.Factors) * x.Rows * x.Cols * prog.p.Size()),
	})
}

// pack completes a set whose values are on the device.
func (c *call) pack(alloc allocator, prog program, s kernel.Set) set {
	s.Norms = alloc(len(prog.Factors) * s.Count * prog.p.Size())
	at := put(c, alloc, []kernel.Set{s})
	c.launch(prog.p, threadsFor(s.Count, len(prog.Factors)), &kernel.Pack{Program: prog.at, Set: at, Centre: prog.centre})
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
		c.evaluate(k.p, tilesFor(strip.rows, strip.cols), strip.rows, strip.cols, params)
	})
}

func (k *vectorKernel) gram(c *call, dst view, whole bool) {
	n, flags := dst.rows, kernel.Lower
	if whole {
		flags |= kernel.Mirror
	}
	c.inSteps(n, c.stripWidth(n), func(j0, j1 int) {
		params := k.block(dst.slice(j0, n, j0, j1), j0, j0, flags)
		if k.usesBLAS(c, dst.p) {
			columns := k.features(k.x, j0, j1-j0)
			c.syrk(dst.slice(j0, j1, j0, j1), 1, columns, compute.Trans, 0)
			c.gemm(dst.slice(j1, n, j0, j1), 1, k.features(k.x, j1, n-j1), compute.Trans, columns, compute.NoTrans, 0)
			params.Flags |= kernel.Products
		}
		c.evaluate(k.p, tilesFor(n-j0, j1-j0), n-j0, j1-j0, params)
	})
}

func (k *vectorKernel) cacheRows(c *call, cache view, rows, cols, slots []int) {
	c.inSteps(len(rows), c.stripWidth(cache.rows), func(r0, r1 int) {
		params := k.block(cache, 0, 0, 0)
		params.RowList = put(c, c.scratch, narrow(cols))
		params.Cols, params.ColList, params.Slots = r1-r0, put(c, c.scratch, narrow(rows[r0:r1])), put(c, c.scratch, narrow(slots[r0:r1]))
		c.launch(k.p, tilesFor(cache.rows, r1-r0), params)
	})
}

// addProduct adds K·w to the float64 row dst without storing any of K. Where there are too
// few rows to occupy the device, the columns are shared out too.
func (k *vectorKernel) addProduct(c *call, dst view, w []float64, symmetric bool) {
	defer c.releaseTo(c.mark())
	scale := 1.0
	if k.p == compute.Float32 && len(w) > 0 { // bring w within range, by a power of two
		_, exponent := math.Frexp(floats.Norm(w, math.Inf(1)))
		scale = math.Ldexp(1, max(exponent-1, -1022))
		w = floats.ScaleTo(make([]float64, len(w)), 1/scale, w)
	}
	weights := put(c, c.scratch, reals(w, k.p))
	// add sums parts, which has a column for each entry of dst from the first-th on.
	add := func(first int, parts view) {
		c.launch(k.p, threadsFor(parts.cols*kernel.Warp, 1), &kernel.AddPartials{
			Parts: parts.at, Count: parts.rows, Length: parts.cols, Scale: scale, Dst: dst.entry(0, first).at, Step: dst.ld,
		})
	}
	newParts := func(count, length int) view {
		return view{c.scratch(8 * count * length), count, length, count, compute.Float64}
	}
	c.inSteps(dst.cols, c.stripWidth(len(w)), func(i0, i1 int) {
		rows, cols := i1-i0, len(w)
		var byCol view
		if symmetric {
			cols, byCol = i1, newParts(ceilDiv(rows, kernel.Tile), i1)
			c.clear(byCol)
		}
		grid := tilesFor(rows, cols)
		span := kernel.Tile * max(ceilDiv(grid.Y, ceilDiv(c.blocks, grid.X)), 1)
		grid.Y = ceilDiv(cols, span)
		byRow := newParts(grid.Y, rows)
		c.evaluate(k.p, grid, rows, cols, &kernel.Apply{
			Program: k.at, Z: k.z.at, FirstRow: i0, Rows: rows, X: k.x.at, Span: span, W: weights, ByRow: byRow.at, ByCol: byCol.at,
		})
		add(i0, byRow)
		add(0, byCol)
	})
}
