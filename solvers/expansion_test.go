package solvers

import (
	"os"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func TestReleasedLinearModelsPredictThroughTheirWeights(t *testing.T) {
	for name, linear := range map[string]bool{"svr_linear": true, "svr_dense": false} {
		file, err := os.Open("testdata/format1/" + name + ".model")
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		model, err := Read(file)
		if err != nil {
			t.Fatal(err)
		}
		m := model.(*SVRModel)
		_, d := m.SupportVectors().Dims()
		if _, err := m.Predict(t.Context(), mat.NewDense(1, d, nil)); err != nil {
			t.Fatal(err)
		}
		if got := m.exact.blocks[0].collapsed.Load() != nil; got != linear {
			t.Errorf("whether %s has weights is %t", name, got)
		}
	}
}
