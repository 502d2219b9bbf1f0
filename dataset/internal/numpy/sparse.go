package numpy

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/dataset/internal/parse"
	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/memory"
	"github.com/mercer-go/mercer/internal/points"
)

var errSparse = errors.New("the sparse matrix is damaged")

// IsSparse reports whether scipy.sparse.save_npz wrote the archive.
func (a *Archive) IsSparse() bool {
	return a.find("format") != nil && a.find("shape") != nil && a.find("data") != nil
}

// csr reads a matrix of compressed sparse rows. Row i has the entries from indptr[i] up to indptr[i+1] of indices and data.
type csr struct {
	file                  string
	rows, cols            int
	indptr, indices, data *member
	position              float64 // the last of indptr to be read
}

// Sparse returns the rows of a sparse matrix as points.
func (a *Archive) Sparse(ctx context.Context) (iter.Seq2[*parse.Frame, error], error) {
	at := scan.Position{File: a.file}
	format, formatErr := a.find("format").all()
	shape, shapeErr := a.find("shape").all()
	if err := errors.Join(formatErr, shapeErr); err != nil {
		return nil, err
	}
	if format := strings.Join(format, ""); format != "csr" {
		return nil, at.Errorf("the sparse matrix is in SciPy's format %s, which cannot be read a row at a time: save matrix.tocsr()", scan.Quote(format))
	}
	c := &csr{file: a.file, indptr: a.find("indptr"), indices: a.find("indices"), data: a.find("data")}
	if _, err := fmt.Sscan(strings.Join(shape, " "), &c.rows, &c.cols); err != nil || len(shape) != 2 || c.rows < 0 || c.cols < 0 || c.cols-1 > parse.MaxIndex {
		return nil, at.Errorf("the sparse matrix has the shape %v, and must have two axes and at most %d columns", shape, parse.MaxIndex+1)
	}
	var parts []*parse.Part
	for _, m := range []*member{c.indptr, c.indices, c.data} {
		switch {
		case m != nil && m.err != nil:
			return nil, m.err
		case m == nil || len(m.shape) != 1 || m.structured || m.fields[0].isText() || m != c.data && !m.fields[0].isInteger():
			return nil, at.Errorf("%w", errSparse)
		}
		p, err := m.part(ctx, m.name)
		if err != nil {
			return nil, err
		}
		parts = append(parts, p)
	}
	if first, err := c.indptr.numbers(1); err != nil || first[0] != 0 || c.indptr.rows()-1 != c.rows || c.indices.rows() != c.data.rows() {
		return nil, at.Errorf("%w", errSparse)
	}
	const entry = 12 // bytes, for an index and a value
	step := parse.BatchRows(entry * min(c.data.rows()/max(c.rows, 1), scan.MaxLine))
	return parse.Batches(ctx, 0, c.rows, step, c.read, parts...), nil
}

// numbers returns the next n values of a vector. It reads them in pieces, so that they take no memory unless they are there.
func (m *member) numbers(n int) (numbers []float64, err error) {
	for t := m.fields[0]; len(numbers) < n; {
		if err := m.next(min(n-len(numbers), 1<<18)); err != nil {
			return nil, err
		}
		t.toLittleEndian(m.raw)
		numbers = t.appendNumbers(numbers, m.raw)
	}
	return numbers, nil
}

func (c *csr) read(first, rows int) (*parse.Frame, error) {
	at := scan.Position{File: c.file, Line: first + 1, Binary: true}
	ends, err := c.indptr.numbers(rows)
	if err != nil {
		return nil, err
	}
	base, last := c.position, ends[rows-1]
	if !slices.IsSorted(ends) || ends[0] < base || last > float64(c.data.rows()) {
		return nil, at.Errorf("%w", errSparse)
	}
	const perEntry = 64 // bytes, with the room that append leaves behind
	if err := memory.Require(perEntry * (last - base)); err != nil {
		return nil, at.Errorf("reading rows this long %w", err)
	}
	indices, indicesErr := c.indices.numbers(int(last - base))
	values, valuesErr := c.data.numbers(int(last - base))
	if err := errors.Join(indicesErr, valuesErr); err != nil {
		return nil, err
	}
	x, index := points.NewSparse(c.cols, rows, len(values)), make([]int32, len(indices))
	for k, j := range indices {
		if index[k] = int32(j); j < 0 || j >= float64(c.cols) {
			return nil, at.Errorf("%w: it has column %.0f of %d", errSparse, j, c.cols)
		}
	}
	for _, end := range ends {
		from, to := int(c.position-base), int(end-base)
		if _, row := appendRow(x, index[from:to], values[from:to]); points.FirstNonFinite(row) >= 0 {
			return nil, at.Errorf("a value is NaN or infinite, and a sparse matrix has no way to leave one out: fill it in, or save a dense array")
		}
		c.position, at.Line = end, at.Line+1
	}
	return parse.Unlabelled(c.file, x, first, c.rows), nil
}

// appendRow adds a row to x and returns it. Its entries may come in any order, and those of one column add up, as SciPy has it.
func appendRow(x *points.Sparse, index []int32, value []float64) ([]int32, []float64) {
	parse.SortEntries(index, value)
	n := 0
	for k, j := range index {
		if n > 0 && j == index[n-1] {
			value[n-1] += value[k]
		} else {
			index[n], value[n] = j, value[k]
			n++
		}
	}
	x.Append(index[:n], value[:n])
	return index[:n], value[:n]
}
