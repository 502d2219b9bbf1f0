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

// rowFinder starts on a matrix, and returns what finds its next rows: their addresses, and the pointers in those.
type rowFinder func(r *routine) func(height int) (row func(i int) address, pointers []*register)

func strided(r *routine) func(int) (func(int) address, []*register) {
	a, lda := r.argument("a"), r.stride("lda")
	return func(height int) (func(int) address, []*register) {
		strip := r.rowsAt(a, lda, height)
		r.skip(a, lda, height)
		return strip.row, strip.pointers
	}
}

func scattered(r *routine) func(int) (func(int) address, []*register) {
	start, size := r.argument("start"), r.size
	return func(height int) (func(int) address, []*register) {
		pointers := make([]*register, height)
		for i := range pointers {
			pointers[i] = r.pointer(address{base: r.argument("a"), index: r.loadInt(at(start).plus(8*i), 8), scale: size})
		}
		r.advance(8*height, start)
		return func(i int) address { return at(pointers[i]) }, pointers
	}
}

// strips calls body for strips of a matrix, with the routine switched to
// float64. columns goes along the strip with the float64 vector v, and row loads from it.
func (r *routine) strips(find rowFinder, body func(height int, columns func(v *register, visit func(row func(i int) vec)))) {
	next, stored, load := find(r), r.size, pick(r, opLoad, opWiden)
	r.size = 8
	r.cover(r.argument("m"), []int{4, 1}, func(height int) {
		strip, pointers := next(height)
		body(height, func(v *register, visit func(func(int) vec)) {
			r.panelRows(func() {
				visit(func(i int) (row vec) {
					for j := range panelVectors {
						row = append(row, r.fill(instruction{op: load, mem: strip(i).plus(j * r.lanes() * stored)})...)
					}
					return row
				})
				r.advance(panelVectors*r.lanes()*stored, pointers...)
			}, v)
		})
	})
}

func dots(r *routine) {
	y := r.argument("y")
	r.strips(strided, func(height int, columns func(*register, func(func(int) vec))) {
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

func accumulate(r *routine) { r.addRows(strided) }
func combine(r *routine)    { r.addRows(scattered) }

func (r *routine) addRows(find rowFinder) {
	x := r.argument("x")
	r.strips(find, func(height int, columns func(*register, func(func(int) vec))) {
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
