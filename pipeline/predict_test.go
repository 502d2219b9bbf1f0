package pipeline_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/pipeline"
)

// flowerRecords returns the rows of flowers.csv, with each cell as it is written.
func flowerRecords() (records []pipeline.Record) {
	lines := strings.Split(strings.TrimSpace(string(must(os.ReadFile(flowers)))), "\n")[1:]
	for _, line := range lines[1:] {
		r, cells := pipeline.Record{}, strings.Split(line, ",")
		for j, name := range strings.Split(lines[0], ",") {
			r[name] = cells[j]
		}
		records = append(records, r)
	}
	return records
}

func TestLoadedModelAnswersRecordsAsTheFittedOneDoesRows(t *testing.T) {
	for _, test := range everySolver {
		t.Run(string(test.recipe.Solver), func(t *testing.T) {
			fitted := fitFlowers(t, test.recipe)
			rows := must(predictText(t, fitted, string(must(os.ReadFile(flowers))), test.details...))
			loaded := must(pipeline.Read(bytes.NewReader(written(fitted))))
			if got, want := loaded.Info(), fitted.Info(); !reflect.DeepEqual(got, want) {
				t.Errorf("loaded %+v, saved %+v", got, want)
			}
			for i, r := range flowerRecords() {
				wantAnswer(t, must(loaded.Predict(t.Context(), r, test.details...)), rows.Answers[i])
			}
		})
	}
}

const houses = "area,town,rooms,price\n50,north,2,100\n80,south,3,190\n110,north,4,230\n60,east,7,150\n"

func TestRecordValues(t *testing.T) {
	m := fitText(t, pipeline.Recipe{Solver: pipeline.KRR, Reading: dataset.ReadOptions{Missing: []string{"-99.99"}}}, houses)
	type record = pipeline.Record
	typical := must(m.Predict(t.Context(), record{"area": 75.0, "town": "north", "rooms": 4.0}))
	for _, r := range []record{
		{"area": 75, "town": " north ", "rooms": uint8(4)}, {"area": "7.5e1", "town": "north", "rooms": json.Number("4"), "note": "extra"},
		{}, {"price": 1}, {"area": nil, "town": nil, "rooms": math.NaN()}, {"area": "NA", "town": "", "rooms": -99.99},
	} {
		wantAnswer(t, must(m.Predict(t.Context(), r)), typical)
	}
	for want, r := range map[string]record{
		`"area": "big" is not a number`: {"area": "big"}, "not a finite number": {"area": math.Inf(1)},
		`has "aera"`: {"aera": 75}, "[]int is not a number": {"rooms": []int{4}}, "not a category": {"town": []string{"north"}},
	} {
		_, err := m.Predict(t.Context(), r)
		wantError(t, err, want)
	}
}

func TestColumnsAreMatched(t *testing.T) {
	m := fitText(t, pipeline.Recipe{Solver: pipeline.KRR}, houses)
	want := must(m.Predict(t.Context(), pipeline.Record{"area": 70, "town": "south", "rooms": 3}))
	for _, text := range []string{
		"rooms;id;town;area\n3;x1;south;70,0\n", "price,area,town,rooms\nunknown,70,south,3\n", "70,south,3\n", "70,south,3,0\n",
	} {
		wantAnswer(t, must(predictText(t, m, text)).Answers[0], want)
	}
	for text, want := range map[string]string{"area,rooms\n70,3\n": `needs a column "town"`, "70,3\n": "2 columns", "1 1:70\n": "fitted to a table"} {
		_, err := predictText(t, m, text)
		wantError(t, err, want)
	}
}

func TestAccentsMatchHoweverUnicodeWritesThem(t *testing.T) {
	m := fitText(t, pipeline.Recipe{Solver: pipeline.KRR}, "caf\u00e9,x,y\ncr\u00e8me,1,5\nnoir,2,9\nnoir,3,7\n")
	want := must(m.Predict(t.Context(), pipeline.Record{"caf\u00e9": "cr\u00e8me", "x": 2}))
	wantAnswer(t, must(m.Predict(t.Context(), pipeline.Record{"cafe\u0301": "cre\u0300me", "x": 2})), want)
	wantAnswer(t, must(predictText(t, m, "cafe\u0301,x\ncre\u0300me,2\n")).Answers[0], want)
}

func TestHeaderThatLooksLikeARowFollowsTraining(t *testing.T) {
	for _, test := range []struct {
		header     dataset.Choice
		train, row string
	}{
		{dataset.Yes, "400,410,y\n1,2,3\n2,1,5\n", "410,400\n2,1\n"},
		{dataset.Detect, "colour,shape,y\nred,round,3\nblue,flat,5\n", "shape,colour\nround,red\n"},
		{dataset.Detect, "red,round,3\nblue,flat,5\n", "red,round\n"},
	} {
		m := fitText(t, pipeline.Recipe{Solver: pipeline.KRR, Reading: dataset.ReadOptions{Header: test.header}}, test.train)
		if got := must(predictText(t, m, test.row)).Answers; len(got) != 1 {
			t.Errorf("%q gave %d answers", test.row, len(got))
		} else {
			wantAnswer(t, got[0], must(predictText(t, m, test.train)).Answers[0])
		}
	}
}

func TestUnseenCategorySetsNoIndicator(t *testing.T) {
	m := fitText(t, pipeline.Recipe{Solver: pipeline.KRR, Scale: pipeline.None}, houses)
	b := must(predictText(t, m, "area,town,rooms\n70,west,\n"))
	if row := must(dataset.Dense(b.Points)).RawRowView(0); fmt.Sprint(row) != "[70 0 0 0 4]" || b.Unseen != 1 || b.Filled != 1 {
		t.Errorf("got %v, with %d unseen and %d filled", row, b.Unseen, b.Filled)
	}
}

func TestRecordsOfOtherFormats(t *testing.T) {
	for _, test := range []struct {
		train, row string
		record     pipeline.Record
	}{
		{"1 1:1 3:2\n-1 2:1\n", "0 1:0.5 9:1\n", pipeline.Record{"9": 1, "1": 0.5}},
		{"1 0:1 3:2\n-1 2:1\n", "0 3:1\n", pipeline.Record{"3": 1}}, // index 0 in training only
		{">a\nACGTACGT\n>b\nTTGATTGA\n", ">?\nACGTATTGA\n", pipeline.Record{"sequence": "acgtaTTGA"}},
	} {
		m := fitText(t, pipeline.Recipe{Solver: pipeline.SVC}, test.train)
		wantAnswer(t, must(m.Predict(t.Context(), test.record, pipeline.Decision)), must(predictText(t, m, test.row, pipeline.Decision)).Answers[0])
	}
}

func TestDetailsThatAModelLacks(t *testing.T) {
	classifier, regression := fitText(t, pipeline.Recipe{Solver: pipeline.SVC}, untidy), fitText(t, pipeline.Recipe{Solver: pipeline.KRR}, houses)
	_, err := classifier.Predict(t.Context(), nil, pipeline.Probabilities)
	wantError(t, err, "--probability")
	_, err = regression.Predict(t.Context(), nil, pipeline.Std)
	wantError(t, err, "only a gp")
	_, err = regression.Predict(t.Context(), nil, pipeline.Decision)
	wantError(t, err, "only a classifier")
}

// BenchmarkPredictRecord answers one raw record from a model of 1,000 vectors.
func BenchmarkPredictRecord(b *testing.B) {
	const vectors = 1000
	x := dataset.Normal(vectors, 5, 1)
	text := "a,b,c,d,e,town,y\n"
	for i := range vectors {
		v := x.RawRowView(i)
		text += fmt.Sprintf("%v,%v,%v,%v,%v,%s,%d\n", v[0], v[1], v[2], v[3], v[4], []string{"north", "south", "east"}[i%3], i%2)
	}
	record := pipeline.Record{"a": 0.5, "b": -1, "c": "0.25", "d": nil, "e": 2.0, "town": "south"}
	// So small a C makes every point a support vector.
	for _, r := range []pipeline.Recipe{{Solver: pipeline.SVC, C: 1e-3}, {Solver: pipeline.KRR}} {
		b.Run(string(r.Solver), func(b *testing.B) {
			m, ctx := fitText(b, r, text), b.Context()
			if n := len(m.Fitted().(interface{ Support() []int }).Support()); n != vectors {
				b.Fatalf("the model has %d vectors", n)
			}
			b.ReportAllocs()
			for b.Loop() {
				must(m.Predict(ctx, record))
			}
		})
	}
}
