package pipeline_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/pipeline"
)

// untidy has a missing number, a missing category and a row without a target.
const untidy = `size,colour,kind
1,red,a
3,blue,b
NA,red,a
100,green,
5,,b
`

func TestEncoding(t *testing.T) {
	// The kept sizes are 1, 3, 3 (filled) and 5. Green went with its row, and the missing colour has the last indicator.
	for scale, sizes := range map[pipeline.Scale][]float64{
		pipeline.None: {1, 3, 3, 5}, pipeline.Range: {-1, 0, 0, 1}, pipeline.Auto: {-math.Sqrt2, 0, 0, math.Sqrt2},
	} {
		want := mat.NewDense(4, 4, []float64{sizes[0], 0, 1, 0, sizes[1], 1, 0, 0, sizes[2], 0, 1, 0, sizes[3], 0, 0, 1})
		p := must(read(t, pipeline.Recipe{Solver: pipeline.SVC, Scale: scale}, untidy))
		if got := must(dataset.Dense(must(p.Points()))); !mat.EqualApprox(got, want, 1e-14) {
			t.Errorf("%s: got\n%v", scale, mat.Formatted(got))
		}
	}
}

func TestNotesSayWhatWasDone(t *testing.T) {
	notes := strings.Join(must(read(t, pipeline.Recipe{Solver: pipeline.SVC}, untidy)).Notes(), "\n")
	for _, part := range []string{"5 rows and 2 features", "dropped 1 row", `categories of "colour" (3, one of them for missing cells)`, "filled 1 missing value", `"kind", with 2 classes`} {
		if !strings.Contains(notes, part) {
			t.Errorf("no %q in:\n%s", part, notes)
		}
	}
}

func TestLoneClassDrawsANote(t *testing.T) {
	p := must(read(t, pipeline.Recipe{Solver: pipeline.SVC}, "x,y\n"+strings.Repeat("1,a\n2,b\n", 10)+"3,bb\n"))
	if notes := strings.Join(p.Notes(), "\n"); strings.Count(notes, "only row") != 1 || !strings.Contains(notes, `line 22: this is the only row of class "bb"`) {
		t.Error(notes)
	}
}

func TestClassesKeepTheirSpelling(t *testing.T) {
	for labels, want := range map[string][]string{
		"+1 -1 1.0": {"-1", "+1"}, "10 9 2": {"2", "9", "10"}, "007 7 07": {"7", "007", "07"}, "no yes Ü": {"no", "yes", "Ü"}, "0.5 1.5 0.5": {"0.5", "1.5"},
		"\u00e9 a e\u0301": {"a", "\u00e9"},
	} {
		text := "x,y\n"
		for i, label := range strings.Fields(labels) {
			text += fmt.Sprintf("%d,%s\n", i, label)
		}
		m := fitText(t, pipeline.Recipe{Solver: pipeline.SVC, C: 1000, Kernel: kernels.RBF{Gamma: 10}}, text)
		b := must(predictText(t, m, text))
		if got := m.Info().Classes; !slices.Equal(got, want) {
			t.Errorf("%s: the classes are %q, want %q", labels, got, want)
		}
		for i, a := range b.Answers {
			if a.Label != b.Labels[i] {
				t.Errorf("%s: row %d is %q, want %q", labels, i, a.Label, b.Labels[i])
			}
		}
	}
}

func TestPositiveClassHasPositiveDecisions(t *testing.T) {
	for positive, size := range map[string]int{"a": 1, "b": 5} {
		m := fitText(t, pipeline.Recipe{Solver: pipeline.SVC, Positive: positive, Features: []string{"size"}}, untidy)
		if a := must(m.Predict(t.Context(), pipeline.Record{"size": size}, pipeline.Decision)); a.Label != positive || a.Decision[0] <= 0 {
			t.Errorf("with %s positive, its own point gets %+v", positive, a)
		}
	}
}

func TestWeightCountsAsRepetition(t *testing.T) {
	r := pipeline.Recipe{Solver: pipeline.KRR}
	repeated := fitText(t, r, "x,c,y\n0,p,1\n1,q,4\n1,q,4\n1,q,4\n,p,2\n3,,0\n")
	r.Weights = "w"
	weighted := fitText(t, r, "x,c,y,w\n0,p,1,1\n1,q,4,3\n,p,2,1\n3,,0,1\n50,z,50,0\n")
	for _, record := range []pipeline.Record{{"x": 0.5, "c": "p"}, {}} {
		wantAnswer(t, must(weighted.Predict(t.Context(), record)), must(repeated.Predict(t.Context(), record)))
	}
}

func TestRefusedProblems(t *testing.T) {
	var identifiers, measurements strings.Builder
	for i := range 30 {
		fmt.Fprintf(&identifiers, "%x-%[1]d,%d,%d\n", i, i, i%2)
		fmt.Fprintf(&measurements, "%d,%d.5\n", i, i)
	}
	type recipe = pipeline.Recipe
	for _, test := range []struct {
		recipe     recipe
		text, want string
	}{
		{recipe{Solver: "forest"}, untidy, "not a solver"},
		{recipe{Solver: pipeline.KRR, C: 1}, untidy, "krr does not take --c"},
		{recipe{Solver: pipeline.SVC, Scale: "log"}, untidy, "not a scale"},
		{recipe{Solver: pipeline.SVC, Target: "knid"}, untidy, "--target"},
		{recipe{Solver: pipeline.SVC, Target: "kind", Ignore: []string{"kind"}}, untidy, "both --target and --ignore"},
		{recipe{Solver: pipeline.SVC, Ignore: []string{"size", "colour"}}, untidy, "no column is left"},
		{recipe{Solver: pipeline.SVC, Positive: "c"}, untidy, `no class is called "c"`},
		{recipe{Solver: pipeline.SVC, ClassWeights: map[string]float64{"c": 2}}, untidy, `no class is called "c"`},
		{recipe{Solver: pipeline.SVC, Weights: "size"}, untidy, "train: line 4: the weight is missing"},
		{recipe{Solver: pipeline.SVC, C: math.Inf(1)}, "x,y\n1,no\n1,yes\n", `count from 0: "no", "yes"`},
		{recipe{Solver: pipeline.KRR, Fixed: []string{"noise"}}, untidy, "does not take --fixed"},
		{recipe{Solver: pipeline.KRR}, untidy, "is text"},
		{recipe{Solver: pipeline.SVC}, "x,y\n1,a\n2,a\n", "two classes"},
		{recipe{Solver: pipeline.SVC}, "x,y\n1,a\n2,b\nthree,a\n4,b\n", "train: line 4"},
		{recipe{Solver: pipeline.SVC}, "id,x,y\n" + identifiers.String(), "--ignore"},
		{recipe{Solver: pipeline.SVC}, measurements.String(), "too many for classes"},
		{recipe{Solver: pipeline.SVC, Ignore: []string{"1"}}, "1 1:2\n-1 1:3\n", "no columns to choose from"},
		{recipe{Solver: pipeline.SVC, Scale: pipeline.Range}, ">a\nACGT\n>b\nTTGA\n", "--scale"},
	} {
		p, err := read(t, test.recipe, test.text)
		if err == nil {
			_, err = p.Fit(t.Context())
		}
		wantError(t, err, test.want)
	}
}

func TestPointsAreTheCallersToChange(t *testing.T) {
	p := must(read(t, pipeline.Recipe{Solver: pipeline.KRR, Scale: pipeline.None}, "1,2\n3,4\n"))
	must(dataset.Dense(must(p.Points()))).Set(0, 0, 9)
	if got := must(dataset.Dense(must(p.Points()))).At(0, 0); got != 1 {
		t.Errorf("the problem now has %v", got)
	}
}
