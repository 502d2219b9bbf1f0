package scan

import (
	"fmt"
	"strconv"
)

// Position is a place in a file. Line and Column count from 1, and are 0 where they do not apply.
type Position struct {
	File         string
	Line, Column int
	Binary       bool // the file has no lines, and Line counts its rows
}

func (p Position) String() string {
	unit := "line"
	if p.Binary {
		unit = "row"
	}
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s: %s %d", p.File, unit, p.Line)
	}
	return fmt.Sprintf("%s: %s %d, column %d", p.File, unit, p.Line, p.Column)
}

// Errorf returns an error that begins with the position.
func (p Position) Errorf(format string, args ...any) error {
	return fmt.Errorf("%v: %w", p, fmt.Errorf(format, args...))
}

// Quote returns the start of some input, fit to be shown in a message.
func Quote[S string | []byte](s S) string {
	const shown = 40
	if len(s) > shown {
		return strconv.Quote(string(s[:shown])) + "…"
	}
	return strconv.Quote(string(s))
}
