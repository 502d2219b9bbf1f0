package accel_test

import (
	"errors"
	"testing"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/dispatch"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

func TestAnUnavailableBackendIsKnownByItsError(t *testing.T) {
	x, y := dataset.Moons(10, 0.1, 1)
	cases := map[accel.Backend]bool{"tpu": false}
	for _, s := range accel.Backends() {
		cases[s.Name] = !s.Available
	}
	for backend, want := range cases {
		_, named := solvers.SVC{Kernel: kernels.Linear{}, Options: solvers.Options{Backend: backend}}.Fit(t.Context(), x, y)
		t.Setenv(dispatch.Variable, string(backend))
		_, fromVariable := accel.Choose(1, accel.Options{})
		if errors.Is(named, accel.ErrUnavailable) != want || errors.Is(fromVariable, accel.ErrUnavailable) != want {
			t.Errorf("%s: got %v and %v", backend, named, fromVariable)
		}
	}
}
