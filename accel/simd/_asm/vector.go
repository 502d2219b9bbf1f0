package main

// panelRows calls body for each panel's width of n elements, moving the pointers along.
func (r *routine) panelRows(body func(), pointers ...*register) {
	r.repeat(r.argument("n"), panelVectors*r.lanes(), func() {
		body()
		r.advance(r.panelBytes(), pointers...)
	})
}

func (r *routine) panelRow(p *register) vec { return r.load(at(p), panelVectors) }

func hadamard(r *routine) {
	a, b, c := r.argument("a"), r.argument("b"), r.argument("c")
	r.panelRows(func() { r.store(at(c), r.mul(r.panelRow(a), r.panelRow(b))) }, a, b, c)
}

func axpy(r *routine) {
	alpha, x, y := r.scalar("alpha"), r.argument("x"), r.argument("y")
	r.panelRows(func() { r.store(at(y), r.mulAdd(r.panelRow(x), alpha, r.panelRow(y))) }, x, y)
}

// strips calls body for strips of the matrix a, with the routine switched to
// float64. columns goes along the strip with the float64 vector v, and row loads from it.
func (r *routine) strips(body func(height int, columns func(v *register, visit func(row func(i int) vec)))) {
	a, lda, stored := r.argument("a"), r.stride("lda"), r.size
	load := pick(r, opLoad, opWiden)
	r.size = 8
	r.cover(r.argument("m"), []int{4, 1}, func(height int) {
		strip := r.rowsAt(a, lda, height)
		body(height, func(v *register, visit func(func(int) vec)) {
			r.panelRows(func() {
				visit(func(i int) (row vec) {
					for j := range panelVectors {
						row = append(row, r.fill(instruction{op: load, mem: strip.row(i).plus(j * r.lanes() * stored)})...)
					}
					return row
				})
				r.advance(panelVectors*r.lanes()*stored, strip.pointers...)
			}, v)
		})
		r.skip(a, lda, height)
	})
}

func dots(r *routine) {
	y := r.argument("y")
	r.strips(func(height int, columns func(*register, func(func(int) vec))) {
		sums, x := r.zeroTile(height), r.argument("x")
		columns(x, func(row func(int) vec) {
			weights := r.panelRow(x)
			for i, sum := range sums {
				r.addProduct(sum, row(i), weights)
			}
		})
		for _, sum := range sums {
			r.emit(instruction{op: opStoreFirst, src: r.add(r.fold(opAdd, sum), r.broadcast(at(y))), mem: at(y)})
			r.advance(8, y)
		}
	})
}

func accumulate(r *routine) {
	x := r.argument("x")
	r.strips(func(height int, columns func(*register, func(func(int) vec))) {
		weights, y := make(tile, height), r.argument("y")
		for i := range weights {
			weights[i] = r.broadcast(at(x).plus(8 * i))
		}
		columns(y, func(row func(int) vec) {
			sum := r.panelRow(y)
			for i, weight := range weights {
				r.addProduct(sum, row(i), weight)
			}
			r.store(at(y), sum)
		})
		r.advance(8*height, x)
	})
}

func subsequences(r *routine) {
	symbol, decay, run := r.scalar("symbol"), r.scalar("decay"), r.zeros(panelVectors)
	t, shorter, row := r.argument("t"), r.argument("shorter"), r.argument("row")
	r.repeat(r.argument("n"), 1, func() {
		matched := r.apply(opKeepEqual, 0, r.panelRow(t), symbol, r.panelRow(shorter))
		r.into(run, opAdd, 0, r.mul(run, decay), matched)
		r.store(at(row), r.mulAdd(r.panelRow(row), decay, run))
		r.advance(r.panelBytes(), t, shorter, row)
	})
}
