package main

import (
	"fmt"
	"math"
	"regexp"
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
		if len(rows) != 4 || fmt.Sprint(rows[0]) != "['=rate layers]" {
			t.Fatalf("the suggestions are %q", rows)
		}
		for _, row := range rows[1:] {
			rate, layers := row[0], row[1]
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

func TestSuggestFindsTheResultAndKeepsTheDialect(t *testing.T) {
	f := newFolder(t)
	for sheet, want := range map[string]string{
		"id,t,yield,notes\n1,2.5,3,\n2,3.5,4,\n": `least "yield"`,
		"t,yield,notes\n2.5,3,ok\n3.5,4,spilt\n": `least "yield"`,
		"yield,t\n3,2.5\n4,3.5\n":                `least "yield"`,
		"t,yield,id\n2.5,3,1\n3.5,4,2\n":         "any of yield, id: name it (--target)",
		"t,yield\n2.5,3\n3.5,failed\n1.5,2\n":    "--na",
		"t,y\n2.000000001,3\n2.5,4\n":            "at t=2.000000001",
		"time,yield\n":                           `no column is named or numbered "t"`,
	} {
		f.write("trials.csv", sheet)
		f.wantText(f.try("suggest trials.csv --bounds t=1:4").err, want)
	}
	f.write("trials.csv", "t;n;y\n2,5;1;3\n")
	if got := f.run("suggest trials.csv --bounds n=1:3:int,t=1:4").out; !regexp.MustCompile(`^t;n\n\d,\d+;\d\n$`).MatchString(got) {
		t.Errorf("the suggestion is %q", got)
	}
	f.write("trials.csv", "n,y\n1,3\n2,\n")
	f.wantText(f.run("suggest trials.csv --bounds n=1:2:int").err, "repeat")
}

func TestSuggestRefusesBadInput(t *testing.T) {
	f := newFolder(t)
	f.write("trials.csv", "a,b,y\n1,2,3\n0,,4\n")
	for flags, cause := range map[string]string{
		"--bounds a=2:2":                "nothing to search",
		"--bounds a=3:":                 "only one end",
		"--bounds a":                    "least and greatest",
		"--bounds a=0:1:whole":          "only :int and :log",
		"--bounds a=0:1,a=1:2":          "twice",
		"--bounds c=0:1":                `"c"`,
		"--bounds y=0:1 --target y":     "--target",
		"--bounds a=0:1:log":            "must be positive",
		"--bounds a=1:2:log --target y": `line 3: "a" is 0`,
		"--bounds a=0:1,b=0:1":          `line 3: "b" is missing`,
		"--bounds a=0:1 -n 100000":      "limit",
	} {
		r := f.try("suggest trials.csv " + flags)
		if f.wantText(r.err, cause); r.code == 0 || r.out != "" {
			t.Errorf("%s: exit %d, with the output %q", flags, r.code, r.out)
		}
	}
}
