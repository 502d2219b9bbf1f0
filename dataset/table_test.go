package dataset_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/mercer-go/mercer/dataset"
)

type options = dataset.ReadOptions

func readText(text string, o options) (*dataset.Data, error) {
	o.Input = strings.NewReader(text)
	return o.Read(context.Background(), "in")
}

// describe returns every column, as "name=[1 2]" or `name=["a" "b"]`, or else the first error.
func describe(text string, o options) string {
	d, err := readText(text, o)
	if err != nil {
		return err.Error()
	}
	var parts []string
	for j, name := range d.Names() {
		var cells any
		format := "%s=%v"
		if d.IsText(j) {
			cells, err = d.Categories(j)
			format = "%s=%q"
		} else {
			cells, err = d.Numbers(j)
		}
		if err != nil {
			return err.Error()
		}
		parts = append(parts, fmt.Sprintf(format, name, cells))
	}
	return strings.Join(parts, " ")
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	must(w.Write([]byte(text)))
	must(0, w.Close())
	return b.String()
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const (
		header = "x,y,kind\n"
		rows   = "1.5,-2,a\n2.25,NA,b\n3,4000,a\n"
		clean  = header + rows
		named  = `x=[1.5 2.25 3] y=[-2 NaN 4000] kind=["a" "b" "a"]`
		bare   = `1=[1.5 2.25 3] 2=[-2 NaN 4000] 3=["a" "b" "a"]`
	)
	replace := func(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }
	above := func(top string) func(string) string { return func(s string) string { return top + s } }
	for name, change := range map[string]func(string) string{
		"clean":               replace(),
		"semicolons":          replace(",", ";"),
		"tabs":                replace(",", "\t"),
		"bars":                replace(",", " | "),
		"aligned":             replace(",", "   ", "\n", " \n  "),
		"padded":              replace(",", " , "),
		"decimal comma":       replace(",", ";", ".", ","),
		"comma and blanks":    replace(",", " ", ".", ","),
		"quoted comma":        replace("1.5", `"1,5"`, "2.25", `"2,25"`),
		"thousands":           replace("4000", `"4,000"`),
		"German thousands":    replace(",", ";", ".", ",", "4000", "4.000"),
		"French thousands":    replace(",", ";", "4000", "4\u202f000"),
		"typeset minus":       replace("-", "−"),
		"exponent":            replace("4000", "+4E+03"),
		"Fortran exponent":    replace("4000", "0.4D+04", "1.5", "1.5d0"),
		"units in a comment":  replace("kind\n", "kind\n#mm,kg,\n"),
		"dash for missing":    replace("NA", "-"),
		"CRLF":                replace("\n", "\r\n"),
		"CR":                  replace("\n", "\r"),
		"blank rows":          replace("\n", "\n\n  \n"),
		"empty rows below":    func(s string) string { return s + ",,\n\n,,\n" },
		"totals below":        func(s string) string { return s + ",,\n6.75,3998,Total\n" },
		"ruled":               replace("\n", "\n---,---,---\n"),
		"comments":            replace("\n", "\n# checked, twice\n"),
		"indented comments":   replace("\n", "\n  # checked\n"),
		"MATLAB comments":     func(s string) string { return "% three words\n%% and then more\n%\n" + replace(",", " ")(s) },
		"trailing separator":  replace("\n", ",\n"),
		"quotes":              func(s string) string { return strings.TrimSuffix(`"`+replace(",", `","`, "\n", "\"\n\"")(s), `"`) },
		"no last line end":    strings.TrimSpace,
		"BOM":                 above("\ufeff"),
		"title":               above("Field notes\n\n"),
		"padded title":        above("Field notes,,\n,,\n"),
		"comment with commas": above("# 1, 2, \"3\n"),
		"separator hint":      above("sep=,\n"),
		"gzip":                gzipped,
		"UTF-16": func(s string) string {
			return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s))
		},
	} {
		for text, want := range map[string]string{clean: named, rows: bare} {
			if got := describe(change(text), options{}); got != want {
				t.Errorf("%s: %q\n got %s\nwant %s", name, change(text), got, want)
			}
		}
	}
}

func TestTableLayouts(t *testing.T) {
	for _, c := range []struct {
		text string
		o    options
		want string
	}{
		{",x,y\nr1,1,2\nr2,3,4\n", options{}, "x=[1 3] y=[2 4]"},
		{",x\n0,5\n1,6\n", options{}, "x=[5 6]"},
		{",0,1,2\n0,5,6,7\n1,8,9,1\n", options{}, "0=[5 8] 1=[6 9] 2=[7 1]"},
		{"x y\nr1 1 2\nr2 3 4\n", options{RowNames: true}, "x=[1 3] y=[2 4]"},
		{"id,x\nr1,1\nr2,3\n", options{RowNames: true}, "x=[1 3]"},
		{"# x y\n1 2\n3 4\n", options{}, "x=[1 3] y=[2 4]"},
		{"% x y\n1 2\n3 4\n", options{}, "x=[1 3] y=[2 4]"},
		{"% fat,y\n1,2\n", options{}, "% fat=[1] y=[2]"},
		{"#,x\n1,2\n3,4\n", options{}, "#=[1 3] x=[2 4]"},
		{"My data\nx y\n1 2\n3 4\n", options{}, "x=[1 3] y=[2 4]"},
		{"Run,7\nx,y\n1,2\n", options{Skip: 1}, "x=[1] y=[2]"},
		{"x,7,8,9\n1,2,3,4\n", options{}, "x=[1] 7=[2] 8=[3] 9=[4]"},
		{"7,8\n1,2\n", options{Header: dataset.Yes}, "7=[1] 8=[2]"},
		{"x\n1,5\n2,5\n", options{Decimal: ','}, "x=[1.5 2.5]"},
		{"x\ty\n1,234\t1\n", options{Decimal: '.'}, "x=[1234] y=[1]"},
		{"x;y\n1,234;1\n", options{}, "x=[1.234] y=[1]"},
		{"c,x\n#a,1\nb,2\n", options{}, `c=["#a" "b"] x=[1 2]`},
		{"#a,1\nb,2\nb,3\n", options{}, `1=["#a" "b" "b"] 2=[1 2 3]`},
		{"c,x\n#name,mm\na,1\nb,2\n", options{}, `c=["a" "b"] x=[1 2]`},
		{"# of rooms,y\n1,2\n3,4\n", options{}, "# of rooms=[1 3] y=[2 4]"},
		{"x\n\"\"\n1\n-\n---\n3\n", options{}, "x=[NaN 1 NaN 3]"},
		{"c,x\n1st,1\n2nd,2\n", options{}, `c=["1st" "2nd"] x=[1 2]`},
		{"c,x\n4G,1\n5G,2\n", options{Text: []string{" c"}}, `c=["4G" "5G"] x=[1 2]`},
		{"1 May,a,b,c\n2 May,a,b,c\n", options{Text: []string{"1"}}, `1=["1 May" "2 May"] 2=["a" "a"] 3=["b" "b"] 4=["c" "c"]`},
		{"y from to\n1 09:30 10:15\n2 09:30 10:15\n", options{}, `y=[1 2] from=["09:30" "09:30"] to=["10:15" "10:15"]`},
		{"10mg,20mg\n1,2\n3,5\n", options{}, "10mg=[1 3] 20mg=[2 5]"},
		{"c;x\n(0, 5];1\n[5,9);2\n", options{}, `c=["(0, 5]" "[5,9)"] x=[1 2]`},
		{"age group,x\n>50,1\nyounger,2\n", options{}, `age group=[">50" "younger"] x=[1 2]`},
		{"snp\tlocus\nrs1\t1:123\nrs2\t1:456\n", options{Header: dataset.Yes}, `snp=["rs1" "rs2"] locus=["1:123" "1:456"]`},
		{"1,2,3\n", options{}, "1=[1] 2=[2] 3=[3]"},
		{"1,,,\n2,3,4,5\n", options{}, "1=[1 2] 2=[NaN 3] 3=[NaN 4] 4=[NaN 5]"},
		{"1\n2\n", options{}, "1=[1 2]"},
		{"t,x\n12:30,1\n12:30,2\n", options{}, `t=["12:30" "12:30"] x=[1 2]`},
		{"12:30 1\n12:30 2\n", options{}, `1=["12:30" "12:30"] 2=[1 2]`},
		{"c,x\n#f00,1\n#0f0,2\n", options{}, `c=["#f00" "#0f0"] x=[1 2]`},
		{"x,y\n#N/A,1\n#2,2\n3,3\n", options{Comments: dataset.Yes}, "x=[NaN 3] y=[1 3]"},
		{"x,y\n1,+1\n2,007\n", options{Text: []string{"-1", "absent"}}, `x=[1 2] y=["+1" "007"]`},
		{"x,y\n-99.990,None\n2,lost\n3,a\n", options{Missing: []string{"-99.99", "lost"}}, `x=[NaN 2 3] y=["None" "" "a"]`},
		{"x,y\n1,\"a,\"\"b\"\"\nc\"\n2,5\" nail\n", options{}, `x=[1 2] y=["a,\"b\"\nc" "5\" nail"]`},
		{"class,dna\nEI,ACGT\nIE,ACCT\n", options{}, `class=["EI" "IE"] dna=["ACGT" "ACCT"]`},
		{"EI,ACGT\nIE,ACCT\nN,TTTT\n", options{}, `1=["EI" "IE" "N"] 2=["ACGT" "ACCT" "TTTT"]`},
		{"dna\nACGT\n", options{Text: []string{"dna"}}, `dna=["ACGT"]`},
	} {
		if got := describe(c.text, c.o); got != c.want {
			t.Errorf("%q\n got %s\nwant %s", c.text, got, c.want)
		}
	}
}

func TestTableErrors(t *testing.T) {
	identifiers := "id,x\n"
	for i := range 20 {
		identifiers += fmt.Sprintf("p%d,1\n", i)
	}
	for _, c := range []struct{ text, place, cause string }{
		{"x,y\n1,2\n\n3,oops\n5,6\n", "line 4, column 2", `"oops" in column "y" is not a number`},
		{"x,y\n1,\"a\nb\"\n1e999,c\n", "line 4, column 1", "finite"},
		{"x,y\n1,5%\n2,6%\n", "line 2, column 2", "without a unit"},
		{"x,y\n1,5kg\n2,6kg\n", "line 2, column 2", "without a unit"},
		{"x,y\n1,'1.5'\n2,'2.5'\n", "line 2, column 2", "without a unit"},
		{"x,y\n1,=\"15\"\n2,=\"25\"\n", "line 2, column 2", "without a unit"},
		{"x,y\n1,[1.5]\n2,[2.5]\n", "line 2, column 2", "without a unit"},
		{"x,a,b,c\n5 mm,a,b,c\n6 mm,a,b,c\n7 mm,a,b,c\n8 mm,a,b,c\n", "line 2, column 1", "without a unit"},
		{"x,y\n1,7.5\n2,lost\n3,lost\n4,lost\n5,9\n", "line 3, column 2", "--na"},
		{"x;y\n1,5;1\n2,5;2\n3.5;3\n", "line 4, column 1", "--decimal"},
		{"x\ty\n1,234\t1\n", "line 2, column 1", "--decimal"},
		{"x,y\nr1,1,2\nr2,3,4\n", "line 1", "--row-names"},
		{"x\n1,5\n2,5\n", "line 1", "--decimal"},
		{"x,y,z\n1,2\n3,4\n", "line 1", "3 names but the rows have 2"},
		{"1.5,oops,3\n1,2,3\n", "line 1", "--no-header"},
		{"0,1,2\n0.5,1.5,2.5\n", "line 1", "--header"},
		{"1,2\n1,2,3\n4,5,6\n", "line 1", "after 2 of the 3 cells"},
		{"x,y\n1,2\n3,4\n\nSource: a survey\n", "line 5", `"Source: a survey" ends`},
		{"x,y\nmm,kg\n1,2\n3,4\n", "line 2", "units"},
		{"Plots, by size\nx,y\n1,2\n3,4\n", "line 2", "--skip"},
		{"inf,2,3\n1,2,3\n4,5,6\n", "line 1, column 1", "finite"},
		{"1,#DIV/0!,3\n1,2,3\n4,5,6\n", "line 1, column 2", "not a number"},
		{"svm_type c_svc\nkernel_type rbf\n", "", "a LIBSVM model"},
		{`[{"x": 1}]`, "", "JSON"},
		{"x,y\n1,2\n3,4,5\n", "line 3, column 3", "more than the 2"},
		{"x,y\n1,a\n2,\"b\n3,c\n", "line 3, column 2", "never closed"},
		{"x,y\n1,a\n2,\"b\"c\n", "line 3, column 2", "closing quote"},
		{"x,x\n1,2\n", "line 1, column 2", "two columns"},
		{"x,y\n1,caf\xe9\n", "line 2, column 2", "UTF-8"},
		{"x\x00,\x00", "line 1", "UTF-8"},
		{identifiers, "line 2, column 1", "--ignore"},
		{"x,y\n", "", "no rows"},
		{"", "", "no rows"},
		{"PK\x03\x04", "", "save the sheet as CSV"},
		{gzipped("1,2\n3,4\n")[:20], "", "damaged"},
		{strings.Repeat("1,", 1<<20) + "1\n", "line 1", "limit of 1048576 columns"},
	} {
		if got := describe(c.text, options{}); !strings.HasPrefix(got, "in: "+c.place) || !strings.Contains(got, c.cause) {
			t.Errorf("%.40q\n got %.200s\nwant %s: … %s …", c.text, got, c.place, c.cause)
		}
	}
}

func TestStrayWordSparesOtherColumns(t *testing.T) {
	d := must(readText("x,y\n1,2\n3,oops\n5,6\n", options{}))
	if x, err := d.Numbers(0); err != nil || !slices.Equal(x, []float64{1, 3, 5}) {
		t.Errorf("got %v, %v", x, err)
	}
}

func TestTableEqualsWhatEncodingCSVWrote(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		numbers := rapid.SliceOfN(rapid.Float64(), 2, 20).Draw(t, "numbers")
		words := rapid.SliceOfN(rapid.StringMatching(`[a-cé]([a-c,;"\t\n #]{0,6}[a-c"])?`), len(numbers), len(numbers)).Draw(t, "words")
		var b strings.Builder
		w := csv.NewWriter(&b)
		w.Comma, w.UseCRLF = rapid.SampledFrom([]rune(",;\t")).Draw(t, "separator"), rapid.Bool().Draw(t, "crlf")
		records := [][]string{{"number", "word"}}
		for i, v := range numbers {
			records = append(records, []string{strconv.FormatFloat(v, 'g', -1, 64), words[i]})
		}
		must(0, w.WriteAll(records))
		want := fmt.Sprintf("number=%v word=%q", numbers, words)
		if got := describe(b.String(), options{Text: []string{"word"}, NotMissing: numbers, Footer: new(0)}); got != want {
			t.Fatalf("%q\n got %s\nwant %s", b.String(), got, want)
		}
	})
}

func TestTitleAboveOtherFormats(t *testing.T) {
	const rows, records = "1 1:0.5 2:1\n-1 2:3\n", ">a\nACGT\n>b\nACCT\n"
	for text, want := range map[string]dataset.Format{
		"Heart data\n" + rows: dataset.LIBSVM, "Heart data set\n\nExported 12:30\n" + rows: dataset.LIBSVM,
		"2 2\n" + rows: dataset.LIBSVM, "My genes\n" + records: dataset.FASTA,
	} {
		if d := must(readText(text, options{})); d.Format != want || d.Len() != 2 || !strings.Contains(strings.Join(d.Notes, ""), "title") {
			t.Errorf("%q: %d rows of %s, with notes %q", text, d.Len(), d.Format, d.Notes)
		}
	}
	// A damaged row is no title.
	for _, text := range []string{"1 1;0.5 2:1\n" + rows, "ACGT\n" + records} {
		if d, err := readText(text, options{}); err == nil && d.Format != dataset.Table {
			t.Errorf("%q: read %d rows", text, d.Len())
		}
	}
}
