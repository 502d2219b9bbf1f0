package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/cluster/clustertest"
	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/internal/tool/results"
)

// kbenchOnRanks runs a command line on three ranks, requires one exit code of all, and returns what rank 0 printed.
func kbenchOnRanks(t *testing.T, code int, line string) string {
	t.Helper()
	var printed [3]strings.Builder
	codes, _ := clustertest.Each(len(printed), func(g *cluster.Group) (int, error) {
		out := &printed[g.Rank()]
		return run(t.Context(), strings.Fields(line), command.Streams{Out: out, Err: out, Ranks: g}), nil
	})
	if slices.Min(codes) != code || slices.Max(codes) != code {
		t.Fatalf("kbench %s: exit codes %v, want %d\n%s", line, codes, code, &printed[0])
	}
	return printed[0].String()
}

func TestRunReportsTheTrafficOfRanks(t *testing.T) {
	const line = "run --n 40 --d 2 --count 1 --min-time 5ms --threads 1 --backend generic "
	var all []record
	if err := json.Unmarshal([]byte(kbenchOnRanks(t, 0, line+"--op cg,search --format json")), &all); err != nil || len(all) != 2 {
		t.Fatalf("%d records, and the error %v", len(all), err)
	}
	for _, r := range all {
		share := r.Metrics[results.Communicating]
		if !r.Passed || r.Setting("ranks") != "3" || !(0 < share && share < 100) || r.Metrics[results.Messages] == 0 || r.Metrics[results.Received] < 8*40 {
			t.Errorf("the record is %+v", r)
		}
	}
	contains(t, kbenchOnRanks(t, 0, line+"--op svm --format bench"), "BenchmarkSVM/n=40/d=2/ranks=3/precision=f64/backend=generic-1", " %communicating", " messages/op")
	contains(t, kbenchOnRanks(t, 0, line+"--op svm"), "communicating  messages  received")
	contains(t, kbenchOnRanks(t, 2, line+"--op svm,gram"), "gram is not divided")
	contains(t, kbenchOnRanks(t, 1, line+"--op cg,svm --memory 1"), "CG/n=40", "SVM/n=40", "did not run")
	if alone, _ := kbench(t, 0, line+"--op svm"); strings.Contains(alone, "communicating") || strings.Contains(alone, "ranks") {
		t.Errorf("one rank prints\n%s", alone)
	}
}
