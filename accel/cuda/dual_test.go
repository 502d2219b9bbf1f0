package cuda

import (
	"errors"
	"slices"
	"testing"

	"github.com/mercer-go/mercer/accel/cuda/internal/driver"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/compute/reference"
)

func newBatch(t *testing.T, b *backend, src compute.Source, cacheBytes int64) compute.Batch {
	t.Helper()
	x, err := b.Load(t.Context(), src, compute.Float64)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(x.Free)
	batch, err := x.NewBatch(cacheBytes)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(batch.Free)
	return batch
}

func TestARoundWaitsOnce(t *testing.T) {
	const n = 300
	program := rbfOnNormals(n, 3)
	inGo := compute.Source{Host: reference.NewKernel(program.Program, program.Vectors, program.Vectors)}
	for name, src := range map[string]compute.Source{"a program": program, "a kernel in Go": inGo} {
		for _, cacheBytes := range []int64{1 << 20, 0} { // the second is too small for one round's rows
			b, _ := new(Card).open(t, defaultTuning(), defaultReserves())
			b.workingSet, b.strip = smallTuning().workingSet, 1
			// The second problem ends long before the first, whose rounds are counted.
			problems := append(alternatingLabels(n), alternatingLabels(20)...)
			rounds, before := 0, compute.Traffic{}
			_, err := compute.Solve(t.Context(), newBatch(t, b, src, cacheBytes), problems, func(problem int, _ float64) {
				if problem != 0 {
					return
				}
				if rounds++; rounds > 1 && (b.Traffic().Since(before).Waits != 1 || b.Traffic().Since(before).Allocations != 0) {
					t.Errorf("%s, with a cache of %d bytes: round %d made %+v", name, cacheBytes, rounds, b.Traffic().Since(before))
				}
				before = b.Traffic()
			})
			if err != nil || rounds < 5 {
				t.Fatalf("%s: %d rounds, error %v", name, rounds, err)
			}
		}
	}
}

func TestOneProblemSpreadsOverTheDevice(t *testing.T) {
	const n, multiprocessors = 8000, 132 // of an H100
	card := &Card{grids: map[string]driver.Grid{}}
	b, _ := card.open(t, defaultTuning(), defaultReserves())
	problems := alternatingLabels(n)
	problems[0].MaxIterations = 2
	if _, err := compute.Solve(t.Context(), newBatch(t, b, rbfOnNormals(n, 3), 0), problems, nil); err != nil {
		t.Fatal(err)
	}
	for _, entry := range []string{"Nominate_f64", "Update_f64"} {
		if g := card.grids[entry]; g.X*g.Y < multiprocessors {
			t.Errorf("%s ran as %+v", entry, g)
		}
	}
}

// The conformance suite has one partial problem in a batch, and a wave can hold several.
func TestPartialProblemsShareAWave(t *testing.T) {
	problems := append(alternatingLabels(2), alternatingLabels(2)...)
	for i := range problems {
		problems[i].Partial, problems[i].Gradient = true, []float64{float64(i), 5}
	}
	done := errors.New("done")
	err := newBatch(t, gpu(t), rbfOnNormals(2, 3), 1<<20).Each(t.Context(), problems, func(_ int, d compute.Duals) error {
		d.Assign([]compute.Member{{Problem: 1, Variable: 1, Alpha: 0.25}})
		d.Select()
		status, members, err := d.WorkingSets()
		want := []compute.Member{
			{Problem: 0, Variable: 0}, {Problem: 0, Variable: 1, Gradient: 5},
			{Problem: 1, Variable: 0, Gradient: 1}, {Problem: 1, Variable: 1, Alpha: 0.25, Gradient: 5},
		}
		if err != nil || !slices.Equal(members, want) || !slices.Equal(status, make([]compute.Status, 2)) {
			t.Errorf("got %v with status %v and error %v, want %v", members, status, err, want)
		}
		return done
	})
	if !errors.Is(err, done) {
		t.Errorf("got %v, want the driver's error", err)
	}
}
