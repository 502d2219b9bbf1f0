package points

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/mercer-go/mercer/internal/parallel"
)

func TestWalkStopsWithinARunOfItsContextsEnd(t *testing.T) {
	for _, x := range []Set{NewDense(100_000, 1), &Dense{Rows: 100_000, Cols: 1000}, make(Strings, 100_000)} {
		ctx, cancel := context.WithCancel(t.Context())
		var visited []int
		err := Walk(ctx, x, Len(x), func(i int) {
			if visited = append(visited, i); i == 20_000 {
				cancel()
			}
		})
		_, d := x.Dims()
		if late := len(visited) - 20_001; !errors.Is(err, context.Canceled) || late*max(d, 16) > 1<<19 || !slices.Equal(visited, Range(0, len(visited))) {
			t.Errorf("%s: it made %d more visits and returned %v", Describe(x), late, err)
		}
		cancel()
	}
}

func TestEveryPassReportsThatItWasCutShort(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	dense := NewDense(3000, 100)
	for k := range dense.Data {
		dense.Data[k] = float64(k + 1)
	}
	reversed := Range(0, dense.Rows)
	slices.Reverse(reversed)
	last := func(results ...any) any { return results[len(results)-1] }
	ones := slices.Repeat([]float64{1}, dense.Cols)
	for _, x := range []Vectors{dense, ToSparse(dense)} {
		for name, result := range map[string]any{
			"Copy":            last(Copy(ctx, Annotated{Set: x}, reversed)),
			"Firsts":          last(Firsts(ctx, parallel.Team{}, x)),
			"Keys":            last(Keys(ctx, x, 1)),
			"Twins":           last(Twins(ctx, x)),
			"Moments":         last(Moments(ctx, x, nil, nil)),
			"Shuffled":        last(Shuffled(ctx, x, 0, reversed)),
			"RangeScaling":    last(RangeScaling(ctx, Alone, Annotated{Set: x})),
			"StandardScaling": last(StandardScaling(ctx, Alone, Annotated{Set: x})),
			"Apply":           last(Scaling{ones, ones}.Apply(ctx, x)),
		} {
			if err, _ := result.(error); !errors.Is(err, context.Canceled) {
				t.Errorf("%s of %s returned %v", name, Describe(x), err)
			}
		}
	}
}
