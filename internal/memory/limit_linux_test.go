package memory_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

// limit is one of the shell's, with the line of /proc/self/status that it bounds and the MiB to leave under it.
type limit struct {
	resource int
	usage    string
	room     uint64
}

var addressSpace, dataSegment = limit{unix.RLIMIT_AS, "VmSize:", 160}, limit{unix.RLIMIT_DATA, "VmData:", 80}

// under runs a test in a process of its own, which the runtime ends if its heap passes the limit.
// prepare comes before the limit, and returns what is to run under it.
func under(t *testing.T, l limit, name string, prepare func(t *testing.T) func()) {
	const isChild = "MERCER_TEST_UNDER_LIMIT"
	t.Run(name, func(t *testing.T) {
		if testing.Short() {
			t.Skip("it limits the address space, and must run in a plain build")
		}
		if os.Getenv(isChild) == "" {
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
			child.Env = append(os.Environ(), isChild+"=1", "GOMAXPROCS=2", "MALLOC_ARENA_MAX=1")
			if out, err := child.CombinedOutput(); err != nil {
				t.Errorf("%v: %.500s", err, out)
			}
			return
		}
		run := prepare(t)
		status, err := os.ReadFile("/proc/self/status")
		_, line, _ := strings.Cut(string(status), l.usage)
		var kib uint64
		if _, unread := fmt.Sscan(line, &kib); err != nil || unread != nil {
			t.Fatal(err, unread)
		}
		bytes := kib<<10 + l.room<<20
		if err := unix.Setrlimit(l.resource, &unix.Rlimit{Cur: bytes, Max: bytes}); err != nil {
			t.Fatal(err)
		}
		run()
	})
}

// endless repeats some bytes, as a pipe might.
type endless struct {
	text []byte
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func TestReadingUnderALimit(t *testing.T) {
	rows := []byte(strings.Repeat("1,2,3,4,5,6,7,8\n2,3,4,5,6,7,8,1\n", 1000))
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	if _, err := w.Write(rows); err != nil || w.Close() != nil {
		t.Fatal("cannot compress the rows")
	}
	refuses := func(text []byte, want string) func(*testing.T) func() {
		return func(t *testing.T) func() {
			return func() {
				_, err := dataset.ReadOptions{Header: dataset.No, Input: &endless{text: text}}.Read(t.Context(), "large")
				if err == nil || !strings.HasPrefix(err.Error(), "large: line ") || !strings.Contains(err.Error(), want) {
					t.Errorf("got %v, want an error that names the file and has %q", err, want)
				}
			}
		}
	}
	under(t, addressSpace, "gzip", refuses(zipped.Bytes(), "free memory"))
	under(t, dataSegment, "plain", refuses(rows, "free memory"))
	under(t, dataSegment, "unended", refuses(bytes.Repeat([]byte("1,2,"), 1000), "is available"))
	under(t, dataSegment, "empty", func(t *testing.T) func() {
		return func() {
			input := io.MultiReader(strings.NewReader(strings.Repeat("1 1:2\n", 100)), &endless{text: bytes.Repeat([]byte("\n"), 1000)})
			if _, err := (dataset.ReadOptions{Input: input}).Read(t.Context(), "large"); err == nil || !strings.Contains(err.Error(), "large: the data") {
				t.Errorf("got %v, want an error that names the file", err)
			}
		}
	})
	under(t, addressSpace, "fitting", func(t *testing.T) func() {
		return func() {
			const copies = 60 // of the rows, which then take 7 MiB
			input := io.LimitReader(&endless{text: zipped.Bytes()}, int64(copies*zipped.Len()))
			if d, err := (dataset.ReadOptions{Header: dataset.No, Input: input}).Read(t.Context(), "small"); err != nil || d.Len() != copies*2000 {
				t.Errorf("want all the rows, and got the error %v", err)
			}
		}
	})
}

func errorOf(_ any, err error) error { return err }

func TestFittingUnderALimit(t *testing.T) {
	k, o := kernels.RBF{Gamma: 0.01}, solvers.Options{Backend: accel.Generic, Memory: 1 << 40}
	refused := func(t *testing.T, err error) {
		if !errors.Is(err, solvers.ErrMemory) {
			t.Errorf("got %v, want ErrMemory", err)
		}
	}
	under(t, dataSegment, "vectors", func(t *testing.T) func() {
		x, labels := dataset.Normal(20_000, 2, 1), make([]int, 20_000)
		for i := range labels {
			labels[i] = i % 200
		}
		return func() {
			refused(t, errorOf(solvers.Logistic{Kernel: k, Method: solvers.Nystrom, Centers: 10, Options: o}.Fit(t.Context(), x, labels)))
		}
	})
	under(t, dataSegment, "copy", func(t *testing.T) func() {
		const n, d = 1000, 12_000
		x, y := mat.NewDense(n, d, nil), make([]float64, n)
		return func() {
			krr := solvers.KRR{Kernel: k, Lambda: 1, Options: o}
			refused(t, errorOf(krr.Fit(t.Context(), x, y)))
			refused(t, errorOf(solvers.GP{Kernel: k, Noise: 1, Options: o}.Fit(t.Context(), x, y)))
			refused(t, errorOf(solvers.PCA{Kernel: k, Options: o}.Fit(t.Context(), x)))
		}
	})
	const n, d = 1000, 12_000 // of which a copy does not fit
	nystrom, fold := solvers.KRR{Kernel: k, Lambda: 1, Method: solvers.Nystrom, Centers: 2, Options: o}, solvers.Fold{Train: points.Range(1, n), Test: []int{0}}
	copying := func(name string, work func(ctx context.Context, x *mat.Dense, y []float64) error) {
		under(t, dataSegment, name, func(t *testing.T) func() {
			x := mat.NewDense(n, d, nil)
			return func() { refused(t, work(t.Context(), x, make([]float64, n))) }
		})
	}
	copying("fold", func(ctx context.Context, x *mat.Dense, y []float64) error {
		return errorOf(solvers.CrossValidate(ctx, nystrom, x, y, []solvers.Fold{fold}))
	})
	copying("path", func(ctx context.Context, x *mat.Dense, _ []float64) error {
		logistic := solvers.Logistic{Kernel: k, Method: solvers.Nystrom, Centers: 2, Options: o}
		return errorOf(solvers.CrossValidate(ctx, logistic, x, slices.Repeat([]int{0, 1}, n/2), []solvers.Fold{fold}))
	})
	copying("nested", func(ctx context.Context, x *mat.Dense, y []float64) error {
		return errorOf(solvers.Nested[float64]{Search: solvers.Search[float64]{Solver: nystrom, Folds: []solvers.Fold{fold}}}.Run(ctx, x, y))
	})
	copying("calibration", func(ctx context.Context, x *mat.Dense, y []float64) error {
		return errorOf(solvers.SVR{Kernel: k, Probability: true, Options: o}.Fit(ctx, x, y))
	})
	copying("precomputed", func(ctx context.Context, x *mat.Dense, _ []float64) error {
		const side = 3400
		gram := dataset.Precomputed(mat.NewDense(side, side, x.RawMatrix().Data[:side*side]), nil)
		return errorOf(solvers.PCA{Kernel: kernels.Precomputed{}, Options: o}.Fit(ctx, gram))
	})
	under(t, dataSegment, "scaling", func(t *testing.T) func() {
		x, ones := mat.NewDense(n, d, nil), slices.Repeat([]float64{1}, d)
		return func() {
			if _, err := (dataset.Scaling{Center: ones, Scale: ones}).Apply(x); err == nil || !strings.Contains(err.Error(), "is available") {
				t.Errorf("got %v, want an error that says what is available", err)
			}
		}
	})
	under(t, dataSegment, "pipeline", func(t *testing.T) func() {
		input := strings.NewReader(strings.Repeat("1,2\n2,5\n", 600_000)) // whose vectors take more than its cells
		return func() {
			recipe := pipeline.Recipe{Solver: pipeline.KRR, Reading: dataset.ReadOptions{Header: dataset.No, Input: input}}
			if _, err := recipe.Read(t.Context(), "narrow"); err == nil || !strings.HasPrefix(err.Error(), "narrow: preparing") {
				t.Errorf("got %v, want an error that names the file", err)
			}
		}
	})
	under(t, addressSpace, "fitting", func(t *testing.T) func() {
		x, y := dataset.Regression(4500, 1, 0.1, 1) // whose Gram matrix would not fit
		return func() {
			m, err := solvers.GP{Kernel: k, Noise: 100, Tolerance: 0.1}.Fit(t.Context(), x, y)
			if err != nil || !strings.Contains(m.Report().Method, "cg") {
				t.Errorf("want a fit by conjugate gradients, and got the error %v", err)
			}
		}
	})
}
