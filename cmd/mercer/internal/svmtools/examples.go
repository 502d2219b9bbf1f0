package svmtools

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/points"
)

// examples are the rows of a data file.
type examples struct {
	x points.Set
	y []float64

	path      string
	zeroBased bool // whether column j of x is index j, and not j + 1
	lastIndex int  // the largest in the file
}

// readExamples reads a file in LIBSVM's format, and takes every number in it at face value.
func readExamples(ctx context.Context, path string, zeroBased dataset.Choice, isKernel bool, c *console) (examples, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return examples{}, err
	}
	d, err := dataset.ReadOptions{
		Format: dataset.LIBSVM, Input: bytes.NewReader(text), ZeroBased: zeroBased,
		// These two keep the reader from taking a feature, or a label, for a missing value.
		NotMissing: codesIn(text), Precedent: &dataset.Precedent{},
	}.Read(ctx, path)
	if err != nil {
		return examples{}, err
	}
	if datafile.Title(text) > 0 {
		c.warnf("the lines above %s are not data, and are skipped", d.Where(0))
	}
	e := examples{x: d.Points, path: path, zeroBased: d.ZeroBased == dataset.Yes}
	if _, e.lastIndex = d.Points.Dims(); e.zeroBased {
		e.lastIndex--
	}
	if e.y, err = d.Numbers(0); err != nil {
		return examples{}, err
	}
	if i := points.FirstNonFinite(e.y); i >= 0 {
		return examples{}, fmt.Errorf("%s: the row has no label: where it is not known, write any number", d.Where(i))
	}
	if isKernel {
		e.x, err = d.Precomputed(nil)
	}
	return e, err
}

// codesIn returns the features in text, such as 9999, that other data uses as codes for a missing value.
func codesIn(text []byte) (codes []float64) {
	for value := range bytes.SplitSeq(text, []byte{':'}) {
		if v, _ := datafile.Number(bytes.TrimLeft(value, " \t"), '.'); datafile.IsCode(v) && !slices.Contains(codes, v) {
			codes = append(codes, v)
		}
	}
	return codes
}

// checkLabels requires targets that can serve as labels. As in LIBSVM, a class is a target without its fraction.
func (e examples) checkLabels(c *console) error {
	if i := slices.IndexFunc(e.y, func(y float64) bool { return y < math.MinInt32 || y > math.MaxInt32 }); i >= 0 {
		return fmt.Errorf("%s: the label %v needs more than 32 bits", e.path, e.y[i])
	}
	if i := slices.IndexFunc(e.y, func(y float64) bool { return y != math.Trunc(y) }); i >= 0 {
		c.warnf("labels lose their fractions, so that %v is class %d: for regression, give -s 3 or -s 4", e.y[i], int(e.y[i]))
	}
	return nil
}

// subset returns a copy of the given rows.
func (e examples) subset(rows []int) examples {
	e.x, e.y = points.Subset(e.x, rows), points.Take(e.y, rows)
	return e
}

// classes are the labels in LIBSVM's order, with the rows that have each.
type classes struct {
	labels []int
	rows   [][]int
}

// groupClasses orders the classes by their first rows, except that of the two
// labels −1 and +1, the second always comes first so as to be the positive side.
func groupClasses(y []float64) (c classes) {
	place := map[int]int{}
	for i, target := range y {
		label := int(target)
		if _, seen := place[label]; !seen {
			place[label] = len(c.labels)
			c.labels, c.rows = append(c.labels, label), append(c.rows, nil)
		}
		c.rows[place[label]] = append(c.rows[place[label]], i)
	}
	if slices.Equal(c.labels, []int{-1, +1}) {
		slices.Reverse(c.labels)
		slices.Reverse(c.rows)
	}
	return c
}

// maxNu returns the largest ν that is feasible for every pair of classes.
func (c classes) maxNu() float64 {
	least, most := math.Inf(1), 0.0
	for _, rows := range c.rows {
		least, most = min(least, float64(len(rows))), max(most, float64(len(rows)))
	}
	return 2 * least / (least + most)
}
