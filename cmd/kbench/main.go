// Kbench compares Mercer's backends for speed and accuracy. See docs/kbench.md.
package main

import (
	"context"
	"encoding/json"
	"io"
	"math"
	"text/tabwriter"

	"github.com/alecthomas/kong"

	"github.com/mercer-go/mercer/internal/tool/command"
)

const description = `Compare Mercer's backends for speed and accuracy.

Examples:

    kbench
    kbench check --backend simd
    kbench run --op gram,cholesky --n 1024,4096 --precision f64,f32
    kbench run --format bench > new.txt
    kbench compare old.txt new.txt --fail-over 5%
    kbench gate --base main
    kbench report new.txt -o report.html`

type grammar struct {
	Quick    quickCommand    `cmd:"" default:"1" help:"Time a quick suite on every usable backend. This is the default."`
	Backends backendsCommand `cmd:"" help:"List the backends, and say which of them work here."`
	Check    checkCommand    `cmd:"" help:"Check every operation and solver against an independent reference."`
	Run      runCommand      `cmd:"" help:"Time chosen workloads, and check their results."`
	Compare  compareCommand  `cmd:"" help:"Fail if one set of results is slower, larger or less accurate than another."`
	Gate     gateCommand     `cmd:"" help:"Build two commits, time them in turn, and compare them."`
	Report   reportCommand   `cmd:"" help:"Draw files of results as one web page."`

	Version kong.VersionFlag `help:"Print the version."`
}

func main() { command.Main(run) }

func run(ctx context.Context, args []string, streams command.Streams) int {
	return command.Run(ctx, "kbench", &grammar{}, args, streams, kong.Description(description), runVariables())
}

// newTable aligns tab-separated cells when it is flushed.
func newTable(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) }

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// finite is a number that JSON has as null where it is NaN or infinite.
type finite float64

func (f finite) MarshalJSON() ([]byte, error) {
	if v := float64(f); !math.IsNaN(v) && !math.IsInf(v, 0) {
		return json.Marshal(v)
	}
	return []byte("null"), nil
}
