package solvers

import (
	"context"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
)

const gpNystromDivision = undivided

func (s GP) trainNystrom(ctx context.Context, at site, x dataset.Points, y *points.Dense) (*GPModel, error) {
	return s.train(ctx, at, x, y)
}
