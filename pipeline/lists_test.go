package pipeline_test

import (
	"bytes"
	"testing"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/pipeline"
)

func TestListInARecord(t *testing.T) {
	problem := must(pipeline.Recipe{Solver: pipeline.KRR, Target: "weight"}.Read(t.Context(), "../dataset/testdata/stones.npz"))
	m := must(pipeline.Read(bytes.NewReader(written(must(problem.Fit(t.Context()))))))
	want := must(predictText(t, m, "0.5,-1,2\n")).Answers[0].Value
	wantNear(t, "the answer", must(m.Predict(t.Context(), pipeline.Record{"X": []any{0.5, -1, 2}})).Value, want, 0)
	_, err := m.Predict(t.Context(), pipeline.Record{"X": []float32{0.5, -1}})
	wantError(t, err, `"X" must be a list of 3 numbers`)
}

func TestListStandsOnlyForPlainColumns(t *testing.T) {
	m := fitText(t, pipeline.Recipe{Solver: pipeline.KRR}, "u[0],u[1],y\n1,2,3\n2,1,5\n4,4,0\n")
	want := must(predictText(t, m, "u[1],u[0]\n2,1\n")).Answers[0].Value
	wantNear(t, "the answer", must(predictText(t, m, "y,a,b\n9,1,2\n")).Answers[0].Value, want, 0)
	for _, rows := range []string{"w[0],w[1]\n1,2\n", "a,b,c\n1,2,3\n"} {
		_, err := predictText(t, m, rows)
		wantError(t, err, `"u`)
	}
}

func TestLongerListIsRefused(t *testing.T) {
	m := fitText(t, pipeline.Recipe{Solver: pipeline.KRR}, "X[0],X[1],y\n1,2,3\n2,1,5\n4,4,0\n")
	_, err := m.PredictData(t.Context(), must(dataset.Read(t.Context(), "../dataset/testdata/stones.npz")))
	wantError(t, err, `"X" has 3 items in each row, and had 2`)
}
