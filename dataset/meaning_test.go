package dataset_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/dataset"
)

// These tests are of files that could be read in a way that their authors did not mean.

func wantColumns(t *testing.T, text string, o options, want string) {
	t.Helper()
	if got := describe(text, o); got != want {
		t.Errorf("%.200q\n got %.300s\nwant %.300s", text, got, want)
	}
}

func wantRefusal(t *testing.T, text string, o options, place, cause string) {
	t.Helper()
	if got := describe(text, o); !strings.HasPrefix(got, "in: "+place) || !strings.Contains(got, cause) {
		t.Errorf("%.200q\n got %.300s\nwant %s: … %s …", text, got, place, cause)
	}
}

// rows returns n lines, each from its number.
func rows(n int, line func(i int) string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(line(i) + "\n")
	}
	return text.String()
}

// wobble is a number between −1 and 1 that follows no pattern in i.
func wobble(i int) float64 { return math.Sin(float64(i*i + 1)) }

func TestLinesThatBeginWithAHash(t *testing.T) {
	for _, text := range []string{"id,a\n1,2\n#3,6\n4,8\n", "c,x\nred,1\n#red,2\nblue,3\n", "c,x\nred,1\n# pink,2\nblue,3\n"} {
		wantRefusal(t, text, options{}, "line 3", "--no-comments")
		for choice, want := range map[dataset.Choice]int{dataset.Yes: 2, dataset.No: 3} {
			if got := must(readText(text, options{Comments: choice})).Len(); got != want {
				t.Errorf("%q: %d rows, want %d", text, got, want)
			}
		}
	}
	wantColumns(t, "text\ngood day\n#bad day\n", options{Header: dataset.Yes}, `text=["good day" "#bad day"]`)
	wantColumns(t, "x,y\n1,2\n# checked,\n3,4\n", options{}, "x=[1 3] y=[2 4]")
	wantColumns(t, "1 2 3\n#run 2 follows\n4 5 7\n", options{}, "1=[1 4] 2=[2 5] 3=[3 7]")
	wantColumns(t, "#tag,p\nday,p\nnight,p\n", options{}, `1=["#tag" "day" "night"] 2=["p" "p" "p"]`)
}

func TestEmptyRowsKeepTheirPlace(t *testing.T) {
	wantColumns(t, "x,y\n,\n1,2\n,\n3,4\n,\n", options{}, "x=[NaN 1 NaN 3] y=[NaN 2 NaN 4]")
	wantColumns(t, "x,y\n-,\n1,2\n-,-\n", options{}, "x=[1 NaN] y=[2 NaN]") // the first is a row of units
	wantColumns(t, "x\tc\ty\n1\t\t2\n3\t\t4\n", options{}, "x=[1 3] c=[NaN NaN] y=[2 4]")
	wantColumns(t, ",\n1,2\n", options{}, "1=[NaN 1] 2=[NaN 2]")
	wantColumns(t, "x\n1\n\n3\n4\n\n", options{}, "x=[1 NaN 3 4]")
	wantColumns(t, "x\n\n1\n\n3\n\n4\n", options{}, "x=[1 3 4]") // double spacing

	const run = 400_000 // rows that fill several chunks
	empty := strings.Repeat(",\n", run)
	d := must(readText("x,y\n1,2\n"+empty+"3,5\n"+empty, options{}))
	if _, y, err := d.XY(); d.Len() != run+2 || d.Where(run+1) != fmt.Sprint("in: line ", run+3) || !slices.Equal(y, []float64{2, 5}) {
		t.Errorf("%d rows, with the targets %v: %v", d.Len(), y, err)
	}
}

func TestQuotesBetweenTabs(t *testing.T) {
	chosen := options{Text: []string{"note"}}
	wantColumns(t, "note\tn\n\"brass tap\t1\nred\t2\na pipe of 12\"\t3\n", chosen, `note=["\"brass tap" "red" "a pipe of 12\""] n=[1 2 3]`)
	wantColumns(t, "n\tnote\n1\t\"open\n2\tshut\"\n3\t\"Red\" paint\n4\t\"quoted\"\n", chosen, `n=[1 2 3 4] note=["\"open" "shut\"" "\"Red\" paint" "quoted"]`)
	wantColumns(t, "n\tnote\n1\t\"two\nlines\"\n2\t\"a\tb\"\n", chosen, `n=[1 2] note=["two\nlines" "a\tb"]`)

	wantColumns(t, "y\tnote\np\t\"Dear Bo,\n\tThanks\"\nq\t\"a\nb\tc\"\n", chosen, `y=["p" "q"] note=["Dear Bo,\n\tThanks" "a\nb\tc"]`)
	wantColumns(t, "note\ty\n\"tap\tp\n12\"\tq\nred\tq\n", chosen, `note=["\"tap" "12\"" "red"] y=["p" "q" "q"]`)

	const n = 100_000
	notes := []string{"\"open", "plain", "12\"", "\"two\nlines\"", "plain"}
	d := must(readText("n\tnote\n"+rows(n, func(i int) string { return fmt.Sprintf("%d\t%s", i, notes[i%5]) }), chosen))
	if last := must(d.Text(1))[d.Len()-5:]; d.Len() != n || !slices.Equal(last, []string{"\"open", "plain", "12\"", "two\nlines", "plain"}) {
		t.Errorf("%d rows, which end with %q", d.Len(), last)
	}
}

func TestLongQuotedCellNearTheTop(t *testing.T) {
	for _, line := range []string{"some words", "1 2 3", "a;b;c", "x,y"} {
		cell := strings.Repeat(line+"\n", 900<<10/len(line)) + "end"
		d := must(readText("n,note,y\n1,\""+cell+"\",a\n2,short,b\n3,short,a\n", options{}))
		if !slices.Equal(d.Names(), []string{"n", "note", "y"}) || d.Len() != 3 || must(d.Text(1))[0] != cell {
			t.Errorf("%q: %d rows under %.50q", line, d.Len(), d.Names())
		}
	}
}

func TestNumbersAsHeader(t *testing.T) {
	for _, text := range []string{
		"0,1\n" + rows(20, func(i int) string { return fmt.Sprintf("%.3f,%.2f", wobble(i), 100+wobble(i+50)) }),
		"0,1\n" + rows(20, func(i int) string { return fmt.Sprintf("%.3f,%.3f", wobble(i), 2*wobble(i+50)) }),
		"0,1,2\n" + rows(20, func(i int) string { return fmt.Sprintf("%.0f,%.0f,%d", 60+30*wobble(i), 60+30*wobble(i+50), 200+i*i) }),
		"0,1,2\n" + rows(20, func(i int) string { return fmt.Sprintf("%.1f,%.1f,%c", wobble(i), wobble(i+50), 'a'+i%2) }),
		"400,410,420\n" + rows(20, func(i int) string { return fmt.Sprintf("%.2f,%.2f,%.2f", wobble(i), wobble(i+50), wobble(i+99)) }),
		"1,2,3\n" + rows(20, func(i int) string { return fmt.Sprintf("%.2f,%.2f,%.2f", wobble(i), wobble(i+50), wobble(i+99)) }),
	} {
		wantRefusal(t, text, options{}, "line 1", "--header")
	}
	for text, header := range map[string]bool{
		rows(20, func(i int) string { return fmt.Sprintf("%g,%g", float64(i)/8, math.Exp(float64(i)/8)) }):               false,
		rows(20, func(i int) string { return fmt.Sprintf("%d,%d", i%2, 1-i/2%2) }):                                       false,
		"0,1,2,3,4\n" + rows(20, func(i int) string { return strings.Repeat(fmt.Sprintf("%.2f,", wobble(i)), 4) + "7" }): true,
	} {
		if d := must(readText(text, options{})); d.Header != header || d.Len() != 20 {
			t.Errorf("%.40q: %d rows", text, d.Len())
		}
	}
}

func TestNoNumberIsOffByAThousand(t *testing.T) {
	for text, place := range map[string]string{
		"x;y\n1;900\n2;1.000\n":                                    "line 3, column 2",
		"x;y\n1.234;1\n12.500;2\n":                                 "line 2, column 1",
		"x\ty\n1\t900\n2\t1.000\n":                                 "line 3, column 2",
		"x,y\n1,90\n2,1.070\n":                                     "line 3, column 2",
		"x;y\n1.5;900\n2;1.060\n":                                  "line 3, column 2",
		"x;y\n1;900\n2;1,000\n":                                    "line 3, column 2",
		"v;y\nv1.5;900\nv2;1.000\n":                                "line 3, column 2",
		"x\ty\n" + strings.Repeat("1\t900\n", 5000) + "2\t1.000\n": "line 5002, column 2",
		"x\ty\n" + strings.Repeat("1\t1.200\n", 5000) + "2\t900\n": "line 5002, column 2",
	} {
		wantRefusal(t, text, options{}, place, "--decimal")
	}
	wantColumns(t, "x;y\n1;900\n2;1.000\n", options{Decimal: ','}, "x=[1 2] y=[900 1000]")
	wantColumns(t, "x;y\n1.5;900\n2;1.125\n", options{}, "x=[1.5 2] y=[900 1.125]")
	wantColumns(t, "x,y\n200,1\n1.125,2\n", options{}, "x=[200 1.125] y=[1 2]")
	wantColumns(t, "x,y\n1.234,1\n12.500,2\n", options{}, "x=[1.234 12.5] y=[1 2]")
}

func TestCodesForMissing(t *testing.T) {
	ratings := "x\n" + rows(10, func(i int) string { return fmt.Sprint(1 + i%5) })
	for _, code := range []string{"-9999", "99", "999.9", "-9", "9.96921e36", "-999.25", "9998\n9999"} {
		wantRefusal(t, ratings+code+"\n", options{}, "line 12, column 1", "--not-na")
	}
	wantColumns(t, "x\n315\n-99.99\n316\n-99.99\n", options{}, "x=[315 NaN 316 NaN]")
	wantColumns(t, "x\n315\n-99.99\n316\n-99.99\n", options{NotMissing: []float64{-99.99}}, "x=[315 -99.99 316 -99.99]")
	wantColumns(t, "x\n99\n50\n98\n", options{}, "x=[99 50 98]")
	wantColumns(t, "x\n-150\n-99\n20\n", options{}, "x=[-150 -99 20]")
	wantRefusal(t, "x,y\n1,-200\n-99,-99\n-99,100\n2,0\n", options{}, "line 3, column 1", "--na") // it is real in y
	wantRefusal(t, "1.5 1:1\n-9999 1:2\n2.5 1:3\n", options{}, "line 2", "--na")
	wantRefusal(t, "age\n18\n65\n40\n30\n50\n99\n99\n99\n", options{}, "line 7", "--na=99")
	wantRefusal(t, "1 1:1\n2 1:-9999\n", options{}, "line 2", "feature 1")
	if x, y, err := must(readText("1.5 1:1\n-999 1:2\n-999 1:3\n2.5 1:4\n", options{})).XY(); err != nil || !slices.Equal(y, []float64{1.5, 2.5}) || must(dataset.Dense(x)).At(1, 0) != 4 {
		t.Errorf("got %v, %v", y, err)
	}
}

func TestSummaryRows(t *testing.T) {
	const body, want = "c,x,y\na,1,3\nb,2,4\na,6,2\n", `c=["a" "b" "a"] x=[1 2 6] y=[3 4 2]`
	for _, footer := range []string{"Total,,9\n", "Mean,3,3\n", "Mean value,3.01,2.99\n", "Max,6,4\nMin,1,2\n", ",,\nTOTAL:,9,9\nAverage,3.0,3.0\nMax,6,4\n,,\n"} {
		wantColumns(t, body+footer, options{}, want)
	}
	wantColumns(t, "id,y\n1,3\n2,4\n3,2\nTotal,9\n", options{}, "id=[1 2 3] y=[3 4 2]")
	wantColumns(t, body+"\nSource: a survey\n\n", options{Footer: new(1)}, want)
	wantColumns(t, body+"Total,9,9\n", options{Footer: new(0)}, `c=["a" "b" "a" "Total"] x=[1 2 6 9] y=[3 4 2 9]`)
	wantColumns(t, "c,x\ngood,1\nAverage,2\npoor,3\nAverage,2\n", options{}, `c=["good" "Average" "poor" "Average"] x=[1 2 3 2]`)
	wantColumns(t, "c,x\nAnn,1\nBo,2\nMax,7\n", options{}, `c=["Ann" "Bo" "Max"] x=[1 2 7]`)

	wantRefusal(t, body+",9,9\n", options{}, "line 5", "--footer 1")
	wantRefusal(t, body+"Median,2,3.5\n", options{}, "line 5", "--footer 0")
	wantRefusal(t, body+"Subtotal,9,9\nb,1,1\n", options{}, "line 5", "totals")
	wantRefusal(t, body+"North total,9,9\nb,1,1\n", options{}, "line 5", "totals")
	wantRefusal(t, "c,x,y\nWorld,36,36\n"+strings.Repeat(body[6:], 4), options{}, "line 2", "totals")
	wantRefusal(t, "c,x,y\nTotal,9,9\n"+body[6:], options{}, "line 2", "totals")
	wantRefusal(t, "x,y\n"+rows(12, func(i int) string { return fmt.Sprintf("%d,%d", i, i*i) })+"5.5,42.17\n", options{}, "line 14", "--footer 1")

	design := strings.Repeat("-1,-1,9.5\n-1,1,9.9\n1,-1,10.1\n1,1,10.5\n", 3) + "0,0,10.001\n"
	if n := must(readText(design, options{})).Len(); n != 13 {
		t.Errorf("%d rows of a design with a centre point", n)
	}
	long := "c,x\n" + strings.Repeat("a,0.333\n", 100_000) + "Grand total:,33300\nMean,0.333\n"
	for _, o := range []options{{}, {Footer: new(2)}} {
		if n := must(readText(long, o)).Len(); n != 100_000 {
			t.Errorf("%d rows", n)
		}
	}
}

func TestEveryBadColumnIsReported(t *testing.T) {
	_, _, err := must(readText("a,b,c,y\n1,2,3,4\n5kg,2,oops,x\n1,2,3,4\n", options{})).XY()
	for _, column := range []string{`"a"`, `"c"`, `"y"`} {
		if err == nil || !strings.Contains(err.Error(), column) {
			t.Errorf("no %s in %v", column, err)
		}
	}
}

func TestChosenTextIsExactlyAsWritten(t *testing.T) {
	wantColumns(t, "c,x\nNA,1\n3.10,2\n,3\nnull,4\n", options{Text: []string{"c"}}, `c=["NA" "3.10" "" "null"] x=[1 2 3 4]`)
	wantColumns(t, "1,2\n3,4\n", options{Columns: []string{"a", "b"}}, "a=[1 3] b=[2 4]")
}

func TestNoImageIsPassedOver(t *testing.T) {
	picture := greyPNG(2, 0, 1, 2, 3)
	for name, want := range map[string]string{"b/1.pgm": "no readable image", "b/1.dat": "no readable image", "a/2.heic": "no readable image", "a/more/1.png": "within the class"} {
		if _, err := dataset.Read(t.Context(), folderOf(t, map[string]string{"a/1.png": picture, name: picture})); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestGraphsAsOtherProgramsSaveThem(t *testing.T) {
	d := must(dataset.Read(t.Context(), folderOf(t, map[string]string{
		"G_graph_indicator.txt": "1.0e+00\n1.0e+00\n", "G_A.txt": "\"2\",\"1.0\"\n,\n", "G_node_labels.txt": "\"7\"\n8.0\n",
	})))
	if got := fmt.Sprint(d.Points); got != "[{[7 8] [[0 1]]}]" {
		t.Errorf("got %s", got)
	}
}

func TestColumnsAreFoundInAnyCase(t *testing.T) {
	d := must(readText("X,PRICE,Kind,KIND\n1,2,3,4\n", options{}))
	for name, want := range map[string]int{"price": 1, "KIND": 3, "kind": -1, "x": -1} {
		if j, err := d.Column(name); (err != nil) != (want < 0) || err == nil && j != want {
			t.Errorf("%s is column %d: %v", name, j, err)
		}
	}
}
