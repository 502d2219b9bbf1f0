package pipeline_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/pipeline"
)

func TestATableOfNumbersIsCopiedOnceToBeScaled(t *testing.T) {
	const n, d = 2000, 64
	var table strings.Builder
	for i := range n {
		for j := range d {
			fmt.Fprint(&table, (i*i+j)%97, ",")
		}
		fmt.Fprintln(&table, i%7)
	}
	recipe := pipeline.Recipe{Solver: pipeline.KRR, Reading: dataset.ReadOptions{Header: dataset.No, Input: strings.NewReader(table.String())}}
	problem, err := recipe.Read(t.Context(), "table")
	if err != nil {
		t.Fatal(err)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err = problem.Points()
	runtime.ReadMemStats(&after)
	if copies := float64(after.TotalAlloc-before.TotalAlloc) / (8 * n * d); err != nil || copies > 1.5 {
		t.Errorf("it allocated %.1f copies, and the error is %v", copies, err)
	}
}
