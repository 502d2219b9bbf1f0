package kernels

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file reads and writes the columns of an [On].

var (
	barePattern  = regexp.MustCompile(`^[\pL\pM\p{Nd}_.-]+`)
	wholePattern = regexp.MustCompile(`^-?\d+$`)
)

// columnsText writes k's columns so that they parse back as they are.
func columnsText(k On) string {
	var list []string
	for _, j := range k.Columns {
		list = append(list, strconv.Itoa(j+1))
	}
	// Names that are all whole numbers would be read as numbers.
	numeric := !slices.ContainsFunc(k.Names, func(name string) bool { return !wholePattern.MatchString(name) })
	for _, name := range k.Names {
		if numeric || name == "" || barePattern.FindString(name) != name {
			name = strconv.Quote(name)
		}
		list = append(list, name)
	}
	return "[" + strings.Join(list, ",") + "]"
}

// columns reads a list of columns, or one alone, into k.
func (s *scanner) columns(k *On) {
	var starts []int
	numeric, listed := true, s.accept("[")
	for more := true; more; more = listed && s.accept(",") {
		rest := s.skipSpace()
		name := barePattern.FindString(rest)
		starts, numeric = append(starts, s.at), numeric && wholePattern.MatchString(name)
		s.at += len(name)
		if strings.HasPrefix(rest, `"`) {
			name = s.quoted()
		} else if name == "" {
			s.expected("a column's number or name")
		}
		k.Names = append(k.Names, name)
	}
	if listed && !s.accept("]") {
		s.expected(`"," or "]" (a name with spaces or signs goes in double quotes)`)
	}
	if !numeric {
		return
	}
	for i, digits := range k.Names {
		j, err := strconv.ParseInt(digits, 10, 32)
		if s.err == nil && (err != nil || j < 1) {
			s.at = starts[i]
			s.fail("there is no column %.20s: columns count from 1, up to %d", digits, maxColumn)
		}
		k.Columns = append(k.Columns, int(j)-1)
	}
	k.Names = nil
}
