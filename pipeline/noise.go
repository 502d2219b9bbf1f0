package pipeline

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/mercer-go/mercer/dataset"
)

// noiseColumn returns the name of the table's column of noise variances, or "".
func (l *layout) noiseColumn() string {
	if j := slices.Index(l.roles, noiseRole); j >= 0 {
		return l.names[j]
	}
	return ""
}

// readNoise reads the noise variances of the rows that train.
func (p *Problem) readNoise(ctx context.Context, d *dataset.Data) error {
	if p.recipe.NoiseColumn == "" {
		return nil
	}
	noise, source, err := p.sideNumbers(ctx, d, "noise-column", p.recipe.NoiseColumn)
	if err != nil {
		return err
	}
	for i, row := range p.rows {
		if math.IsNaN(noise[i]) {
			return fmt.Errorf("%s: the noise variance in column %q is missing (--noise-column): fill it in, or drop the row", source.where(row), source.Names()[source.column])
		} else if noise[i] < 0 {
			return negativeNoise(source.where(row), source.Names()[source.column], noise[i])
		}
	}
	p.noise = noise
	return nil
}

func negativeNoise(where, column string, variance float64) error {
	return fmt.Errorf("%s: the noise variance in column %q is %v (--noise-column): it must not be negative", where, column, variance)
}

// noiseOf returns the noise variance of each new row, or nil if the model was fitted without any. given has
// the rows' own, or is nil if they have none. A gap in it takes the training mean, and is marked in the row's answer.
func (m *Model) noiseOf(given []float64, answers []Answer, where func(row int) string) ([]float64, error) {
	if m.encoder.meanNoise == nil {
		return nil, nil
	}
	noise := slices.Repeat([]float64{*m.encoder.meanNoise}, len(answers))
	for i, v := range given {
		switch {
		case v < 0:
			return nil, negativeNoise(where(i), m.layout.noiseColumn(), v)
		case math.IsNaN(v):
			answers[i].Filled = append(answers[i].Filled, m.layout.noiseColumn())
		default:
			noise[i] = v
		}
	}
	return noise, nil
}

// recordNoise returns the noise variance that each record gives, as noiseOf takes them.
func (m *Model) recordNoise(records []Record) ([]float64, error) {
	name := m.layout.noiseColumn()
	if name == "" {
		return nil, nil
	}
	noise := slices.Repeat([]float64{*m.encoder.meanNoise}, len(records))
	for i, r := range records {
		value, _ := m.lookUp(r, name) // a record need not have it, so an unknown name is no sign of a misspelling
		var err error
		if value != nil {
			noise[i], err = m.number(value)
		}
		if err != nil {
			return nil, fmt.Errorf("%q: %w", name, err)
		}
	}
	return noise, nil
}
