package main

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/cluster/clustertest"
	"github.com/mercer-go/mercer/internal/tool/command"
)

func inFolderWithParts(t *testing.T) {
	f := newFolder(t)
	f.write("1.csv", "x,y\n1,2\n2,1\n5,6\n")
	f.write("2.csv", "x,y\n6,5\n2.5,2\n7,6\n")
	t.Chdir(f.dir)
}

func TestASetOfFilesIsDataToEveryCheck(t *testing.T) {
	inFolderWithParts(t)
	for line, want := range map[string]string{
		"fit krr 1.csv 2.csv -o model": "pattern in quotes",
		"cv krr *.csv -o 2.csv":        "would replace a file that this command also uses",
		"fit krr *.tsv -o model":       "no file matches",
	} {
		if r := callHere(t, line); r.code == 0 || !strings.Contains(r.err, want) {
			t.Errorf("mercer %s: exit %d, want %q in\n%s", line, r.code, want, r.err)
		}
	}
	must(0, os.Chmod("2.csv", 0o600))
	r := callHere(t, "fit krr *.csv -o model")
	if mode, private := must(os.Stat("model")).Mode(), must(os.Stat("2.csv")).Mode(); r.code != 0 || mode != private {
		t.Errorf("a model of data with the mode %v has %v\n%s", private, mode, r.err)
	}
}

func TestOnlyRankZeroNeedsTheOutputsFolder(t *testing.T) {
	inFolderWithParts(t)
	for data, want := range map[string]string{"*.csv": "read 6 rows", "-": "standard input reaches only one of the 2 ranks"} {
		var notes strings.Builder
		clustertest.Each(2, func(g *cluster.Group) (int, error) {
			streams, output := command.Streams{In: strings.NewReader(""), Out: io.Discard, Err: io.Discard, Ranks: g}, "absent/model"
			if streams.Leads() {
				streams.Err, output = &notes, "model"
			}
			return run(t.Context(), []string{"fit", "krr", data, "--method", "nystrom", "-o", output}, streams), nil
		})
		if !strings.Contains(notes.String(), want) {
			t.Errorf("%s gave %q, want %q", data, notes.String(), want)
		}
	}
	must(os.Stat("model"))
}
