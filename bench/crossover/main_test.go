package main

import (
	"strings"
	"testing"

	"github.com/mercer-go/mercer/internal/tool/workload"
)

func TestASweepSaysWhereTheGPUWins(t *testing.T) {
	const start = 2
	var table strings.Builder
	s := sweep{Spec: workload.Spec{Op: "krr"}}
	for i, each := range []timing{{100, 0.2, 0.1, false}, {150, 0.2, 0.3, false}, {225, 1, 0.5, false}, {337, 4, 1, false}, {505, 9, 2, true}} {
		if s.add(each, start, &table); s.ended != (i == 4) {
			t.Errorf("after %+v, ended is %v", each, s.ended)
		}
	}
	const want = "krr: the GPU wins from 225 points, or with its start from 337 points. Auto takes it from 505 points."
	if got := s.summary(start); got != want || !strings.Contains(table.String(), "CPU     1.00 s") {
		t.Errorf("got %q after\n%s", got, &table)
	}
}
