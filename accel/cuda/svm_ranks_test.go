package cuda_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/accel/cuda"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/cluster/clustertest"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// The problem is just large enough to be divided, and easy, so that it takes few rounds.
func TestAGPUSharesAnSVMWithACPU(t *testing.T) {
	insert(t, new(cuda.Card), false)
	x, y := dataset.Moons(8192, 0.05, 1)
	fit := func(o solvers.Options) (*solvers.SVCModel, error) {
		return solvers.SVC{Kernel: kernels.RBF{Gamma: 2}, Options: o}.Fit(t.Context(), x, y)
	}
	alone, err := fit(solvers.Options{Backend: accel.Generic})
	if err != nil {
		t.Fatal(err)
	}
	for _, backends := range [][]accel.Backend{{accel.CUDA, accel.Generic}, {accel.Generic, accel.CUDA}} {
		models, errs := clustertest.Each(2, func(g *cluster.Group) (*solvers.SVCModel, error) {
			return fit(solvers.Options{Backend: backends[g.Rank()], Cluster: g, Cache: 16 * mib})
		})
		if err := errors.Join(errs...); err != nil {
			t.Fatal(err)
		}
		got, want := models[0].Machines()[0].Objective, alone.Machines()[0].Objective
		if math.Abs(got/want-1) > 1e-4 || models[1].Machines()[0].Objective != got || !strings.Contains(models[0].Report().Reason, "were divided") {
			t.Errorf("on %v the objective is %v, want %v, by %v", backends, got, want, models[0].Report())
		}
	}
}
