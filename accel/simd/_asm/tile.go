package main

// panelVectors is the width of a packed panel. Two vectors by six rows fill
// sixteen registers and cover the latency of two multiply-add units.
const panelVectors = 2

// unroll is how many terms of a product share one loop test.
const unroll = 4

// heights returns the sizes of the row strips that cover a matrix.
func (r *routine) heights() []int {
	if r.vectors == 32 {
		return []int{12, 8, 4, 2, 1}
	}
	return []int{6, 4, 2, 1}
}

func (r *routine) panelBytes() int { return panelVectors * r.bytes }

// tile is a block of results in registers, a row to a vec.
type tile []vec

func (r *routine) zeroTile(height int) tile {
	t := make(tile, height)
	for i := range t {
		t[i] = r.zeros(panelVectors)
	}
	return t
}

// innerLoop combines k columns of the rows a with k rows of the panel b into t, and moves a and b past them.
func (r *routine) innerLoop(t tile, k *register, a rows, b *register, combine func(sum, a, b vec)) {
	r.cover(k, []int{unroll, 1}, func(terms int) {
		for p := range terms {
			row := r.load(at(b).plus(p*r.panelBytes()), panelVectors)
			for i, sum := range t {
				combine(sum, r.broadcast(a.row(i).plus(p*r.size)), row)
			}
		}
		r.advance(terms*r.size, a.pointers...)
		r.advance(terms*r.panelBytes(), b)
	})
}

// tiles calls body for each tile of c, strip by strip, so that a strip of a
// stays in the first cache while the panels of b pass by.
func (r *routine) tiles(heights []int, body func(t tile, a rows, b, c *register)) {
	a, lda, c := r.argument("a"), r.stride("lda"), r.argument("c")
	r.cover(r.argument("m"), heights, func(height int) {
		b, corner := r.argument("b"), r.copyOf(c)
		r.repeat(r.argument("n"), panelVectors*r.lanes(), func() {
			body(r.zeroTile(height), r.rowsAt(a, lda, height), b, corner)
			r.advance(r.panelBytes(), corner)
		})
		r.skip(a, lda, height)
		r.skip(c, r.stride("ldc"), height)
	})
}

// eachRow calls body with each row of t and its place in c.
func (r *routine) eachRow(t tile, c *register, body func(v vec, place address)) {
	ldc := r.stride("ldc")
	p := r.copyOf(c)
	for _, v := range t {
		body(v, at(p))
		r.skip(p, ldc, 1)
	}
}

func mul(r *routine) {
	r.tiles(r.heights(), func(t tile, a rows, b, c *register) {
		r.eachRow(t, c, func(_ vec, place address) {
			r.emit(instruction{op: opPrefetch, mem: place.plus(r.panelBytes() - 1)})
		})
		r.innerLoop(t, r.argument("k"), a, b, r.addProduct)
		alpha := r.scalar("alpha")
		r.ifZero(r.argument("beta"), func() {
			r.eachRow(t, c, func(v vec, place address) { r.store(place, r.mul(v, alpha)) })
		}, func() {
			beta := r.scalar("beta")
			r.eachRow(t, c, func(v vec, place address) {
				old := r.load(place, panelVectors)
				r.store(place, r.mulAdd(v, alpha, r.mul(old, beta)))
			})
		})
	})
}

// term adds one feature's part of a reduction to sum. w is that feature's weight.
type term func(r *routine, sum, x, y, w vec)

func reduction(add term) func(*routine) {
	return func(r *routine) {
		r.tiles([]int{r.vectors / 4, 1}, func(t tile, a rows, b, c *register) {
			weights := r.argument("w")
			r.repeat(r.argument("k"), 1, func() {
				y, w := r.load(at(b), panelVectors), r.broadcast(at(weights))
				for i, sum := range t {
					add(r, sum, r.broadcast(a.row(i)), y, w)
				}
				r.advance(r.size, append(a.pointers, weights)...)
				r.advance(r.panelBytes(), b)
			})
			r.eachRow(t, c, func(v vec, place address) { r.store(place, v) })
		})
	}
}

func squaredDistance(r *routine, sum, x, y, w vec) {
	d := r.mul(r.sub(x, y), w)
	r.addProduct(sum, d, d)
}

func manhattan(r *routine, sum, x, y, w vec) {
	magnitude := r.bits(pick[int64](r, 1<<63-1, 1<<31-1))
	r.addProduct(sum, r.apply(opAnd, 0, r.sub(x, y), magnitude), w)
}

// total returns x + y, or the least normal number where dividing by that would give 0/0.
func (r *routine) total(x, y vec) vec {
	sum := r.add(x, y)
	return r.max(sum, r.bits(1<<r.mantissa()))
}

func chiSquared(r *routine, sum, x, y, w vec) {
	total := r.total(x, y)
	d := r.sub(x, y)
	share := r.div(d, total)
	r.addProduct(sum, share, r.mul(d, w))
}

func harmonic(r *routine, sum, x, y, w vec) {
	r.addProduct(sum, r.div(r.mul(r.add(x, x), y), r.total(x, y)), w)
}

func intersection(r *routine, sum, x, y, w vec) { r.addProduct(sum, r.min(x, y), w) }

// sparsePanels is how many panels a sparse row meets at once, to fill the pipeline.
const sparsePanels = 4

func mulSparse(r *routine) {
	b, c := r.argument("b"), r.argument("c")
	panel := r.times(r.argument("k"), r.panelBytes())
	r.repeat(r.argument("n"), sparsePanels*panelVectors*r.lanes(), func() {
		start, place := r.argument("start"), r.copyOf(c)
		r.repeat(r.argument("m"), 1, func() {
			first, count := r.loadInt(at(start), 8), r.loadInt(at(start).plus(8), 8)
			r.emit(instruction{op: opSubInt, dst: count, src: []*register{count, first}})
			index, value := r.argument("index"), r.argument("value")
			r.skip(index, first, 4)
			r.skip(value, first, r.size)
			t := r.zeroTile(sparsePanels)
			r.repeat(count, 1, func() {
				feature := r.loadInt(at(index), 4)
				r.skip(r.times(feature, r.panelBytes()), b, 1)
				x := r.broadcast(at(value))
				for _, sum := range t {
					r.addProduct(sum, x, r.load(at(feature), panelVectors))
					r.skip(feature, panel, 1)
				}
				r.advance(4, index)
				r.advance(r.size, value)
			})
			for p, sum := range t {
				r.store(at(place).plus(p*r.panelBytes()), sum)
			}
			r.advance(8, start)
			r.skip(place, r.stride("ldc"), 1)
		})
		r.skip(b, panel, sparsePanels)
		r.advance(sparsePanels*r.panelBytes(), c)
	})
}

// solve is the fused product and triangular solve of BLIS: a strip of the panel
// loses what the solved rows contribute, and is then solved in registers.
func solve(r *routine) {
	l, ldl, inverse := r.argument("l"), r.stride("ldl"), r.argument("inverse")
	strip, solved := r.argument("b"), r.integer(0)
	r.cover(r.argument("k"), r.heights(), func(height int) {
		t := make(tile, height)
		for i := range t {
			t[i] = r.load(at(strip).plus(i*r.panelBytes()), panelVectors)
		}
		a := r.rowsAt(l, ldl, height)
		r.innerLoop(t, r.copyOf(solved), a, r.argument("b"), r.subProduct)
		for p, rest := range t {
			x := r.mul(rest, r.broadcast(at(inverse).plus(p*r.size)))
			r.store(at(strip).plus(p*r.panelBytes()), x)
			for i := p + 1; i < height; i++ {
				r.subProduct(t[i], r.broadcast(a.row(i).plus(p*r.size)), x)
			}
		}
		r.skip(l, ldl, height)
		r.advance(height*r.size, inverse)
		r.advance(height*r.panelBytes(), strip)
		r.advance(height, solved)
	})
}

func pack(r *routine) {
	a, lda, b, ldb := r.argument("a"), r.stride("lda"), r.argument("b"), r.stride("ldb")
	r.cover(r.argument("m"), []int{8, 1}, func(height int) {
		from, to := r.rowsAt(a, lda, height), r.copyOf(b)
		r.panelRows(func() {
			for i := range height {
				r.store(at(to).plus(i*r.panelBytes()), r.load(from.row(i), panelVectors))
			}
			r.skip(to, ldb, 1)
		}, from.pointers...)
		r.skip(a, lda, height)
		r.advance(height*r.panelBytes(), b)
	})
}

// squareBytes is the side of the blocks that transpose works on. Wider ones
// would need more rows than there are registers to address.
func squareBytes(t target) int { return min(t.bytes, 32) }

func transpose(r *routine) {
	r.bytes = squareBytes(r.target)
	r.vectors = 16 // AVX encodings reach no others
	side := r.lanes()
	a, lda, b, ldb := r.argument("a"), r.stride("lda"), r.argument("b"), r.stride("ldb")
	r.repeat(r.argument("n"), side, func() {
		from, to := r.copyOf(a), r.rowsAt(b, ldb, side)
		r.repeat(r.argument("m"), side, func() {
			t := make(tile, side)
			for i := range t {
				t[i] = r.load(at(from), 1)
				r.skip(from, lda, 1)
			}
			for half := 1; half < side; half *= 2 {
				for i := range t {
					if j := i + half; i&half == 0 {
						t[i], t[j] = r.apply(opEvens, half*r.size, t[i], t[j]), r.apply(opOdds, half*r.size, t[i], t[j])
					}
				}
			}
			for i, v := range t {
				r.store(to.row(i), v)
			}
			r.advance(r.bytes, to.pointers...)
		})
		r.advance(r.bytes, a)
		r.skip(b, ldb, side)
	})
}

// spinChains is the number of independent multiply-adds in a turn of spin.
const spinChains = 24

func spin(r *routine) {
	sums, x := r.zeros(min(spinChains, r.vectors-4)), r.zeros(1)
	r.repeat(r.argument("n"), 1, func() {
		for range spinChains / len(sums) {
			r.addProduct(sums, x, x)
		}
	})
}
