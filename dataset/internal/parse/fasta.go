package parse

import (
	"bytes"
	"context"
	"iter"
	"unicode/utf8"

	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/points"
)

// FASTA parses sequences, in upper case, with their headers as labels.
func FASTA(ctx context.Context, s *scan.Source) iter.Seq2[*Frame, error] {
	schema := labelSchema(s.File)
	beforeLastHeader := func(text []byte) int { return bytes.LastIndex(text, []byte("\n>")) + 1 }
	return scan.Parse(ctx, s, beforeLastHeader, func(c scan.Chunk) (*Frame, error) {
		f := &Frame{Schema: schema, Texts: make([]Cells, 1)}
		sequences := Cells{text: make([]byte, 0, len(c.Text))}
		at := c.Start
		for line := range bytes.Lines(c.Text) {
			switch trimmed := bytes.TrimSpace(line); {
			case datafile.IsFASTAComment(trimmed):
			case trimmed[0] == '>':
				if !utf8.Valid(trimmed) {
					return nil, notUTF8(at, trimmed)
				}
				f.Texts[0].Add(bytes.TrimSpace(trimmed[1:]))
				f.endRow(at.Line)
				sequences.Add(nil)
			case f.Rows == 0:
				return nil, at.Errorf(`a sequence comes before the first header, which begins with ">"`)
			default:
				if err := sequences.extendSequence(bytes.TrimRightFunc(line, isSpace), at); err != nil {
					return nil, err
				}
			}
			at.Line++
		}
		f.Points = points.Strings(sequences.Strings())
		return f, nil
	})
}

func isSpace(r rune) bool { return r == ' ' || r == '\t' || r == '\n' || r == '\u00a0' }

// extendSequence adds the symbols of one line to the last cell.
func (c *Cells) extendSequence(line []byte, at scan.Position) error {
	for i, b := range line {
		switch upper := b &^ ('a' - 'A'); {
		case 'A' <= upper && upper <= 'Z':
			c.text = append(c.text, upper)
		case b == '*' || b == '-' || b == '.':
			c.text = append(c.text, b)
		case !datafile.IsBlank(b):
			r, _ := utf8.DecodeRune(line[i:])
			at.Column = i + 1
			return at.Errorf("%q is not a letter, a gap (- or .) or a stop (*): put other text in a column of a table (--sequence)", r)
		}
	}
	c.ends[len(c.ends)-1] = len(c.text)
	return nil
}
