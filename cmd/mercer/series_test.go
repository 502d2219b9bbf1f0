package main

import (
	"fmt"
	"math"
	"testing"
	"time"
)

// series writes to train.csv 48 months of a level that grows by a hundredth each month and has a yearly cycle, with a second target and a noise.
func (f *folder) series() {
	text := "month,variance,cost,level\n"
	for i := range 48 {
		level := 100 * math.Exp(0.01*float64(i)+0.2*math.Sin(2*math.Pi*float64(i)/12)+0.01*math.Sin(float64(i*i)))
		text += fmt.Sprintf("%s,%v,%.3f,%.3f\n", time.Date(2001, time.Month(1+i), 1, 0, 0, 0, 0, time.UTC).Format("Jan 2006"), 1e-4*float64(1+i%3), 5-level/100, level)
	}
	f.write("train.csv", text)
}

func TestDates(t *testing.T) {
	f := newFolder(t)
	f.series()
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

func TestSeveralLogTargets(t *testing.T) {
	f := newFolder(t)
	f.series()
	const flags = " train.csv --target level,cost --features month --log-target --kernel rbf(lengthscale=90) --noise 0.01 --no-optimize"
	f.run("fit gp" + flags + " -o model")
	f.wantText(f.run("show model").out, "level, cost", "log target")
	r := f.run("predict model train.csv --std")
	f.wantText(r.out, "prediction_level,prediction_cost,std_level,std_y_level,lower_level,upper_level,std_cost,std_y_cost,lower_cost,upper_cost,month\n")
	f.wantText(r.err, "level: rmse=", "cost: rmse=")
	first := table(r.out)[1]
	f.wantNear("the first level", number(first[0]), 100, 2)
	f.wantNear("the first cost", number(first[1]), 4, 0.02)
	f.wantNear("the middle of the band", math.Sqrt(number(first[8])*number(first[9])), number(first[1]), 1e-9)
	for k, target := range f.json("cv gp" + flags + " -o held.csv")["targets"].([]any) {
		mae := 0.0
		for _, row := range table(f.read("held.csv"))[1:] {
			mae += math.Abs(number(row[k])-number(row[2+k])) / 48
		}
		f.wantNear("a target's MAE", object(target.(map[string]any)).number("mae"), mae, 1e-9)
	}
	f.wantText(f.read("held.csv"), "prediction_level,prediction_cost,truth_level,truth_cost,row\n")
	f.run("plot model train.csv --target cost -o cost.svg")
	f.wantText(f.read("cost.svg"), ">cost<", ">3.6<")
	f.wantText(f.try("plot model train.csv --target price -o cost.svg").err, `no target "price"`)
}

func TestTerms(t *testing.T) {
	f := newFolder(t)
	f.series()
	f.run("fit gp train.csv --ignore cost --noise-column variance --noise 0 --log-target --no-optimize -o model --kernel rbf(lengthscale=5000)+0.1*periodic(period=365.25)")
	f.stdin = "2005-04-01\n" // 51 months on, at the top of the cycle
	r := f.run("predict model - --terms --std")
	f.wantText(r.out, "prediction,std,std_y,lower,upper,term1,std_term1,term2,std_term2,month\n")
	f.wantText(r.err, "term2 is 0.1*periodic(")
	row := table(r.out)[1]
	f.wantNear("the forecast", number(row[0]), 100*math.Exp(0.51+0.2), 4)
	f.wantNear("the product of the terms", number(row[5])*number(row[7]), number(row[0]), 1e-9)
	f.run("plot model train.csv --terms -o terms.svg")
	f.wantText(f.read("terms.svg"), "fitted curve", "term1: rbf(lengthscale=5000)", "factor on level")
}

func TestKernelOnNamedColumns(t *testing.T) {
	f := newFolder(t)
	f.write("train.csv", "day,load,y\n2021-01-01,5,1\n2021-01-03,7,2\n")
	r := f.run("gram train.csv --target y --kernel on([day],rbf(lengthscale=2))")
	f.wantText(r.err, `no part of the kernel uses "load"`)
	f.wantNear("k of two days", number(table(r.out)[0][1]), math.Exp(-0.5), 1e-12)
	f.run("fit svr train.csv --kernel on([2,1],rbf(lengthscale=2)) -o model")
	f.wantText(f.run("show model").out, "on([load,day],rbf(lengthscale=2))")
	if r := f.try("fit svr train.csv --kernel on([y],rbf()) -o model"); r.code != 2 {
		t.Errorf("a kernel on the target gives exit code %d: %s", r.code, r.err)
	}
}
