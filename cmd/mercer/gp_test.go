package main

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

func TestGPSearchFlags(t *testing.T) {
	f := newFolder(t)
	f.series()
	const fit = "fit gp train.csv --features month -o model "
	o := f.json(fit + "--bounds noise=50:,rbf.lengthscale=:900 --prior scale=lognormal(70,0.0001) --prior rbf.lengthscale=Gamma(2,0.01) --restarts 2")
	f.wantNear("the noise", o.number("noise"), 50, 1e-9)
	f.wantText(fmt.Sprint(o["kernel"], o["warning"]), "70.0", "noise ended at the lower bound")
	for flags, cause := range map[string]string{
		"--bounds noise=3:1": "leaves no value", "--bounds noise=:": "numbers for its ends", "--bounds noise=1:2:log": "only NAME=LOW:HIGH",
		"--prior noise=normal(1,2)": "lognormal(MEDIAN,SIGMA)", "--prior noise=gamma(0,2)": "two positive numbers", "--restarts 99999": "--restarts",
	} {
		r := f.try(fit + flags)
		if f.wantText(r.err, cause); r.code != 2 {
			t.Errorf("%s: exit %d", flags, r.code)
		}
	}
}

func TestGPC(t *testing.T) {
	f := newFolder(t)
	const flags = " @ --features petal_mm,stem_cm --kernel fixed(20)*rbf() -o model"
	given, found := f.json("fit gpc"+flags+" --no-optimize", flowers), f.json("fit gpc"+flags+" --local", flowers)
	f.wantAtLeast("the gain", found.number("log_marginal_likelihood")-given.number("log_marginal_likelihood"), 0.1)
	f.wantText(fmt.Sprint(found["kernel"]), "20*rbf")
	r := f.run("predict model @ --proba --std", flowers)
	f.wantText(r.out, "prediction,latent_amber,std_amber,latent_blush,std_blush,")
	for _, row := range table(r.out)[1:] {
		f.wantNear("the sum of the probabilities", number(row[7])+number(row[8])+number(row[9]), 1, 1e-12)
	}
	f.run("plot model @ -o model.svg", flowers)
}

func TestApproxReportsItsChoices(t *testing.T) {
	f := newFolder(t)
	var text strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&text, "%v,%v\n", math.Sqrt(float64(i)), math.Sin(math.Sqrt(float64(i)))+0.1*math.Sin(float64(i*i)))
	}
	f.write("train.csv", text.String())
	f.run("fit gp train.csv --method approx --memory 12MiB -o model")
	o := f.json("show model")
	if f.wantNear("the noise", o.number("noise"), 0.004, 0.002); o["method"] != "approx" || !(o.number("subset") > 100 && o.number("centers") > 50 && o.number("calibration") > 0) {
		t.Errorf("the model is %v", o)
	}
}
