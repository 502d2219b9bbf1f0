package dataset_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/internal/tool/realdata"
)

func entries(d *dataset.Data) string {
	x := d.Points.(*points.Sparse)
	text := fmt.Sprint("d=", x.Cols)
	for i, label := range must(d.Text(0)) {
		index, value := x.Row(i)
		text += fmt.Sprintf(" %s%v%v", label, index, value)
	}
	return text
}

func TestLIBSVM(t *testing.T) {
	const bzipped = "BZh91AY&SY\xe4\x54\x0e\xa9\x00\x00\x01\x58\x00\x00\x10\x40\x00\x38\x10\x20\x00\x21\x80\x0c\x02\xc7\x36\xe2\xee\x48\xa7\x0a\x12\x1c\x8a\x81\xd5\x20"
	for text, want := range map[string]string{
		"+1 1:0.5 3:-2\n-1.0 2:1e2\n":                "d=3 +1[0 2][0.5 -2] -1.0[1][100]",
		"# top\n\n1 qid:7 2:1 # a:b\r\n2\t1:3#c\r\n": "d=2 1[1][1] 2[0][3]",
		"-1\n-1 \n1 2:1":                             "d=2 -1[][] -1[][] 1[1][1]",
		"1 2: 0.5 +3:1 4:0x1p-2\n-1 +1:\t0x10\n":     "d=4 1[1 2 3][0.5 1 0.25] -1[0][16]",
		"# new rows\n\n1:4\n\n2:5\n\n":               "d=2 [0][4] [][] [1][5]",
		"1 3:1 1:2\n":                                "d=3 1[0 2][2 1]",
		"1:4 2:5\n":                                  "d=2 [0 1][4 5]",
		"1 2:1\n2 0:7\n":                             "d=3 1[2][1] 2[0][7]",
		"1 2147483646:1\n":                           "d=2147483646 1[2147483645][1]",
		gzipped("1 2:3\n"):                           "d=2 1[1][3]",
		bzipped:                                      "d=2 1[1][3]",
	} {
		if got := entries(must(readText(text, options{}))); got != want {
			t.Errorf("%q\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestIndicesMeanTheSameInBothFiles(t *testing.T) {
	fromZero := options{ZeroBased: must(readText("1 0:1 2:1\n", options{})).ZeroBased}
	if got, want := entries(must(readText("1 2:5\n", fromZero))), "d=3 1[2][5]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	fromOne := options{ZeroBased: must(readText("1 1:1 2:1\n", options{})).ZeroBased}
	wantRefusal(t, "1 1:1\n1 0:4 2:5\n", fromOne, "line 2", "--zero-based")
}

func TestFlawedLIBSVMIsNeverATable(t *testing.T) {
	const rows = "1 1:0.5 2:1\n-1 1:2 2:3\n1 1:4 2:5\n"
	for _, text := range []string{
		strings.ReplaceAll(rows, ".", ","), strings.ReplaceAll(rows, " ", ","), strings.ReplaceAll(rows, " ", ", "), strings.ReplaceAll(rows, " ", ";"),
		strings.ReplaceAll(rows, ":", " : "), "1 1:0,5\n-1 1:1,5\n", "-1,1:11,2:13\n1,1:12,2:40\n", "1 1;0.5 2;1\n" + rows, "1 0.5 1:2\n" + rows, "1,2 1:1 2:1\n" + rows,
		"\"1 1:0.5 2:1\"\n\"-1 1:2 2:3\"\n", "cat 1:0,5 2:1\ndog 1:2,5 2:3\n",
	} {
		wantRefusal(t, text, options{}, "line 1", "")
	}
	for _, text := range []string{"1,12:30,13:45\n2,09:10,11:00\n", "1,16:9\n2,4:3\n", "y,half,full\n1,1:0,2:1\n0,0:0,1:3\n", "2024-01-01 10:00:00,5\n2024-01-01 11:00:00,6\n"} {
		if d := must(readText(text, options{})); d.Format != dataset.Table {
			t.Errorf("%q is taken for %s", text, d.Format)
		}
	}
}

func TestLIBSVMErrors(t *testing.T) {
	for line, want := range map[string]string{
		"1 4:.":                    `, column 3: "4:." has a value`,
		"1 2 3 4":                  `, column 3: "2" is not of the form`,
		"1 1:1 2:nan":              `, column 7: "2:nan" has a value`,
		"1 1:1e999":                `, column 3: "1:1e999" has a value`,
		"1 1: 2:3":                 `, column 3: "1:" has a value`,
		"1 1:0,5":                  `, column 3: "1:0,5" has a value`,
		"nan 1:1":                  `, column 1: "nan" is not a label`,
		"1,2 1:1":                  `, column 1: "1,2" is not a label`,
		"1 -1:1":                   `, column 3: "-1:1" is not of the form`,
		"1 4294967297:1":           `, column 3: "4294967297:1" has an index past`,
		"1 2:1 1:1 2:3":            `: index 2 occurs twice`,
		"1 18446744073709551617:1": `, column 3: "18446744073709551617:1" has an index past`,
	} {
		if got := describe("1 1:1\n"+line, options{}); !strings.HasPrefix(got, "in: line 2"+want) {
			t.Errorf("%s\n got %s\nwant in: line 2%s", line, got, want)
		}
	}
}

func TestLongLine(t *testing.T) {
	const n = 200_000
	line := []byte("1")
	for j := range n {
		line = fmt.Appendf(line, " %d:1", j+1)
	}
	if rows, d := must(readText(string(line)+"\n2 1:1\n", options{})).Points.Dims(); rows != 2 || d != n {
		t.Errorf("got %d × %d", rows, d)
	}
}

func TestFASTA(t *testing.T) {
	const file = "; made up\n>gene one\r\nacgT\r\nNN-a \r\n\r\n>empty\n> 2\nMK V*"
	d := must(readText(file, options{}))
	if want := (points.Strings{"ACGTNN-A", "", "MKV*"}); !reflect.DeepEqual(d.Points, want) {
		t.Errorf("got %q", d.Points)
	}
	for labels, want := range map[string]string{
		"":                `label=["gene one" "empty" "2"]`,
		"a\r\nb\r\n\r\nc": `label=["a" "b" "c"]`,
		"a\nb\n":          "fewer labels than sequences",
		"y\na\nb\nc\n":    "line 4: there are more labels than the 3 sequences",
	} {
		var o options
		if labels != "" {
			o.Labels = filepath.Join(folderOf(t, map[string]string{"labels": labels}), "labels")
		}
		if got := describe(file, o); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got := describe(">a\nAC7T\n", options{}); !strings.HasPrefix(got, "in: line 2, column 3: '7'") {
		t.Errorf("got %s", got)
	}
}

func TestXLabels(t *testing.T) {
	x, labels, err := must(readText("a,b,y\n1,2,-1.0\n3,4,+7\n", options{})).XLabels()
	if err != nil || !mat.Equal(x.(*mat.Dense), mat.NewDense(2, 2, []float64{1, 2, 3, 4})) || !slices.Equal(labels, []int{-1, 7}) {
		t.Errorf("got %v, %v, %v", x, labels, err)
	}
	for text, want := range map[string]string{
		"1,2\n3,0.5\n":  "line 2, column 2: the label 0.5",
		"1,2\n3,1e30\n": "line 2, column 2: the label 1e+30",
		"1,2\nNA,1\n":   `line 2, column 1: column "1" has a missing value`,
		"1 1:1\n2:1\n":  `line 2, column 1: column "label" has a missing value`,
		"1,a\n2,b\n":    `"a" in column "2" is not a number`,
		"1\n2\n":        "no features",
	} {
		if _, _, err := must(readText(text, options{})).XLabels(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestBadOptions(t *testing.T) {
	for want, o := range map[string]options{
		"cannot separate": {Separator: '→'}, "a point or a comma": {Decimal: ';'}, "negative": {Skip: -1},
		`not "xlsx"`: {Format: "xlsx"}, "only FASTA": {Labels: "labels"},
	} {
		if got := describe("1,2\n", o); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestPrecomputed(t *testing.T) {
	for text, columns := range map[string][]int{
		"4,1,a\n1,9,b\n":                   nil,
		"1 0:1 1:4 2:1\n2 0:2 1:1 2:9\n":   {0, 1},
		"1 0:70 1:4 2:1\n2 0:71 1:1 2:9\n": nil,
	} {
		p := must(must(readText(text, options{})).Precomputed([]int{0, 1})).(*points.Precomputed)
		if got := fmt.Sprint(p.K.Row(0), p.K.Row(1)); got != "[4 1] [1 9]" || !slices.Equal(p.Column, columns) {
			t.Errorf("%q: got %s of the points %v", text, got, p.Column)
		}
	}
	for text, want := range map[string]string{
		"4,1\n1,\n":                  "line 2, column 2",
		"1 1:4 2:1\n":                "begin with 0:i",
		"1 0:1 1:4 2:1\n2 0:2 1:1\n": "line 2: ",
	} {
		if _, err := must(readText(text, options{})).Precomputed([]int{0, 1}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

// TestManyChunks has records of several lines, and CRLF, fall across the reader's buffers.
func TestManyChunks(t *testing.T) {
	const n = 60_000
	for _, c := range []struct {
		record, fault string
		lines         int
	}{
		{"%d,\"a\r\n,b\"\r\n", "1,2,3\n", 2},
		{"%d 1:1 7:2\r\n\r\n", "1 x\n", 2},
		{">%d\r\nACGT\r\nAC\r\n", "?\n", 3},
	} {
		var file []byte
		for i := range n {
			file = fmt.Appendf(file, c.record, i)
		}
		whole, batches, streamed := must(readText(string(file), options{})), 0, []float64(nil)
		for d, err := range (options{Input: strings.NewReader(string(file))}).Stream(t.Context(), "in") {
			batches, streamed = batches+1, append(streamed, must(must(d, err).Numbers(0))...)
		}
		for i, v := range must(whole.Numbers(0)) {
			if v != float64(i) || streamed[i] != v {
				t.Fatalf("%q: row %d is %v, and %v when streamed", c.record, i, v, streamed[i])
			}
		}
		if want := fmt.Sprint("in: line ", (n-1)*c.lines+1); whole.Len() != n || batches < 3 || whole.Where(n-1) != want {
			t.Errorf("%q: %d rows in %d batches, the last at %s", c.record, whole.Len(), batches, whole.Where(whole.Len()-1))
		}
		if whole.Points != nil && !reflect.DeepEqual(must(dataset.Subset(whole.Points, []int{0})), must(dataset.Subset(whole.Points, []int{n - 1}))) {
			t.Errorf("%q: the last point differs from the first", c.record)
		}
		if got, want := describe(string(file)+c.fault, options{}), fmt.Sprint("in: line ", n*c.lines+1); !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %.100s, want %s", c.record, got, want)
		}
	}
}

func TestStreamRefusesALateIndexZero(t *testing.T) {
	var last error
	for _, err := range (options{Input: strings.NewReader(strings.Repeat("1 1:1\n", 100_000) + "1 0:1\n")}).Stream(t.Context(), "in") {
		last = err
	}
	if last == nil || !strings.Contains(last.Error(), "--zero-based") {
		t.Errorf("got %v", last)
	}
}

// endless repeats a text for ever, and counts what it gives.
type endless struct {
	text string
	read int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.read%len(e.text):])
	e.read += n
	return n, nil
}

func TestStreamReadsLittleAhead(t *testing.T) {
	input := &endless{text: strings.Repeat("1,2\n", 1000)}
	for d, err := range (options{Input: input}).Stream(t.Context(), "in") {
		if must(d, err).Len() > 0 {
			break
		}
	}
	if input.read > 8<<20 {
		t.Errorf("read %d bytes for one batch", input.read)
	}
}

func TestEndlessLineIsRefused(t *testing.T) {
	input := io.MultiReader(strings.NewReader("x,y\n1,"), &endless{text: strings.Repeat("7", 1<<16)})
	if _, err := (options{Input: input}).Read(t.Context(), "in"); err == nil || !strings.Contains(err.Error(), "limit of 64 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestCancelledStream(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last error
	for _, last = range (options{Input: &endless{text: strings.Repeat("1 1:1\n", 1000)}}).Stream(ctx, "in") {
		cancel()
	}
	if !errors.Is(last, context.Canceled) {
		t.Errorf("got %v", last)
	}
}

func TestRealFiles(t *testing.T) {
	for name, want := range map[string][2]int{
		"libsvm/heart_scale": {270, 13}, "libsvm/svmguide1": {3089, 4}, "libsvm/svmguide2": {391, 20},
		"libsvm/a9a": {32561, 123}, "libsvm/w8a": {49749, 300}, "libsvm/ijcnn1.t": {91701, 22},
		"libsvm/reuters": {7770, 8315}, "libsvm/abalone_scale": {4177, 8},
		"libsvm/letter.scale": {15000, 16}, "libsvm/dna.scale": {2000, 180},
		"tables/kin40k.csv": {40000, 9}, "tables/protein.csv": {45730, 10}, "tables/mauna.txt": {637, 2},
		"tables/penguins.csv": {344, 8}, "tables/winequality-red.csv": {1599, 12},
		"tables/california_housing.csv": {20640, 10}, "tables/mnist_5k.csv": {5000, 785},
		"libsvm/a9a.t": {16281, 122}, "libsvm/w8a.t": {14951, 300}, "libsvm/ijcnn1": {49990, 22},
		"libsvm/reuters.t": {3299, 8315}, "libsvm/letter.scale.t": {5000, 16}, "libsvm/dna.scale.t": {1186, 180},
		"libsvm/svmguide1.t": {4000, 4}, "libsvm-models/iris.svmdata": {150, 4}, "strings/EP300.test.fasta": {2000, 0},
		"strings/splice.csv": {3190, 3}, "strings/EP300.train.fasta": {2000, 0}, "graphs/MUTAG": {188, 0},
	} {
		d := realdata.Read(t, name)
		got := [2]int{d.Len(), len(d.Names())}
		if d.Points != nil {
			got[0], got[1] = must(points.From(d.Points)).Dims()
		}
		if got != want {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
		for j := range d.Names() {
			if _, err := d.Numbers(j); err != nil && !d.IsText(j) {
				t.Error(err)
			}
		}
	}
}

// BenchmarkRead reads files of 100 MB. Its alloc/parsed, all that a read
// allocates over what the result holds, bounds the peak memory from above.
func BenchmarkRead(b *testing.B) {
	const size, d = 100e6, 20
	x := dataset.Normal(1000, d, 1)
	for _, c := range []struct{ name, label, cell string }{
		{"table/digits=6", "1", ",%.6[2]g"},
		{"table/digits=17", "1", ",%.17[2]g"},
		{"table/digits=1", "cat", ",%.0[2]f"},
		{"table/words", "1", `,"level %.0[2]f"`},
		{"libsvm/digits=6", "+1", " %d:%.6g"},
		{"libsvm/digits=1", "+1", " %d:%.0f"},
	} {
		b.Run(c.name, func(b *testing.B) {
			var block []byte
			for i := range 1000 {
				block = append(block, c.label...)
				for j := range d {
					block = fmt.Appendf(block, c.cell, j+1, x.At(i, j))
				}
				block = append(block, '\n')
			}
			path := filepath.Join(b.TempDir(), "data")
			file := slices.Repeat(block, int(size)/len(block))
			must(0, os.WriteFile(path, file, 0o600))
			b.SetBytes(int64(len(file)))
			var before, after runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&before)
			var data *dataset.Data
			for b.Loop() {
				data = must(dataset.Read(b.Context(), path))
			}
			runtime.GC()
			runtime.ReadMemStats(&after)
			runtime.KeepAlive(data)
			b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/float64(b.N)/float64(after.HeapAlloc-before.HeapAlloc), "alloc/parsed")
		})
	}
}
