package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/cluster/clustertest"
	"github.com/mercer-go/mercer/internal/points"
)

func TestCollectives(t *testing.T) {
	for _, limit := range []int{1 << 20, 256} {
		restore := cluster.LimitMessages(limit)
		for size := 1; size <= 4; size++ {
			if _, err := clustertest.Run(t.Context(), size, func(_ context.Context, g *cluster.Group) (bool, error) { return true, clustertest.Check(g) }); err != nil {
				t.Errorf("%d ranks, messages of %d bytes: %v", size, limit, err)
			}
		}
		restore()
	}
}

func TestPointsAreJoinedInOrder(t *testing.T) {
	dense := &points.Dense{Rows: 4, Cols: 2, Stride: 2, Data: []float64{1, 2, 3, 4, 5, 6, 7, math.MaxFloat64}}
	bounds := []int{0, 0, 3, 3, 4}
	for _, whole := range []points.Set{dense, points.ToSparse(dense), points.Strings{"a", "", "c", "d"}, points.Annotated{Set: dense, Weights: []float64{1, 0, 2, 3}}} {
		joined, err := clustertest.Run(t.Context(), 4, func(_ context.Context, g *cluster.Group) (points.Set, error) {
			return cluster.ConcatPoints(g, points.Slice(whole, bounds[g.Rank()], bounds[g.Rank()+1]))
		})
		for r, got := range joined {
			if err != nil || !reflect.DeepEqual(got, whole) {
				t.Errorf("rank %d has %v and the error %v, want %v", r, got, err, whole)
			}
		}
	}
}

func TestExtremesPassOverARankWithNoValues(t *testing.T) {
	shares := [][]float64{{-2, -5}, nil, {-3}}
	ends, err := clustertest.Run(t.Context(), len(shares), func(_ context.Context, g *cluster.Group) ([2]float64, error) {
		low, high, err := g.Extremes(shares[g.Rank()])
		return [2]float64{low, high}, err
	})
	if want := slices.Repeat([][2]float64{{-5, -2}}, len(shares)); err != nil || !slices.Equal(ends, want) {
		t.Errorf("the ranks have %v and the error %v, want %v", ends, err, want)
	}
}

type codeError struct{ code string }

func (e *codeError) Error() string { return "code " + e.code }

func TestOneFailureReachesEveryRank(t *testing.T) {
	cluster.RegisterError(func(e *codeError) string { return e.code }, func(code string, _ error) *codeError { return &codeError{code} })
	cause := fmt.Errorf("row 7: %w and %w", io.ErrUnexpectedEOF, &codeError{"x"})
	_, errs := clustertest.Each(4, func(g *cluster.Group) (_ bool, err error) {
		outer := g.Run(t.Context(), func(ctx context.Context) error {
			err = g.Run(ctx, func(ctx context.Context) error {
				switch g.Rank() {
				case 0: // busy for good, but for the alarm
					<-ctx.Done()
					return ctx.Err()
				case 1:
					return g.Sum(make([]float64, 3))
				case 2:
					return cause
				}
				return nil
			})
			if total, err := g.Total(1); total != 4 || err != nil || ctx.Err() != nil {
				t.Errorf("after the failure the ranks count %v, with the errors %v and %v", total, err, ctx.Err())
			}
			return nil
		})
		return true, errors.Join(err, outer)
	})
	for r, err := range errs {
		code, ok := errors.AsType[*codeError](err)
		if !ok || code.code != "x" || err.Error() != cause.Error() || !errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
			t.Errorf("rank %d got %v", r, err)
		}
	}
}

func TestCancellingAWaitingRankEndsABusyOne(t *testing.T) {
	_, errs := clustertest.Each(2, func(g *cluster.Group) (bool, error) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		return true, g.Run(ctx, func(ctx context.Context) error {
			if g.Rank() == 0 {
				cancel()
				return g.Sum([]float64{1})
			}
			<-ctx.Done()
			return ctx.Err()
		})
	})
	if slices.ContainsFunc(errs, func(err error) bool { return !errors.Is(err, context.Canceled) }) {
		t.Errorf("got %v", errs)
	}
}

func TestRanksOutOfStepFail(t *testing.T) {
	for name, work := range map[string]func(g *cluster.Group) error{
		"lengths":    func(g *cluster.Group) error { return g.Sum(make([]float64, 1+g.Rank())) },
		"broadcasts": func(g *cluster.Group) error { return g.Broadcast(make([]float64, 1+g.Rank())) },
		"counts": func(g *cluster.Group) (err error) {
			if g.Rank() == 1 {
				_, err = g.Total(1)
			}
			return err
		},
	} {
		_, errs := clustertest.Each(3, func(g *cluster.Group) (bool, error) {
			return true, g.Run(t.Context(), func(context.Context) error { return work(g) })
		})
		if slices.ContainsFunc(errs, func(err error) bool { return err == nil || !strings.Contains(err.Error(), "out of step") }) {
			t.Errorf("%s: got %v", name, errs)
		}
	}
}

func TestAPanicReleasesTheOtherRanks(t *testing.T) {
	panics, errs := clustertest.Each(2, func(g *cluster.Group) (value any, _ error) {
		defer func() { value = recover() }()
		return nil, g.Run(t.Context(), func(context.Context) error {
			if g.Rank() == 1 {
				panic("oh")
			}
			return g.Sum([]float64{1})
		})
	})
	if panics[1] != "oh" || errs[0] == nil || errs[0].Error() != "rank 1 panicked" {
		t.Errorf("got the panics %v and the errors %v", panics, errs)
	}
}
