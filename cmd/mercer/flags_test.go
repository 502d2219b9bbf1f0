package main

import (
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/mercer-go/mercer/internal/tool/command"
)

// goIdentifier matches names such as Options.Memory, dataset.Precomputed, MaxIterations and uint, and a temporary file's.
var goIdentifier = regexp.MustCompile(`\w\.[A-Z]|[a-z][A-Z][a-z]|\b(Nu|Lambdas?|Epsilon|Probability|u?int\d*|string)\b|\b(solvers|pipeline|dataset|kernels|accel):|\.mercer-`)

// callHere runs mercer in this process, which is many times cheaper than starting it.
func callHere(t *testing.T, line string) result {
	var out, notes strings.Builder
	code := run(t.Context(), strings.Fields(line), command.Streams{In: strings.NewReader(""), Out: &out, Err: &notes})
	_, message, _ := strings.Cut(notes.String(), "mercer: ")
	return result{out.String(), message, code}
}

// inFolderWithModels moves to a folder that has classes and numbers, each with its model.
func inFolderWithModels(t *testing.T) {
	f := newFolder(t)
	f.write("classes", small+"2,2,a\n6,6,b\n1,1,a\n5,5,b\n")
	f.write("numbers", "x,y\n1,2\n2,1\n5,6\n6,5\n2.5,2\n7,6\n")
	t.Chdir(f.dir)
	for _, line := range []string{"fit svc classes -o svc", "fit krr numbers -o krr"} {
		if r := callHere(t, line); r.code != 0 {
			t.Fatal(r.err)
		}
	}
}

func wantUsageError(t *testing.T, line, flag string) {
	t.Helper()
	if r := callHere(t, line); r.code != command.WrongUsage || !strings.Contains(r.err, flag) || goIdentifier.MatchString(r.err) || r.out != "" {
		t.Errorf("mercer %s: exit %d, want 2 and a message that names %s\n%.300s", line, r.code, flag, r.err)
	}
}

func TestEveryFlagRefusesABadValue(t *testing.T) {
	inFolderWithModels(t)
	valid := map[string]string{
		"fit": "svc classes -o out", "cv": "svc classes", "tune": "svc classes -o out", "predict": "svc classes", "plot": "svc classes -o out.svg",
		"gram": "numbers -k rbf()", "export": "svc -o out", "show": "svc", "importance": "svc classes", "suggest": "numbers --bounds x=0:9",
	}
	// These take any word, as a file, a title or a spelling, or as a column that new rows need not have.
	anyWord := []string{"output", "labels", "range", "title", "na", "columns", "text", "arrays", "checkpoint"}
	model := kong.Must(&grammar{}, kong.Writers(io.Discard, io.Discard), variables).Model
	seen := map[string]bool{} // since commands share most flags, a short run tries each in only one
	for _, verb := range model.Children {
		for _, flag := range verb.Flags {
			if seen[flag.Name+flag.Help] && testing.Short() {
				continue
			}
			seen[flag.Name+flag.Help] = true
			bad := "wrong"
			if slices.Contains(anyWord, flag.Name) {
				bad = ""
			}
			if flag.Name != "title" && flag.Name != "na" {
				wantUsageError(t, verb.Name+" "+valid[verb.Name]+" --"+flag.Name+"="+bad, "--"+flag.Name)
			}
		}
	}
	if files := must(os.ReadDir(".")); len(files) != 4 {
		t.Errorf("the folder holds %v", files)
	}
}

// In each line, the last flag is the wrong one.
func TestValuesThatParseAndAreWrong(t *testing.T) {
	inFolderWithModels(t)
	for start, ends := range map[string][]string{
		"fit svc classes -o out": {
			"--tol inf", "--class-weight a=0", "--class-weight z=1", "--separator x", "--separator é", "--footer -1", "--skip -1", "--threads 70000", "--seed -1",
			"--not-na nan", "--columns a,b,a", "--features=", "--text z", "--image-size 99999x99999", "--target x --ignore x",
			"--kernel wl()", "--kernel rbf(lengthscale=[1,2,3])", "--kernel pyramid(width=4,height=4)", "--lambda auto",
			"--threshold recall", "--probability --threshold 2", "--target x --threshold 0", "--folds 2", "--threshold f1 --folds 50",
		},
		"fit one-class numbers -o out": {"--threshold f1"},
		"importance svc classes":       {"--metric rmse", "--metric log-loss", "--repeats 99999", "--plot out.svg --top 101"},
		"fit nu-svc classes -o out":    {"--class-weight a=9 --nu 1"},
		"fit logistic classes -o out":  {"--method direct", "--lambda auto", "--tol 2"},
		"fit svr numbers -o out":       {"--c inf", "--epsilon inf"},
		"fit krr numbers -o out":       {"--lambda inf", "--tol 1", "--centers 3", "--method cg --lambda 0", "--method nystrom --lambda auto"},
		"fit gp numbers -o out":        {"--noise inf", "--fixed gamma", "--method cg", "--method nystrom --noise 0", "--weights x"},
		"cv svc classes":               {"--folds 50", "--groups x --folds 7"},
		"tune svc classes -o out": {
			"--metric rmse", "--grid c=1 --grid gamma=1 --metric log-loss", "--grid k=1", "--grid c=-1,1", "--grid c=0", "--grid gamma=0", "--grid nu=0.5",
			"--grid c=1:2:1000 --grid gamma=1:2:101", "--holdout 1", "--outer-folds 1", "--outer-folds 50", "--holdout 0.2 --outer-folds 2",
		},
		"tune nu-svc classes -o out":  {"--grid nu=2"},
		"tune krr numbers -o out":     {"--metric auc", "--lambda auto --grid lambda=1"},
		"predict svc classes":         {"--std", "--proba", "--range numbers"},
		"predict krr numbers":         {"--decision", "--threshold 0"},
		"plot svc classes":            {"--output out.gif", "-o out.svg --kind curve"},
		"plot krr numbers -o out.svg": {"--from nan", "--from 5 --to 1"},
		"gram numbers":                {"--kernel spectrum(length=2)"},
	} {
		for _, end := range ends {
			flags := regexp.MustCompile(`--[a-z-]+`).FindAllString(end, -1)
			wantUsageError(t, start+" "+end, flags[len(flags)-1])
		}
	}
}

func TestFailuresNameAFlagAndNoGoIdentifier(t *testing.T) {
	inFolderWithModels(t)
	for line, want := range map[string]string{
		"fit svc classes -o out --memory 1": "--memory",
		"fit krr numbers -o out --memory 1": "--memory",
		"gram numbers -k rbf() --memory 1":  "--memory",
		"export krr -o out":                 "krr: ",
	} {
		if r := callHere(t, line); r.code != command.Failure || !strings.Contains(r.err, want) || goIdentifier.MatchString(r.err) {
			t.Errorf("mercer %s: exit %d, want 1 and a message with %s\n%s", line, r.code, want, r.err)
		}
	}
}
