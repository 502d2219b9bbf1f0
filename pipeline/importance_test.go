package pipeline_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

func importancesOf(t *testing.T, m *pipeline.Model, text string, p solvers.Permutation) *pipeline.Importances {
	d := must(m.ReadOptions(dataset.ReadOptions{Input: strings.NewReader(text)}).Read(t.Context(), "test"))
	return must(m.Importances(t.Context(), d, p))
}

func namesOf(found *pipeline.Importances) (names []string) {
	for _, f := range found.Features {
		names = append(names, f.Name)
	}
	return names
}

// The reference shuffles raw cells between records, and scores the model's answers for those.
func TestImportanceIsThatOfShuffledRecords(t *testing.T) {
	const n = 40
	records, text := flowerRecords()[:n], strings.Join(strings.SplitAfter(string(must(os.ReadFile(flowers))), "\n")[:n+2], "")
	order := rand.New(rand.NewPCG(7, 0)).Perm(n)
	for _, test := range everySolver {
		m := fitText(t, test.recipe, text)
		var details []pipeline.Detail
		if test.recipe.Solver == pipeline.OneClass {
			details = append(details, pipeline.Decision)
		}
		own := must(m.PredictRecords(t.Context(), records, details...))
		loss := func(shuffled string) float64 {
			var rows []pipeline.Record
			for i, r := range records {
				rows = append(rows, pipeline.Record{})
				for name := range r {
					if rows[i][name] = r[name]; name == shuffled {
						rows[i][name] = records[order[i]][name]
					}
				}
			}
			var wrong, squared, count float64
			for i, a := range must(m.PredictRecords(t.Context(), rows, details...)) {
				got, want := slices.Concat(a.Decision, a.Components), slices.Concat(own[i].Decision, own[i].Components)
				if test.recipe.Target == "bloom_days" {
					got, want = []float64{a.Value}, []float64{0}
					must(fmt.Sscan(records[i]["bloom_days"].(string), &want[0]))
				} else if len(got) == 0 && a.Label != records[i]["variety"] {
					wrong++
				}
				for k := range got {
					squared, count = squared+square(got[k]-want[k]), count+1
				}
			}
			return wrong/n + math.Sqrt(squared/max(count, 1))
		}
		found := importancesOf(t, m, text, solvers.Permutation{Repeats: 1, Seed: 7})
		if len(found.Features) != len(m.Info().Features) || found.OwnAnswers != (m.Info().Solver == pipeline.PCA || details != nil) {
			t.Errorf("%s gives %+v", test.recipe.Solver, found)
		}
		for j, f := range found.Features {
			if wantNear(t, fmt.Sprint(test.recipe.Solver, " ", f.Name), f.Mean, loss(f.Name)-loss(""), 1e-9); j > 0 && f.Mean > found.Features[j-1].Mean {
				t.Errorf("%s is out of order", f.Name)
			}
		}
	}
}

func TestImportanceInOtherFormats(t *testing.T) {
	const bySecond = "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho 0\nlabel 1 -1\nnr_sv 1 1\nSV\n1 2:1\n-1 2:-1\n"
	m := must(pipeline.Read(strings.NewReader(bySecond)))
	rows := strings.Repeat("1 1:3 2:1\n-1 2:-1 5:2\n", 6)
	for _, test := range []struct {
		text   string
		metric solvers.Metric
		own    bool
	}{
		{rows + "7 2:1\n", solvers.ByAUC, false}, {strings.ReplaceAll(rows, "-1 2", "1 2"), "", true},
	} {
		found := importancesOf(t, m, test.text, solvers.Permutation{Metric: test.metric})
		if f := found.Features; !slices.Equal(namesOf(found), []string{"2", "1", "5"}) || f[0].Mean < 0.2 || f[1].Mean != 0 || found.Rows != 12 || found.OwnAnswers != test.own {
			t.Errorf("got %+v", found)
		}
	}
	aligned := strings.Repeat(">a\nCCAC\n>b\nCCTC\n", 6)
	m = fitText(t, pipeline.Recipe{Solver: pipeline.SVC, Kernel: kernels.Spectrum{Length: 2}}, aligned)
	for text, want := range map[string]string{aligned: "position 3", aligned + ">a\nCCACC\n": "sequence"} {
		if f := importancesOf(t, m, text, solvers.Permutation{}).Features[0]; f.Name != want || f.Mean < 0.2 {
			t.Errorf("the first is %+v, want %s", f, want)
		}
	}
}

func TestImportanceByLogLoss(t *testing.T) {
	text := strings.Join(rareClass(20), "")
	for _, r := range []pipeline.Recipe{{Solver: pipeline.Logistic}, {Solver: pipeline.GP, NoOptimize: true, Noise: new(0.5)}} {
		m, want := fitText(t, r, text), 0.0
		if r.Solver == pipeline.GP {
			b := must(predictText(t, m, text, pipeline.Std))
			for i, a := range b.Answers {
				want += math.Log(2*math.Pi*a.StdY*a.StdY)/2 + square((b.Targets[i]-a.Value)/a.StdY)/2
			}
		} else {
			for i, a := range must(predictText(t, m, text, pipeline.Probabilities)).Answers {
				want -= math.Log(a.Probabilities[i%4/3])
			}
		}
		wantNear(t, "the loss", importancesOf(t, m, text, solvers.Permutation{Metric: solvers.ByLogLoss}).Score, want/20, 1e-9)
	}
}
