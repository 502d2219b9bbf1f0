package results

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/perf/benchfmt"
)

// Writer writes samples in Go's benchmark format, under their origin.
type Writer struct {
	w      io.Writer
	to     *benchfmt.Writer
	header string // until it is written
	config []benchfmt.Config
}

// NewWriter returns a writer to w.
func NewWriter(w io.Writer, from Origin) *Writer {
	writer := &Writer{w: w, to: benchfmt.NewWriter(w)}
	for _, c := range from.comments() {
		if *c.value != "" {
			writer.header += "# " + c.key + ": " + *c.value + "\n"
		}
	}
	writer.header += unitLines
	writer.Describe("goos", from.OS)
	writer.Describe("goarch", from.Arch)
	writer.Describe("cpu", from.CPU)
	return writer
}

// Describe adds a line to the description. benchstat sets side by side only
// results whose descriptions are the same.
func (w *Writer) Describe(key, value string) {
	w.config = append(w.config, benchfmt.Config{Key: key, Value: []byte(value), File: true})
}

// Write writes a sample as one line: the time, the throughput, the error and then the rest.
// A failure begins as those of `go test` do, which benchstat passes over.
func (w *Writer) Write(s Sample) error {
	if _, err := io.WriteString(w.w, w.header); err != nil {
		return err
	}
	w.header = ""
	if s.Failure != "" {
		_, err := fmt.Fprintf(w.w, "--- FAIL: Benchmark%s: %s\n", s.FullName(), strings.Join(strings.Fields(s.Failure), " "))
		return err
	}
	values := []benchfmt.Value{{Value: math.Max(1, math.Round(s.Seconds*1e9)), Unit: "ns/op"}}
	rest := maps.Clone(s.Metrics)
	if e, ok := rest[Error]; ok {
		rest[Error] = max(e, Exact)
	}
	for _, unit := range []string{Flops, Points, Error, Bytes, OfPeak, OfBandwidth, Communicating} {
		if v, ok := rest[unit]; ok {
			// More digits of a measurement would be noise.
			v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 4, 64), 64)
			values = append(values, benchfmt.Value{Value: v, Unit: unit})
			delete(rest, unit)
		}
	}
	for _, unit := range slices.Sorted(maps.Keys(rest)) {
		values = append(values, benchfmt.Value{Value: rest[unit], Unit: unit})
	}
	return w.to.Write(&benchfmt.Result{Config: w.config, Name: benchfmt.Name(s.FullName()), Iters: s.Iterations, Values: values})
}
