package dataset_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
)

const arffHeader = "% made up\n@RELATION 'a b'\n\n@attribute 'x 1' REAL % cm\n@Attribute\tn{2, 1,'it\\'s, so'}\n@attribute s string\n@data\n"

func TestARFF(t *testing.T) {
	const two = `x 1=[1.5 NaN] n=["1" "it's, so"] s=["a b" ""]`
	for rows, want := range map[string]string{
		"1.5,1,'a b'\n?,'it\\'s, so',?":                  two,
		"% c\n 1.5 , '1' , a b % c\n\n?,\"it's, so\",?,": two,
		"1.5\t1\t'a b'\n{2 ?,0 ?, 1 \"it's, so\"}":       two,
		"1 2 a%\n{}\n{1 1}":                              `x 1=[1 0 0] n=["2" "2" "1"] s=["a%" "" ""]`,
		"1,2":                                            `line 8: "1,2" ends after 2 of the 3 values`,
		"1,2,a,b":                                        `"b" follows the 3 values`,
		"1,3,a":                                          `line 8, column 2: "3" is not among the values`,
		"one,2,a":                                        `line 8, column 1: "one" in column "x 1" is not a number`,
		"1,2,'a":                                         "never closed",
		"1,2,a,{-1}":                                     "not a number of at least 0",
		"{3 1}":                                          "index 3 is past the last attribute",
		"{0 1, 0 2}":                                     "index 0 occurs twice",
		"{0 1":                                           "no closing brace",
		"":                                               "no rows",
	} {
		file := arffHeader + rows
		for _, file := range []string{file, "\ufeff" + strings.ReplaceAll(file, "\n", "\r\n")} {
			if got := describe(file, options{}); !strings.Contains(got, want) {
				t.Errorf("%q: got %s, want %s", rows, got, want)
			}
		}
	}
}

func TestARFFHeaders(t *testing.T) {
	for header, want := range map[string]string{
		"@attribute d date \"dd/MM/yyyy HH:mm\"\n@data\n'03/04/2021 09:30'": `d=["2021-04-03T09:30:00Z"]`,
		"@attribute d date yyyyMMdd\n@data\n20210403":                       `d=["2021-04-03"]`,
		"@attribute d date\n@data\n2021-04-03T09:30:00":                     `d=["2021-04-03T09:30:00"]`,
		"@attribute bag relational\n@data":                                  "is relational",
		"@attribute a b real\n@data":                                        `has the type "b"`,
		"@attribute a real\n@attribute a real\n@data\n1,2":                  `two columns are named "a"`,
		"@attribute a real\n1":                                              "line 3: \"1\" is not a line of an ARFF header",
		"@attribute a real":                                                 "no line @data",
	} {
		if got := describe("@relation r\n"+header, options{}); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got := describe(strings.Repeat("% a long story\n", 30000)+arffHeader+"1,2,a", options{}); !strings.HasPrefix(got, "x 1=[1]") {
		t.Errorf("below many comments, got %.100s", got)
	}
}

func TestARFFWeightsAndBatches(t *testing.T) {
	const n = 20000
	file := arffHeader + strings.Repeat("{}\n", n) + "1,2,a,{0.5}\n{0 1}, {3}\n"
	d := must(readText(file, options{}))
	if d.Len() != n+2 || !slices.Equal(d.Weights[n-1:], []float64{1, 0.5, 3}) {
		t.Errorf("got %d rows, whose last weights are %v", d.Len(), d.Weights[n-1:])
	}
	for d, err := range (options{Input: strings.NewReader(file)}).Stream(t.Context(), "in") {
		if must(d, err).Len() > n/2 {
			t.Errorf("a batch has %d rows, though short rows can stand for many values", d.Len())
		}
	}
}

func TestWideSparseARFF(t *testing.T) {
	const width = 5000
	var words strings.Builder
	for j := range width {
		fmt.Fprintf(&words, "@attribute w%d numeric\n", j)
	}
	labelled, plain := "@attribute class {a,b}\n"+words.String()+"@data\n", words.String()+"@data\n{0 2, 4999 3}\n"
	for _, c := range []struct {
		file string
		o    options
		want string
	}{
		{labelled + "{5000 3, 1 2}\n{0 b}\n", options{}, "5000 [0 4999] [2 3] [a b]"},
		{plain, options{}, "4999 [0] [2] [3]"},
		{plain, options{Precedent: &dataset.Precedent{Width: width}}, "5000 [0 4999] [2 3] []"},
	} {
		d := must(readText(c.file, c.o))
		x := d.Points.(*points.Sparse)
		if got := fmt.Sprint(x.Cols, x.Index, x.Value, must(d.Cells(0))); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
	if got := describe(labelled+"{1 ?}", options{}); !strings.Contains(got, "(--dense)") {
		t.Errorf("a missing value gives %s", got)
	}
	if got := describe(labelled+"{1 ?}", options{Dense: true}); !strings.HasPrefix(got, `class=["a"] w0=[NaN] w1=[0]`) {
		t.Errorf("as a table, got %.100s", got)
	}
}

func FuzzARFF(f *testing.F) {
	fuzzFormat(f, dataset.ARFF, arffHeader+"1.5,1,'a b',{2}\n{0 ?, 1 1}\n")
}
