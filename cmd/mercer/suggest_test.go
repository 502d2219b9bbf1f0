package main

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

func TestSuggest(t *testing.T) {
	f := newFolder(t)
	const command = "suggest trials.csv --bounds layers=1:9:int,=rate=1e-5:1:log --target score --maximize -n 3"
	trials, best := "=rate,layers,score,who\n", math.Inf(-1)
	for range 7 {
		f.write("trials.csv", trials)
		rows := table(f.run(command).out)
		at := map[string]int{rows[0][0]: 0, rows[0][1]: 1}
		if len(rows) != 4 || len(at) != 2 || at["'=rate"]+at["layers"] != 1 {
			t.Fatalf("the suggestions are %q", rows)
		}
		for _, row := range rows[1:] {
			rate, layers := row[at["'=rate"]], row[at["layers"]]
			score := -math.Pow(math.Log10(number(rate))+2, 2) - math.Pow(number(layers)-6, 2)
			trials, best = trials+fmt.Sprintf("%s,%s,%v,me\n", rate, layers, score), max(best, score)
		}
	}
	f.wantAtLeast("the best score", best, -0.01)

	// A trial that is under way is not suggested again.
	f.write("trials.csv", trials)
	next := strings.Split(f.run(command).out, "\n")[1]
	f.write("trials.csv", trials+next+",,me\n")
	r := f.run(command)
	f.wantText(r.err, `21 trials with a result and 1 without; seeking the greatest "score"`, "no bounds: who", "the best so far")
	if strings.Contains(r.out, next) {
		t.Errorf("%s is suggested again:\n%s", next, r.out)
	}
}

func TestSuggestRefusesBadInput(t *testing.T) {
	f := newFolder(t)
	f.write("trials.csv", "a,b,y\n1,2,3\n0,,4\n")
	for flags, cause := range map[string]string{
		"--bounds a=2:2":           "nothing to search",
		"--bounds a=3:":            "only one end",
		"--bounds a":               "least and greatest",
		"--bounds a=0:1:whole":     "only :int and :log",
		"--bounds a=0:1,a=1:2":     "twice",
		"--bounds c=0:1":           `"c"`,
		"--bounds y=0:1":           "--target",
		"--bounds a=0:1:log":       "must be positive",
		"--bounds a=1:2:log":       `line 3: "a" is 0`,
		"--bounds a=0:1,b=0:1":     `line 3: "b" is missing`,
		"--bounds a=0:1 -n 100000": "limit",
	} {
		r := f.try("suggest trials.csv " + flags)
		if f.wantText(r.err, cause); r.code == 0 || r.out != "" {
			t.Errorf("%s: exit %d, with the output %q", flags, r.code, r.out)
		}
	}
}
