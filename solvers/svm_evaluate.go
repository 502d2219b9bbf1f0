package solvers

import (
	"context"
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/parallel"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/multiclass"
)

const (
	// valueBytes bounds the decision values that a thread holds at once. With many classes they far outnumber the answers.
	valueBytes = 8 << 20
	// fewVectors is the mean number in a class below which a product for each class costs more than it saves.
	fewVectors = 24
)

// machineSet evaluates the machines of an svmModel. With pairs of k classes it takes
// the vectors class by class, since each serves only k − 1 of the k(k − 1)/2 machines.
type machineSet struct {
	blocks []vectorBlock
	// together is all the blocks' vectors, if the classes have so few that their kernel values are computed at once.
	together *expansion
	bias     []float64
	options  Options // whose threads the blocks share
}

// vectorBlock is consecutive support vectors that serve the same machines.
type vectorBlock struct {
	*expansion
	first    int   // its place among all the vectors
	machines []int // the machine behind each row of coefficients
}

func (m *svmModel) machineSet(o Options) machineSet {
	all, k := m.vectors, len(m.sizes)
	o = o.shared()
	s := machineSet{bias: m.bias, options: o}
	if k <= 2 {
		s.blocks = []vectorBlock{{all.with(o), 0, points.Range(0, len(m.bias))}}
		return s
	}
	if all.coef.Cols < fewVectors*k && !isPrecomputed(all.kernel) {
		s.together = all.with(o)
		s.together.extent = 2
	}
	first := 0
	for i, size := range m.sizes {
		machines := make([]int, 0, k-1)
		for j := range k {
			if j != i {
				machines = append(machines, multiclass.PairIndex(k, min(i, j), max(i, j)))
			}
		}
		x, coef := points.Slice(all.x, first, first+size), all.coef.Slice(0, k-1, first, first+size)
		block := vectorBlock{newExpansion(all.kernel, x, coef, nil, o), first, machines}
		block.extent = 2 // from margin to margin: one class's sum alone ranges far wider
		s.blocks = append(s.blocks, block)
		first += size
	}
	return s
}

// terms visits every coefficient that is not 0.
func (s machineSet) terms(visit func(machine, vector int, c float64)) {
	for _, b := range s.blocks {
		for r, t := range b.machines {
			for i, c := range b.coef.Row(r) {
				if c != 0 {
					visit(t, b.first+i, c)
				}
			}
		}
	}
}

// each visits the validated points z in runs, from row j0 on, several at once. f holds machine t's
// value for point j0 + j at row t and column j, and is valid only during the visit.
func (s machineSet) each(ctx context.Context, z points.Set, visit func(f *points.Dense, j0 int)) error {
	const buffers = 4 // the values, and what is made on the way to them and from them
	if points.Len(z) > s.step() {
		atOnce, _ := s.options.request().Divide(math.MaxInt32, 4*buffers*valueBytes)
		return s.eachOn(ctx, s.options.team.AtMost(atOnce), z, visit)
	}
	return s.inOrder(ctx, z, visit)
}

// inOrder is each for one visit at a time.
func (s machineSet) inOrder(ctx context.Context, z points.Set, visit func(f *points.Dense, j0 int)) error {
	return s.eachOn(ctx, parallel.Team{}, z, visit)
}

// step returns the number of points in a run.
func (s machineSet) step() int {
	values := len(s.bias)
	if s.together != nil {
		values += 2 * s.together.coef.Cols
	}
	return s.options.request().BlockRows(valueBytes, 8*float64(values))
}

func (s machineSet) eachOn(ctx context.Context, team parallel.Team, z points.Set, visit func(f *points.Dense, j0 int)) error {
	m, step := points.Len(z), s.step()
	buffers := sync.Pool{New: func() any { return points.NewDense(len(s.bias), min(step, m)) }}
	return team.Try(ctx, (m+step-1)/step, math.Inf(1), func(task int) error {
		run, buffer := z, buffers.Get().(*points.Dense)
		defer buffers.Put(buffer)
		if m > step {
			run = points.Slice(z, task*step, min((task+1)*step, m))
		}
		n := points.Len(run)
		f := &points.Dense{Rows: buffer.Rows, Cols: n, Stride: n, Data: buffer.Data[:buffer.Rows*n]}
		for t, bias := range s.bias {
			row := f.Row(t)
			for j := range row {
				row[j] = bias
			}
		}
		add := s.addByBlock
		if s.together != nil {
			add = s.addByTerm
		}
		if err := add(ctx, f, run); err != nil {
			return err
		}
		visit(f, task*step)
		return nil
	})
}

// addByBlock adds to f the sums of the machines' terms at the points z.
func (s machineSet) addByBlock(ctx context.Context, f *points.Dense, z points.Set) error {
	for _, b := range s.blocks {
		evaluate := b.evaluate
		if isPrecomputed(b.kernel) {
			evaluate = b.lookUp
		}
		part, err := evaluate(ctx, z)
		if err != nil {
			return err
		}
		for r, t := range b.machines {
			floats.Add(f.Row(t), part.Row(r))
		}
	}
	return nil
}

// addByTerm is addByBlock for vectors that are evaluated together.
func (s machineSet) addByTerm(ctx context.Context, f *points.Dense, z points.Set) error {
	k := points.NewDense(f.Cols, s.together.coef.Cols)
	err := s.together.withResident(ctx, k.Rows, 0, func(r *job.Resident) error {
		return r.EachBlock(ctx, z, s.options.request().BlockRows(queryBytes, r.QueryBytes(z)), func(values compute.Operator, j0, j1 int) error {
			return compute.Overwrite(r.Backend, r.Precision, k.Slice(j0, j1, 0, k.Cols), func(dst compute.Matrix) error { return values.Fill(ctx, dst, nil) })
		})
	})
	if err != nil {
		return err
	}
	byVector := make([]float64, len(k.Data))
	for j := range k.Rows {
		for i, value := range k.Row(j) {
			byVector[i*k.Rows+j] = value
		}
	}
	for _, b := range s.blocks {
		for r, t := range b.machines {
			addRows(f.Row(t), b.coef.Row(r), byVector[b.first*k.Rows:])
		}
	}
	if sum := floats.Sum(f.Data); math.IsNaN(sum) || math.IsInf(sum, 0) {
		return compute.ErrOverflow
	}
	return nil
}

// addRows adds to y the multiples c of consecutive rows of its length. They are too short to repay a call for each.
func addRows(y, c, rows []float64) {
	n := len(y)
	for ; len(c) >= 4; c, rows = c[4:], rows[4*n:] {
		c0, c1, c2, c3, r0, r1, r2, r3 := c[0], c[1], c[2], c[3], rows[:n], rows[n:][:n], rows[2*n:][:n], rows[3*n:][:n]
		for j := range y {
			y[j] += c0*r0[j] + c1*r1[j] + c2*r2[j] + c3*r3[j]
		}
	}
	for i, multiple := range c {
		floats.AddScaled(y, multiple, rows[i*n:][:n])
	}
}

// table returns a row of width numbers for each of a caller's points. fill
// derives a run of those rows from the decision values that each passes.
func (s machineSet) table(ctx context.Context, x points.Set, width int, fill func(dst, f *points.Dense)) (*mat.Dense, error) {
	z, err := points.From(x)
	if err != nil {
		return nil, err
	}
	m := points.Len(z.Set)
	if m == 0 {
		return &mat.Dense{}, nil
	}
	if err := job.RequireResult(m, width, 8, "pass fewer points at a time"); err != nil {
		return nil, err
	}
	out := points.NewDense(m, width)
	if err := s.each(ctx, z.Set, func(f *points.Dense, j0 int) { fill(out.Slice(j0, j0+f.Cols, 0, width), f) }); err != nil {
		return nil, err
	}
	return mat.NewDense(m, width, out.Data), nil
}

// norms returns ‖w‖ for each machine, from ‖w‖² = Σᵢ cᵢ·(f(xᵢ) − bias).
func (s machineSet) norms(ctx context.Context) ([]float64, error) {
	norms := make([]float64, len(s.bias))
	for _, b := range s.blocks {
		err := s.inOrder(ctx, b.x, func(f *points.Dense, j0 int) {
			for r, t := range b.machines {
				for j, value := range f.Row(t) {
					norms[t] += b.coef.Row(r)[j0+j] * (value - s.bias[t])
				}
			}
		})
		if err != nil {
			return nil, err
		}
	}
	for t, squared := range norms {
		norms[t] = math.Sqrt(math.Abs(squared))
	}
	return norms, nil
}
