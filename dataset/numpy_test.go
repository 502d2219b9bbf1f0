package dataset_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/dataset"
)

// fixture returns a file that testdata/generate.py wrote.
func fixture(name string) string { return string(must(os.ReadFile(filepath.Join("testdata", name)))) }

// npy returns a file in version 1 of NumPy's format.
func npy(descr, shape, values string) string {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }\n", descr, shape)
	return "\x93NUMPY\x01\x00" + string([]byte{byte(len(header)), 0}) + header + values
}

func TestNumPyTypes(t *testing.T) {
	const matrix, cube = "@[0]=[1 4] @[1]=[-2 5] @[2]=[3 -6]", "@[0]=[0 6] @[1]=[1 7] @[2]=[2 8] @[3]=[3 9] @[4]=[4 10] @[5]=[5 11]"
	for name, want := range map[string]string{
		"i1": matrix, "i2": matrix, "i4": matrix, "f2": matrix, "f8": matrix, "big_i2": matrix, "big_i8": matrix, "big_f4": matrix,
		"fortran": matrix, "cube": cube, "fortran_cube": cube,
		"u8":      "@=[1.8446744073709552e+19 7]",
		"half":    "@=[5.960464477539063e-08 -65504 NaN]",
		"bool":    "@[0]=[1 1] @[1]=[0 1] @[2]=[1 0]",
		"bytes":   `@=["ab" ""]`,
		"times":   `@=["1969-12-31T23:59:59.25Z" ""]`,
		"months":  `@=["2021-03-01"]`,
		"records": `größe=["né" "b"] x=[1.5 NaN] v[0]=[1 3] v[1]=[2 4] ok=["True" "False"]`,
	} {
		if got, want := describe(fixture("types.npz"), options{Arrays: []string{name}}), strings.ReplaceAll(want, "@", name); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNumPyFiles(t *testing.T) {
	labels := folderOf(t, map[string]string{"text": "a\nb\n", "npy": npy("|i1", "2,", "\x07\x08"), "long": npy("|i1", "3,", "123"), "short": "a\n"})
	labelled := func(name string) options { return options{Labels: filepath.Join(labels, name), Text: []string{"-1"}} }
	array := func(names ...string) options { return options{Arrays: names} }
	types, x := fixture("types.npz"), npy("|u1", "2, 2", "\x01\x02\x03\x04")
	for _, c := range []struct {
		file string
		o    options
		want string
	}{
		{fixture("version2.npy"), options{}, "1=[1 4] 2=[-2 5] 3=[3 -6]"},
		{gzipped(fixture("version2.npy")), options{}, "1=[1 4] 2=[-2 5] 3=[3 -6]"},
		{fixture("version3.npy"), options{}, "λ=[1]"},
		{gzipped(fixture("unnamed.npz")), options{}, "arr_0[2]=[3 -6] arr_1=[7 8]"},
		{x, labelled("text"), `1=[1 3] 2=[2 4] label=["a" "b"]`},
		{x, labelled("npy"), `1=[1 3] 2=[2 4] label=["7" "8"]`},
		{fixture("unnamed.npz"), labelled("text"), `arr_0[2]=[3 -6] label=["a" "b"]`},
		{">a\nAC\n>b\nGT\n", labelled("npy"), `label=["7" "8"]`},
		{x, options{Columns: []string{"p", "q"}, Missing: []string{"3"}, Text: []string{"q"}}, `p=[1 NaN] q=["2" "4"]`},
		{npy("|u1", "1, 1, 2", "\x01\x02"), options{}, "X[0]=[1] X[1]=[2]"},
		{x, options{RowNames: true}, "1=[2 4]"},
		{types, options{Arrays: []string{"u8"}, Text: []string{"u8"}}, `u8=["18446744073709551615" "7"]`},
		{types, options{Arrays: []string{"infinite"}, Missing: []string{"inf", "-99.99"}}, "infinite[0]=[1 NaN] infinite[1]=[NaN 2]"},

		{x, labelled("long"), "there are 3 rows here, and the features have 2"},
		{x, labelled("short"), "fewer labels than rows"},
		{x, options{Format: dataset.Parquet}, "does not begin as one in the parquet format"},
		{x + x, options{}, "more follows the array"},
		{x[:len(x)-1], options{}, "truncated"},
		{types[:len(types)-1], options{}, "truncated"},
		{npy("<f4", "0, 3", ""), options{}, "no rows"},
		{npy("<f4", "1, 2000000", ""), options{}, "the limit of 1048576 columns"},
		{npy("<U99999999", "1,", ""), options{}, "the limit of 64 MiB"},
		{npy("|u1", "2000000000, 100000", strings.Repeat("x", 1e6)), options{}, "reading its 2000000000 rows whole needs"},
		{"\x93NUMPY\x02\x00\xff\xff\xff\xff", options{}, "the limit of 4 MiB"},
		{fixture("pickled.npy"), options{}, "pickled"},
		{types, array("objects"), "pickled"},
		{types, array("complex"), "complex numbers"},
		{types, array("scalar"), "a single value"},
		{types, array("infinite"), "row 2, column 1: -99.98999786376953 lies far"},
		{types, options{Arrays: []string{"infinite"}, Missing: []string{"-99.99"}}, `row 1, column 2: +Inf in column "infinite[1]" is not a finite number`},
		{types, array("i1", "half"), "there are 3 rows here"},
		{types, array("x"), `no array is called "x"`},
		{types, options{}, "say which array holds the features"},
		{fixture("csc.npz"), options{}, "tocsr()"},
		{"PAR1\x15\x04", options{}, `import _ "github.com/mercer-go/mercer/dataset/parquet"`},
		{"PAR1,b\n1,2\n", options{}, "PAR1=[1] b=[2]"},
	} {
		if got := describe(c.file, c.o); !strings.Contains(got, c.want) {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestTruncatedArrayGivesNoRows(t *testing.T) {
	path := filepath.Join(folderOf(t, map[string]string{"x": npy("|u1", "20000, 1", strings.Repeat("x", 19999))}), "x")
	for _, err := range (options{}).Stream(t.Context(), path) {
		if err == nil || !strings.Contains(err.Error(), "needs 20000 bytes, and there are 19999") {
			t.Errorf("got the error %v", err)
		}
	}
}

func TestFortranOrderStreams(t *testing.T) {
	i, batches := 0, 0
	for d, err := range (options{}).Stream(t.Context(), "testdata/long.npz") {
		x := must(must(d, err).Matrix([]int{0, 1, 2}))
		if batches++; !strings.HasSuffix(d.Where(0), fmt.Sprint("row ", i+1)) {
			t.Errorf("row %d is at %s", i+1, d.Where(0))
		}
		for k := range d.Len() {
			if want := []float64{float64(i % 7), float64(i % 3), float64(i % 5)}; !slices.Equal(x.RawRowView(k), want) {
				t.Fatalf("row %d is %v, want %v", i, x.RawRowView(k), want)
			}
			i++
		}
	}
	if i != 20000 || batches < 2 {
		t.Errorf("got %d rows in %d batches", i, batches)
	}
}

func TestSparseMatrix(t *testing.T) {
	d := must(dataset.Read(t.Context(), "testdata/csr.npz"))
	if got := must(dataset.Dense(d.Points)).RawMatrix().Data; !slices.Equal(got, []float64{2, 0, 4, 0, 0, 0, 0, 0}) {
		t.Errorf("got %v", got)
	}
}

func TestFurtherArraysAreNotFeatures(t *testing.T) {
	d := must(dataset.Read(t.Context(), "testdata/stones.npz"))
	if want := []string{"X[0]", "X[1]", "X[2]", "weight", "y"}; !slices.Equal(d.Names(), want) || d.Apart != 2 {
		t.Errorf("got %q, with %d apart", d.Names(), d.Apart)
	}
	x, y, err := must(options{Arrays: []string{"X", "y", "weight"}}.Read(t.Context(), "testdata/stones.npz")).XY()
	if _, width := must(x, err).Dims(); width != 3 || y[2] != 3 {
		t.Errorf("got %d features and the targets %v", width, y)
	}
}

func FuzzNumPy(f *testing.F) {
	for _, name := range []string{"version2.npy", "version3.npy", "stones-labels.npy", "unnamed.npz", "csr.npz"} {
		f.Add(fixture(name))
	}
	f.Add(strings.Replace(npy("<M8[D]", "1,", "12345678ab"), "'<M8[D]'", "[('a','<M8[D]'),('b','|S1',(2,))]", 1))
	f.Fuzz(func(t *testing.T, file string) {
		d, err := readText(file, options{})
		checkRead(t, d, err)
	})
}
