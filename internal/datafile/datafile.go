// Package datafile holds the conventions of data files: how text is encoded, how a cell spells
// a number, a date or a missing value, what each format looks like, and which files of a folder hold data.
//
// The readers of package dataset follow them. So does code that meets data without
// reading a file: a model that answers for a record, and a command that must not overwrite its input.
package datafile

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxColumns bounds the width of a table.
const MaxColumns = 1 << 20

// Decode returns the text of r without its byte order mark, and as UTF-8 if the mark says UTF-16.
func Decode(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

// JoinErrors is errors.Join for the faults of a file's columns, of which there may be too many to read.
func JoinErrors(faults []error) error {
	const shown = 50
	faults = slices.DeleteFunc(faults, func(err error) bool { return err == nil })
	faults = slices.CompactFunc(faults, func(a, b error) bool { return a.Error() == b.Error() }) // the columns of a list share theirs
	if more := len(faults) - shown; more > 0 {
		faults = append(faults[:shown], fmt.Errorf("and %d more columns have faults", more))
	}
	return errors.Join(faults...)
}
