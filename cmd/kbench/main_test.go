package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/dispatch"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/internal/tool/results"
)

// kbench runs a command line, requires its exit code, and returns what it printed.
func kbench(t *testing.T, code int, line string, paths ...string) (stdout, stderr string) {
	t.Helper()
	var out, log strings.Builder
	if got := run(t.Context(), append(strings.Fields(line), paths...), command.Streams{Out: &out, Err: &log}); got != code {
		t.Fatalf("kbench %s: exit code %d, want %d\n%s%s", line, got, code, &out, &log)
	}
	return out.String(), log.String()
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func save(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "results.txt")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestBackends(t *testing.T) {
	out, _ := kbench(t, 0, "backends --json")
	var got []accel.Status
	if err := json.Unmarshal([]byte(out), &got); err != nil || !slices.Equal(got, accel.Backends()) {
		t.Errorf("got %s, error %v", out, err)
	}
	out, _ = kbench(t, 0, "backends")
	contains(t, out, "generic  available", "not available: ", "auto picks")
	absent := got[slices.IndexFunc(got, func(s accel.Status) bool { return !s.Available })]
	for _, verb := range []string{"run", "check"} {
		_, log := kbench(t, 1, verb+" --backend "+string(absent.Name))
		contains(t, log, absent.Reason)
	}
}

func TestBackendsSaysWhenTheVariableOverridesAuto(t *testing.T) {
	for value, want := range map[string]string{"": "", "auto": "", "generic": "uses generic", "tpu": "fails: "} {
		t.Setenv(dispatch.Variable, value)
		out, _ := kbench(t, 0, "backends")
		if contains(t, out, want); strings.Contains(out, dispatch.Variable) != (want != "") {
			t.Errorf("with %s=%s:\n%s", dispatch.Variable, value, out)
		}
	}
}

func TestWrongUsage(t *testing.T) {
	for line, want := range map[string]string{
		"race":                        "race",
		"run --op sort":               "cholesky",
		"run --backend tpu":           "generic",
		"run --precision f16":         "f64 or f32",
		"run --n 10,0":                "--n must be positive",
		"run --lambda 0":              "--lambda must be positive",
		"run --c NaN":                 "--c must be positive",
		"run --count 0":               "--count must be positive",
		"run --threads=-1":            "--threads",
		"run --threads 1,5000":        "--threads",
		"run --components 0":          "--components must be positive",
		"run --kernel rbf(":           "--kernel",
		"run --data a --d 3":          "--data",
		"run --test a":                "--test needs --data",
		"check --op sort":             "Cholesky",
		"compare a":                   "new",
		"compare a b --fail-over 0.1": "such as 5%",
	} {
		out, log := kbench(t, 2, line)
		if contains(t, log, want); out != "" {
			t.Errorf("kbench %s printed %q", line, out)
		}
	}
}

func TestRunInterleavesBackends(t *testing.T) {
	backends, err := backendFlag{}.backends()
	if err != nil {
		t.Fatal(err)
	}
	out, _ := kbench(t, 0, "run --op cholesky --n 40 --d 2,3 --threads 1 --min-time 0 --format bench")
	file, err := results.Read(save(t, out))
	if err != nil || len(file.Samples) != benchSamples*len(backends) {
		t.Fatalf("got error %v for:\n%s", err, out)
	}
	for i, s := range file.Samples {
		want := "Cholesky/n=40/precision=f64/backend=" + backends[i%len(backends)] + "-1"
		if flops := s.Metrics[results.Flops] * s.Seconds; s.FullName() != want || flops < 21300 || flops > 21360 {
			t.Errorf("sample %d is %+v, want %s with 40³/3 operations", i, s, want)
		}
	}
}

func TestRunSweepsThreads(t *testing.T) {
	const line = "run --op pca --components 3 --n 40 --threads 3,1,3,2 --backend generic --count 2 --min-time 0"
	out, _ := kbench(t, 0, line)
	contains(t, out, "threads", "scaling", "components=3")
	out, _ = kbench(t, 0, line+" --format json")
	var got []record
	if err := json.Unmarshal([]byte(out), &got); err != nil || len(got) != 3 {
		t.Fatalf("got %s, error %v", out, err)
	}
	for i, threads := range []int{3, 1, 2} {
		if r := got[i]; r.Threads != threads || len(r.Samples) != 2 || r.Scaling != got[1].Seconds/r.Seconds {
			t.Errorf("record %d is %+v, want %d threads and the gain over one", i, r, threads)
		}
	}
}

func TestReportDrawsASweep(t *testing.T) {
	const one, four = "BenchmarkGram/backend=avx2 1 900 ns/op\n", "BenchmarkGram/backend=avx2-4 1 250 ns/op\n"
	page, _ := kbench(t, 0, "report", save(t, one+four))
	contains(t, page, "Gain against threads", "avx2 ×4: 3.6×", "<polyline")
	if page, _ = kbench(t, 0, "report", save(t, four)); strings.Contains(page, "against threads") {
		t.Error("one number of threads has a curve")
	}
}

func TestRunFormats(t *testing.T) {
	const line = "run --op svm,krr --n 50 --precision f64,f32 --backend generic --count 2 --min-time 0"
	out, _ := kbench(t, 0, line)
	contains(t, out, "speed-up", "SVM n=50 d=16 f32", "points/s", "1.0×")
	out, _ = kbench(t, 0, line+" --format json")
	var got []record
	if err := json.Unmarshal([]byte(out), &got); err != nil || len(got) != 4 || len(got[0].Samples) != 2 || !got[0].Passed || got[0].Metrics[results.Objective] >= 0 {
		t.Errorf("got %s, error %v", out, err)
	}
}

func TestRunKeepsResultsBesideAFailure(t *testing.T) {
	out, log := kbench(t, 1, "run --op smo,krr --n 1 --min-time 0")
	contains(t, out, "KRR n=1")
	contains(t, log, "two classes")
}

func TestInterrupt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, args := range [][]string{nil, {"check"}} {
		var log strings.Builder
		if code := run(ctx, args, command.Streams{Out: &log, Err: &log}); code != 1 || log.String() != "kbench: interrupted\n" {
			t.Errorf("%v: exit code %d after %q", args, code, &log)
		}
	}
}

// careless is a backend that loses the first entry of what it is given.
type careless struct{ compute.Backend }

func (b careless) Upload(src *points.Dense, p compute.Precision) (compute.Matrix, error) {
	src = points.Clone(src).(*points.Dense)
	clear(src.Data[:min(1, len(src.Data))])
	return b.Backend.Upload(src, p)
}

func TestCheck(t *testing.T) {
	out, _ := kbench(t, 0, "check --op cholesky --short --backend generic")
	contains(t, out, "Cholesky", "f32", " 0 failed")

	c := checkCommand{Op: []string{"cholesky"}, Short: true}
	cases, err := c.cases()
	if err != nil {
		t.Fatal(err)
	}
	var table strings.Builder
	err = c.check(t.Context(), command.Streams{Out: &table}, cases, []string{"careless"}, func(string, int) (compute.Backend, error) {
		backend, err := dispatch.Open("generic", 0)
		return careless{backend}, err
	})
	contains(t, table.String(), "FAIL")
	contains(t, fmt.Sprint(err), "on careless")
}

// timings returns samples of a benchmark that take from 0% to 0.9% more than a time.
func timings(name string, count int, nanoseconds, relativeError float64) (text string) {
	for i := range count {
		text += fmt.Sprintf("Benchmark%s/precision=f64/backend=avx2-2 1 %v ns/op 1e9 flop/s %v relerr 40 %%peak\n", name, nanoseconds*(1+float64(i)/1000), relativeError)
	}
	return text
}

func TestCompare(t *testing.T) {
	old := timings("Gram/n=8", 10, 1000, 0)
	noisy := timings("Gram/n=8", 4, 800, 0) + timings("Gram/n=8", 6, 1200, 0)
	for _, c := range []struct {
		code                 int
		flags, old, new, out string
	}{
		{0, "", old, old, "ok"},
		{0, "", old, timings("Gram/n=8", 10, 500, 0), "-50.00%"},
		{0, "", old, timings("Gram/n=8", 10, 1040, 0), "+4.00%"},
		{0, "", old, noisy, "~"},
		{0, "--fail-over 25%", old, timings("Gram/n=8", 10, 1200, 0), "ok"},
		{1, "", old, timings("Gram/n=8", 10, 1060, 0), "slower by more than 5%"},
		{1, "", timings("Gram/n=8", 4, 1000, 0), timings("Gram/n=8", 4, 2000, 0), "slower"},
		{1, "", timings("Gram/n=8", 3, 1000, 0), timings("Gram/n=8", 3, 1000, 0), "too few samples"},
		{1, "", old, timings("Gram/n=8", 1, 1000, 0), "too few samples"},
		{1, "", old, old + timings("Gram/n=9", 10, 1000, 0), "missing from"},
		{1, "", old + timings("Gram/n=9", 10, 1000, 0), old, "missing from"},
		{1, "", old, old + timings("Gram/n=8", 1, 1000, 1e-6), "failed its check"},
		{1, "", old, strings.Replace(old, "0 relerr", "NaN relerr", 1), "failed its check"},
	} {
		out, _ := kbench(t, c.code, "compare "+c.flags, save(t, c.old), save(t, c.new))
		contains(t, out, c.out)
	}
}

func TestReport(t *testing.T) {
	input := save(t, "cpu: <i>fast</i>\n"+timings("Gram/n=100", 6, 1e6, 1e-16)+timings("Gram/n=1000", 6, 1e8, 0.5)+
		"Benchmark<b>Op</b>/n=5/backend=<u>x</u>-2 1 5 ns/op 3 flop/s 0 relerr\nBenchmarkPlain 1 5 ns/op +Inf flop/s\n")
	page := filepath.Join(t.TempDir(), "report.html")
	kbench(t, 0, "report -o", page, input)
	_, log := kbench(t, 1, "report -o", page, save(t, "\nBenchmarkA 1 x ns/op\n"))
	contains(t, log, "results.txt:2")
	kbench(t, 2, "report -o", input, input)

	content, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	contains(t, string(content), "Throughput against size", "Error against time", "<polyline", "width: 40%", "5.0e-01 FAIL", "&lt;i&gt;fast", "&lt;u&gt;x")
	for _, unwanted := range []string{"<i>", "<b>", "<u>", "<script", "http", "NaN", "ZgotmplZ"} {
		if strings.Contains(string(content), unwanted) {
			t.Errorf("the page has %q", unwanted)
		}
	}
}
