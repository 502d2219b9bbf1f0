package main

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
)

// summaryOf is folder.json within this process.
func summaryOf(t *testing.T, line string) (o object) {
	t.Helper()
	r := callHere(t, line+" --json")
	if r.code != 0 {
		t.Fatalf("mercer %s: %s", line, r.err)
	}
	must(0, json.Unmarshal([]byte(r.out), &o))
	return o
}

// inFolderWithSignal moves to a folder whose data have a class and a number that follow the column signal.
func inFolderWithSignal(t *testing.T) *folder {
	f, text := newFolder(t), "noise,signal,number,class\n"
	for i := range 40 {
		signal := math.Sin(float64(i * i))
		text += fmt.Sprintf("%v,%v,%v,%v\n", math.Cos(float64(7*i)), signal, signal+0.2*math.Cos(float64(i*i*i)), signal > 0.3)
	}
	f.write("data", text)
	t.Chdir(f.dir)
	return f
}

func TestSummariesSayWhatWasChosen(t *testing.T) {
	f := inFolderWithSignal(t)
	const numbers, classes = " data --target number --ignore class --lambda auto", " data --ignore number --folds 2 --threshold f1"
	const search = "tune svc" + classes + " --grid c=1,10 --grid gamma=1 -o model"
	for line, members := range map[string]string{
		"fit krr -o model" + numbers: "lambda lambda_chosen_by leave_one_out_rmse",
		"cv krr --folds 2" + numbers: "fold_lambda",
		"fit svc -o model" + classes: "threshold threshold_on",
		"cv svc" + classes:           "fold_threshold",
		search + " --holdout 0.25":   "threshold test_n test_score baseline_test_score test_f1 test_scores",
		search + " --outer-folds 2":  "test_score outer_fold_score outer_fold_c outer_fold_threshold",
	} {
		o := summaryOf(t, line)
		for name := range strings.FieldsSeq(members) {
			if o[name] == nil {
				t.Errorf("mercer %s has no %s: %v", line, name, o)
			}
		}
	}
	f.wantText(callHere(t, search+" --holdout 0.25").out, "test score")
}

func TestThresholdIsKeptAndOverridden(t *testing.T) {
	f := inFolderWithSignal(t)
	summaryOf(t, "fit logistic data --ignore number --threshold 0.2 -o model")
	if o := summaryOf(t, "show model"); o["threshold"] != 0.2 || o["threshold_on"] != "p_true" {
		t.Errorf("show says %v", o)
	}
	for flag, threshold := range map[string]float64{"": 0.2, "--threshold 0.7": 0.7} {
		for _, row := range table(callHere(t, "predict model data --proba "+flag).out)[1:] {
			if row[0] != fmt.Sprint(number(row[2]) >= threshold) {
				t.Errorf("at %v, a row is %v", threshold, row)
			}
		}
	}
	// No probability reaches 1, so only the rows of the other class are right.
	callHere(t, "plot model data --kind confusion --threshold 1 -o picture.svg")
	f.wantText(f.read("picture.svg"), fmt.Sprint(strings.Count(f.read("data"), "false"), " of 40 right"))
}

func TestImportance(t *testing.T) {
	f := inFolderWithSignal(t)
	summaryOf(t, "fit krr data --target number --ignore class -o model")
	features := summaryOf(t, "importance model data --top 1 -o all.csv --plot bars.svg")["features"].([]any)
	rows, picture := table(f.read("all.csv")), f.read("bars.svg")
	if len(features) != 2 || len(rows) != 3 || rows[1][0] != "signal" || number(rows[1][1]) != features[0].(map[string]any)["importance"] || number(rows[1][2]) <= 0 {
		t.Errorf("got %v and %v", features, rows)
	}
	if !strings.Contains(picture, ">signal<") || strings.Contains(picture, ">noise<") {
		t.Error("the picture does not show the first feature alone")
	}
	if r := callHere(t, "importance model data --seed 1 -o all.csv"); r.code != 0 || table(f.read("all.csv"))[1][1] == rows[1][1] {
		t.Errorf("another seed gives %v", r)
	}
}
