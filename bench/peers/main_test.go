package main

import (
	"os"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/internal/tool/results"
	"github.com/mercer-go/mercer/internal/tool/workload"
)

func TestChoosingWorkloads(t *testing.T) {
	var out strings.Builder
	args := strings.Fields("--list --only a9a|gram --skip c100|predict --peer libsvm,gonum")
	if code := run(t.Context(), args, command.Streams{Out: &out, Err: &out}); code != 0 || strings.Join(strings.Fields(out.String()), " ") != "svm-a9a [libsvm]" {
		t.Errorf("exit code %d after %q", code, &out)
	}
}

func TestScoreboard(t *testing.T) {
	series := func(backend string, seconds, rmse float64) results.Series {
		return results.Series{{Name: "KRR/precision=f64", Backend: backend, Seconds: seconds, Metrics: map[string]float64{results.RMSE: rmse}}}
	}
	for want, theirs := range map[string]results.Series{
		"2.00×  MISSES 3×":             series(sklearn, 2, 1),
		"4.00×  meets 3×, aims at 10×": series(sklearn, 4, 1),
		"11.00×  meets 10×":            series(sklearn, 11, 1),
		"WRONG ANSWER":                 series(sklearn, 11, 0.999),
	} {
		var out strings.Builder
		err := newScoreboard(&out).add(against(sklearn, 3, 10, "krr", workload.Spec{}), []results.Series{series("avx2", 1, 1), theirs})
		if !strings.Contains(out.String(), want) || (err != nil) != (want == "WRONG ANSWER") {
			t.Errorf("got %q and error %v, want %q", &out, err, want)
		}
	}
}

// Each CPU peer gives Mercer's answers to a small form of each of its workloads.
func TestPeersAgree(t *testing.T) {
	d := driver{Count: 1, Backend: "auto", Data: os.Getenv("MERCER_DATA"), Python: os.Getenv("MERCER_PEERS_PYTHON"), MKL: os.Getenv("MERCER_MKL_PYTHON"), Cases: os.Getenv("MERCER_CASES")}
	if d.Python == "" || d.MKL == "" || d.Data == "" || d.Cases == "" {
		t.Skip("MERCER_PEERS_PYTHON, MERCER_MKL_PYTHON, MERCER_DATA or MERCER_CASES is not set")
	}
	workers, seen := map[string]*worker{}, map[string]bool{}
	for _, peer := range append([]string{sklearn, openblas, onedal, libsvm, liblinear}, onMKL...) {
		w, err := startWorker(t.Context(), d.interpreter(peer), "worker.py", peer, t.Output())
		if err != nil {
			t.Fatal(err)
		}
		defer w.stop()
		workers[peer] = w
	}
	for _, r := range suite() {
		if key := r.Op + r.peers[0]; r.backend != accel.CUDA && !seen[key] {
			seen[key], r.N, r.answers = true, 300, nil
			if r.Op == "search" {
				r.N = 2050 // the file has one class first
			}
			samples, err := d.race(t.Context(), r, workers, results.NewWriter(t.Output(), results.Here()))
			if err == nil {
				err = newScoreboard(t.Output()).add(r, results.Group(samples))
			}
			if err != nil {
				t.Errorf("%s: %v", r.label, err)
			}
		}
	}
}

func TestAloneOutlivesAPeerThatDoesNotStart(t *testing.T) {
	var out strings.Builder
	args := strings.Fields("--alone --only ^cholesky-256$ --rows 20 --count 1 --backend generic --peer openblas --python no-such-program")
	if code := run(t.Context(), args, command.Streams{Out: &out, Err: &out}); code != 1 || !strings.Contains(out.String(), "BenchmarkCholesky/n=20/") {
		t.Errorf("exit code %d after %q", code, &out)
	}
}
