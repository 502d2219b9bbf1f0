package main

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/dispatch"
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

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func save(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "results.txt")
	write(t, path, content)
	return path
}

func load(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestBackends(t *testing.T) {
	out, _ := kbench(t, 0, "backends --json")
	var got []accel.Status
	if err := json.Unmarshal([]byte(out), &got); err != nil || !slices.Equal(got, accel.Backends()) {
		t.Errorf("got %s, error %v", out, err)
	}
	out, _ = kbench(t, 0, "backends")
	contains(t, out, "generic  available", "not available: ", "auto picks")
	absent := absentBackend()
	for _, verb := range []string{"run", "check"} {
		_, log := kbench(t, 1, verb+" --op cholesky --backend "+string(absent.Name))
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
		"race":                          "race",
		"run --op sort":                 "cholesky",
		"run --backend tpu":             "generic",
		"run --precision f16":           "f64 or f32",
		"run --n 10,0":                  "--n must be positive",
		"run --lambda 0":                "--lambda must be positive",
		"run --c NaN":                   "--c must be positive",
		"run --count 0":                 "--count must be positive",
		"run --threads=-1":              "--threads",
		"run --threads 1,5000":          "--threads",
		"run --components 0":            "--components must be positive",
		"run --kernel rbf(":             "--kernel",
		"run --data a --d 3":            "--data",
		"run --test a":                  "--test needs --data",
		"check --op sort":               "Cholesky",
		"run --seed 0":                  "--seed",
		"check --op gp --precision f32": "only in float64",
		"check -o grid.txt":             ".md, .json or .xml",
		"compare a --backends avx2":     "two names",
		"compare a b --ignore failure":  "memory",
		"gate":                          "--base",
		"gate --base main --pairs 3":    "at least 8",
		"compare a":                     "new",
		"compare a b --fail-over 0.1":   "such as 5%",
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
	out, _ := kbench(t, 0, "run --op cholesky --n 40 --d 2,3 --threads 1 --min-time 0 --no-peak --format bench")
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
	if err := json.Unmarshal([]byte(out), &got); err != nil || len(got) != 4 || len(got[0].Samples) != 2 || !got[0].Passed || got[0].Metrics[results.Dual] <= 0 || *got[0].Origin != results.Here() {
		t.Errorf("got %s, error %v", out, err)
	}
}

func TestRunRecordsFailuresBesideResults(t *testing.T) {
	const line = "run --op smo,krr --n 1 --count 4 --min-time 0 --backend generic --threads 1"
	out, log := kbench(t, 1, line)
	contains(t, out, "KRR n=1", "SMO n=1", "FAIL: did not run")
	contains(t, log, "two classes")
	out, _ = kbench(t, 1, line+" --format json")
	contains(t, out, `"failure": "smo needs two classes`, `"passed": false`)

	out, _ = kbench(t, 1, line+" --format bench")
	contains(t, out, "--- FAIL: BenchmarkSMO/n=1/d=16/precision=f64/backend=generic-1: smo needs two classes")
	file := save(t, out)
	out, _ = kbench(t, 1, "compare --ignore time", file, file)
	contains(t, out, "FAIL: the new one did not run: smo needs two classes", "1 of 2 benchmarks")
	page, _ := kbench(t, 0, "report", file)
	contains(t, page, "FAIL: did not run")

	out, _ = kbench(t, 1, "run --op gram --backend generic --format bench --data", filepath.Join(t.TempDir(), "absent.csv"))
	contains(t, out, "--- FAIL: BenchmarkGram/data=absent.csv/precision=f64/backend=generic-")
}

// sample returns the one sample that some flags give.
func sample(t *testing.T, flags string) (s results.Sample, stderr string) {
	t.Helper()
	out, log := kbench(t, 0, "run --backend generic --count 1 --min-time 0 --no-peak --format bench "+flags)
	file, err := results.Parse("the output", []byte(out))
	if err != nil || len(file.Samples) != 1 || file.Origin != results.Here() {
		t.Fatalf("got error %v for:\n%s", err, out)
	}
	return file.Samples[0], log
}

func TestRunSaysWhenItWidensThePrecision(t *testing.T) {
	s, log := sample(t, "--op gp --n 20 --precision f32")
	contains(t, log, "gp has no float32 form, and runs in float64")
	contains(t, s.Name, "precision=f64")
}

func TestRunTakesASeed(t *testing.T) {
	first, _ := sample(t, "--op svm --n 40")
	second, _ := sample(t, "--op svm --n 40 --seed 2")
	again, _ := sample(t, "--op svm --n 40 --seed 2")
	if dual := second.Metrics[results.Dual]; dual == first.Metrics[results.Dual] || dual != again.Metrics[results.Dual] || second.Setting("seed") != "2" {
		t.Errorf("got %v, %v and %v", first, second, again)
	}
}

func TestRunReportsMemory(t *testing.T) {
	const matrix = 1500 * 1500 * 8
	large, _ := sample(t, "--op gram --n 1500 --d 1")
	small, _ := sample(t, "--op gram --n 100 --d 1")
	if allocated := small.Metrics[results.Allocated]; allocated < 1 || allocated > matrix/10 || small.Metrics[results.Objects] < 1 {
		t.Errorf("a matrix of 100 points gives %v", small.Metrics)
	}
	if grown := large.Metrics[results.PeakResident] - small.Metrics[results.PeakResident]; runtime.GOOS == "linux" && (grown < 0.8*matrix || grown > 3*matrix) {
		t.Errorf("a matrix of %d bytes raised the peak by %v", matrix, grown)
	}
}

func TestRunWritesAProfile(t *testing.T) {
	const line = "run --op gram --n 50 --backend generic --count 1 --min-time 0 --no-peak --cpuprofile"
	path := filepath.Join(t.TempDir(), "cpu.prof")
	kbench(t, 0, line, path)
	kbench(t, 0, line, path) // which replaces the first
	before := load(t, path)
	if kbench(t, 2, line, path, "--kernel", "rbf("); load(t, path) != before {
		t.Error("wrong usage replaced the profile")
	}
	unzipped, err := gzip.NewReader(strings.NewReader(load(t, path)))
	if err != nil {
		t.Fatal(err)
	}
	profile, _ := io.ReadAll(unzipped)
	contains(t, string(profile), "cpu", "nanoseconds")

	var data strings.Builder
	gzip.NewWriter(&data).Close()
	_, log := kbench(t, 1, line, save(t, data.String()))
	contains(t, log, "not a CPU profile")
}

func TestInterrupt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, args := range [][]string{nil, {"check"}} {
		var log strings.Builder
		if code := run(ctx, args, command.Streams{Out: io.Discard, Err: &log}); code != 1 || log.String() != "kbench: interrupted\n" {
			t.Errorf("%v: exit code %d after %q", args, code, &log)
		}
	}
}

// timings returns samples of a benchmark that take from 0% to 0.9% more than a time.
func timings(name string, count int, nanoseconds, relativeError float64) (text string) {
	for i := range count {
		text += fmt.Sprintf("Benchmark%s/precision=f64/backend=avx2-2 1 %v ns/op 1e9 flop/s %v relerr 40 %%peak\n", name, nanoseconds*(1+float64(i)/1000), relativeError)
	}
	return text
}

func TestReport(t *testing.T) {
	input := save(t, "cpu: <i>fast</i>\n"+timings("Gram/n=100", 6, 1e6, 1e-16)+timings("Gram/n=1000", 6, 1e8, 0.5)+
		"Benchmark<b>Op</b>/n=5/backend=<u>x</u>-2 1 5 ns/op 3 flop/s 0 relerr\nBenchmarkPlain 1 5 ns/op +Inf flop/s\n")
	page := filepath.Join(t.TempDir(), "report.html")
	kbench(t, 0, "report -o", page, input)
	_, log := kbench(t, 1, "report -o", page, save(t, "\nBenchmarkA 1 x ns/op\n"))
	contains(t, log, "results.txt:2")
	kbench(t, 2, "report -o", input, input)

	content := load(t, page)
	contains(t, content, "Throughput against size", "Error against time", "<polyline", "width: 40%", "5.0e-01 FAIL", "&lt;i&gt;fast", "&lt;u&gt;x")
	for _, unwanted := range []string{"<i>", "<b>", "<u>", "<script", "http", "NaN", "ZgotmplZ"} {
		if strings.Contains(content, unwanted) {
			t.Errorf("the page has %q", unwanted)
		}
	}
}
