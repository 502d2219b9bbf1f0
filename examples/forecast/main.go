// Forecast fits a trend and a season to all but the last two years of a monthly series,
// and predicts those. Its argument is a table of dates and values. It writes forecast.png.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"os"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/tool/figure"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/pipeline"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: forecast TABLE")
	}
	if err := run(context.Background(), os.Stdout, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

// unseen is the number of months that the fit is not shown.
const unseen = 24

func fit(ctx context.Context, path string) (*pipeline.Model, error) {
	kernel, fixed, err := kernels.ParseFixed("linear() + matern() + rbf()*periodic(period=fixed(365.25))")
	if err != nil {
		return nil, err
	}
	recipe := pipeline.Recipe{Solver: pipeline.GP, Kernel: kernel, Fixed: fixed, LogTarget: true, Reading: dataset.ReadOptions{Footer: new(unseen)}}
	problem, err := recipe.Read(ctx, path)
	if err != nil {
		return nil, err
	}
	return problem.Fit(ctx)
}

func run(ctx context.Context, out io.Writer, path string) error {
	model, errFit := fit(ctx, path)
	data, errRead := dataset.Read(ctx, path)
	if err := errors.Join(errFit, errRead); err != nil {
		return err
	}
	days, errDates := data.Dates(0, "")
	batch, errPredict := model.PredictData(ctx, data, pipeline.Band)
	if err := errors.Join(errDates, errPredict); err != nil {
		return err
	}

	points := figure.Points{X: days, Y: batch.Targets, Class: make([]int, len(days)), Classes: []string{"fitted", "unseen"}}
	line, band := figure.Line{Name: "forecast", X: days}, figure.Band{Name: "95% band", X: days}
	inside, missed := 0, 0.0
	for i, a := range batch.Answers {
		line.Y, band.Low, band.High = append(line.Y, a.Value), append(band.Low, a.Lower), append(band.High, a.Upper)
		if y := batch.Targets[i]; i >= len(days)-unseen {
			points.Class[i], missed = 1, missed+math.Abs(a.Value/y-1)
			if a.Lower <= y && y <= a.Upper {
				inside++
			}
		}
	}
	fmt.Fprintf(out, "log likelihood %.1f\n", *model.Info().LogLikelihood)
	fmt.Fprintf(out, "%d of %d unseen months are in the band, with a mean error of %.1f%%\n", inside, unseen, 100*missed/unseen)
	axes := figure.Axes{Title: "A forecast of two years", Y: model.Info().Target, XDates: true}
	return figure.Save("forecast.png", 1, figure.Curve{Axes: axes, Points: points, Lines: []figure.Line{line}, Bands: []figure.Band{band}})
}
