package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/parquet-go/parquet-go"

	"github.com/mercer-go/mercer/dataset/internal/parse"
	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/datafile"
)

// column reads a leaf of the schema, from one row group to the next.
//
// A page is a run of entries: one for each value, each null, and each list without items. An entry's repetition
// level is 0 if it begins a row. Its definition level counts the optional and repeated levels above it that are present.
type column struct {
	table     *table
	name      string
	leaf      *parquet.Column
	kind      kind
	listLevel byte // the definition level from which a list has items; 0 if the column is no list
	width     int  // the length of its lists

	group                  int // the next row group
	pages                  parquet.Pages
	page                   parquet.Page
	repetition, definition []byte // nil where the column has no such levels
	values                 values
	entries, entry, value  int // the page's entries, and the place of the next entry and of the next value
}

func (c *column) damaged(err error) error {
	return scan.Damaged(c.table.File, fmt.Errorf("column %s: %w", scan.Quote(c.name), err))
}

// more reports whether there is another entry, having read its page.
func (c *column) more() (bool, error) {
	for c.entry == c.entries {
		if err := c.table.ctx.Err(); err != nil {
			return false, err
		}
		if c.pages == nil && c.group == len(c.table.file.RowGroups()) {
			return false, nil
		}
		if err := guard(c.turnPage); err != nil {
			return false, c.damaged(err)
		}
	}
	return true, nil
}

// need is more, where the file has promised another row.
func (c *column) need() error {
	more, err := c.more()
	if err == nil && !more {
		return c.damaged(io.ErrUnexpectedEOF)
	}
	return err
}

// turnPage reads the next page of the row group, or closes the group if there is none.
func (c *column) turnPage() (err error) {
	parquet.Release(c.page)
	c.page, c.entries, c.entry, c.value = nil, 0, 0, 0
	if file := c.table.file; c.pages == nil {
		if err := checkPages(file, &file.Metadata().RowGroups[c.group].Columns[c.leaf.Index()].MetaData); err != nil {
			return err
		}
		c.pages = file.RowGroups()[c.group].ColumnChunks()[c.leaf.Index()].Pages()
		c.group++
	}
	page, err := c.pages.ReadPage()
	if errors.Is(err, io.EOF) {
		err, c.pages = c.pages.Close(), nil
		return err
	} else if err != nil {
		return err
	}
	c.page, c.repetition, c.definition = page, page.RepetitionLevels(), page.DefinitionLevels()
	entries := int(page.NumValues())
	present := entries
	if level := c.leaf.MaxDefinitionLevel(); level > 0 {
		entries, present = len(c.definition), bytes.Count(c.definition, []byte{byte(level)})
	}
	if c.values = (values{}); present > 0 {
		c.values = valuesOf(c.leaf.Type(), page)
	}
	if c.values.count < present || c.listLevel > 0 && len(c.repetition) != entries {
		return errors.New("a page has fewer values than it says")
	}
	c.entries = entries
	return nil
}

// appendNumbers appends the next n entries of the page, with NaN for nulls.
func (c *column) appendNumbers(numbers []float64, n int) []float64 {
	level, number := byte(c.leaf.MaxDefinitionLevel()), c.values.number
	for end := c.entry + n; c.entry < end; c.entry++ {
		v := math.NaN()
		if level == 0 || c.definition[c.entry] == level {
			v = number(c.value)
			c.value++
		}
		numbers = append(numbers, v)
	}
	return numbers
}

// readCells reads a column with one entry to a row.
func (c *column) readCells(v *parse.Values, rows int) error {
	var cell []byte
	for level := byte(c.leaf.MaxDefinitionLevel()); rows > 0; {
		if err := c.need(); err != nil {
			return err
		}
		n := min(rows, c.entries-c.entry)
		if rows -= n; !v.AsText {
			v.Numbers = c.appendNumbers(v.Numbers, n)
			continue
		}
		for end := c.entry + n; c.entry < end; c.entry++ {
			if cell = cell[:0]; level == 0 || c.definition[c.entry] == level {
				cell = c.values.text(cell, c.value)
				c.value++
			}
			v.Cells.Add(cell)
		}
	}
	return nil
}

// skip passes over some rows.
func (c *column) skip(rows int) (err error) {
	var items []float64
	for ; c.listLevel > 0 && rows > 0 && err == nil; rows-- {
		items, _, err = c.appendList(items[:0])
	}
	for level := byte(c.leaf.MaxDefinitionLevel()); rows > 0 && err == nil; {
		err = c.need()
		n := min(rows, c.entries-c.entry)
		present := n
		if level > 0 {
			present = bytes.Count(c.definition[c.entry:][:n], []byte{level})
		}
		c.entry, c.value, rows = c.entry+n, c.value+present, rows-n
	}
	return err
}

// missingList is the length of a list that is null.
const missingList = -1

// appendList appends the items of the next row, which may run over several pages, and returns their number.
// Those of lists within lists come in order.
func (c *column) appendList(numbers []float64) (_ []float64, length int, err error) {
	if err := c.need(); err != nil {
		return nil, 0, err
	}
	if level := c.definition[c.entry]; level < c.listLevel {
		if c.entry++; level < c.listLevel-1 {
			return numbers, missingList, nil
		}
		return numbers, 0, nil
	}
	for first, more := 1, true; more && err == nil; first = 0 {
		n := first + bytes.IndexByte(c.repetition[c.entry+first:], 0)
		ends := n >= first
		if !ends {
			n = c.entries - c.entry
		}
		if length += n; length > datafile.MaxColumns {
			return nil, 0, parse.TooWide(c.table.File)
		}
		if numbers = c.appendNumbers(numbers, n); ends {
			break
		}
		more, err = c.more()
	}
	return numbers, length, err
}

// lengths returns those of the shortest and the longest of the first lists that are not null.
// It reads a copy of c, which must be at its start.
func (c column) lengths() (shortest, longest int, err error) {
	const enough = 100 // lists; a later one of another length is found when it is read
	shortest = math.MaxInt
	for row, seen := 0, 0; row < c.table.Rows && seen < enough && err == nil; row++ {
		var length int
		if _, length, err = c.appendList(nil); length != missingList {
			shortest, longest, seen = min(shortest, length), max(longest, length), seen+1
		}
	}
	return shortest, longest, err
}

// readLists reads a column of lists. A list that is null has every item missing.
func (c *column) readLists(v *parse.Values, rows int) error {
	for i := range rows {
		start := len(v.Numbers)
		numbers, length, err := c.appendList(v.Numbers)
		if err != nil {
			return err
		}
		if v.Numbers = numbers; length == c.width {
			continue
		}
		if length != missingList && v.Fault.Err == nil {
			v.Fault = parse.Fault{Row: i, Err: fmt.Errorf("the list in column %s has %d items, and the first had %d: make them all one length, or leave the column out (--ignore)", scan.Quote(c.name), length, c.width)}
		}
		for v.Numbers = numbers[:start]; len(v.Numbers) < start+c.width; {
			v.Numbers = append(v.Numbers, math.NaN())
		}
	}
	return nil
}
