package solvers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/modelfile"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/cg"
	"github.com/mercer-go/mercer/solvers/internal/gp"
	"github.com/mercer-go/mercer/solvers/internal/hyper"
	"github.com/mercer-go/mercer/solvers/internal/nystrom"
)

// Approximation is what the method [Approx] chose. It is zero for a model of another method.
type Approximation struct {
	Centers int
	// Subset is the number of points on which it found the hyperparameters, or 0 if they were given.
	Subset int
	// Calibration is what it multiplied the kernel and the noise by, so that the 95% band holds 95% of
	// some points when each is left out. That leaves the mean as it was. It is 1 where nothing was done.
	Calibration float64
}

// Approximation returns what the method [Approx] chose.
func (m *GPModel) Approximation() Approximation { return m.approximation }

func (a Approximation) put(f *modelfile.File) {
	if a != (Approximation{}) {
		f.PutInt("approx.subset", a.Subset)
		f.PutFloat("approx.calibration", a.Calibration)
	}
}

func (d *decoder) approximation(method Method, centers int) Approximation {
	if method != Approx {
		return Approximation{}
	}
	return Approximation{centers, d.Int("approx.subset"), d.Float("approx.calibration")}
}

func (d *decoder) weightFactor(name string, centers int) *points.Dense {
	l := d.Dense(name)
	d.Require(l.Rows == centers && l.Cols == centers && points.FirstNonFinite(l.Data) < 0, "its factor does not match its centers")
	return l
}

// preferringExact returns the fit of n points by a method. Approx gives way to the
// exact fit where that is no slower and the budget holds it, and the reason says so.
func preferringExact[M any](m Method, centers, n int, fit func(m Method, centers int) (M, error)) (model M, reason string, err error) {
	const exactIsQuick = 2500
	if m == Approx && n <= cmp.Or(centers, exactIsQuick) {
		if model, err = fit(Direct, 0); !errors.Is(err, ErrMemory) {
			return model, fmt.Sprintf("exact, since %d points are too few to gain by approximating", n), err
		}
	}
	model, err = fit(m, centers)
	return model, "", err
}

// approxCenters returns how many centres Approx usually gives n points, and how many it may go on to. Their cost grows as the square.
// The most is what takes a minute or two for a million points, and beyond the usual number what takes about a second.
func approxCenters(n int) (usual, most int) {
	const ever, spareFlops = 3000, 1.5e11
	size := math.Sqrt(float64(n))
	usual = min(int(11*size), ever, n)
	return usual, max(usual, min(int(math.Sqrt(spareFlops)/size), ever, n*4/5))
}

// inducingVectors counts what a fit on inducing points holds for each row beside its targets: two noises, and the two lists of a diagnosis.
const inducingVectors = 4

// startOnInducing starts a job on m centres that are drawn evenly, for a kernel that has its defaults.
func (s GP) startOnInducing(ctx context.Context, data gp.Observations, m int, task func(job.Data) job.Task) (*job.Job, error) {
	centers, _, err := nystrom.Centers(data.Ranks, data.X, m, nil, s.Options.random())
	if err != nil {
		return nil, err
	}
	return s.Options.startOnCenters(ctx, data.Ranks, s.Kernel, centers, task)
}

// startInducing starts a job on centres that are drawn evenly. Unless the user gave
// their number, Approx has the most that it wants, or as many as the budget holds.
func (s GP) startInducing(ctx context.Context, data gp.Observations, most int, task func(job.Data) job.Task) (_ *job.Job, err error) {
	const fewest = 100
	if s.Kernel, err = lower.ResolveShare(ctx, data.Ranks, s.Kernel, data.X, nil); err != nil {
		return nil, err
	}
	for m := cmp.Or(s.Centers, most); ; m = m * 3 / 4 {
		var j *job.Job
		err := data.Ranks.Run(ctx, func(ctx context.Context) (err error) { // so that all take fewer if one has no room
			j, err = s.startOnInducing(ctx, data, m, task)
			return err
		})
		if err == nil && m < most && s.Centers == 0 {
			j.Note("the budget holds %d centres", m)
		}
		if !errors.Is(err, ErrMemory) || s.Method != Approx || s.Centers > 0 || m < fewest {
			return j, err
		}
	}
}

// startRegression starts the job of conditionInducing.
func (s GP) startRegression(ctx context.Context, data gp.Observations) (*job.Job, error) {
	n, most := data.Len(), defaultCenters
	if s.Method == Approx {
		_, most = approxCenters(data.Total())
	}
	return s.startInducing(ctx, data, most, func(d job.Data) job.Task {
		t := nystrom.Task(d, nystrom.ConditionMatrices, float64(n), 2*float64(d.N)).WithHostVectors(inducingVectors+data.Y.Rows, n)
		if data.Store != nil && data.Ranks.Rank() == 0 {
			t.Methods[0].HostBytes += nystrom.CheckpointBytes(d.N)
		}
		if s.Method == Approx { // the candidates are copied, and so is a sample of them
			t.Methods[0].HostBytes += 2 * 8 * float64(min(gp.CandidatesEach*d.N, data.Total())) * (d.Values + inducingVectors + 2*float64(data.Y.Rows))
		}
		return t
	})
}

// conditionInducing finds the variational posterior on some of the points, in one pass over them all.
func (s GP) conditionInducing(ctx context.Context, m *GPModel, data gp.Observations) error {
	j, err := s.startRegression(ctx, data)
	if err != nil {
		return err
	}
	basis, variational, err := gp.Variational(ctx, j, data, s.Noise)
	if err != nil {
		return err
	}
	return m.setInducing(s.Options, j, basis, variational, data)
}

// setInducing completes a model, which takes over the basis and the posterior's factor.
func (m *GPModel) setInducing(o Options, j *job.Job, basis *nystrom.Basis, p *nystrom.Posterior, data gp.Observations) (err error) {
	m.expansion = newExpansion(j.Binding.Kernel(), j.Binding.Points(), p.Coefficients, data.Offsets, o)
	m.cache.posterior, m.likelihood = gp.NewInducing(j, basis, p.Factor), p.Bound
	m.report = solveReport(j, string(m.method), cg.Result{Converged: true}, basis.Factor.Jitter)
	m.weightFactor, err = p.Factor.Host()
	return err
}

// conditionApprox is conditionInducing on centres of its own choice. If the
// hyperparameters came from a search in some box, it also calibrates the bands.
func (s GP) conditionApprox(ctx context.Context, m *GPModel, data gp.Observations, box *hyper.Box) error {
	j, err := s.startRegression(ctx, data)
	if err != nil {
		return err
	}
	s.Options.tell(Progress{Stage: "centers"})
	candidates, held := s.divideRows(data.Total(), j.Data.N)
	usual, _ := approxCenters(data.Total())
	centers, err := gp.ChooseCenters(ctx, j, data, s.Noise, candidates, min(cmp.Or(s.Centers, usual), j.Data.N), s.Centers == 0, s.Options.random())
	if err == nil {
		j, err = j.Rebind(ctx, j.Binding.Kernel(), centers)
	}
	if err != nil {
		return err
	}
	basis, variational, err := gp.Regress(ctx, j, data, s.Noise, s.Options.passProgress("condition", data.Len()))
	if err != nil {
		return err
	}
	m.approximation = Approximation{Centers: j.Data.N, Calibration: 1}
	if err := m.setInducing(s.Options, j, basis, variational, data); err != nil {
		return err
	}
	meanSquare, err := data.MeanSquare()
	if err != nil {
		return err
	}
	const muchOfNoise, muchOfTargets = 10, 0.05
	if unexplained := variational.Unexplained / float64(data.Total()); unexplained > muchOfNoise && unexplained*s.Noise > muchOfTargets*meanSquare {
		m.report.Warning = fmt.Sprintf("%d centres are too few to follow the data, so the fit is smoothed over: give more centers, or fit exactly", j.Data.N)
	}
	const fewestHeld = 400 // below which a 95th percentile is mostly chance
	if box == nil || len(held) < fewestHeld {
		return nil
	}
	factor, err := bandFactor(ctx, basis, m, data, held)
	if k := box.Amplified(m.kernel, m.noise, factor); k != nil && err == nil {
		basis.Free()
		variational.Factor.Free()
		m.amplify(k, factor)
		m.likelihood = hyper.Score{Value: variational.Bound, Misfit: variational.Misfit, Count: data.Y.Rows * data.Total()}.Times(factor)
	}
	m.report.Time = time.Since(j.Started)
	return err
}

// bandFactor returns what m's variances must be multiplied by, for its 95% band to hold 95% of some rows when each is left out.
func bandFactor(ctx context.Context, basis *nystrom.Basis, m *GPModel, data gp.Observations, rows []int) (float64, error) {
	held, err := data.Gather(ctx, rows)
	if err != nil {
		return 0, err
	}
	fitted, err := basis.Evaluate(ctx, m.coef, held.X)
	if err != nil {
		return 0, err
	}
	squares, err := m.cache.posterior.HeldOutErrors(ctx, held, fitted, m.noise)
	if err != nil {
		return 0, err
	}
	slices.Sort(squares)
	// Where a few rows hold nearly all the error, as rare spikes do, so narrow a band would deny that they happen.
	return cluster.First(data.Ranks, cmp.Or(max(stat.Quantile(0.95, stat.Empirical, squares, nil)/(band95*band95), stat.Mean(squares, nil)/2), 1))
}

// amplify gives a new model the kernel k, which is its own times a factor. With the noise
// multiplied too, the mean and the precision of the weights stay as they are.
func (m *GPModel) amplify(k kernels.Kernel, factor float64) {
	floats.Scale(1/factor, m.coef.Data)
	m.kernel, m.noise, m.report.Jitter, m.cache = k, factor*m.noise, factor*m.report.Jitter, newPosteriorCache()
	m.approximation.Calibration = factor
}

// divideRows returns the rows from which Approx picks its m centres, in random order, and others, ascending, on which it checks its bands.
func (s GP) divideRows(n, m int) (candidates, held []int) {
	const mostHeld = 2000 // which measure a coverage to half a point
	random, count := s.Options.random(), min(mostHeld, n/5, n-m)
	rows := nystrom.Draw(n, count+gp.CandidatesEach*m, nil, random)
	random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	return rows[count:], slices.Sorted(slices.Values(rows[:count]))
}
