package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/internal/tool/results"
	"github.com/mercer-go/mercer/internal/tool/workload"
)

// scoreboard prints the ratios of each race as it ends.
type scoreboard struct {
	w      io.Writer
	ratios map[string][]float64 // by group and peer
}

const columns = "%-18s %-13s %10s %10s %7s %8s  %s\n"

func newScoreboard(w io.Writer) *scoreboard {
	fmt.Fprintf(w, columns, "workload", "peer", "its time", "Mercer", "samples", "ratio", "target")
	return &scoreboard{w, map[string][]float64{}}
}

// add takes Mercer's series and then the peers'. A ratio below its target is shown,
// but only a wrong answer is an error.
func (b *scoreboard) add(r race, all []results.Series) error {
	ours := all[0].Summary()
	faults := []error{workload.Verdict(ours), agree(ours, "LIBSVM's recorded", r.answers)}
	for _, series := range all[1:] {
		theirs := series.Summary()
		faults = append(faults, workload.Verdict(theirs))
		if r.answers == nil || theirs.Backend == libsvm {
			faults = append(faults, agree(ours, theirs.Backend+"'s", theirs.Metrics))
		}
	}
	fault := errors.Join(faults...)
	if len(all) == 1 {
		fmt.Fprintf(b.w, columns, r.label, "none", "", results.Scaled(ours.Seconds, "s"), fmt.Sprint(len(all[0])), "", "")
	}
	for _, series := range all[1:] {
		theirs := series.Summary()
		ratio, standing := theirs.Seconds/ours.Seconds, ""
		switch {
		case fault != nil:
			standing = "WRONG ANSWER"
		case theirs.Backend != libsvm && r.target.must > 0:
			standing = r.target.standing(ratio)
		}
		fmt.Fprintf(b.w, columns, r.label, theirs.Backend, results.Scaled(theirs.Seconds, "s"), results.Scaled(ours.Seconds, "s"),
			fmt.Sprint(len(series)), fmt.Sprintf("%.2f×", ratio), standing)
		if group := r.group + " against " + theirs.Backend; r.group != "" && fault == nil {
			b.ratios[group] = append(b.ratios[group], ratio)
		}
	}
	return fault
}

func (t target) standing(ratio float64) string {
	switch {
	case ratio < t.must:
		return fmt.Sprintf("MISSES %v×", t.must)
	case ratio < t.aim:
		return fmt.Sprintf("meets %v×, aims at %v×", t.must, t.aim)
	}
	return fmt.Sprintf("meets %v×", max(t.must, t.aim))
}

func (b *scoreboard) finish() {
	for _, group := range slices.Sorted(maps.Keys(b.ratios)) {
		if ratios := b.ratios[group]; len(ratios) > 1 {
			fmt.Fprintf(b.w, "%s: %.2f× in geometric mean of %d, and %.2f× at worst\n", group, stat.GeometricMean(ratios, nil), len(ratios), slices.Min(ratios))
		}
	}
}

// agree returns an error unless the answers that both sides give are the same.
func agree(ours results.Sample, whose string, theirs map[string]float64) error {
	rmse := 1e-6
	if ours.Op() == "Regress" { // an SVR is only as exact as its tolerance
		rmse = workload.DualTolerance
	}
	for unit, tolerance := range map[string]float64{
		results.Dual:       1e-4 * math.Abs(theirs[results.Dual]),
		results.Objective:  1e-4 * math.Abs(theirs[results.Objective]),
		results.Accuracy:   0.0005,
		results.RMSE:       rmse * theirs[results.RMSE],
		results.NLL:        1e-6 * math.Abs(theirs[results.NLL]),
		results.Eigenvalue: 1e-6 * theirs[results.Eigenvalue],
	} {
		got, weGive := ours.Metrics[unit]
		if want, theyGive := theirs[unit]; weGive && theyGive && !(math.Abs(got-want) <= tolerance) {
			return fmt.Errorf("the %s is %v, and %s is %v", unit, got, whose, want)
		}
	}
	return nil
}
