package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"

	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/internal/tool/results"
	"github.com/mercer-go/mercer/internal/tool/workload"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// worker is a Python process that runs one peer. worker.py describes what they say to each other.
type worker struct {
	peer, version string
	process       *exec.Cmd
	requests      io.WriteCloser
	replies       *json.Decoder
	stopped       bool // whether a call has failed
}

func startWorker(ctx context.Context, python, script, peer string, log io.Writer) (*worker, error) {
	w := &worker{peer: peer, process: exec.CommandContext(ctx, python, script, peer)}
	w.process.Env, w.process.Stderr = append(os.Environ(), "OMP_NUM_THREADS="+strconv.Itoa(runtime.GOMAXPROCS(0))), log
	output, err := w.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if w.requests, err = w.process.StdinPipe(); err != nil {
		return nil, err
	}
	if err := w.process.Start(); err != nil {
		return nil, err
	}
	w.replies = json.NewDecoder(output)
	if err := w.replies.Decode(&w.version); err != nil {
		w.stop()
		return nil, fmt.Errorf("%s did not start: %w", peer, err)
	}
	return w, nil
}

func (w *worker) stop() {
	_ = w.requests.Close()
	_ = w.process.Wait() // a failure has already ended a call
}

func (w *worker) call(request, reply any) error {
	err := json.NewEncoder(w.requests).Encode(request)
	if err == nil {
		err = w.replies.Decode(reply)
	}
	if err != nil {
		w.stopped = true
		return fmt.Errorf("%s has stopped: %w", w.peer, err)
	}
	return nil
}

// load hands the peer a workload whose kernel is RBF or, for LIBLINEAR, linear.
func (w *worker) load(ctx context.Context, load *workload.Workload) (err error) {
	var folds []solvers.Fold
	var centers []int
	switch load.Op {
	case "search":
		folds, err = load.SearchFolds()
	case "logistic":
		centers, err = load.LogisticCenters(ctx)
	}
	if err != nil {
		return err
	}
	rbf, _ := load.Kernel.(kernels.RBF)
	return w.call(map[string]any{
		"op": load.Op, "precision": load.Precision, "gamma": rbf.Gamma, "c": load.C, "ridge": load.Lambda, "epsilon": load.Epsilon,
		"tolerance": workload.DualTolerance, "memory": load.Memory, "components": load.Components, "centers": centers,
		"grid": workload.SearchGrid(), "folds": folds, "lambdas": workload.PathLambdas(), "min_time": minTime.Seconds(),
		"x": encode(load.X), "y": load.Y, "z": encode(load.Z), "zy": load.ZY,
	}, new(any))
}

func (w *worker) Sample(context.Context) (s results.Sample, err error) {
	err = w.call(nil, &s)
	return s, err
}

// matrix is a point set for job.py. It is sparse if it has Start.
type matrix struct {
	Cols  int     `json:"cols"`
	Start []int   `json:"start"`
	Index []int32 `json:"index"`
	Value []byte  `json:"value"` // little-endian float64
}

func encode(set points.Set) *matrix {
	var m matrix
	var rows [][]float64
	switch x := set.(type) {
	case nil:
		return nil
	case *points.Dense:
		m.Cols = x.Cols
		for i := range x.Rows {
			rows = append(rows, x.Row(i))
		}
	case *points.Sparse:
		m.Cols, m.Start = x.Cols, []int{0}
		for i := range points.Len(x) {
			index, value := x.Row(i)
			m.Index, rows = append(m.Index, index...), append(rows, value)
			m.Start = append(m.Start, len(m.Index))
		}
	}
	for _, row := range rows {
		m.Value, _ = binary.Append(m.Value, binary.LittleEndian, row) // fails only for other types
	}
	return &m
}
