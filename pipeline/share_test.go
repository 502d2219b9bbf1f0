package pipeline_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/cluster/clustertest"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

func sharedFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "data")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// onShares returns what work makes of a file's problem on each of some ranks, and rank 0's error.
func onShares[T any](ranks int, r pipeline.Recipe, path string, work func(context.Context, *pipeline.Problem) (T, error)) ([]T, error) {
	results, errs := clustertest.Each(ranks, func(g *cluster.Group) (none T, err error) {
		r := r
		r.Options.Cluster, r.Options.Threads = g, 1
		p, err := r.Read(context.Background(), path)
		if err != nil {
			return none, err
		}
		return work(context.Background(), p)
	})
	for _, err := range errs {
		if fmt.Sprint(err) != fmt.Sprint(errs[0]) {
			return nil, fmt.Errorf("the ranks disagree: %q", errs)
		}
	}
	return results, errs[0]
}

// driftingTable has rows whose every column changes from the first share to the last.
func driftingTable(n int) string {
	return "id,code,order,day,x,gappy,kind,place,same,w,class,y\n" + rows(n, func(i int) string {
		gappy, y := fmt.Sprintf("%.4f", wobble(3*i)+float64(i)/50), fmt.Sprintf("%.4f", 3+wobble(i)+float64(i)/99)
		if i%11 == 5 {
			gappy = "NA"
		}
		if i < n/3 && i%4 > 0 {
			y = ""
		}
		class := []string{"low", "High", "high"}[min(2, int(1.1+wobble(i)+float64(i)/float64(n)))]
		if i == n-5 {
			class = "rare"
		}
		return fmt.Sprintf("%d,S%03d,%d,2021-03-%02d,%.4f,%s,%s,%s,yes,%d,%s,%s",
			i, i, i*7%n, 1+i*27/n, wobble(i), gappy, []string{"Red", "red", "blue", "", "green"}[i*5/n], []string{"NA", "DE", "FR"}[i*3/n], 1+i%3, class, y)
	})
}

func TestSharesGiveTheModelOfOneMachine(t *testing.T) {
	const n = 120
	table, tiny := driftingTable(n), "x,z,y\n1,4,\n2,1,5\n4,2,3\n"
	vectors := rows(n, func(i int) string { return fmt.Sprintf("%.3f %d:%.3f", wobble(i), 1+i/20, wobble(i+1)) })
	for name, c := range map[string]struct {
		r    pipeline.Recipe
		text string
	}{
		"krr":           {pipeline.Recipe{Solver: pipeline.KRR, Weights: "w", LogTarget: true}, table},
		"gp":            {pipeline.Recipe{Solver: pipeline.GP, NoiseColumn: "w", NoOptimize: true, Scale: pipeline.Range}, table},
		"approx":        {pipeline.Recipe{Solver: pipeline.GP, Method: solvers.Approx, NoOptimize: true, Ignore: []string{"w"}}, table},
		"logistic":      {pipeline.Recipe{Solver: pipeline.Logistic, Target: "class", Balanced: true}, table},
		"an empty rank": {pipeline.Recipe{Solver: pipeline.KRR, Kernel: kernels.RBF{Gamma: 1}}, tiny},
		"two targets":   {pipeline.Recipe{Solver: pipeline.KRR, Target: "y,z"}, tiny},
		"a side file":   {pipeline.Recipe{Solver: pipeline.KRR, Scale: pipeline.Standard, Weights: sharedFile(t, rows(n, func(i int) string { return fmt.Sprint(i / 40) }))}, vectors},
		"sequences":     {pipeline.Recipe{Solver: pipeline.KRR, Sequence: "s"}, "s,y\n" + rows(9, func(i int) string { return fmt.Sprint("ACGTacgtTTGCAGGCA"[i:i+7], ",", i%4) })},
	} {
		type outcome struct {
			notes []string
			model *pipeline.Model
		}
		c.r.Method, c.r.Centers, c.r.Tolerance = cmp.Or(c.r.Method, solvers.Nystrom), 20, 1e-10
		path := sharedFile(t, c.text)
		fit := func(ctx context.Context, p *pipeline.Problem) (outcome, error) {
			m, err := p.Fit(ctx)
			return outcome{p.Notes(), m}, err
		}
		one := must(onShares(1, c.r, path, fit))[0]
		want := must(predictText(t, one.model, c.text))
		for _, ranks := range []int{2, 4} {
			all, err := onShares(ranks, c.r, path, fit)
			if err != nil {
				t.Fatalf("%s on %d ranks: %v", name, ranks, err)
			}
			for _, got := range all {
				if !slices.Equal(got.notes, one.notes) || got.model.Info().Rows != one.model.Info().Rows {
					t.Errorf("%s on %d ranks has %d rows and the notes\n%q, want\n%q", name, ranks, got.model.Info().Rows, got.notes, one.notes)
				}
				for i, a := range must(predictText(t, got.model, c.text)).Answers {
					if wantNear(t, name, a.Value, want.Answers[i].Value, 1e-7); a.Label != want.Answers[i].Label {
						t.Errorf("%s: row %d is %q, want %q", name, i, a.Label, want.Answers[i].Label)
					}
				}
			}
		}
	}
}

func TestSharesAreRefusedAsTheWholeIs(t *testing.T) {
	table := func(last string) string {
		return "x,w,y\n" + rows(30, func(i int) string { return fmt.Sprintf("%.4f,1,%d", wobble(i), 1+i%2) }) + last + "\n"
	}
	for _, c := range []struct {
		r          pipeline.Recipe
		text, want string
	}{
		{pipeline.Recipe{Solver: pipeline.KRR}, table("oops,1,1"), `line 32, column 1: "oops"`},
		{pipeline.Recipe{Solver: pipeline.KRR, Weights: "w"}, table("0,-1,1"), "line 32: the weight"},
		{pipeline.Recipe{Solver: pipeline.KRR, LogTarget: true}, table("0,1,0"), "line 32: the target"},
		{pipeline.Recipe{Solver: pipeline.Logistic}, table("0,1,999"), "line 32: 999 lies far"},
		{pipeline.Recipe{Solver: pipeline.Logistic}, table("0,1,1.5\n0,1,1.50"), "line 33: the labels"},
		{pipeline.Recipe{Solver: pipeline.Logistic}, "x,y\n1,\n2,\n3,a\n4,a\n", "line 4: the target"},
	} {
		c.r.Method = solvers.Nystrom
		_, err := onShares(3, c.r, sharedFile(t, c.text), func(context.Context, *pipeline.Problem) (bool, error) { return true, nil })
		wantError(t, err, c.want)
	}
}

func TestFoldsAndPointsHaveAllTheRowsOfAShare(t *testing.T) {
	r, path := pipeline.Recipe{Solver: pipeline.KRR, Method: solvers.Nystrom, Centers: 10, Groups: "w"}, sharedFile(t, driftingTable(60))
	work := func(ctx context.Context, p *pipeline.Problem) ([]any, error) {
		v, err := p.CrossValidate(ctx, pipeline.Folds{Count: 3})
		if err != nil {
			return nil, err
		}
		x, err := p.Points()
		return []any{v.Rows, fmt.Sprintf("%.6f", v.Scores.RMSE), x}, err
	}
	want := must(onShares(1, r, path, work))[0]
	for _, got := range must(onShares(3, r, path, work)) {
		if !reflect.DeepEqual(got, want) {
			t.Errorf("three ranks gave %v, want %v", got[:2], want[:2])
		}
	}
}

func TestACheckpointBelongsToTheRawRowsAndTheRecipe(t *testing.T) {
	text := driftingTable(60)
	r := pipeline.Recipe{Solver: pipeline.KRR, Method: solvers.Nystrom, Centers: 10, Options: solvers.Options{Checkpoint: t.TempDir()}}
	fit := func(ctx context.Context, p *pipeline.Problem) (*pipeline.Model, error) { return p.Fit(ctx) }
	for _, ranks := range []int{3, 1, 2} {
		if _, err := onShares(ranks, r, sharedFile(t, text), fit); err != nil {
			t.Errorf("a moved file on %d ranks: %v", ranks, err)
		}
	}
	for _, other := range []string{strings.Replace(text, "green", "blue", 1), strings.Replace(text, "x,gappy", "gappy,x", 1), strings.Replace(text, "2021-03-27", "2021-03-28", 1), text[:len(text)-2] + "77\n"} {
		_, err := onShares(2, r, sharedFile(t, other), fit)
		wantError(t, err, "on other data")
	}
	path := sharedFile(t, text)
	_, err := onShares(2, r, path, func(ctx context.Context, p *pipeline.Problem) (*pipeline.Validation, error) {
		return p.CrossValidate(ctx, pipeline.Folds{Count: 3})
	})
	wantError(t, err, "command is fit and not cv")
	apart := r
	apart.Reading.Text = []string{"kind"} // which has Red and red
	_, err = onShares(2, apart, path, fit)
	wantError(t, err, "on other data")
	r.Options.Seed = 7
	_, err = onShares(1, r, path, fit)
	wantError(t, err, "seed is the default and not 7")
}

func TestAPassOverScaledRowsResumesOnOtherRanks(t *testing.T) {
	path := sharedFile(t, "a,b,y\n"+rows(400, func(i int) string {
		return fmt.Sprint(wobble(i)+float64(i)/70, ",", 1e3*wobble(7*i), ",", wobble(i)+wobble(3*i)/9)
	}))
	for _, optimize := range []bool{false, true} {
		r := pipeline.Recipe{Solver: pipeline.GP, Method: solvers.Nystrom, Centers: 20, NoOptimize: !optimize, Local: optimize, Options: solvers.Options{Checkpoint: t.TempDir()}}
		var first os.FileInfo
		for _, ranks := range []int{2, 3, 1} {
			must(onShares(ranks, r, path, func(ctx context.Context, p *pipeline.Problem) (*pipeline.Model, error) { return p.Fit(ctx) }))
			pass := must(filepath.Glob(filepath.Join(r.Options.Checkpoint, "*features*")))[0]
			if info := must(os.Stat(pass)); first == nil {
				first = info
			} else if !first.ModTime().Equal(info.ModTime()) {
				t.Errorf("with a search %t, %d ranks made the pass again", optimize, ranks)
			}
		}
	}
}

func TestWholeMeasurementsStayOnTheirRanks(t *testing.T) {
	const n = 4000
	path := sharedFile(t, "amount,y\n"+rows(n, func(i int) string { return fmt.Sprint(i*7919%100003, ",", wobble(i)) }))
	for _, bytes := range must(clustertest.Run(t.Context(), 2, func(ctx context.Context, g *cluster.Group) (int64, error) {
		_, err := pipeline.Recipe{Solver: pipeline.KRR, Method: solvers.Nystrom, Options: solvers.Options{Cluster: g}}.Read(ctx, path)
		return g.Traffic().Bytes, err
	})) {
		if bytes > 2*n {
			t.Errorf("a rank received %d bytes while it read its half of %d rows", bytes, n)
		}
	}
}
