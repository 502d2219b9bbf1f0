package main

import (
	"bufio"
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const small = "x,y,kind\n1,2,a\n2,1,a\n5,6,b\n6,5,b\n"

func TestHelpAndVersion(t *testing.T) {
	f := newFolder(t)
	for _, verb := range []string{"", "fit", "predict", "cv", "tune", "importance", "gram", "plot", "show", "export"} {
		f.wantText(f.run(verb+" --help").out, "Usage: mercer", "Examples:")
	}
	f.wantText(f.run("--version").out, "mercer ")
}

func TestFailuresNameTheirCauseAndLoseNothing(t *testing.T) {
	f := newFolder(t)
	f.write("data", small)
	f.write("stray", small+"7,oops,b\n")
	f.write("narrow", "x,kind\n1,a\n")
	f.write("empty", "")
	f.run("fit svc data -o model")
	for _, test := range []struct {
		line string
		code int
		want string
	}{
		{"", 2, "expected one of"},
		{"fit forest data -o kept", 2, "svc"},
		{"fit svc data", 2, "--output"},
		{"fit svc data -o kept --c 0", 2, "not a positive number"},
		{"fit svc data -o kept --lambda 1", 2, "svc does not take --lambda"},
		{"fit svc data -o kept --kernel rbf(gama=1)", 2, "gama"},
		{"fit svc data -o kept --kernel " + strings.Repeat("(", 10000), 2, "nesting"},
		{"fit svc data -o kept --memory lots", 2, "2GiB"},
		{"fit svc data -o kept --class-weight a", 2, "a=2"},
		{"fit svc data -o kept --backend abacus", 2, "abacus"},
		{"fit svc data -o -", 2, "name of a file"},
		{"fit svc data -o kept --na --json", 2, "got the flag"},
		{"fit svc data -o data", 2, "would replace"},
		{"fit svc data --labels kept -o kept", 2, "would replace"},
		{"fit svc data --weights kept -o kept", 2, "would replace"},
		{"cv svc data --groups kept -o kept", 2, "would replace"},
		{"predict model data --labels kept -o ./kept", 2, "would replace"},
		{"tune svc data -o a.png --plot ../" + filepath.Base(f.dir) + "/a.png", 2, "would replace"},
		{"fit svc data -o --json", 2, "--output needs a value"},
		{"fit svc data -o kept --target=", 2, "--target needs a value"},
		{"fit svc data -o kept --ignore --json", 2, "--ignore"},
		{"fit nu-svc data -o kept --nu 2", 2, "at most 1"},
		{"fit krr data -o kept --lambda -1", 2, "at least 0"},
		{"cv svc data --folds 1", 2, "at least 2"},
		{"plot model data --kind confusion --x y -o picture.png", 2, "--x is for"},
		{"plot model data --to 9 -o picture.png", 2, "are for a curve"},
		{"fit svc data -o kept --text X", 2, "(--text)"},
		{"fit svc data -o .", 1, "is a folder"},
		{"tune svc data -o kept --grid c=1:10", 2, "c=1,10,100"},
		{"tune svc data -o kept --plot search.gif", 2, "png"},
		{"cv svc data --groups x --time-ordered", 2, "--groups"},
		{"predict model data --json", 2, "needs -o"},
		{"predict model data -o model", 2, "would replace"},
		{"fit svc absent -o kept", 1, "absent"},
		{"fit svc empty -o kept", 1, "empty"},
		{"fit svc stray -o kept", 1, "stray: line 6, column 2"},
		{"fit svc data -o nowhere/model", 1, "no folder nowhere"},
		{"fit svc data -o kept --kernel spectrum(length=2)", 2, "strings"},
		{"cv svc data --folds 50 -o kept", 2, "folds"},
		{"predict model stray -o kept", 1, "stray: line 6, column 2"},
		{"predict model narrow -o kept", 1, `needs a column "y"`},
		{"predict model data --proba -o kept", 2, "--probability"},
		{"predict data model -o kept", 1, "model file"},
		{"plot model data --kind curve -o picture.png", 2, "boundary"},
		{"export model -o kept", 1, "whole numbers"},
	} {
		// What is there is of the command's own kind, so that only the failure can save it.
		before := cmp.Or(map[string]string{"fit": "MERCER\r\n", "tune": "MERCER\r\n", "export": "svm_type "}[strings.Split(test.line, " ")[0]], "before")
		f.write("kept", before)
		r := f.try(test.line)
		if r.code != test.code || r.out != "" || !strings.Contains(r.err, test.want) || f.read("kept") != before {
			t.Errorf("mercer %.60s: exit %d, want %d with %q and no output\n%.500s", test.line, r.code, test.code, test.want, r.err+r.out)
		}
	}
	if files := must(os.ReadDir(f.dir)); len(files) != 6 || f.read("data") != small {
		t.Errorf("the folder holds %v", files)
	}
}

func TestPredictStreamsAndAnInterruptLeavesTheOutputWhole(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("one process cannot interrupt another")
	}
	f := newFolder(t)
	f.write("data", small)
	f.run("fit svc data -o model")
	f.write("kept", "before")
	// Neither input ever ends, so whatever comes out was streamed.
	for line, first := range map[string]string{"predict model -": "prediction", "predict model - -o kept": "skipped"} {
		cmd := f.command(binary, line)
		in, pipe := must(cmd.StdinPipe()), cmd.StdoutPipe
		if strings.HasSuffix(line, "kept") {
			pipe = cmd.StderrPipe
		}
		out := bufio.NewReader(must(pipe()))
		must(0, cmd.Start())
		go func() {
			for _, err := io.WriteString(in, "A title\nx,y\n"); err == nil; {
				_, err = io.WriteString(in, strings.Repeat("1.00000000000000000,2.00000000000000000\n", 1000))
			}
		}()
		f.wantText(must(out.ReadString('\n')), first)
		must(0, cmd.Process.Signal(os.Interrupt))
		must(io.Copy(io.Discard, out))
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 1 {
			t.Errorf("%s: %v", line, cmd.ProcessState)
		}
	}
	if files := must(os.ReadDir(f.dir)); len(files) != 3 || f.read("kept") != "before" {
		t.Errorf("the folder holds %v", files)
	}
}

func TestLabelsStayText(t *testing.T) {
	f := newFolder(t)
	f.write("data", "x,<y>,kind\n1,1,=SUM(A1)\n2,4,<b>&\n3,9,-1\n4,16,+1\n5,25,\"@a,b\"\n")
	f.run("fit svc data -c 1000 -o model")
	if got, want := f.run("predict model data -o -").out, "prediction\n'=SUM(A1)\n<b>&\n-1\n+1\n\"'@a,b\"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	for _, kind := range []string{"boundary", "confusion"} {
		f.run("plot model data -o picture.svg --kind " + kind)
		var text strings.Builder
		for d := xml.NewDecoder(strings.NewReader(f.read("picture.svg"))); ; {
			token, err := d.Token()
			if errors.Is(err, io.EOF) {
				break
			}
			if chars, ok := must(token, err).(xml.CharData); ok {
				text.Write(chars)
			}
		}
		f.wantText(text.String(), "<b>&", "=SUM(A1)")
	}
}

func TestSignsAreLabels(t *testing.T) {
	f := newFolder(t)
	f.write("data", "x,kind\n1,+\n2,-\n3,+/-\n4,-A1\n")
	f.run("fit svc data -c 1000 -o model")
	if got, want := f.run("predict model data").out, "prediction\n+\n-\n+/-\n'-A1\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSpellingsOfMissing(t *testing.T) {
	f := newFolder(t)
	f.write("data", "x;y\n1,5;1\n-99,99;2\n99;3\nlost;4\n-1;5\n")
	f.wantText(f.run("fit krr data -o model --na -99,99 --na -1,lost").err, "filled 3 missing values")
	f.wantText(f.run("predict model data").err, "from the training data: 3")
}

func TestSavedTablesGiveTheCleanResult(t *testing.T) {
	f := newFolder(t)
	const clean = "x,soil,y\n1.5,clay,2\n2.25,sand,3.5\n,clay,4\n4,sand,1\n"
	var want string
	for _, text := range []string{
		clean,
		"\ufeff" + strings.NewReplacer(",", ";", ".", ",", "\n", "\r\n").Replace(clean),
		"Field notes\n\n" + strings.ReplaceAll(clean, ",", "\t") + "\n\n",
		`"","x","soil","y"` + "\n\"1\",1.5,\"clay\",2\n\"2\",2.25,\"sand\",3.5\n\"3\",NA,\"clay\",4\n\"4\",4,\"sand\",1\n",
	} {
		f.stdin = text
		f.run("fit krr - -o model")
		if got := f.run("predict model -").out; want == "" {
			want = got
		} else if got != want {
			t.Errorf("%q gave\n%swant\n%s", text, got, want)
		}
	}
}

func TestGuardedFilesAreNotReplaced(t *testing.T) {
	f := newFolder(t)
	f.write("data", small)
	cmd, in := f.command(binary, "fit svc - -o data"), must(os.Open(f.path("data")))
	defer in.Close()
	cmd.Stdin = in
	out, _ := cmd.CombinedOutput()
	f.wantText(string(out), "would replace")

	must(0, os.WriteFile(f.path("kept"), []byte("before"), 0o444))
	if r := f.try("fit svc data -o kept"); r.err != "mercer: cannot write kept: it is read-only\n" || f.read("kept") != "before" || f.read("data") != small {
		t.Error(r.err)
	}
}

func TestDoubtsAreSaid(t *testing.T) {
	f := newFolder(t)
	f.write("data", "x,wet,y\n1,True,2\n2,False,3\n3,True,5\n")
	f.run("fit krr data -o model")
	f.stdin = "x,wet,y\n1,TRUE,2\n2,FALSE,3\n3,true,5\n"
	if got, want := f.run("predict model -"), f.run("predict model data"); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	f.stdin = "x,wet,y\n1,True,2\n2,damp,oops\n,,\n3,True,5\n"
	f.wantText(f.run("predict model -").err, `line 3: training never saw "damp" in column "wet"`, "the score leaves out 4 rows")
	f.stdin = "1 1:-1\n2 1:3\n"
	f.wantText(f.run("fit svc - --decimal , -o model").err, "of no effect on a LIBSVM file: --decimal")
}

func TestSequencesInATable(t *testing.T) {
	f := newFolder(t)
	f.write("genes", ">a\nACGTACGTACGT\n>b\nTTTTGGGGCCCC\n")
	f.write("table", "sequence,label\nacgtacgtacgt,a\nTTTTggggCCCC,b\n")
	f.run("fit svc genes -o model")
	if got, want := f.run("predict model table --decision"), f.run("predict model genes --decision"); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	want := f.run("predict model genes --decision")
	f.run("fit svc table --sequence sequence -o model")
	if got := f.run("predict model genes --decision"); got != want {
		t.Errorf("after small letters in training, got %v, want %v", got, want)
	}
	f.stdin = "sequence,label\nACGT,a\n,b\n"
	f.wantText(f.run("predict model -").err, "line 3: the sequence is missing")
}
