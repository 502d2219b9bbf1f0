package parquet_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/dataset"
	_ "github.com/mercer-go/mercer/dataset/parquet"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/cluster/clustertest"
)

const testdata = "../testdata/"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// cells returns a column's cells between bars, or its error.
func cells(d *dataset.Data, name string) string {
	cells, err := d.Cells(must(d.Column(name)))
	if err != nil {
		return err.Error()
	}
	return strings.Join(cells, "|")
}

func TestTypes(t *testing.T) {
	for _, file := range []string{"types-snappy.parquet", "types-gzip.parquet"} {
		d := must(dataset.ReadOptions{Text: []string{"i64"}}.Read(t.Context(), testdata+file))
		for name, want := range map[string]string{
			"u32": "4294967295||1", "i64": "9007199254740993||-1", "half": "0.5||-2", "flag": "True||False", "word": "né||b",
			"price": "-1.1||12345678901234568", "day": "2021-01-31||1900-01-01", "clock": "09:30:00||00:00:01", "nothing": "||",
			"when": "1969-12-31T23:59:59.25Z||1969-12-31T23:59:59.25Z",
			"v[0]": "1.5||3", "v[1]": "||4", "grid[1]": "2|4|6", "at.x": "1||",
		} {
			if got := cells(d, name); got != want {
				t.Errorf("%s: %s is %s, want %s", file, name, got, want)
			}
		}
		for name, want := range map[string]string{"ragged": "lists of 0 to 2 items", "tags": "lists of text", "blob": "BYTE_ARRAY"} {
			if got := cells(d, name); !strings.Contains(got, want) {
				t.Errorf("%s: %s is %s, want %s", file, name, got, want)
			}
		}
	}
}

func TestPandas(t *testing.T) {
	d := must(dataset.Read(t.Context(), testdata+"pandas.parquet"))
	if got, want := fmt.Sprint(d.Names(), d.IsText(1), d.IsText(2), " ", cells(d, "grade")), "[site grade y] true false 3|1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestStream(t *testing.T) {
	i, batches := 0, 0
	for d, err := range (dataset.ReadOptions{}).Stream(t.Context(), testdata+"long.parquet") {
		x := must(must(d, err).Matrix([]int{0, 1, 2}))
		for k := range d.Len() {
			if want := []float64{float64(i % 7), float64(i % 3), float64(i % 5)}; !slices.Equal(x.RawRowView(k), want) {
				t.Fatalf("row %d is %v, want %v", i, x.RawRowView(k), want)
			}
			i++
		}
		batches++
	}
	if i != 20000 || batches < 2 {
		t.Errorf("got %d rows in %d batches", i, batches)
	}
}

func TestLateListOfAnotherLength(t *testing.T) {
	d := must(dataset.Read(t.Context(), testdata+"long.parquet"))
	if got, want := cells(d, "late[0]"), `row 20000: the list in column "late" has 2 items, and the first had 1`; !strings.Contains(got, want) {
		t.Errorf("got %.100s, want %s", got, want)
	}
}

func TestSharesOfBinaryFilesAddUpToTheWhole(t *testing.T) {
	lines := filepath.Join(t.TempDir(), "labels")
	must(0, os.WriteFile(lines, []byte("a\n\nb\nc\n"), 0o600))
	for pattern, labels := range map[string]string{
		"types-*.parquet": "", "types-gzip.parquet": lines, "long.parquet": "", "stones-list.parquet": testdata + "stones-labels.npy",
		"stones.npy": "", "stones.npz": "", "stones-sparse.npz": testdata + "stones-labels.npy",
	} {
		read := func(ctx context.Context, g *cluster.Group) (columns [][]string, _ error) {
			d, err := dataset.ReadOptions{Labels: labels}.ReadShare(ctx, g, testdata+pattern)
			if err != nil {
				return nil, err
			}
			if first, total, _ := d.Place(); d.Len() > total/g.Size()+1 || g.Rank() == 0 && first > 0 {
				t.Errorf("%s: rank %d has %d rows from %d of %d", pattern, g.Rank(), d.Len(), first, total)
			}
			for j := range d.Names() {
				cells, _ := d.Cells(j)
				columns = append(columns, cells)
			}
			return columns, nil
		}
		shares := must(clustertest.Run(t.Context(), 4, read))
		for j, want := range must(read(t.Context(), nil)) {
			if got := slices.Concat(shares[0][j], shares[1][j], shares[2][j], shares[3][j]); !slices.Equal(got, want) {
				t.Errorf("%s: column %d is %.80s, want %.80s", pattern, j, fmt.Sprint(got), fmt.Sprint(want))
			}
		}
	}
}

func TestTruncated(t *testing.T) {
	file := must(os.ReadFile(testdata + "stones.parquet"))
	for _, n := range []int{5, 100, len(file) - 1} {
		if _, err := (dataset.ReadOptions{Input: bytes.NewReader(file[:n])}).Read(t.Context(), "in"); err == nil || !strings.Contains(err.Error(), "truncated") {
			t.Errorf("%d bytes gave the error %v", n, err)
		}
	}
}

func FuzzParquet(f *testing.F) {
	for _, name := range []string{"types-snappy", "types-gzip", "stones-list", "pandas"} {
		f.Add(must(os.ReadFile(testdata + name + ".parquet")))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		d, err := dataset.ReadOptions{Input: bytes.NewReader(file), Format: dataset.Parquet}.Read(t.Context(), "in")
		for j := 0; err == nil && j < len(d.Names()); j++ {
			if cells, err := d.Cells(j); err == nil && len(cells) != d.Len() {
				t.Fatalf("%d rows have the cells %q", d.Len(), cells)
			}
		}
	})
}
