package kernels

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// scanner reads the words of a kernel expression. It keeps its first error, and
// accepts nothing after it.
type scanner struct {
	text string
	at   int
	err  error
}

var (
	namePattern   = regexp.MustCompile(`^[A-Za-z_]\w*`)
	numberPattern = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?`)
)

func (s *scanner) fail(format string, args ...any) {
	if s.err == nil {
		column := utf8.RuneCountInString(s.text[:s.at]) + 1
		s.err = fmt.Errorf("kernel expression, column %d: %s", column, fmt.Sprintf(format, args...))
	}
}

func (s *scanner) expected(what string) {
	if rest := s.skipSpace(); rest == "" {
		s.fail("expected %s but the text ends", what)
	} else {
		s.fail("expected %s but found %.20q", what, rest)
	}
}

// skipSpace returns the text from the next word on.
func (s *scanner) skipSpace() string {
	rest := strings.TrimLeftFunc(s.text[s.at:], unicode.IsSpace)
	s.at = len(s.text) - len(rest)
	return rest
}

// accept moves past word, in either case, if it comes next.
func (s *scanner) accept(word string) bool {
	rest := s.skipSpace()
	if s.err != nil || len(rest) < len(word) || !strings.EqualFold(rest[:len(word)], word) {
		return false
	}
	s.at += len(word)
	return true
}

func (s *scanner) expect(word string) {
	if !s.accept(word) {
		s.expected(strconv.Quote(word))
	}
}

// peekName returns the name that comes next, in lower case, or "".
func (s *scanner) peekName() string { return strings.ToLower(namePattern.FindString(s.skipSpace())) }

func (s *scanner) number(want string) float64 {
	digits := numberPattern.FindString(s.skipSpace())
	v, err := strconv.ParseFloat(digits, 64)
	if digits == "" {
		s.expected(want)
	} else if err != nil {
		s.fail("%.20s is too large", digits)
	}
	s.at += len(digits)
	return v
}

func (s *scanner) quoted() string {
	literal, err := strconv.QuotedPrefix(s.skipSpace())
	if err != nil {
		s.expected("a name in double quotes")
	}
	s.at += len(literal)
	text, _ := strconv.Unquote(literal) // QuotedPrefix has checked it
	return text
}
