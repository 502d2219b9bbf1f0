package cpu

import "github.com/mercer-go/mercer/internal/compute"

// products sets y to x·Aᵀ for a matrix A that it is shown a tile at a time.
// Tiles that add to different columns of y may be shown at once.
type products[T Float] struct {
	*Table[T]
	y, x view[float64]
	// With enough vectors, tiles go through Mul, on xᵀ and yᵀ. Mul sums in T, so only in float64.
	blocked bool
	xt      packed[T]
	yt      view[T]
}

func (t *Table[T]) newProducts(y, x view[float64]) *products[T] {
	p := &products[T]{Table: t, y: y, x: x}
	y.clear()
	if x, exact := any(x).(view[T]); exact && x.rows > max(t.NR/2, fewRows) && y.cols >= stripRows {
		width := roundUp(x.rows, t.NR)
		p.blocked = true
		p.xt, p.yt = packed[T]{x.cols, x.rows, aligned[T](x.cols * width)}, view[T]{y.cols, width, width, aligned[T](y.cols * width)}
		t.pack(p.xt, x, compute.Trans)
	}
	return p
}

// add takes the tile a at row i0 and column j0.
func (p *products[T]) add(a view[T], i0, j0 int) {
	if !p.blocked {
		p.dots(p.y.colRange(i0, i0+a.rows), p.x.colRange(j0, j0+a.cols), a)
		return
	}
	for v := 0; v < p.yt.cols && a.size() > 0; v += p.NR {
		p.Mul(a.rows, p.NR, a.cols, 1, a.data, a.stride, p.panel(p.xt, v).data[j0*p.NR:], 1, p.yt.data[i0*p.yt.stride+v:], p.yt.stride)
	}
}

// addMirrored takes the tile aᵀ at row j0 and column i0.
func (p *products[T]) addMirrored(s *scratch, a view[T], i0, j0 int) {
	if !p.blocked {
		p.accumulate(p.y.colRange(j0, j0+a.cols), p.x.colRange(i0, i0+a.rows), a)
		return
	}
	defer s.rewind(s.used)
	panels := p.takePacked(s, a.rows, a.cols)
	p.pack(panels, a, compute.NoTrans)
	x, y := any(p.x).(view[T]), any(p.y).(view[T])
	p.mulPacked(s, 1, p.rowMajor(s, plain(x.colRange(i0, i0+a.rows))), panels, 1, y.colRange(j0, j0+a.cols))
}

// finish completes y.
func (p *products[T]) finish() {
	for i := range p.yt.rows {
		for v, sum := range p.yt.row(i)[:p.y.rows] {
			*p.y.at(v, i) += float64(sum)
		}
	}
}
