package kernels_test

import (
	"bytes"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

func TestKernelsAreSavedWithModels(t *testing.T) {
	words, unseen := dataset.Strings([]string{"abab", "", "bbéa", "aaa"}), dataset.Strings([]string{"abzab"})
	edge := func(a, b int) dataset.Graph { return dataset.Graph{Labels: []int{a, b}, Edges: [][2]int{{0, 1}}} }
	images := mat.NewDense(3, 4, []float64{0, 1, 0, 1, 1, 2, 0, 1, 3, 0, 0, 2})
	for text, c := range map[string]struct{ x, z dataset.Points }{
		"normalize(spectrum(length=2)+gapweight(length=2))": {words, unseen},
		"weighted_degree*2+1":                               {words, unseen},
		"normalize(wl)*shortest_path":                       {dataset.Graphs([]dataset.Graph{edge(1, 2), edge(1, 1), {}}), dataset.Graphs([]dataset.Graph{edge(1, 9)})},
		"pyramid+chi2":                                      {images, images},
		"3*" + own.String():                                 {dataset.Items([]int{1, 2, 4}), dataset.Items([]int{7})},
	} {
		k, err := kernels.Parse(text, own)
		check(t, err)
		model, err := solvers.PCA{Kernel: k}.Fit(t.Context(), c.x)
		check(t, err)
		var file bytes.Buffer
		check(t, solvers.Write(&file, model))
		loaded, err := solvers.Read(&file, own)
		check(t, err)
		want, err := model.Transform(t.Context(), c.z)
		check(t, err)
		got, err := loaded.(*solvers.PCAModel).Transform(t.Context(), c.z)
		if check(t, err); !mat.Equal(got, want) {
			t.Errorf("%s gives %v once loaded, and %v before", text, got, want)
		}
	}
}
