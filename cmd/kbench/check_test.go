package main

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/dispatch"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/internal/tool/command"
)

// words returns text with single spaces, as a table reads without its padding.
func words(text string) string { return regexp.MustCompile(` +`).ReplaceAllString(text, " ") }

func absentBackend() accel.Status {
	all := accel.Backends()
	return all[slices.IndexFunc(all, func(s accel.Status) bool { return !s.Available })]
}

func TestCheckCoversSolversAndNamesWhatItSkips(t *testing.T) {
	t.Setenv(dispatch.RequireVariable, "")
	out, _ := kbench(t, 0, "check --op scale,svm,oneclass,gp --short")
	absent := absentBackend()
	contains(t, words(out), "operation cases precision limit generic", "Scale 1 f32 2e-05 ", "SVM 1 f64 1e-03 ", "OneClass 1 f32 1e-03 ", "GP 1 f64 1e-09 ",
		" skip", string(absent.Name)+" is skipped: "+absent.Reason, "only in float64: GP", " 0 failed")
	if out, _ = kbench(t, 0, "check --op svm --short --precision f32 --cases --backend generic"); strings.Contains(out, "f64") || !strings.Contains(out, "n=101") {
		t.Errorf("got:\n%s", out)
	}
}

func TestAMissingBackendFailsOnlyItsColumn(t *testing.T) {
	absent := string(absentBackend().Name)
	for variable, flag := range map[string]string{"": absent + ",generic", absent: "generic"} {
		t.Setenv(dispatch.RequireVariable, variable)
		folder := t.TempDir()
		path := func(name string) string { return filepath.Join(folder, name) }
		for range 2 { // the second run replaces the first one's files
			out, _ := kbench(t, 1, "check --op scale --short --backend "+flag, "-o", path("m.md"), "-o", path("m.json"), "-o", path("m.xml"))
			contains(t, out, "FAIL", absent+" fails: ", "2 passed, 2 failed")
		}
		contains(t, load(t, path("m.md")), "## kbench check: 2 passed, 2 failed", "| --- | --- |", "| **FAIL** |", "| Scale | 1 | f64 | 1e-12 |")

		var m matrix
		if err := json.Unmarshal([]byte(load(t, path("m.json"))), &m); err != nil || m.Passed || len(m.Rows) != 2 || m.Rows[0].Limit != 1e-12 {
			t.Fatalf("got %+v, error %v", m, err)
		}
		var junit struct {
			Suites []struct {
				Name     string     `xml:"name,attr"`
				Count    int        `xml:"failures,attr"`
				Failures []struct{} `xml:"testcase>failure"`
			} `xml:"testsuite"`
		}
		if err := xml.Unmarshal([]byte(load(t, path("m.xml"))), &junit); err != nil || len(junit.Suites) != 2 {
			t.Fatalf("got %+v, error %v", junit, err)
		}
		for i, suite := range junit.Suites {
			want := map[string]int{absent: 2}[suite.Name]
			if suite.Count != want || len(suite.Failures) != want || (m.Rows[0].Cells[i].Status == failed) != (want > 0) {
				t.Errorf("%s has %+v and %+v", suite.Name, suite, m.Rows[0].Cells[i])
			}
		}
	}
	t.Setenv(dispatch.RequireVariable, "avx")
	_, log := kbench(t, 2, "check --op scale")
	contains(t, log, `MERCER_REQUIRE: unknown backend "avx"`)
}

func TestABackendThatFailsItsSelfCheckIsNotSkipped(t *testing.T) {
	t.Setenv(dispatch.RequireVariable, "")
	defer dispatch.ReplaceGPU(dispatch.Entry{Name: "cuda", Open: func(int) (compute.Backend, error) { return nil, compute.ErrSelfCheck }})()
	for _, line := range []string{"check --op scale --short", "run --op gram --n 8 --count 1 --min-time 0 --no-peak"} {
		out, log := kbench(t, 1, line)
		contains(t, out, "FAIL")
		contains(t, log, "failed its self-check")
	}
}

func TestAReportReplacesNoOtherFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "README.md")
	write(t, path, "# Notes\n")
	if kbench(t, 1, "check --op scale --short -o", path); load(t, path) != "# Notes\n" {
		t.Error("the file was replaced")
	}
}

// careless is a backend that loses the first entry of what it is given.
type careless struct{ compute.Backend }

func (b careless) Upload(src *points.Dense, p compute.Precision) (compute.Matrix, error) {
	src = points.Clone(src).(*points.Dense)
	clear(src.Data[:min(1, len(src.Data))])
	return b.Backend.Upload(src, p)
}

func TestCheckFindsAWrongBackend(t *testing.T) {
	c := checkCommand{Op: []string{"cholesky"}, Precision: []accel.Precision{accel.Float64}, Short: true}
	cases, err := c.choose(c.primitives(func(string, int) (compute.Backend, error) {
		backend, err := dispatch.Open("generic", 0)
		return careless{backend}, err
	}))
	if err != nil {
		t.Fatal(err)
	}
	var table strings.Builder
	err = c.check(t.Context(), command.Streams{Out: &table}, cases, []column{{Status: accel.Status{Name: "careless", Available: true}}})
	contains(t, table.String(), "FAIL", "on careless")
	contains(t, fmt.Sprint(err), "on careless")
}
