//go:build mpi

package mpi_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mercer-go/mercer/accel/mpi"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/cluster/clustertest"
	"github.com/mercer-go/mercer/internal/node"
)

// These tests start real ranks. `make mpi-test` builds the commands that they run.

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "rank" {
		if err := beRank(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	os.Exit(m.Run())
}

// beRank tries the transport, and prints what this rank was given.
func beRank() error {
	world, err := mpi.Init()
	if err != nil {
		return err
	}
	g, fault := cluster.Of(world), errors.New("the last rank's fault")
	for range 3 {
		err := g.Run(context.Background(), func(ctx context.Context) error {
			if g.Rank() == g.Size()-1 {
				return fault
			}
			<-ctx.Done() // which only the alarm can end
			return ctx.Err()
		})
		if !errors.Is(err, fault) {
			return fmt.Errorf("rank %d got %w in place of the fault", g.Rank(), err)
		}
	}
	if err := g.Run(context.Background(), func(context.Context) error { return clustertest.Check(g) }); err != nil {
		return err
	}
	fmt.Printf("rank %d of %d, place %v, %d threads\n", world.Rank(), world.Size(), node.Own(), runtime.GOMAXPROCS(0))
	return cmp.Or(world.Close(), world.Close())
}

// job is a program under way, with what it has printed.
type job struct {
	*exec.Cmd
	out, err bytes.Buffer
}

// start runs a program on some ranks, or without a launcher for 0.
func start(t *testing.T, ranks int, args ...string) *job {
	t.Helper()
	if ranks > 0 {
		args = append([]string{cmp.Or(os.Getenv("MPIRUN"), "mpirun"), "-n", strconv.Itoa(ranks)}, args...)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	j := &job{Cmd: exec.CommandContext(ctx, args[0], args[1:]...)}
	j.Stdout, j.Stderr, j.WaitDelay = &j.out, &j.err, 10*time.Second
	j.Cancel = func() error { return j.Process.Signal(os.Interrupt) }
	j.Env = append(os.Environ(), "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", // and Open MPI 4 and 5 are to act as MPICH does
		"OMPI_MCA_rmaps_base_oversubscribe=1", "OMPI_MCA_hwloc_base_binding_policy=none", "OMPI_MCA_odls_base_sigkill_timeout=0",
		"PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe", "PRTE_MCA_hwloc_default_binding_policy=none")
	if err := j.Start(); err != nil {
		t.Fatal(err)
	}
	return j
}

// run returns the standard output of a program that must succeed.
func run(t *testing.T, ranks int, args ...string) string {
	t.Helper()
	j := start(t, ranks, args...)
	if err := j.Wait(); err != nil {
		t.Fatalf("%v: %v\n%s%s", j.Args, err, &j.out, &j.err)
	}
	return j.out.String()
}

// refuses requires a program to fail, and to give the cause once.
func refuses(t *testing.T, cause string, ranks int, args ...string) {
	t.Helper()
	j := start(t, ranks, args...)
	if err := j.Wait(); err == nil || strings.Count(j.err.String(), cause) != 1 || strings.Count(j.err.String(), "mercer: ") != 1 {
		t.Errorf("%v ended with %v, and must say %q once:\n%s", j.Args, err, cause, &j.err)
	}
}

func TestTransport(t *testing.T) {
	for ranks := range 5 {
		out, size := run(t, ranks, os.Args[0], "rank"), max(ranks, 1)
		for r := range size {
			if want := fmt.Sprintf("rank %d of %d, place {%[1]d %[2]d}, %d threads\n", r, size, max(runtime.GOMAXPROCS(0)/size, 1)); !strings.Contains(out, want) {
				t.Errorf("want %q among\n%s", want, out)
			}
		}
	}
}
