package pipeline_test

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/pipeline"
)

var (
	svc = pipeline.Recipe{Solver: pipeline.SVC, C: 100}
	// linear recovers a linear formula, to about six digits.
	linear = pipeline.Recipe{Solver: pipeline.KRR, Kernel: kernels.Linear{}, Lambda: new(1e-6)}
)

func with(r pipeline.Recipe, o dataset.ReadOptions) pipeline.Recipe {
	r.Reading = o
	return r
}

// rows returns n lines, each from its number.
func rows(n int, line func(i int) string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(line(i) + "\n")
	}
	return text.String()
}

// wobble is a number between −1 and 1 that follows no pattern in i.
func wobble(i int) float64 { return math.Sin(float64(i*i + 1)) }

// saved returns the model of the text as it comes back from its file.
func saved(t *testing.T, r pipeline.Recipe, text string) *pipeline.Model {
	return must(pipeline.Read(bytes.NewReader(written(fitText(t, r, text)))))
}

// wantAnswers compares the labels, or the values to four digits, with those that blanks separate in want.
func wantAnswers(t *testing.T, m *pipeline.Model, text, want string) {
	t.Helper()
	b, err := predictText(t, m, text)
	if err != nil {
		t.Errorf("%q: %v", text, err)
		return
	}
	var got []string
	for _, a := range b.Answers {
		if got = append(got, a.Label); a.Label == "" {
			got[len(got)-1] = fmt.Sprintf("%.4g", a.Value)
		}
	}
	if strings.Join(got, " ") != want {
		t.Errorf("%q: got %v, want %s", text, got, want)
	}
}

func wantRefused(t *testing.T, m *pipeline.Model, text, cause string) {
	t.Helper()
	_, err := predictText(t, m, text)
	wantError(t, err, cause)
}

// sums has the columns id, a, b and y = a + 10b.
var sums = rows(30, func(i int) string { return fmt.Sprintf("%d,%d,%d,%d", 100+7*i, i%7, i%4, i%7+10*(i%4)) })

func TestColumnsByPlace(t *testing.T) {
	r := linear
	r.Ignore = []string{"id"}
	m := saved(t, r, "id,a,b,y\n"+sums)
	wantRefused(t, m, "1,2,21\n", `--columns "a,b,y"`)
	for _, text := range []string{"1,2\n", "9,1,2,0\n", "p9,1,2\n", "900,1,2\n", "B,A\n2,1\n"} {
		wantAnswers(t, m, text, "21")
	}
	named := must(m.ReadOptions(dataset.ReadOptions{Input: strings.NewReader("1,2,21\n"), Columns: []string{"a", "b", "y"}}).Read(t.Context(), "test"))
	wantNear(t, "the answer", must(m.PredictData(t.Context(), named)).Answers[0].Value, 21, 1e-5)

	wantRefused(t, saved(t, with(linear, dataset.ReadOptions{RowNames: true}), sums), "9,1,2\n", "--row-names")
}

func TestModelKeepsTheDecimalMark(t *testing.T) {
	m := saved(t, linear, "km;age;y\n1.000;3,5;10\n2.500;5,5;25\n4.000;1,5;40\n7.000;2,5;70\n")
	wantAnswers(t, m, "km;age\n20.000;3\n", "200")
	wantAnswers(t, m, "km,age\n2000.25,3\n", "20")
	wantRefused(t, m, "km,age\n20.000,3\n", "--decimal")
	wantAnswers(t, saved(t, linear, "1,5;3\n2,5;5\n4,5;9\n"), "3,5\n5,5\n", "7 11")
}

func TestNoHeaderIsPredicted(t *testing.T) {
	colours := strings.Repeat("red,big,p\nblue,big,q\nred,small,p\n", 3)
	wantRefused(t, saved(t, svc, colours), "colour,size\nred,big\nblue,big\n", "--header")
	for _, m := range []*pipeline.Model{saved(t, svc, colours), saved(t, svc, "colour,size,y\n"+colours)} {
		wantAnswers(t, m, "red,big\nblue,big\n", "p q")
	}
	r := svc
	r.Sequence = "1"
	m := saved(t, r, strings.Repeat("AAAAAAAA,p\nCCCCCCCC,q\n", 3))
	wantAnswers(t, m, "sequence\nAAAAAAAA\ncccccccc\n", "p q")
	wantAnswers(t, m, "CCCCCCCC\n", "q")
}

func TestIndexBaseMustMatch(t *testing.T) {
	const fromZero, fromOne = "1 0:4 1:0\n2 0:0 1:4\n", "1 1:4 2:0\n2 1:0 2:4\n"
	wantRefused(t, saved(t, svc, fromOne), fromZero, "--zero-based")
	wantRefused(t, saved(t, svc, fromZero), fromOne, "--no-zero-based")
	wantAnswers(t, saved(t, svc, fromZero), "2 1:4\n", "2")
}

func TestGraphsNeedTheNodeLabelsThatTrainingHad(t *testing.T) {
	folder := func(labels string) string {
		dir := t.TempDir()
		for name, text := range map[string]string{"graph_indicator": "1\n1\n2\n2\n", "A": "1,2\n", "graph_labels": "1\n2\n", "node_labels": labels} {
			if text != "" {
				must(0, os.WriteFile(filepath.Join(dir, "G_"+name+".txt"), []byte(text), 0o600))
			}
		}
		return dir
	}
	labelled, bare := folder("1\n1\n2\n2\n"), folder("")
	for train, test := range map[string]string{labelled: bare, bare: labelled} {
		_, err := must(must(svc.Read(t.Context(), train)).Fit(t.Context())).PredictData(t.Context(), must(dataset.Read(t.Context(), test)))
		wantError(t, err, "node labels")
	}
}

func TestCodesAmongNewRows(t *testing.T) {
	m := saved(t, linear, "id,a,b,y\n"+sums)
	wantRefused(t, m, "a,b\n2,-9999\n", "--na=-9999")
	wantRefused(t, m, "a,b\n999,1\n", "--not-na=999")
	wantAnswers(t, m, "a,b\n98,0\n99,0\n", "98 99")
	_, err := m.Predict(t.Context(), pipeline.Record{"a": 2, "b": -9999})
	wantError(t, err, `column "b"`)
	// A code that training showed to be one needs no flag.
	wantAnswers(t, saved(t, linear, "a,y\n1,2\n3,6\n-999,4\n-999,4\n"), "a\n-999\n", "4")
}

func TestSpellingsOfAClass(t *testing.T) {
	table := func(labels string) string {
		words := strings.Split(labels, "|")
		return "x,y\n" + rows(3*len(words), func(i int) string { return fmt.Sprintf("%d,%s", i, words[i/3]) })
	}
	verbatim := dataset.ReadOptions{Text: []string{"y"}}
	for _, test := range []struct {
		labels string
		o      dataset.ReadOptions
		want   string
	}{
		{"Yes|yes|yes|no|NO.|no", dataset.ReadOptions{}, "no|yes"},
		{"a b|a  b|a b|Ｃ|c|c", dataset.ReadOptions{}, "a b|c"},
		{"mW|MW|kW", dataset.ReadOptions{}, "MW|kW|mW"},
		{"AA|Aa|aa", dataset.ReadOptions{}, "AA|Aa|aa"},
		{"Yes|yes", verbatim, "Yes|yes"},
		{"3.1|3.10|3.2", verbatim, "3.1|3.10|3.2"},
		{"EU|NA|SA", verbatim, "EU|NA|SA"},
		{"EU|NA|SA", dataset.ReadOptions{Missing: []string{"NA"}}, "EU|SA"},
		{"0|NA|1", dataset.ReadOptions{}, "0|1"},
	} {
		if got := strings.Join(saved(t, with(svc, test.o), table(test.labels)).Info().Classes, "|"); got != test.want {
			t.Errorf("%s: the classes are %s, want %s", test.labels, got, test.want)
		}
	}
	for labels, want := range map[string]string{"3.1|3.10": "--text", "EU|NA|SA": "--na NA", "east|NA|west": "--text", "null|effect|none": "--na null", "1|2|3|-9999": "--na=-9999"} {
		_, err := read(t, svc, table(labels))
		wantError(t, err, want)
	}
	_, err := read(t, svc, rows(8, func(i int) string { return fmt.Sprintf(">gene%d\nACGT", i) }))
	wantError(t, err, "--labels")
}

func TestSpellingsOfACategory(t *testing.T) {
	prices := "c,y\n" + strings.Repeat("EU,10\nEU,10\nNA,50\nSA,30\n,70\n", 3)
	for _, o := range []dataset.ReadOptions{{}, {Text: []string{"c"}}} {
		wantAnswers(t, saved(t, with(linear, o), prices), "c,y\nEU,\nNA,\n,0\n", "10 50 70")
	}
	wantAnswers(t, saved(t, linear, "c,y\nred,10\nRed,10\ngreen,90\nNA,50\n"), "c\nRED\nGreen.\n?\n", "10 90 50")

	releases := saved(t, with(svc, dataset.ReadOptions{Text: []string{"v"}}), "v,y\n"+strings.Repeat("3.1,old\n3.10,new\n", 2))
	wantAnswers(t, releases, "3.10\n3.1\n", "new old")
}

func TestACategoryIsNoSummary(t *testing.T) {
	m := saved(t, linear, "rooms,quality,y\n2,good,30\n1,poor,10\n3,average,20\n"+strings.Repeat("1,good,30\n5,poor,10\n2,average,20\n", 3))
	wantAnswers(t, m, "rooms,quality\n2,good\n4,poor\n3,average\n", "30 10 20")
}

func TestEveryBadColumnIsReported(t *testing.T) {
	_, err := read(t, linear, "a,b,name,y\n"+rows(20, func(i int) string { return fmt.Sprintf("%d kg,%d%%,name%c,$%d", i, i, 'a'+i, i) }))
	for _, column := range []string{`"a"`, `"b"`, `"name"`, `"y"`} {
		wantError(t, err, column)
	}
}

func TestAColumnOfOneWordTeachesNothing(t *testing.T) {
	r, record := pipeline.Recipe{Solver: pipeline.KRR}, pipeline.Record{"a": 2}
	want := must(fitText(t, r, "a,y\n1,5\n3,1\n").Predict(t.Context(), record))
	wantAnswer(t, must(fitText(t, r, "a,remark,y\n1,ok,5\n3,ok,1\n").Predict(t.Context(), record)), want)
}

func TestEmptyRowsTeachNothing(t *testing.T) {
	r := pipeline.Recipe{Solver: pipeline.PCA, Components: 1}
	record := pipeline.Record{"a": 2, "b": 2}
	want := must(fitText(t, r, "a,b\n1,5\n2,1\n7,3\n").Predict(t.Context(), record))
	wantAnswer(t, must(fitText(t, r, "a,b\n1,5\n,\n2,1\n7,3\n").Predict(t.Context(), record)), want)
}

func TestCountersAreLeftOut(t *testing.T) {
	const n = 60
	for _, test := range []struct {
		name string
		cell func(i int) any
		out  bool
	}{
		{"customer", func(i int) any { return i + 1 }, true},
		{"customer", func(i int) any { return 500 - i }, true},
		{"customer", func(i int) any { return i * 7 % n }, true},
		{"customer", func(i int) any { return 1000 + 3*i + i*i%3 }, true},
		{"PassengerId", func(i int) any { return i * i }, true},
		{"code", func(i int) any { return fmt.Sprintf("S%03d", i) }, true},
		{"PATIENTID", func(i int) any { return 10 * i }, true},
		{"id", func(i int) any { return max(i, 1) }, true},
		{"X", func(i int) any { return i + 1 }, true},
		{"temperature", func(i int) any { return i }, false},
		{"row_spacing", func(i int) any { return 50 * (i * 7 % n) }, false},
		{"year", func(i int) any { return 1950 + i }, false},
		{"day_no", func(i int) any { return i }, false},
		{"t", func(i int) any { return i }, false},
		{"dose", func(i int) any { return 5 * i }, false},
		{"price", func(i int) any { return 1000 + 31*i*i }, false},
		{"id", func(i int) any { return i / 3 }, false},
	} {
		text := test.name + ",a,y\n" + rows(n, func(i int) string { return fmt.Sprintf("%v,%.3f,%c", test.cell(i), wobble(i), 'p'+2*i/n) })
		if got := must(read(t, svc, text)).LeftOut(); slices.Equal(got, []string{test.name}) != test.out {
			t.Errorf("%.50q: left out %q", text, got)
		}
	}
	// Whatever it is called, a column is a feature if the target follows it and is not just sorted.
	for noise, out := range map[float64]bool{0: true, 5: false, 5000: true} {
		text := rows(n, func(i int) string { return fmt.Sprintf("%d,%.3f,%.3f", i, wobble(i), float64(i)+noise*wobble(i+n)) })
		if got := must(read(t, linear, text)).LeftOut(); (got != nil) != out {
			t.Errorf("with noise %v, left out %q", noise, got)
		}
	}
	r := svc
	r.Features = []string{"id", "a"}
	if got := fitText(t, r, "id,a,y\n"+rows(n, func(i int) string { return fmt.Sprintf("%d,0.5,%d", i, i%2) })).Info().Width; got != 2 {
		t.Errorf("%d features", got)
	}
}

func TestCopiesShareAFold(t *testing.T) {
	once := rows(60, func(i int) string { return fmt.Sprintf("%.4f,%.4f,%t", wobble(i), wobble(i+100), wobble(i+200) > 0) })
	r := svc
	r.Kernel = kernels.RBF{Gamma: 1000} // which recalls every training row
	v := must(must(read(t, r, strings.Repeat(once, 3))).CrossValidate(t.Context(), pipeline.Folds{}))
	share := float64(strings.Count(once, "true")) / 60
	if v.Copies != 120 || v.Scores.Accuracy > 0.7 {
		t.Errorf("random labels score %v, with %d copies", v.Scores.Accuracy, v.Copies)
	}
	wantNear(t, "the baseline", v.Baseline.Accuracy, max(share, 1-share), 1e-12)
}

func TestRegressionDefaultsFollowTheTarget(t *testing.T) {
	for _, unit := range []float64{1e-3, 1e5} {
		text := rows(20, func(i int) string { return fmt.Sprintf("%g 1:%d", unit*float64(1000+i), i) })
		spread := unit * math.Sqrt((20*20-1)/12.)
		wantNear(t, "ε over the spread", fitText(t, pipeline.Recipe{Solver: pipeline.SVR}, text).Info().Settings["epsilon"]/spread, 0.1, 1e-9)
		for _, solver := range []pipeline.Solver{pipeline.SVR, pipeline.NuSVR, pipeline.KRR, pipeline.GP} {
			got := must(predictText(t, fitText(t, pipeline.Recipe{Solver: solver}, text), "1:4\n")).Answers[0].Value
			wantNear(t, string(solver)+"'s answer", got/unit-1000, 4, 0.2)
		}
	}
}

func TestDefaultNuIsFeasible(t *testing.T) {
	text := rows(100, func(i int) string {
		return fmt.Sprintf("%.3f,%.3f,%t", wobble(i)+float64(4*min(i/6, 1)), wobble(i+100), i < 6)
	})
	p := must(read(t, pipeline.Recipe{Solver: pipeline.NuSVC}, text))
	wantNear(t, "ν", must(p.Fit(t.Context())).Info().Settings["nu"], 0.06, 1e-12)
	wantNear(t, "the accuracy", must(p.CrossValidate(t.Context(), pipeline.Folds{})).Scores.Accuracy, 1, 0)
	for _, trial := range must(p.Tune(t.Context(), pipeline.Search{})).Trials {
		if trial.Err != nil && strings.Contains(trial.Err.Error(), "infeasible") {
			t.Fatal(trial.Err)
		}
	}
}

func TestLabelBesideProbabilitiesIsTheMostProbable(t *testing.T) {
	text := rows(60, func(i int) string { return fmt.Sprintf("%.3f,%t", wobble(i)+float64(min(i/12, 1)), i < 12) })
	m := fitText(t, pipeline.Recipe{Solver: pipeline.SVC, Probability: true}, text)
	grid := rows(400, func(i int) string { return fmt.Sprint(float64(i)/100 - 1.505) })
	votes, differ := must(predictText(t, m, grid, pipeline.Decision)).Answers, 0
	for i, a := range must(predictText(t, m, grid, pipeline.Probabilities)).Answers {
		if (a.Label == "true") != (a.Probabilities[1] > 0.5) || (votes[i].Label == "true") != (votes[i].Decision[0] > 0) {
			t.Fatalf("got %+v, and by votes %+v", a, votes[i])
		}
		if a.Label != votes[i].Label {
			differ++
		}
	}
	if differ == 0 {
		t.Error("the votes never differ from the probabilities, so this shows nothing")
	}
}

func TestRareClassWithProbabilities(t *testing.T) {
	text := rows(22, func(i int) string { return fmt.Sprintf("%.3f,%c", wobble(i)+float64(i/10*10), 'p'+i/10) })
	v := must(must(read(t, pipeline.Recipe{Solver: pipeline.SVC, Probability: true}, text)).CrossValidate(t.Context(), pipeline.Folds{}))
	if v.Scores.Accuracy < 20./22 {
		t.Errorf("the accuracy is %v", v.Scores.Accuracy)
	}
}

func TestModelsForLIBSVM(t *testing.T) {
	// f(z) = k(z,x₁) − k(z,x₃) − ½.
	m := must(pipeline.Read(strings.NewReader("svm_type c_svc\nkernel_type precomputed\nnr_class 2\ntotal_sv 2\nrho 0.5\nlabel 7 3\nnr_sv 1 1\nSV\n1 0:1\n-1 0:3\n")))
	wantAnswers(t, m, "7 0:1 1:2 2:9 3:1\n3 0:2 1:1 2:9 3:1\n", "7 3")

	const dense = "svm_type one_class\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho 0.5\nSV\n1 1:1 2:1\n1 1:2 2:3\n"
	_, err := pipeline.Read(strings.NewReader(strings.TrimSuffix(dense, " 2:3\n")))
	wantError(t, err, "cut")

	// No support vector has index 0, and the export must still count from it.
	const fromZero = "1 0:0 1:1\n2 1:-1\n"
	text, _, err := fitText(t, svc, fromZero).LIBSVM()
	wantAnswers(t, must(pipeline.Read(bytes.NewReader(must(text, err)))), fromZero, "1 2")
	r := svc
	r.Scale = pipeline.Standard
	_, _, err = fitText(t, r, fromZero).LIBSVM()
	wantError(t, err, "index 0")

	// With 1 ↦ [10, 20] onto [0, 1] and no range for feature 2, f(z) = 3(z₁ − 10)/10 − ½.
	scaled := must(must(pipeline.Read(strings.NewReader(dense))).WithRanges(strings.NewReader("x\n0 1\n1 10 20\n")))
	wantNear(t, "the decision", must(predictText(t, scaled, "1:15 2:100\n", pipeline.Decision)).Answers[0].Decision[0], 1, 1e-12)
}
