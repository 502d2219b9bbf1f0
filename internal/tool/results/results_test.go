package results

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/perf/benchmath"
	"golang.org/x/text/encoding/unicode"
)

func read(t *testing.T, content string) (*File, error) {
	path := filepath.Join(t.TempDir(), "r.txt")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path)
}

func TestRoundTrip(t *testing.T) {
	want := Sample{Name: "KRR/n=8/lambda=1e-3", Backend: "scikit-learn", Threads: 2, Iterations: 3, Seconds: 0.25,
		Metrics: map[string]float64{Error: 3.1e-16, Flops: 7.5e10, Dual: 11596.355123}, Machine: Here().Machine}
	var out strings.Builder
	if err := NewWriter(&out, Here()).Write(want); err != nil {
		t.Fatal(err)
	}
	text := out.String()
	if line := "BenchmarkKRR/n=8/lambda=1e-3/backend=scikit-learn-2 3 2.5e+08 ns/op 7.5e+10 flop/s 3.1e-16 relerr 11596.355123 dual\n"; !strings.HasSuffix(text, line) {
		t.Errorf("got %q, want it to end with %q", text, line)
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []string{text, strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", " \n"), "\ufeff" + text, utf16, strings.TrimSpace(text)} {
		if f, err := read(t, saved); err != nil || !reflect.DeepEqual(f.Samples, []Sample{want}) || f.Origin != Here() {
			t.Errorf("%q: got %v, error %v", saved, f, err)
		}
	}
}

func TestMalformedFiles(t *testing.T) {
	const good = "BenchmarkA-2 1 5 ns/op\n"
	for content, want := range map[string]string{
		"":                                  "no benchmark lines",
		`[{"name": "Gram"}]`:                "no benchmark lines",
		good + "BenchmarkA-2 1 fast ns/op":  "r.txt:2",
		good + "BenchmarkA-2 1 5":           "r.txt:2",
		good + "BenchmarkA-2 1 5 n":         "r.txt:2",
		good + "BenchmarkA-2 1 NaN ns/op":   "r.txt:2",
		good + "BenchmarkA-2 1 -5 ns/op":    "r.txt:2",
		good + "FAIL\tb [build failed]":     "r.txt:2",
		good + "panic: index out of range":  "r.txt:2",
		good + "--- FAIL: BenchmarkB\nFAIL": "r.txt:2",
	} {
		if _, err := read(t, content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", content, err, want)
		}
	}
}

func TestSummaryTakesMediansAndTheWorstError(t *testing.T) {
	f, err := read(t, `BenchmarkA/backend=x-2 1 9e9 ns/op 1 flop/s 0.1 relerr
BenchmarkA/backend=y-2 1 7e9 ns/op
BenchmarkA/backend=x-2 1 1e9 ns/op 9 flop/s 0.3 relerr
BenchmarkA/backend=x-2 1 2e9 ns/op 4 flop/s 0.2 relerr`)
	if err != nil {
		t.Fatal(err)
	}
	all := Group(f.Samples)
	if s := all[0].Summary(); len(all) != 2 || s.Seconds != 2 || s.Metrics[Flops] != 4 || s.Metrics[Error] != 0.3 {
		t.Errorf("got %d series, the first %+v", len(all), s)
	}
}

// benchstat compares only results whose configuration lines agree, and reads the units' through benchfmt.
func TestBenchstatCanCompareCommits(t *testing.T) {
	var configs [][]benchfmt.Config
	for _, from := range []Origin{{Commit: "a", Go: "go1.26", Tags: "none", Threads: "2"}, {Commit: "b", Go: "go1.27", Tags: "purego", Threads: "4"}} {
		var out strings.Builder
		from.Machine = Here().Machine
		if err := NewWriter(&out, from).Write(Sample{Name: "A", Iterations: 1, Seconds: 1, Metrics: map[string]float64{Error: 0}}); err != nil {
			t.Fatal(err)
		}
		reader := benchfmt.NewReader(strings.NewReader(out.String()), "")
		for reader.Scan() {
			if r, ok := reader.Result().(*benchfmt.Result); ok {
				configs = append(configs, r.Clone().Config)
				if e, _ := r.Value(Error); e <= 0 {
					t.Errorf("an error of %v has no geometric mean", e)
				}
			}
		}
		if units := reader.Units(); units.GetBetter(Error) != -1 || units.GetBetter(OfPeak) != 1 || units.GetAssumption(Dual) != benchmath.AssumeExact {
			t.Errorf("the units are %v", units)
		}
	}
	if len(configs) != 2 || !reflect.DeepEqual(configs[0], configs[1]) {
		t.Errorf("got %v", configs)
	}
}
