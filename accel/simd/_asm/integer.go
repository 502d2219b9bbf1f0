package main

// wordProducts adds to each 32-bit lane of sum the dot product of the numbers that x and y have packed in that lane.
type wordProducts func(r *routine, sum, x, y vec)

// byPairs takes two 16-bit numbers to a word.
func byPairs(r *routine, sum, x, y vec) {
	for i := range sum { // one product at a time, since the tile leaves a single register
		r.into(sum[i:i+1], opAddBits, 0, sum[i:i+1], r.apply(opMulPairs, 0, x, y[i:i+1]))
	}
}

// byQuads takes four bytes to a word.
func byQuads(r *routine, sum, x, y vec) { r.into(sum, opDotQuads, 0, x, y, sum) }

func integerDistances(add wordProducts) func(*routine) {
	return func(r *routine) {
		r.tiles(r.heights(), func(t tile, a rows, b, c *register) {
			r.innerLoop(t, r.argument("k"), a, b, func(sum, x, y vec) { add(r, sum, x, y) })
			norms := r.panelRow(b)
			r.advance(r.panelBytes(), b)
			for i, sum := range t {
				r.into(sum, opSubBits, 0, norms, r.into(sum, opAddBits, 0, sum, sum))
				r.into(sum, opAddBits, 0, sum, r.broadcast(a.row(i)))
			}
			r.eachRow(t, c, func(v vec, place address) { r.store(place, v) })
		})
	}
}

func fromIntegers(r *routine) {
	x, y := r.argument("x"), r.argument("y")
	r.panelRows(func() {
		for i := range panelVectors {
			r.store(at(y).plus(i*r.bytes), r.fill(instruction{op: opLoadIntegers, mem: at(x).plus(4 * i * r.lanes())}))
		}
		r.advance(4*panelVectors*r.lanes(), x)
	}, y)
}
