package parse

import (
	"bytes"
	"errors"
	"regexp"
	"strings"

	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/datafile"
)

// attribute is a column of an ARFF file.
type attribute struct {
	name    string
	numeric bool
	values  map[string]bool      // of a nominal one
	omitted []byte               // the cell that a sparse row leaves out
	dates   *datafile.DateFormat // if it has dates that are not ISO's
}

var dataLine = regexp.MustCompile(`(?im)^[ \t]*@data\b`)

// readAttributes consumes the header of an ARFF file.
func readAttributes(s *scan.Source) (attributes []attribute, notes []string, err error) {
	head, err := s.HeadUntil(dataLine.Match)
	if err != nil {
		return nil, nil, err
	}
	at, length, begun, titled := s.Position(), 0, false, false
	for line := range bytes.Lines(head) {
		length += len(line)
		line = bytes.TrimSpace(line)
		keyword, rest := cutWord(line)
		switch keyword {
		case "@relation":
		case "@attribute":
			a, err := parseAttribute(rest)
			if err != nil {
				return nil, nil, at.Errorf("%w", err)
			}
			if attributes = append(attributes, a); len(attributes) > datafile.MaxColumns {
				return nil, nil, TooWide(s.File)
			}
		case "@data":
			if attributes == nil || !endsLine(rest) {
				return nil, nil, at.Errorf("ARFF's @data stands on a line of its own, below an @attribute for each column")
			}
			s.Skip(length)
			return attributes, notes, nil
		default:
			if !endsLine(line) && begun {
				return nil, nil, at.Errorf("%s is not a line of an ARFF header: those above @data begin with @relation, @attribute or %%", scan.Quote(line))
			}
			titled = titled || !endsLine(line)
		}
		if strings.HasPrefix(keyword, "@") && !begun {
			if begun = true; titled {
				notes = append(notes, TitleNote(at.Line))
			}
		}
		at.Line++
	}
	return nil, nil, scan.Position{File: s.File}.Errorf("the ARFF header has no line @data within %d MiB: is the file truncated?", scan.MaxLine>>20)
}

// cutWord returns the first word of text in small letters, and what follows it.
func cutWord(text []byte) (word string, rest []byte) {
	end := bytes.IndexAny(text, " \t%")
	if end < 0 {
		end = len(text)
	}
	return strings.ToLower(string(text[:end])), skipBlanks(text[end:])
}

// endsLine reports whether nothing but a comment is left of a line.
func endsLine(text []byte) bool { return len(text) == 0 || text[0] == '%' }

// parseAttribute reads the name and type that follow @attribute.
func parseAttribute(text []byte) (a attribute, err error) {
	name, rest, _, err := cutValue(text, " \t{")
	if err != nil {
		return a, err
	}
	if a.name = string(name); bytes.HasPrefix(rest, []byte{'{'}) {
		return a, a.parseNominal(skipBlanks(rest[1:]))
	}
	switch kind, rest := cutWord(rest); kind {
	case "numeric", "real", "integer":
		a.numeric, a.omitted = true, []byte("0")
	case "string":
	case "date":
		pattern, _, _, err := cutValue(rest, "")
		a.omitted, a.dates = []byte("1970-01-01"), javaDates(string(pattern))
		return a, err
	case "relational":
		return a, errors.New("attribute " + scan.Quote(name) + " is relational, with rows within a row, which a table cannot hold: flatten it first")
	default:
		return a, errors.New("attribute " + scan.Quote(name) + " has the type " + scan.Quote(kind) + ", and ARFF's are numeric, real, integer, string, date and {a,b,…}: quote a name that has blanks")
	}
	return a, nil
}

// parseNominal reads the list of values, from just after its opening brace.
func (a *attribute) parseNominal(text []byte) error {
	a.values = map[string]bool{}
	ends := valueEnds(text)
	for !bytes.HasPrefix(text, []byte{'}'}) {
		if endsLine(text) {
			return errors.New("the values of attribute " + scan.Quote(a.name) + " have no closing brace on their line")
		}
		value, rest, _, err := cutValue(text, ends)
		if err != nil {
			return err
		}
		if len(a.values) == 0 {
			a.omitted = bytes.Clone(value)
		}
		a.values[string(value)], text = true, afterComma(rest)
	}
	return nil
}

var (
	// javaField matches a field or a quoted text of a pattern for Java's SimpleDateFormat, in which ARFF declares dates.
	javaField = regexp.MustCompile(`'[^']*'|y+|M+|d+|D+|E+|H+|h+|m+|s+|[.,]S+|X+|[A-Za-z]`)
	strftime  = map[byte]string{'y': "%Y", 'M': "%m", 'd': "%d", 'D': "%j", 'E': "%a", 'H': "%H", 'h': "%I", 'a': "%p", 'm': "%M", 's': "%S", 'Z': "%z", 'X': "%z", '.': ".%f", ',': ",%f"}
)

// javaDates returns the format that a pattern declares. It is nil if there is none, or none that
// datafile can read, and the cells are then left to the rules for a table's dates.
func javaDates(pattern string) *datafile.DateFormat {
	format, err := datafile.NewDateFormat(javaField.ReplaceAllStringFunc(pattern, func(field string) string {
		switch {
		case field[0] == '\'':
			return strings.Trim(field, "'")
		case field == "yy":
			return "%y"
		case strings.HasPrefix(field, "MMM"):
			return "%b"
		case strftime[field[0]] != "":
			return strftime[field[0]]
		}
		return "%?" // which is refused
	}))
	if err != nil || pattern == "" {
		return nil
	}
	return &format
}
