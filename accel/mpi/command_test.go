//go:build mpi

package mpi_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
)

// The commands with MPI, and mercer without.
const mercer, kbench, plainMercer = "../../bin/mercer", "../../bin/kbench", "../../bin/plain/mercer"

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

type row struct {
	A     float64 `parquet:"a"`
	B     float64 `parquet:"b"`
	Shop  string  `parquet:"shop"`
	Class string  `parquet:"class"`
	Y     float64 `parquet:"y"`
}

// newRows drifts, so that no rank's share has the means, the categories or the classes of the whole.
func newRows(n int, seed uint64) []row {
	random, rows := rand.New(rand.NewPCG(seed, 0)), make([]row, n)
	for i := range rows {
		a, b := random.NormFloat64()+2*float64(i)/float64(n), 100*random.NormFloat64()
		y := math.Sin(2*a) + b/200 + 0.3*random.NormFloat64()
		rows[i] = row{a, b, []string{"north", "south", "west"}[3*i/n], []string{"low", "mid", "high"}[int(max(0, min(2, y+1.5)))], y}
		if i < n/2 && rows[i].Class == "high" {
			rows[i].Class = "mid"
		}
	}
	return rows
}

func writeCSV(t *testing.T, rows []row) string {
	text := bytes.NewBufferString("a,b,shop,class,y\n")
	for _, r := range rows {
		fmt.Fprintf(text, "%v,%v,%s,%s,%v\n", r.A, r.B, r.Shop, r.Class, r.Y)
	}
	path := filepath.Join(t.TempDir(), "rows.csv")
	must(0, os.WriteFile(path, text.Bytes(), 0o600))(t)
	return path
}

// fit returns the arguments of a command for a solver, with the target that suits it.
func fit(command, data, settings string, more ...string) []string {
	words := strings.Fields(settings)
	columns := []string{"--target", "y", "--ignore", "class"}
	if words[0] == "svc" || words[0] == "logistic" {
		columns = []string{"--target", "class", "--ignore", "y"}
	}
	return slices.Concat([]string{mercer, command, words[0], data}, words[1:], columns, more)
}

// answers returns all the numbers that a model gives for some new rows.
func answers(t *testing.T, model string) (numbers []float64) {
	args := []string{plainMercer, "predict", model, writeCSV(t, newRows(50, 9))}
	if strings.Contains(run(t, 0, plainMercer, "show", model), "classes") {
		args = append(args, "--decision")
	}
	for _, cell := range strings.FieldsFunc(run(t, 0, args...), func(r rune) bool { return r == ',' || r == '\n' }) {
		if v, err := strconv.ParseFloat(cell, 64); err == nil {
			numbers = append(numbers, v)
		}
	}
	return numbers
}

func agree(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if len(want) < 50 || !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= tolerance }) {
		t.Errorf("%s: the answers differ by more than %g:\n%v\n%v", what, tolerance, got, want)
	}
}

func TestFitsEqualOneMachines(t *testing.T) {
	rows, parts := newRows(3000, 1), t.TempDir()
	for i, part := range [][]row{rows[:2], rows[2:2], rows[2:2500], rows[2500:]} {
		must(0, parquet.WriteFile(filepath.Join(parts, fmt.Sprintf("part-%d.parquet", i)), part))(t)
	}
	table, parts, few := writeCSV(t, rows), filepath.Join(parts, "*.parquet"), writeCSV(t, []row{rows[0], rows[1500], rows[2999]})
	for _, c := range []struct {
		settings, data string
		ranks          []int
		tolerance      float64
	}{
		{"krr --method nystrom --centers 100 --tol 1e-8", parts, []int{1, 2, 3, 4}, 1e-5},
		{"krr --method nystrom --tol 1e-8", few, []int{4}, 1e-6},
		{"gp --method nystrom --centers 100 --no-optimize", table, []int{3}, 1e-5},
		{"logistic --method nystrom --centers 100 --tol 1e-8", table, []int{2}, 1e-4},
		{"krr --method cg", table, []int{2, 3}, 1e-6},
		{"gp --method cg --no-optimize", table, []int{4}, 1e-6},
		{"svc --tol 1e-6", table, []int{2, 3}, 1e-4},
		{"svr --tol 1e-6", writeCSV(t, newRows(9000, 2)), []int{4}, 1e-4},
	} {
		t.Run(c.settings, func(t *testing.T) {
			model := filepath.Join(t.TempDir(), "model")
			args := fit("fit", c.data, c.settings, "-o", model, "--json")
			run(t, 0, append([]string{plainMercer}, args[1:]...)...)
			want := answers(t, model)
			for _, ranks := range c.ranks {
				must(0, os.Remove(model))(t)
				var report struct{ Reason string } // of which there must be just one
				must(0, json.Unmarshal([]byte(run(t, ranks, args...)), &report))(t)
				if ranks > 1 && (!strings.Contains(report.Reason, fmt.Sprint(ranks, " ranks")) || strings.Contains(report.Reason, "the whole")) {
					t.Errorf("%d ranks did not share the fit: %s", ranks, report.Reason)
				}
				got := answers(t, model)
				if agree(t, fmt.Sprint(ranks, " ranks"), got, want, c.tolerance); ranks == 3 {
					run(t, ranks, args...)
					agree(t, "a second run", answers(t, model), got, 0)
				}
			}
		})
	}
}

func TestSearchesAndAnswersEqualOneMachines(t *testing.T) {
	table, folder := writeCSV(t, newRows(300, 1)), t.TempDir()
	model, held := filepath.Join(folder, "model"), filepath.Join(folder, "held.csv")
	var want string
	for _, ranks := range []int{0, 3} {
		run(t, ranks, fit("cv", table, "svc", "-o", held)...)
		run(t, ranks, fit("tune", table, "svc", "-o", model)...)
		got := string(must(os.ReadFile(held))(t)) + run(t, ranks, mercer, "predict", model, table)
		if ranks == 0 {
			want = got
		}
		if strings.Count(got, "\n") != 2*301 || got != want {
			t.Errorf("%d ranks wrote\n%s\nwant\n%s", ranks, got, want)
		}
	}
	if out := run(t, 2, mercer, "show", model); strings.Count(out, "solver ") != 1 {
		t.Errorf("one rank must show the model:\n%s", out)
	}
}

func TestABuildWithoutMPISaysHowToGetOne(t *testing.T) {
	model := filepath.Join(t.TempDir(), "model")
	args := append([]string{plainMercer}, fit("fit", writeCSV(t, newRows(30, 1)), "krr", "-o", model)[1:]...)
	refuses(t, "make mpi", 4, args...)
	if _, err := os.Stat(model); err == nil {
		t.Error("it wrote a model")
	}
	run(t, 1, args...)
}

func TestKbenchReportsTheShareSpentCommunicating(t *testing.T) {
	var records []struct {
		Name    string
		Passed  bool
		Metrics map[string]float64
	}
	must(0, json.Unmarshal([]byte(run(t, 2, kbench, "run", "--op", "nystrom", "--n", "2000", "--centers", "100", "--backend", "generic", "--count", "1", "--format", "json")), &records))(t)
	if len(records) != 1 || !records[0].Passed || !strings.Contains(records[0].Name, "ranks=2") {
		t.Fatalf("got %+v", records)
	}
	if m := records[0].Metrics; !(0 < m["%communicating"] && m["%communicating"] < 100) || m["network-B/op"] < 8*100*100 {
		t.Errorf("got %v", m)
	}
}
