package parse

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/datafile"
)

// declare completes the schema of a file that states its own columns, so that nothing is
// guessed from its cells. s has them as the file does, and gets what the options say of them.
func (s *Schema) declare(o TableOptions) (notes []string, err error) {
	at := scan.Position{File: s.File}
	s.Syntax = datafile.NewSyntax(o.Missing)
	for k := range s.Columns {
		s.Columns[k].Field = k
	}
	own := len(s.Columns) - s.Apart
	if first := s.Columns[0].Name; own > 1 && (o.RowNames || first == "Unnamed: 0") {
		notes = append(notes, "column 1 is taken for row names and left out")
		s.Columns, s.RowNames, own = s.Columns[1:], true, own-1
	}
	if o.Names != nil && len(o.Names) != own {
		return nil, at.Errorf("there are %d columns, and %d are named (--columns)", own, len(o.Names))
	}
	s.Header = o.Names != nil || s.Header && !o.NoHeader
	taken := map[string]bool{}
	for j := range s.Columns {
		c := &s.Columns[j]
		if j < own && o.Names != nil {
			c.Name = o.Names[j]
		}
		if c.Name = strings.TrimSpace(c.Name); c.Name == "" || j < own && o.NoHeader && o.Names == nil {
			c.Name = strconv.Itoa(j + 1)
		}
		switch {
		case !utf8.ValidString(c.Name):
			return nil, notUTF8(at, []byte(c.Name))
		case taken[c.Name] && j >= own:
			return nil, at.Errorf("there is already a column %s: name it as the target (--target), in place of a file of labels (--labels)", scan.Quote(c.Name))
		case taken[c.Name]:
			return nil, at.Errorf("two columns are named %s: rename one, or name them all (--columns)", scan.Quote(c.Name))
		}
		taken[c.Name] = true
	}
	s.chooseText(o)
	return notes, nil
}

// chooseText has the columns whose spelling matters kept as text, and then gives each column its slot.
func (s *Schema) chooseText(o TableOptions) {
	s.Choose(o.Text)
	if o.Precedent.Text != nil {
		for _, j := range o.Precedent.Text(s.Names()[:len(s.Columns)-s.Apart], s.Header, s.RowNames) {
			s.Columns[j].Text = true
		}
	}
	for j := range s.Columns {
		c := &s.Columns[j]
		if c.Text = c.Text && c.Unreadable == nil; c.Text {
			c.Slot = j - s.Numeric
		} else {
			c.Slot = s.Numeric
			s.Numeric++
		}
	}
}

// FindAll is Find for a name that may also be that of a list, which stands for all its items.
func (s *Schema) FindAll(name string) []int {
	j := s.Find(name)
	if items := datafile.Lists(s.Names())[strings.TrimSpace(name)]; items != nil && (j < 0 || s.Columns[j].Name != name) {
		return items
	}
	return slices.DeleteFunc([]int{j}, func(j int) bool { return j < 0 })
}

// BatchRows returns how many rows of the given size in bytes go in a frame, where no chunk of text decides that.
// It is enough for a model to answer at full speed, and few enough to stay in a core's cache.
func BatchRows(size int) int {
	const mostRows, mostBytes = 8 << 10, 2 << 20
	return max(1, min(mostRows, mostBytes/max(size, 1)))
}
