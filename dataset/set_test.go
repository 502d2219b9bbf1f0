package dataset_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/cluster/clustertest"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/points"
)

// spelt is all that a reading gave, as text.
type spelt struct{ about, rows, places []string }

func spell(d *dataset.Data) (s spelt) {
	s.about = []string{fmt.Sprint(d.Format, d.Names(), d.Header, d.ZeroBased, d.Reading.Missing, d.Weights != nil)}
	s.rows = make([]string, d.Len())
	for j := range d.Names() {
		format, isDate, errFormat := d.DateFormat(j)
		_, errNumbers := d.Numbers(j)
		_, errCategories := d.Categories(j)
		var errDates error
		if isDate {
			_, errDates = d.Dates(j, format)
		}
		s.about = append(s.about, fmt.Sprint(d.IsText(j), format, isDate, errFormat, errNumbers, errCategories, errDates))
		cells, _ := d.Cells(j)
		for i, cell := range cells {
			s.rows[i] += cell + "|"
		}
	}
	for i := range s.rows {
		if s.places = append(s.places, d.Where(i)); d.Points != nil {
			s.rows[i] += fmt.Sprint(points.Subset(must(points.From(d.Points)).Set, []int{i}))
		}
		if d.Weights != nil {
			s.rows[i] += fmt.Sprint(d.Weights[i])
		}
	}
	return s
}

func TestASetIsReadAsOneFile(t *testing.T) {
	for name, c := range map[string]struct {
		parts []string
		whole string
	}{
		"repeated headers":    {[]string{"a,b\n1,x\n", "a,b\n", "\"a\",\"b\"\r\n2,y\r\n3,x"}, "a,b\n1,x\n2,y\n3,x\n"},
		"one header":          {[]string{"a,b\n", "1,2\n3,4\n", gzipped("5,6\n")}, "a,b\n1,2\n3,4\n5,6\n"},
		"types from them all": {[]string{"a;b;c\n1;;2\n", "a;b;c\n1,5;x;3\n2,5;y;4\n"}, "a;b;c\n1;;2\n1,5;x;3\n2,5;y;4\n"},
		"titles and totals":   {[]string{"May\nn,a,b\nx,1,2\ny,3,4\nTotal,4,6\n", "June\nn,a,b\nx,5,6\ny,7,8\nTotal,12,14\n"}, "n,a,b\nx,1,2\ny,3,4\nx,5,6\ny,7,8\n"},
		"LIBSVM":              {[]string{"1 1:2\n", "\n", "2 0:1 7:3\n"}, "1 1:2\n2 0:1 7:3\n"},
		"FASTA":               {[]string{">a\nACGT\n", ">b\nGG\n"}, ">a\nACGT\n>b\nGG\n"},
		"ARFF":                {[]string{arffHead + "1,a\n", arffHead + "2,b,{3}\n"}, arffHead + "1,a\n2,b,{3}\n"},
		"NumPy":               {[]string{npy("|u1", "1, 2", "\x01\x02"), npy("|u1", "0, 2", ""), npy("|i1", "1, 2", "\x03\x04")}, npy("|u1", "2, 2", "\x01\x02\x03\x04")},
	} {
		files := map[string]string{".hidden": "x", "_SUCCESS": "{}", "p0.crc": "x", "p0.checkpoint": "x"}
		for k, text := range c.parts {
			files[fmt.Sprint("p", k)] = text
		}
		folder := folderOf(t, files)
		must(0, os.WriteFile(filepath.Join(folder, "p1-empty"), nil, 0o600))
		pattern := filepath.Join(folder, "*")
		d, err := dataset.Read(t.Context(), pattern)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		got, want := spell(d), spell(must(readText(c.whole, options{})))
		if !slices.Equal(got.rows, want.rows) || got.about[0] != want.about[0] {
			t.Errorf("%s: read %v, want %v", name, got, want)
		}
		if last := fmt.Sprint("p", len(c.parts)-1, ": "); !strings.Contains(got.places[d.Len()-1], last) {
			t.Errorf("%s: the last row is at %s", name, got.places[d.Len()-1])
		}
		var streamed []string
		for batch, err := range (options{ZeroBased: d.ZeroBased}).Stream(t.Context(), pattern) {
			streamed = append(streamed, spell(must(batch, err)).places...)
		}
		if !slices.Equal(streamed, got.places) {
			t.Errorf("%s: streamed %v, want %v", name, streamed, got.places)
		}
	}
}

const arffHead = "@relation r\n@attribute x numeric\n@attribute y {a,b}\n@data\n"

func TestFilesThatDisagreeAreBothNamed(t *testing.T) {
	const table = "a,b\n1,2\n3,4\n"
	for _, c := range [][3]string{
		{table, "b,a\n1,2\n", `two: line 1: column 1 is "b", and in one it is "a"`},
		{table, "a,b,c\n1,2,3\n", "two: line 1: the rows have 3 cells, and those of one have 2"},
		{table, "a;b\n1;2\n", "those of one have 2, separated by ','"},
		{"1,2\n3,4\n", table, "two: line 1: this is a header, and one has none"},
		{table, "1 1:2\n", "two is in the libsvm format, and one in the table format"},
		{"1 1:2\n", "a,b\n1,2,3,4\n5\n", "two is in the table format, and one in the libsvm format"},
		{npy("|u1", "1, 2", "\x01\x02"), npy("|u1", "1, 1", "\x01"), "two: there are 1 columns, and one has 2"},
		{table, "a,b\n1,2\n3,4\n5\n", `two: line 4: "5" ends after 1`},
		{"a,b\n", "\n", "*: there are no rows"},
	} {
		t.Chdir(folderOf(t, map[string]string{"one": c[0], "two": c[1]}))
		if _, err := dataset.Read(t.Context(), "*"); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q and %q gave %v, want %q", c[0], c[1], err, c[2])
		}
	}
}

func TestWhichFilesAPathStandsFor(t *testing.T) {
	t.Chdir(folderOf(t, map[string]string{
		"a[1].csv": "x", "a1.csv": "x", "b/9.csv": "x", "b/10.csv": "x", ".c/1.csv": "x",
		"spark/part-1.parquet": "x", "spark/000_0": "PAR1\x15", "spark/_SUCCESS": "x", "spark/_metadata": "PAR1\x15", "spark/.part-1.parquet.crc": "x", "spark/README": "x",
		"mixed/a.parquet": "x", "mixed/year=2/b.parquet": "x", "pictures/cat/1.png": "x", "pictures/index.parquet": "x",
	}))
	for path, want := range map[string]string{
		"a[1].csv": "a[1].csv", "a[0-9].csv": "a1.csv", "*/*.csv": "b/10.csv b/9.csv", ".c/*": ".c/1.csv",
		"spark": "spark/000_0 spark/part-1.parquet", "pictures": "pictures/cat/1.png",
	} {
		if got := filepath.ToSlash(strings.Join(datafile.Files(path), " ")); got != want {
			t.Errorf("%s stands for %s, want %s", path, got, want)
		}
	}
	for path, want := range map[string]string{"z*": "no file matches", "a[": "not a valid pattern", "mixed": "lies among Parquet files", "[ab]*": "only files can be read together", "b": "by a pattern"} {
		if _, err := dataset.Read(t.Context(), path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", path, err, want)
		}
	}
}

func TestSharesAddUpToTheWhole(t *testing.T) {
	const n = 320
	table := func(cell func(i int) string) string {
		return "a,b,c\n" + rows(n, func(i int) string { return fmt.Sprintf("%s,%.4f,%d", cell(i), 5+wobble(i), i%7) })
	}
	but := func(row int, odd, usual string) string {
		return table(func(i int) string { return map[bool]string{true: odd, false: usual}[i == row] })
	}
	plain, sums := but(0, "x", "y"), [2]float64{}
	for i := range n {
		sums[0], sums[1] = sums[0]+5+wobble(i), sums[1]+float64(i%7)
	}
	vectors := rows(n, func(i int) string { return fmt.Sprintf("%d %d:%.3f", i%2, 1+i%5, wobble(i)) })
	for name, c := range map[string]struct {
		files []string
		o     options
	}{
		"plain":            {files: []string{plain}},
		"uneven":           {files: []string{"a,b,c\nz,1,2\n", plain, "a,b,c\n", gzipped(plain)}},
		"fewer than ranks": {files: []string{"a,b\n1,x\n2,y\n"}},
		"Windows":          {files: []string{"\xef\xbb\xbf" + strings.ReplaceAll(plain, "\n", "\r\n")}},
		"old Macintosh":    {files: []string{strings.ReplaceAll(plain, "\n", "\r")}},
		"quoted lines":     {files: []string{table(func(int) string { return "\"w,1,2\nw,3,4\nw,5,6\nw\"" })}},
		"empty rows":       {files: []string{strings.ReplaceAll(plain, "\ny", "\n,,\n,,\n# note\ny") + ",,\n"}},
		"a total":          {files: []string{plain + fmt.Sprintf("Total,%.2f,%v\n", sums[0], sums[1])}},
		"a total, midway":  {files: []string{plain + fmt.Sprintf("Total,%.2f,%v\n", sums[0], sums[1]) + plain[6:]}},
		"a bare total":     {files: []string{plain + fmt.Sprintf("y,%.2f,%v\n", sums[0], sums[1])}},
		"skip and footer":  {[]string{strings.Repeat("junk,\"\n", 300) + plain + "the\nend\n"}, options{Skip: 300, Footer: new(2)}},
		"a bad cell":       {files: []string{but(n-9, "oops", "1")}},
		"a short row":      {files: []string{plain + "1\n" + plain[6:]}},
		"words at first":   {files: []string{table(func(i int) string { return map[bool]string{true: "x", false: "1"}[i < n*3/5] })}},
		"a missing code":   {files: []string{table(func(i int) string { return map[bool]string{true: "-999", false: fmt.Sprint(i % 9)}[i%(n-1) == 0] })}},
		"a doubtful code":  {files: []string{table(func(i int) string { return map[bool]string{true: "999", false: fmt.Sprint(i % 9)}[i == n-9] })}},
		"identifiers":      {files: []string{table(func(i int) string { return fmt.Sprint("k", i%250, "x") })}},
		"a late day":       {files: []string{but(n-9, "25/03/2021", "04/03/2021")}},
		"doubtful days":    {files: []string{but(n-9, "04/03/2021", "03/03/2021")}},
		"a new century":    {[]string{table(func(i int) string { return fmt.Sprintf("25/03/%d", 68+2*i/n) })}, options{DateFormat: "%d/%m/%y"}},
		"a late index 0":   {files: []string{vectors + "1 0:1 90:2\n"}},
		"a sparse code":    {files: []string{vectors + "1 2:-9999\n"}},
		"FASTA":            {files: []string{rows(9, func(i int) string { return fmt.Sprint(">", i%2, "\nAC\nGT") })}},
		"one weight":       {files: []string{arffHead + "1,a\n2,a\n3,a\n4,b,{3}\n"}},
		"NumPy":            {files: []string{npy("|u1", "5, 2", "0123456789"), gzipped(npy("|u1", "4, 2", "01234567"))}},
	} {
		files := map[string]string{}
		for k, text := range c.files {
			files[fmt.Sprint(k)] = text
		}
		pattern := filepath.Join(folderOf(t, files), "*")
		var want spelt
		whole, wantErr := c.o.Read(t.Context(), pattern)
		if refused := slices.Contains([]string{"a total, midway", "a bare total", "a short row", "a sparse code"}, name); refused != (wantErr != nil) {
			t.Fatalf("%s: one machine gave the error %v", name, wantErr)
		} else if !refused {
			want = spell(whole)
		}
		for _, ranks := range []int{2 + len(name)%2, 4} {
			shares, errs := clustertest.Each(ranks, func(g *cluster.Group) (s spelt, err error) {
				d, err := c.o.ReadShare(context.Background(), g, pattern)
				if err == nil && !slices.Equal(d.Notes, whole.Notes) {
					t.Errorf("%s: the notes are %q, want %q", name, d.Notes, whole.Notes)
				}
				if err == nil {
					s = spell(d)
				}
				return s, err
			})
			var got spelt
			for r, s := range shares {
				if fmt.Sprint(errs[r]) != fmt.Sprint(wantErr) || !slices.Equal(s.about, want.about) {
					t.Errorf("%s, rank %d of %d: %v %q, want %v %q", name, r, ranks, errs[r], s.about, wantErr, want.about)
				}
				if even := len(want.rows) / ranks; len(c.files) == 1 && c.o.Skip == 0 && even > 50 && len(s.rows) > even*5/4 {
					t.Errorf("%s: rank %d of %d has %d of %d rows", name, r, ranks, len(s.rows), len(want.rows))
				}
				got.rows, got.places = append(got.rows, s.rows...), append(got.places, s.places...)
			}
			if errors.Join(errs...) == nil && (!slices.Equal(got.rows, want.rows) || !slices.Equal(got.places, want.places)) {
				t.Errorf("%s: %d ranks have other rows than one, %d and not %d", name, ranks, len(got.rows), len(want.rows))
			}
		}
	}
}
