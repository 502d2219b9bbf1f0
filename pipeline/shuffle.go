package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
)

// shuffler moves one raw feature among encoded points. Encoding and scaling act
// on each column alone, so that is the same as moving it among the file's rows.
type shuffler struct {
	name string
	// shuffle gives row i the feature of row order[i]. It returns the rows that change, and a copy of them as they become.
	shuffle func(order []int) (changed []int, z points.Set, err error)
}

// shufflers returns one for each feature of the model's points x.
func (m *Model) shufflers(ctx context.Context, x points.Set) (all []shuffler) {
	whole := "kernel row"
	switch x := x.(type) {
	case points.Vectors:
		if m.encoder.features != nil {
			return m.encoder.columnShufflers(ctx, x.(*points.Dense))
		}
		for _, j := range points.Features(x) {
			all = append(all, shuffler{m.layout.featureName(j), func(order []int) ([]int, points.Set, error) { return points.Shuffled(ctx, x, j, order) }})
		}
		return all
	case points.Strings:
		all, whole = positionShufflers(ctx, x), sequenceName
	case points.Graphs:
		whole = "graph"
	}
	if all != nil {
		return all
	}
	return []shuffler{{whole, func(order []int) ([]int, points.Set, error) {
		z, err := points.Copy(ctx, x, order)
		return points.Range(0, len(order)), z, err
	}}}
}

// featureName names entry j of a vector that is not a table's row.
func (l *layout) featureName(j int) string {
	switch width := l.reading.ImageWidth; {
	case width > 0:
		return fmt.Sprintf("pixel x=%d y=%d", j%width+1, j/width+1)
	case l.reading.ZeroBased == dataset.Yes:
		return strconv.Itoa(j)
	}
	return strconv.Itoa(j + 1)
}

func (e *encoder) columnShufflers(ctx context.Context, x *points.Dense) (all []shuffler) {
	end := 0
	for _, f := range e.features {
		first := end
		end += f.width()
		column := x.Slice(0, x.Rows, first, end)
		all = append(all, shuffler{f.name, func(order []int) ([]int, points.Set, error) {
			changed := slices.DeleteFunc(points.Range(0, x.Rows), func(i int) bool { return slices.Equal(column.Row(i), column.Row(order[i])) })
			z := points.NewDense(len(changed), x.Cols)
			return changed, z, points.Walk(ctx, x, len(changed), func(k int) {
				copy(z.Row(k), x.Row(changed[k]))
				copy(z.Row(k)[first:], column.Row(order[changed[k]]))
			})
		}})
	}
	return all
}

// positionShufflers returns one for each position, or nil if the sequences differ in length and so are not aligned.
func positionShufflers(ctx context.Context, x points.Strings) (all []shuffler) {
	letters := make([][]rune, len(x))
	for i, s := range x {
		if letters[i] = []rune(s); len(letters[i]) != len(letters[0]) {
			return nil
		}
	}
	for j := range letters[0] {
		all = append(all, shuffler{fmt.Sprint("position ", j+1), func(order []int) (changed []int, _ points.Set, err error) {
			var z points.Strings
			err = points.Walk(ctx, x, len(order), func(i int) {
				if donor := order[i]; letters[i][j] != letters[donor][j] {
					mutant := slices.Clone(letters[i])
					mutant[j] = letters[donor][j]
					changed, z = append(changed, i), append(z, string(mutant))
				}
			})
			return changed, z, err
		}})
	}
	return all
}
