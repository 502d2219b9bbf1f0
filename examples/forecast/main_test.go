package main

import (
	"context"
	"io"
	"path/filepath"
	"testing"

	"github.com/mercer-go/mercer/examples/internal/tour"
	"github.com/mercer-go/mercer/internal/tool/realdata"
)

func TestTour(t *testing.T) {
	path, err := filepath.Abs(realdata.Path(t, "tables/airline.csv"))
	if err != nil {
		t.Fatal(err)
	}
	tour.Check(t, "forecast", func(ctx context.Context, out io.Writer) error { return run(ctx, out, path) })
}
