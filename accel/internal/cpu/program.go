package cpu

import (
	"context"
	"slices"
	"sync"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// A tile of this size stays in the first cache from the product to the profile.
const tileRows, tileBytes = stripRows / 2, 24 << 10

// program is the tiler of a [compute.Program].
type program[T Float] struct {
	engine  *engine[T]
	size    shape
	terms   []compute.Term
	factors []factor[T]
	z       points.Vectors
	linear  float64 // c if the kernel is c·x·y, and otherwise 0
	// inFloats is the same kernel without integer products, for queries that they cannot take.
	inFloats func() tiler[T]
}

// newProgram returns false if src's range is too wide for T.
func (e *engine[T]) newProgram(ctx context.Context, src compute.Source) (*program[T], bool) {
	n, _ := src.Vectors.Dims()
	p := &program[T]{engine: e, terms: src.Program.Terms, z: src.Vectors}
	p.size = shape{m: n, n: n, height: tileRows, align: e.wide(), flops: 1, mirrors: true}
	if c, ok := src.Program.Linear(); ok {
		p.linear = c
	}
	p.inFloats = sync.OnceValue(func() tiler[T] { return e.withoutIntegers().newTiler(context.Background(), src) })
	depth, sparse, indexed := 0, false, false
	var (
		names *features
		x     renumbered
	)
	for i, f := range src.Program.Factors {
		if i == 0 || !slices.Equal(f.Columns, src.Program.Factors[i-1].Columns) {
			seen := compute.Gather(src.Vectors, f.Columns)
			names = featuresOf(e.team, seen)
			x = names.renumber(e.team, seen)
		}
		var rows *side[T]
		plan := e.newIntegerPlan(f, x.known)
		if plan != nil {
			rows = e.newSide(ctx, nil, plan, x)
		}
		if rows == nil {
			if plan = e.newPlan(f, names, lift(f, x.known)); plan.needsFloat64 {
				return nil, false
			}
			rows = e.newSide(ctx, nil, plan, x)
		}
		if ctx.Err() != nil {
			break
		}
		weights := make([]T, len(plan.weight))
		convert(weights, plan.weight)
		cols := e.newColumns(ctx, plan, rows, points.Range(0, n))
		p.factors = append(p.factors, factor[T]{plan, names, e.Table, weights, rows, rows, cols})
		p.size.flops += plan.flops
		depth, sparse, indexed = depth+plan.depth, sparse || plan.method == sparseProduct, indexed || cols.postings != nil
	}
	p.size.width = max(e.wide(), tileBytes/tileRows/sizeOf[T]())
	for p.size.width > blockCols[T](depth, e.wide()) {
		p.size.width /= 2
	}
	if sparse { // a sparse row reads few rows of a panel, so it takes more of them to reuse it
		p.size.height, p.size.width = 4*tileRows, max(p.size.width/4, e.wide())
	}
	if indexed {
		p.size.height, p.size.width, p.size.align = 2*tileRows, postingCols, postingCols
	}
	return p, true
}

func (p *program[T]) Shape() shape { return p.size }

func (p *program[T]) Query(s *scratch, z compute.Source) tiler[T] {
	out := *p
	out.z, out.factors = z.Vectors, slices.Clone(p.factors)
	out.size.m, _ = z.Vectors.Dims()
	var queries renumbered
	for i := range out.factors {
		f := &out.factors[i]
		if i == 0 || f.features != out.factors[i-1].features {
			queries = f.features.renumber(p.engine.team, compute.Gather(z.Vectors, f.Columns))
		}
		if f.rows = p.engine.newSide(context.Background(), s, f.plan, queries); f.rows == nil {
			return p.inFloats().Query(s, z)
		}
	}
	return &out
}

func (p *program[T]) Subset(rows, cols []int) tiler[T] {
	out := *p
	out.size, out.factors = p.size.subset(rows, cols), slices.Clone(p.factors)
	for i := range out.factors {
		f := &out.factors[i]
		if rows != nil {
			f.rows = f.rows.subset(p.engine.team, rows)
		}
		if cols != nil {
			f.cols = p.engine.newColumns(context.Background(), f.plan, f.x, cols)
		}
	}
	return &out
}

func (p *program[T]) Bytes(chosen []int) (bytes float64) {
	for _, f := range p.factors {
		bytes += volume(len(chosen), f.depth*count(f.method != merged)+1, sizeOf[T]())
		for k := 0; k < len(chosen) && f.x.rare.start != nil; k++ {
			rare, _ := f.x.rare.row(chosen[k])
			bytes += volume(len(rare), sizeOf[posting[T]](), 1)
		}
	}
	return bytes
}

func (p *program[T]) Self(_ context.Context, i int) (sum float64) {
	index, values := points.StoredValues(p.z, i)
	for _, term := range p.terms {
		product := term.Scale
		for _, f := range term.Factors {
			product *= selfValue(p.factors[f].Factor, index, values)
		}
		sum += product
	}
	return sum
}

func (p *program[T]) Tile(s *scratch, dst view[T], i0, j0 int) {
	if len(p.terms) == 1 && p.terms[0].Scale == 1 && len(p.terms[0].Factors) == 1 {
		p.factors[p.terms[0].Factors[0]].Tile(s, dst, i0, j0)
		return
	}
	defer s.rewind(s.used)
	var values [compute.MaxFactors][]T
	for f := range p.factors {
		v := takeView[T](s, dst.rows, dst.cols)
		p.factors[f].Tile(s, v, i0, j0)
		values[f] = v.data
	}
	dst.clear()
	spare := take[T](s, dst.rows*dst.cols)
	for _, term := range p.terms {
		product := p.engine.productOf(spare, values[:], term.Factors, -1)
		for i := range dst.rows {
			p.engine.Axpy(dst.cols, T(term.Scale), product[i*dst.cols:], dst.row(i))
		}
	}
}

// productOf returns the elementwise product of the chosen values but one, using spare if it must.
func (t *Table[T]) productOf(spare []T, values [][]T, chosen []int, except int) (product []T) {
	for _, f := range chosen {
		switch {
		case f == except:
		case product == nil:
			product = values[f]
		default:
			t.Hadamard(len(spare), product, values[f], spare)
			product = spare
		}
	}
	if product == nil {
		fill(spare, 1)
		return spare
	}
	return product
}
