package solvers

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mercer-go/mercer/internal/calibrate"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/internal/smo"
)

// calibrationFolds is LIBSVM's.
const calibrationFolds = 5

// calibration fits a sigmoid to each machine's cross-validated decision values.
type calibration struct {
	fold     []int     // of each point
	weights  []float64 // of each point, without its class's, or nil for ones
	sigmoids []calibrate.Sigmoid
}

// newCalibration deals each class evenly to the folds, so that every fold trains on every class.
func newCalibration(sample *classSample, data points.Annotated, o Options) (*calibration, error) {
	c := &calibration{fold: make([]int, len(sample.of)), weights: data.Weights, sigmoids: make([]calibrate.Sigmoid, sample.machines)}
	keys, next := shuffleKeys(data.Set, o.Seed), 0
	for class, members := range sample.members {
		if len(members) < 2 {
			return nil, fmt.Errorf("class %d has one point, and probabilities come from cross-validation, which needs two: add points, or fit without probabilities", sample.labels[class])
		}
		for _, row := range slices.SortedStableFunc(slices.Values(members), func(a, b int) int { return cmp.Compare(keys[a], keys[b]) }) {
			c.fold[row] = next % calibrationFolds
			next++
		}
	}
	return c, nil
}

// shuffleKeys returns a random number for each point. For vectors and strings it
// comes from the point itself, so the order of the rows does not change the folds.
func shuffleKeys(x points.Set, seed uint64) []uint64 {
	keys := make([]uint64, points.Len(x))
	for i := range keys {
		key := seed
		mix := func(v uint64) { key = rand.NewPCG(key, v).Uint64() }
		switch x := x.(type) {
		case points.Vectors:
			index, value := storedValues(x, i)
			for j, v := range value {
				if index != nil {
					j = int(index[j])
				}
				if v != 0 {
					mix(uint64(j))
					mix(math.Float64bits(v))
				}
			}
		case points.Strings:
			for _, symbol := range x[i] {
				mix(uint64(symbol))
			}
		default:
			mix(uint64(i))
		}
		keys[i] = key
	}
	return keys
}

// tasks yields a task for each fold of a machine's contest. The last to finish
// fits the sigmoid. It returns false once yield has.
func (c *calibration) tasks(machine int, whole *contest, yield func(dualTask) bool) bool {
	samples, left := make([]calibrate.Sample, len(whole.rows)), calibrationFolds
	for fold := range calibrationFolds {
		part := *whole
		part.weight, part.isFold = slices.Clone(whole.weight), true
		var heldOut []int
		for i, row := range whole.rows {
			if c.fold[row] == fold {
				part.weight[i], heldOut = 0, append(heldOut, i)
			}
		}
		if !yield(part.task(func(_ int, m *smo.Machine) {
			for _, i := range heldOut {
				samples[i] = calibrate.Sample{Positive: whole.sign[i] > 0, Weight: 1}
				if m.Err == nil { // or else w = 0, which favours neither side
					samples[i].Decision = m.Decision(i)
				}
				if c.weights != nil {
					samples[i].Weight = c.weights[whole.rows[i]]
				}
			}
			if left--; left == 0 {
				c.sigmoids[machine] = calibrate.FitSigmoid(samples)
			}
		})) {
			return false
		}
	}
	return true
}

// probabilities sets dst, which has a row for each point, from the machines' values f.
func (m *SVCModel) probabilities(dst, f *points.Dense) {
	combine := calibrate.Normalise
	if m.multiclass == OneVsOne {
		combine = calibrate.NewCoupler(len(m.labels)).Couple
	}
	columns := m.election().columns()
	binary, p := make([]float64, f.Rows), make([]float64, len(m.labels))
	for j := range f.Cols {
		for t, sigmoid := range m.sigmoids {
			binary[t] = sigmoid.At(f.Row(t)[j])
		}
		combine(p, binary)
		for class, column := range columns {
			dst.Row(j)[column] = p[class]
		}
	}
}
