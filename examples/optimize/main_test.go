package main

import (
	"testing"

	"github.com/mercer-go/mercer/examples/internal/tour"
)

func TestTour(t *testing.T) { tour.Check(t, "optimize", run) }
