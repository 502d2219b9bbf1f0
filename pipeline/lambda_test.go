package pipeline_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

// noisyLine returns points near y = x/unit, and their rows as text.
func noisyLine(n int, unit float64) (x, y []float64, rows []string) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range n {
		v := random.NormFloat64()
		x, y = append(x, v*unit), append(y, v+2*random.NormFloat64())
		rows = append(rows, fmt.Sprintf("%v,%v\n", x[i], y[i]))
	}
	return x, y, rows
}

func TestAutoLambdaIsTheBestByLeavingOneOut(t *testing.T) {
	for _, unit := range []float64{1, 1e5} {
		x, y, rows := noisyLine(30, unit)
		// Ridge regression through the origin has the slope Σxy/(Σx² + λ).
		leftOut := func(lambda float64) (squared float64) {
			for i := range x {
				xy, xx := 0.0, lambda
				for j := range x {
					if j != i {
						xy, xx = xy+x[j]*y[j], xx+x[j]*x[j]
					}
				}
				squared += square(y[i]-x[i]*xy/xx) / float64(len(x))
			}
			return squared
		}
		m := fitText(t, pipeline.Recipe{Solver: pipeline.KRR, Kernel: kernels.Linear{}, Scale: pipeline.None, AutoLambda: true}, strings.Join(rows, ""))
		lambda, step := m.Info().Settings["lambda"], math.Pow(10, 0.25)
		wantNear(t, "the error", slices.Min(m.Fitted().(*solvers.KRRModel).LeaveOneOutErrors()), leftOut(lambda), 1e-9)
		if leftOut(lambda) > min(leftOut(lambda*step), leftOut(lambda/step)) {
			t.Errorf("in units of %v, a neighbour of λ = %v is better", unit, lambda)
		}
	}
}

func TestAutoLambdaLeavesCopiesOutTogether(t *testing.T) {
	_, _, rows := noisyLine(20, 1)
	r := pipeline.Recipe{Solver: pipeline.KRR, Kernel: kernels.RBF{Gamma: 30}, AutoLambda: true}
	twice := strings.Repeat(strings.Join(rows, ""), 2)
	m := fitText(t, r, twice)
	lambda := m.Info().Settings["lambda"]
	if once := fitText(t, r, strings.Join(rows, "")).Info().Settings["lambda"]; lambda < once {
		t.Errorf("λ is %v, and %v without the copies", lambda, once)
	}
	r.AutoLambda, r.Lambda = false, &lambda
	at := pipeline.Record{"1": 0.3}
	wantAnswer(t, must(m.Predict(t.Context(), at)), must(fitText(t, r, twice).Predict(t.Context(), at)))
}

func TestEachFoldChoosesItsOwnLambda(t *testing.T) {
	x, _, rows := noisyLine(30, 1)
	for _, solver := range []pipeline.Solver{pipeline.KRR, pipeline.Spline} {
		r := pipeline.Recipe{Solver: solver, AutoLambda: true}
		v := must(must(read(t, r, strings.Join(rows, ""))).CrossValidate(t.Context(), pipeline.Folds{Count: 2, TimeOrdered: true}))
		for f, first := range []int{10, 20} {
			m := fitText(t, r, strings.Join(rows[:first], ""))
			wantNear(t, "λ", v.Chosen[f]["lambda"], m.Info().Settings["lambda"], 1e-9)
			wantAnswer(t, v.Answers[first-10], must(m.Predict(t.Context(), pipeline.Record{"1": x[first]})))
		}
	}
}

func TestAutoLambdaScoresEveryCopysOwnTarget(t *testing.T) {
	x, y, _ := noisyLine(40, 1)
	var rows string
	for i := range y {
		rows += fmt.Sprintf("%v,%v\n", x[i%20], y[i])
	}
	r := pipeline.Recipe{Solver: pipeline.KRR, Kernel: kernels.Linear{}, Scale: pipeline.None, AutoLambda: true}
	p := must(read(t, r, rows))
	held := must(p.Tune(t.Context(), pipeline.Search{Holdout: 0.3, Folds: pipeline.Folds{Count: 2, TimeOrdered: true}}))
	for _, v := range []*pipeline.Validation{must(p.CrossValidate(t.Context(), pipeline.Folds{Count: 2})), &held.Validation, held.Test} {
		squared := 0.0
		for i, answer := range v.Answers {
			squared += square(answer.Value-v.Truth[i].Value) / float64(len(v.Answers))
		}
		wantNear(t, "the RMSE", v.Scores.RMSE, math.Sqrt(squared), 1e-9)
	}

	info, squared := must(p.Fit(t.Context())).Info(), 0.0
	for i := range y {
		xy, xx := 0.0, info.Settings["lambda"]
		for j := range y {
			if j%20 != i%20 {
				xy, xx = xy+x[j%20]*y[j], xx+square(x[j%20])
			}
		}
		squared += square(y[i]-x[i%20]*xy/xx) / float64(len(y))
	}
	wantNear(t, "the leave-one-out RMSE", info.LeaveOneOutRMSE, math.Sqrt(squared), 1e-9)
}
