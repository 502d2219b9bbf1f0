package main

import (
	"fmt"
	"math"
	"testing"
	"time"
)

// series writes 48 months of a level that grows by a hundredth each month and has a yearly cycle, with a second target and a noise.
func (f *folder) series(name string) {
	text := "month,variance,cost,level\n"
	for i := range 48 {
		level := 100 * math.Exp(0.01*float64(i)+0.2*math.Sin(2*math.Pi*float64(i)/12)+0.01*math.Sin(float64(i*i)))
		text += fmt.Sprintf("%s,%v,%.3f,%.3f\n", time.Date(2001, time.Month(1+i), 1, 0, 0, 0, 0, time.UTC).Format("Jan 2006"), 1e-4*float64(1+i%3), 5-level/100, level)
	}
	f.write(name, text)
}

func TestDates(t *testing.T) {
	f := newFolder(t)
	f.series("train.csv")
	f.wantText(f.run("fit svr train.csv --features month -o model").err, `read "month" as dates in the format %b %Y, from 2001-01-01 to 2004-12-01`)
	f.wantText(f.run("show model").out, "date, in days", "%b %Y")
	f.write("new.csv", "month\nMarch 2003\n2003-03-01\n")
	f.run("predict model new.csv -o answers.csv")
	f.run("predict model new.csv -o answers.csv") // which has the model's only feature, and is still no data to protect
	if got := table(f.read("answers.csv")); fmt.Sprint(got[0], got[1][1]) != "[prediction month]March 2003" || got[1][0] != got[2][0] {
		t.Errorf("the answers are %q", got)
	}
	f.wantText(f.try("predict model new.csv -o train.csv").err, "would be lost")
	f.run("plot model train.csv --from 2003-01-01 --to 2004 -o curve.svg")
	f.wantText(f.read("curve.svg"), ">2003-07<")
	f.wantText(f.try("plot model train.csv --to 18.5 -o curve.svg").err, "--to", "is not a date")
	f.wantText(f.try("export model -o svm").err, "has dates")
}
