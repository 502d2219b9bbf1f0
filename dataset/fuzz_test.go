package dataset_test

import (
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
)

// checkRead requires whatever was accepted to be valid, with a point and cells for each row.
func checkRead(t *testing.T, d *dataset.Data, err error) {
	if err != nil {
		return
	}
	if d.Points != nil {
		if x, err := points.From(d.Points); err != nil || points.Len(x) != d.Len() {
			t.Fatalf("%d rows have the points %v: %v", d.Len(), d.Points, err)
		}
	}
	for j, name := range d.Names() {
		if k, err := d.Column(name); err != nil || k != j {
			t.Fatalf("column %d, %q, is found at %d: %v", j, name, k, err)
		}
		if v, err := d.Numbers(j); err == nil && (len(v) != d.Len() || slices.ContainsFunc(v, func(v float64) bool { return math.IsInf(v, 0) })) {
			t.Fatalf("%d rows have the numbers %v", d.Len(), v)
		}
		if cells, err := d.Categories(j); err == nil && len(cells) != d.Len() {
			t.Fatalf("%d rows have the cells %q", d.Len(), cells)
		}
	}
}

func FuzzTable(f *testing.F) {
	for _, seed := range []string{"x,y\n1,\"a\"\"\n\"\n", "Title\n# a b\n;x\nr;1,5\n", "a b\nr 1 NA\r\n", gzipped("1,2\n"), "\xff\xfe1\x00", "#,x\n1,2\n"} {
		f.Add(seed, uint8(0), uint8(0), false)
	}
	f.Fuzz(func(t *testing.T, text string, separator, header uint8, rowNames bool) {
		d, err := readText(text, options{Separator: rune(separator), Header: dataset.Choice(header % 3), RowNames: rowNames})
		checkRead(t, d, err)
	})
}

func fuzzFormat(f *testing.F, format dataset.Format, seed string) {
	f.Add(seed)
	f.Fuzz(func(t *testing.T, text string) {
		d, err := readText(text, options{Format: format})
		checkRead(t, d, err)
	})
}

func FuzzLIBSVM(f *testing.F) { fuzzFormat(f, dataset.LIBSVM, "+1 qid:1 3:1e-2 0:.5 # c\n-1\n") }
func FuzzFASTA(f *testing.F)  { fuzzFormat(f, dataset.FASTA, ";c\n>a b\nAC\ngt\n>\n") }

func FuzzFASTALabels(f *testing.F) {
	f.Add("a\r\n\nb")
	f.Fuzz(func(t *testing.T, labels string) {
		d, err := readText(">1\nAC\n>2\nGT\n", options{Labels: filepath.Join(folderOf(t, map[string]string{"labels": labels}), "labels")})
		checkRead(t, d, err)
	})
}

func FuzzGraphFolder(f *testing.F) {
	f.Add("1\n1\n2\n", "1, 2\n", "4\n5\n6\n", "a\nb\n")
	f.Fuzz(func(t *testing.T, indicator, edges, nodes, labels string) {
		d, err := dataset.Read(t.Context(), folderOf(t, map[string]string{
			"G_graph_indicator.txt": indicator, "G_A.txt": edges, "G_node_labels.txt": nodes, "G_graph_labels.txt": labels,
		}))
		checkRead(t, d, err)
	})
}

func FuzzImageFolder(f *testing.F) {
	f.Add(greyPNG(2, 0, 1, 2, 3))
	f.Fuzz(func(t *testing.T, content string) {
		d, err := options{ImageWidth: 3, ImageHeight: 2}.Read(t.Context(), folderOf(t, map[string]string{"a/1.png": content}))
		checkRead(t, d, err)
	})
}
