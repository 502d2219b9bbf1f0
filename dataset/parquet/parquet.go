// Package parquet lets packages dataset and pipeline read Parquet files. Import it for that effect alone:
//
//	import _ "github.com/mercer-go/mercer/dataset/parquet"
//
// It is a package of its own so that other programs do not link a Parquet library and its decompressors.
package parquet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/mercer-go/mercer/dataset/internal/parse"
	"github.com/mercer-go/mercer/dataset/internal/scan"
)

func init() { parse.OpenParquet = open }

// open returns the columns of a file. Each is read a page at a time, whatever the size of the row groups.
func open(ctx context.Context, name string, r *io.SectionReader) (*parse.Part, error) {
	var file *parquet.File
	if err := guard(func() (err error) {
		file, err = parquet.OpenFile(r, r.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
		return err
	}); err != nil {
		return nil, scan.Position{File: name}.Errorf("the Parquet file is truncated, damaged or encrypted: %w", err)
	}
	t := &table{ctx: ctx, file: file, Part: parse.Part{File: name, Named: true}}
	for _, group := range file.RowGroups() {
		if n := group.NumRows(); n < 0 || n > int64(math.MaxInt-t.Rows) {
			return nil, scan.Damaged(name, fmt.Errorf("a row group has %d rows", n))
		}
		t.Rows += int(group.NumRows())
	}
	t.Skip, t.End = t.skip, t.end
	for _, c := range t.arrange(file.Root().Columns()) {
		if err := t.add(c, c.Name()); err != nil {
			return nil, err
		}
	}
	return &t.Part, nil
}

// guard returns a panic of the Parquet library, which some damaged files cause, as an error.
func guard(call func() error) (err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("%v", failure)
		}
	}()
	return call()
}

// table is an open file.
type table struct {
	parse.Part
	ctx         context.Context
	file        *parquet.File
	categorical map[string]bool // by column, as pandas has them
	columns     []*column
}

// arrange applies what pandas records of a data frame. An index without a name is left out. One
// with a name comes first, as it does in a CSV file, and not last, where it would be taken for the target.
func (t *table) arrange(columns []*parquet.Column) []*parquet.Column {
	var frame struct {
		Index   []any `json:"index_columns"` // names, or the description of a range
		Columns []struct {
			Name string `json:"field_name"`
			Type string `json:"pandas_type"`
		}
	}
	if text, ok := t.file.Lookup("pandas"); !ok || json.Unmarshal([]byte(text), &frame) != nil {
		return columns
	}
	t.categorical = map[string]bool{}
	for _, c := range frame.Columns {
		t.categorical[c.Name] = c.Type == "categorical"
	}
	var index, others []*parquet.Column
	for _, c := range columns {
		switch {
		case !slices.Contains(frame.Index, any(c.Name())):
			others = append(others, c)
		case strings.HasPrefix(c.Name(), "__index_level_"):
			t.Notes = append(t.Notes, "the data frame's index, "+c.Name()+", is left out")
		default:
			index = append(index, c)
		}
	}
	return append(index, others...)
}

// add appends the block of a column, or those of a struct's fields.
func (t *table) add(c *parquet.Column, name string) error {
	fields := c.Columns()
	if isList := c.Repeated() || len(fields) == 1 && fields[0].Repeated(); !c.Leaf() && !isList {
		for _, field := range fields {
			if err := t.add(field, name+"."+field.Name()); err != nil {
				return err
			}
		}
		return nil
	}
	b, err := t.block(c, name)
	if b.Name = name; b.Unreadable != nil {
		b = parse.Block{Name: name, Unreadable: b.Unreadable}
	}
	t.Blocks = append(t.Blocks, b)
	return err
}

func (t *table) block(leaf *parquet.Column, name string) (b parse.Block, err error) {
	c := &column{table: t, name: name}
	for ; ; leaf = leaf.Columns()[0] {
		if leaf.Repeated() && c.listLevel == 0 {
			c.listLevel = byte(leaf.MaxDefinitionLevel())
		}
		if len(leaf.Columns()) != 1 {
			break
		}
	}
	if !leaf.Leaf() {
		return parse.Block{Unreadable: errors.New("holds maps or lists of records, which are not read")}, nil
	}
	c.leaf, c.kind = leaf, kindOf(leaf.Type())
	b = parse.Block{Nominal: t.categorical[name], Single: leaf.Type().Kind() == parquet.Float, Read: c.readCells}
	switch {
	case c.kind == unknown:
		b.Unreadable = fmt.Errorf("has the type %s, which is not read", leaf.Type())
	case c.listLevel == 0:
		b.Text = c.kind != number || b.Nominal
	case c.kind == text:
		b.Unreadable = errors.New("holds lists of text or dates, and only lists of numbers are read")
	default:
		var shortest int
		if shortest, c.width, err = c.lengths(); shortest < c.width {
			b.Unreadable = fmt.Errorf("holds lists of %d to %d items, and features need lists of one length", shortest, c.width)
		} else if c.width == 0 {
			b.Unreadable = errors.New("holds only lists that are empty or missing")
		}
		b.Items, b.Read = c.width, c.readLists
	}
	if b.Unreadable == nil {
		t.columns = append(t.columns, c)
	}
	return b, err
}

// skip passes over the first rows. It does not read the row groups that hold only those.
func (t *table) skip(rows int) error {
	groups := t.file.RowGroups()
	first := 0
	for ; first < len(groups) && int(groups[first].NumRows()) <= rows; first++ {
		rows -= int(groups[first].NumRows())
	}
	for _, c := range t.columns {
		c.group = first
		if err := c.skip(rows); err != nil {
			return err
		}
	}
	return nil
}

// end refuses a file whose columns have more rows than it says.
func (t *table) end(int) error {
	for _, c := range t.columns {
		if more, err := c.more(); err != nil {
			return err
		} else if more {
			return c.damaged(errors.New("it has more rows than the file"))
		}
	}
	return nil
}
