package pipeline_test

import (
	"encoding/json"
	"math"
	"os"
	"reflect"
	"strconv"
	"testing"

	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

var flowerColumns = []string{"petal_mm", "stem_cm", "soil", "bloom_days", "variety"}

// decodedFlowers returns the rows of flowers.csv as JSON would give them, with missing cells left out.
func decodedFlowers() []pipeline.Record {
	records := flowerRecords()
	for _, r := range records {
		for name, cell := range r {
			if cell == "" || cell == "NA" {
				delete(r, name)
			} else if v, err := strconv.ParseFloat(cell.(string), 64); err == nil {
				r[name] = v
			}
		}
	}
	return records
}

func TestRecordsGiveTheModelOfTheirFile(t *testing.T) {
	text := string(must(os.ReadFile(flowers)))
	for _, test := range everySolver {
		got := must(must(test.recipe.ReadRecords(t.Context(), decodedFlowers(), flowerColumns...)).Fit(t.Context()))
		want := fitFlowers(t, test.recipe)
		if !reflect.DeepEqual(got.Info(), want.Info()) {
			t.Errorf("got %+v, want %+v", got.Info(), want.Info())
		}
		if !reflect.DeepEqual(must(predictText(t, got, text, test.details...)).Answers, must(predictText(t, want, text, test.details...)).Answers) {
			t.Errorf("%s answers otherwise", test.recipe.Solver)
		}
	}
	r, search := pipeline.Recipe{Solver: pipeline.SVC}, pipeline.Search{Grid: solvers.Grid{"c": {1, 10}, "gamma": {0.3}}}
	got := must(must(r.ReadRecords(t.Context(), decodedFlowers(), flowerColumns...)).Tune(t.Context(), search))
	want := must(must(r.Read(t.Context(), flowers)).Tune(t.Context(), search))
	if !reflect.DeepEqual(got.Trials, want.Trials) || !reflect.DeepEqual(got.Validation.Answers, want.Validation.Answers) {
		t.Errorf("the trials are %v, want %v", got.Trials, want.Trials)
	}
}

// A file's reader would take the first of these rows for a title, and the last for a summary.
func TestNothingIsGuessedOfRecords(t *testing.T) {
	var records []pipeline.Record
	must(0, json.Unmarshal([]byte(`[{"a": "Notes"}, {"a": "#x,\n\"y\"", "wet": true, "y": 1, "b": 2}, {"a": "Notes", "wet": false, "y": 2, "b": "4"},
		{"a": "Total", "wet": null, "y": 3, "b": 3}]`), &records))
	info := must(must(pipeline.Recipe{Solver: pipeline.PCA, Scale: pipeline.None}.ReadRecords(t.Context(), records)).Fit(t.Context())).Info()
	want := []pipeline.Feature{
		{Name: "a", Categories: []string{"#x,\n\"y\"", "Notes", "Total"}, Fill: "Notes", Scale: 1}, {Name: "b", Fill: 3., Scale: 1},
		{Name: "wet", Categories: []string{"false", "true", ""}, Fill: "false", Scale: 1}, {Name: "y", Fill: 2., Scale: 1},
	}
	if info.Rows != 4 || !reflect.DeepEqual(info.Features, want) {
		t.Errorf("got %+v", info)
	}
}

func TestRefusedRecords(t *testing.T) {
	with := func(x any) []pipeline.Record {
		return []pipeline.Record{{"x": 1, "y": 2, "": 0}, {"x": x, "y": 3}, {"x": 4, "y": 5}}
	}
	xy := []string{"x", "y"}
	for _, test := range []struct {
		records []pipeline.Record
		columns []string
		want    string
	}{
		{nil, xy, `no record has the column "x"`},
		{with(2), nil, "--target"},
		{with(2), []string{"x", "x", "y"}, `"x" cannot name column 2`},
		{with(2), []string{"", "y"}, `"" cannot name column 1`},
		{with([]any{1}), xy, `record 2: "x": this []interface {} is not`},
		{with(math.Inf(1)), xy, "record 2: \"x\": +Inf is not a finite"},
		{with("two"), xy, `record 2: "two" in column "x" is not a number`},
		{with("\xff"), xy, "record 2: \"\\xff\" is not valid UTF-8"},
	} {
		_, err := pipeline.Recipe{Solver: pipeline.KRR}.ReadRecords(t.Context(), test.records, test.columns...)
		wantError(t, err, test.want)
	}
	_, err := pipeline.Recipe{Solver: pipeline.PCA}.ReadRecords(t.Context(), nil)
	wantError(t, err, "no rows")
}

func TestAnswersMarkWhatWasFilledOrUnseen(t *testing.T) {
	m := fitText(t, pipeline.Recipe{Solver: pipeline.GP, NoOptimize: true}, houses)
	records := []pipeline.Record{{"area": 70, "town": "north", "rooms": 2}, {"town": "west", "rooms": "NA"}, {"area": 70, "rooms": 2}}
	want := [][2][]string{{}, {{"area", "rooms"}, {"town"}}, {{"town"}}}
	for _, answers := range [][]pipeline.Answer{
		must(m.PredictRecords(t.Context(), records, pipeline.Std)),
		must(predictText(t, m, "area,town,rooms\n70,north,2\n,west,NA\n70,,2\n")).Answers,
	} {
		for i, a := range answers {
			if got := [2][]string{a.Filled, a.Unseen}; !reflect.DeepEqual(got, want[i]) {
				t.Errorf("row %d has %q filled and unseen, want %q", i, got, want[i])
			}
		}
	}
}
