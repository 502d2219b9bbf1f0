package solvers

import (
	"bufio"
	"fmt"
	"io"
	"time"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/modelfile"
	"github.com/mercer-go/mercer/internal/outfile"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// decoders holds, for each kind of model, the function that undoes its encode.
// One must Require whatever the model's methods rely on, and may return nil
// once the file has an error.
var decoders = map[string]func(*decoder) Model{
	"krr":       decodeKRR,
	"gp":        decodeGP,
	"gpc":       decodeGPC,
	"svc":       decodeSVC,
	"svr":       decodeSVR,
	"spline":    decodeSpline,
	"one-class": decodeOneClass,
	"logistic":  decodeLogistic,
	"pca":       decodePCA,
}

// Save writes m to the file at path. The file is replaced in one step, so a
// failure leaves what was there, and a file that is not a model is refused.
// Since a model holds training points, only its owner can read a new file.
func Save(path string, m Model) error {
	return outfile.Write(outfile.File{Path: path, Kind: outfile.Model, Sources: outfile.Unknown, Content: func(w io.Writer) error { return Write(w, m) }})
}

// Write writes m to w as a model file.
func Write(w io.Writer, m Model) error {
	if err := checkModel(m); err != nil {
		return err
	}
	f := modelfile.New()
	f.PutText("kind", m.encode(f))
	putReport(f, m.Report())
	return f.Write(w)
}

// Load reads the model in the file at path, as [Read] does.
func Load(path string, funcs ...kernels.Kernel) (Model, error) {
	file, err := outfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	m, err := Read(bufio.NewReader(file), funcs...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// Read reads one model from r, and nothing after it. The result has the type
// that Fit returned, and default options but for its precision.
//
// A file holds only the name of a kernel made by [kernels.Func]: pass that kernel in funcs.
func Read(r io.Reader, funcs ...kernels.Kernel) (Model, error) {
	f, err := modelfile.Read(r)
	if err != nil {
		return nil, err
	}
	kind := f.Text("kind")
	f.Require(kind != "pipeline", "it holds a model with the encoding and scaling of its columns: open it with pipeline.Load")
	if !f.Require(decoders[kind] != nil, "models of kind %q are unknown to this release; use a newer Mercer", kind) {
		return nil, f.Err()
	}
	d := &decoder{File: f, funcs: funcs}
	d.fitted = fitted{d.report()}
	m := decoders[kind](d)
	if err := f.Finish(); err != nil {
		return nil, err
	}
	return m, nil
}

// decoder is a model file being read.
type decoder struct {
	*modelfile.File
	funcs  []kernels.Kernel
	fitted fitted // for the model to embed
}

// kernel parses the kernel in a section of text. It is nil after an error.
func (d *decoder) kernel(name string) kernels.Kernel {
	text := d.Text(name)
	if d.Err() != nil {
		return nil
	}
	k, err := kernels.Parse(text, d.funcs...)
	if err != nil {
		d.Fail(fmt.Errorf("the model's kernel: %w", err))
		return nil
	}
	return k
}

// points returns a validated set of points for the kernel k. It is empty after an error.
func (d *decoder) points(name string, k kernels.Kernel) points.Set {
	if d.Err() != nil {
		return &points.Dense{}
	}
	x := d.Points(name, lower.ItemType(k))
	if d.Err() == nil {
		_, err := points.From(x)
		d.Require(err == nil, "section %q: %v", name, err)
	}
	if d.Err() != nil {
		return &points.Dense{}
	}
	return x
}

func (d *decoder) precision(name string) accel.Precision {
	text := d.Text(name)
	if text == compute.Float32.String() {
		return accel.Float32
	}
	d.Require(text == compute.Float64.String(), "precision %q is unknown", text)
	return accel.Float64
}

func putReport(f *modelfile.File, r Report) {
	f.PutText("report.backend", string(r.Backend))
	f.PutText("report.precision", r.Precision.String())
	f.PutText("report.method", r.Method)
	f.PutInt("report.iterations", r.Iterations)
	f.PutBool("report.converged", r.Converged)
	f.PutFloat("report.gap", r.Gap)
	f.PutFloat("report.residual", r.Residual)
	f.PutFloat("report.jitter", r.Jitter)
	f.PutFloat("report.nanoseconds", float64(r.Time))
	if r.Warning != "" {
		f.PutText("report.warning", r.Warning)
	}
}

func (d *decoder) report() Report {
	r := Report{
		Backend:    accel.Backend(d.Text("report.backend")),
		Precision:  d.precision("report.precision"),
		Method:     d.Text("report.method"),
		Iterations: d.Int("report.iterations"),
		Converged:  d.Bool("report.converged"),
		Gap:        d.Float("report.gap"),
		Residual:   d.Float("report.residual"),
		Jitter:     d.Float("report.jitter"),
		Time:       time.Duration(d.Float("report.nanoseconds")),
	}
	if d.Has("report.warning") {
		r.Warning = d.Text("report.warning")
	}
	return r
}
