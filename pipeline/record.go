package pipeline

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/points"
)

// Record is one row, by column name, as a JSON object decodes. A value is a
// number of any type, a bool, or a string that is read as a table's cell is, with
// a decimal point. Without a header, the columns are "1", "2", …, as are the
// indices of a LIBSVM file. The strings of a FASTA file are called "sequence".
// A date is a [time.Time], a pointer to one, or text in ISO's format or the training file's.
//
// A list of the training file, such as an embedding, is a slice under the list's name.
//
// A value is missing if it is nil, NaN, a zero time, a word for that such as "" or "NA", or
// left out. Other names are ignored, except that a name unknown to the training
// file is an error when a feature is left out, since it is likely misspelt. So is
// a number such as -9999, far from all that training saw, which is likely meant as missing.
type Record map[string]any

// Predict answers for one record.
func (m *Model) Predict(ctx context.Context, r Record, details ...Detail) (Answer, error) {
	answers, err := m.PredictRecords(ctx, []Record{r}, details...)
	if err != nil {
		return Answer{}, err
	}
	return answers[0], nil
}

// PredictRecords answers for many records, faster than Predict does one by one.
func (m *Model) PredictRecords(ctx context.Context, records []Record, details ...Detail) ([]Answer, error) {
	if len(records) == 0 {
		return nil, m.check(details...)
	}
	var (
		in  inputs
		err error
	)
	switch l := m.layout; {
	case l.takesStrings():
		in, err = m.stringInputs(records)
	case l.precomputed || l.format != dataset.Table && l.format != dataset.LIBSVM:
		err = errors.New("the model's points are not named values: read them from a file")
	case l.format == dataset.LIBSVM:
		in, err = m.sparseInputs(records)
	default:
		in, err = m.tableInputs(records)
	}
	if err != nil {
		return nil, err
	}
	noise, err := m.recordNoise(records)
	if err != nil {
		return nil, err
	}
	return m.answerAll(ctx, in, len(records), noise, details)
}

// answerAll answers for n rows, whose own noise variances may be nil.
func (m *Model) answerAll(ctx context.Context, in inputs, n int, noise []float64, details []Detail) ([]Answer, error) {
	answers := make([]Answer, n)
	x, err := m.encoder.encode(ctx, in, answers)
	if err == nil {
		noise, err = m.noiseOf(noise, answers, recordPlace)
	}
	if err == nil {
		err = m.answer(ctx, x, noise, details, answers)
	}
	if err != nil {
		return nil, err
	}
	return answers, nil
}

func (m *Model) tableInputs(records []Record) (inputs, error) {
	features, n := m.encoder.features, len(records)
	var in inputs
	for j := range features {
		if features[j].categorical() {
			in.categories = append(in.categories, make([]string, n))
		}
	}
	in.numbers = points.NewDense(n, len(features)-len(in.categories))
	for i, r := range records {
		if len(m.lists) > 0 {
			var err error
			if r, err = m.spreadLists(r); err != nil {
				return in, err
			}
		}
		numbers, columns := in.numbers.Row(i), in.categories
		for j := range features {
			f := &features[j]
			value, err := m.lookUp(r, f.name)
			if err != nil {
				return in, err
			}
			switch {
			case f.categorical():
				columns[0][i], err = m.category(value, f.categories)
				columns = columns[1:]
			case f.date:
				numbers[0], err = m.days(value, f.name)
				numbers = numbers[1:]
			default:
				if truth, ok := value.(bool); ok && f.mayBeTruth() {
					value = map[bool]float64{true: 1}[truth]
				}
				numbers[0], err = m.number(value)
				numbers = numbers[1:]
			}
			if err != nil {
				return in, fmt.Errorf("%q: %w", f.name, err)
			}
		}
	}
	m.blankCategories(in, m.layout.reading.Missing)
	// A record has no flag to vouch for a value with, so prices and scores such as 99 and 999.99 pass.
	return in, m.refuseCodes(in, m.layout.reading.NotMissing, datafile.IsLargeCode, recordPlace)
}

func recordPlace(i int) string { return fmt.Sprint("record ", i+1) }

func (m *Model) stringInputs(records []Record) (inputs, error) {
	name := sequenceName
	if j := slices.Index(m.layout.roles, sequenceRole); j >= 0 {
		name = m.layout.names[j]
	}
	sequences := make(points.Strings, len(records))
	for i, r := range records {
		s, ok := r[name].(string)
		if !ok {
			return inputs{}, fmt.Errorf("the model needs a string called %q", name)
		}
		sequences[i] = strings.TrimSpace(s)
	}
	return inputs{set: m.asTrained(sequences)}, nil
}

// asTrained changes sequences as the reader of the training file would have.
func (m *Model) asTrained(sequences points.Strings) points.Strings {
	if m.layout.format == dataset.Table {
		return m.layout.sequences(sequences, m.layout.reading.Missing)
	}
	for i, s := range sequences {
		sequences[i] = strings.ToUpper(s)
	}
	return sequences
}

// sparseInputs reads records whose names are a LIBSVM file's indices. One left out is 0.
func (m *Model) sparseInputs(records []Record) (inputs, error) {
	first := 1
	if m.layout.reading.ZeroBased == dataset.Yes {
		first = 0
	}
	rows := make([]dataset.SparseVector, len(records))
	for i, r := range records {
		for name, value := range r {
			if name == m.layout.target() {
				continue
			}
			index, err := strconv.Atoi(name)
			if err != nil || index < first {
				return inputs{}, fmt.Errorf("%.40q is not a feature: they are numbered from %d", name, first)
			}
			v, err := m.number(value)
			if err != nil || math.IsNaN(v) {
				return inputs{}, fmt.Errorf("feature %d is not a finite number: leave it out for 0", index)
			}
			rows[i].Index, rows[i].Value = append(rows[i].Index, index-first), append(rows[i].Value, v)
		}
	}
	x, err := dataset.Sparse(rows)
	return inputs{set: x}, err
}

// lookUp returns the value of a feature, which is nil if the record leaves it out.
func (m *Model) lookUp(r Record, feature string) (any, error) {
	value, ok := r[feature]
	if ok {
		return value, nil
	}
	var unknown []string
	for name := range r {
		if j, ok := m.columns[canonical(name)]; !ok {
			unknown = append(unknown, name)
		} else if m.layout.names[j] == feature {
			return r[name], nil
		}
	}
	if unknown != nil {
		return nil, fmt.Errorf("the record has no %q, and has %.40q, which is not a column of the model: correct the name, or give a missing value as nil", feature, slices.Min(unknown))
	}
	return nil, nil
}

// number returns a record's value as a number, which is NaN if it is missing.
func (m *Model) number(value any) (float64, error) {
	var x float64
	switch v := reflect.ValueOf(value); {
	case value == nil:
		return math.NaN(), nil
	case v.CanFloat():
		x = v.Float()
	case v.CanInt():
		x = float64(v.Int())
	case v.CanUint():
		x = float64(v.Uint())
	case v.Kind() == reflect.String:
		syntax := datafile.NewSyntax(m.layout.reading.Missing)
		x, ok := syntax.Value([]byte(strings.TrimSpace(v.String())))
		if !ok {
			return 0, fmt.Errorf("%.40q is not a number", v.String())
		}
		return x, nil
	default:
		return 0, fmt.Errorf("a %T is not a number", value)
	}
	if math.IsInf(x, 0) {
		return 0, fmt.Errorf("%v is not a finite number", x)
	}
	if len(m.layout.reading.Missing) > 0 && !math.IsNaN(x) { // it may be a stand-in, such as -99.99
		return m.number(strconv.FormatFloat(x, 'g', -1, 64))
	}
	return x, nil
}

// category returns a record's value as a cell of text, in a column of the given categories.
func (m *Model) category(value any, categories vocabulary) (string, error) {
	cell, err := cellOf(value)
	_, isTime := timeOf(value)
	if kind := reflect.ValueOf(value).Kind(); err != nil || isTime || kind == reflect.String || kind == reflect.Bool {
		return cell, err
	}
	x, err := m.number(value)
	if err != nil || math.IsNaN(x) {
		return "", err
	}
	// A number has no spelling of its own, so it takes that of a category of its value.
	if k, ok := categories.byNumber[x]; ok && !categories.has(cell) {
		cell = categories.words[k]
	}
	return cell, nil
}

// cellOf returns a record's value as a table would hold it.
func cellOf(value any) (string, error) {
	if t, ok := timeOf(value); ok && t.IsZero() {
		return "", nil
	} else if ok {
		return datafile.FormatTime(t), nil
	}
	switch v := reflect.ValueOf(value); {
	case value == nil, v.CanFloat() && math.IsNaN(v.Float()):
		return "", nil
	case v.Kind() == reflect.String:
		return strings.TrimSpace(v.String()), nil
	case v.Kind() == reflect.Bool:
		return strconv.FormatBool(v.Bool()), nil
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10), nil
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10), nil
	case !v.CanFloat():
		return "", fmt.Errorf("this %T is not a category or a number", value)
	case math.IsInf(v.Float(), 0):
		return "", fmt.Errorf("%v is not a finite number", value)
	default:
		return strconv.FormatFloat(v.Float(), 'f', -1, v.Type().Bits()), nil
	}
}
