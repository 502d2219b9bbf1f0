package pipeline

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/points"
)

// blankMissing empties the cells of text that stand for a missing value, given the user's
// own spellings of one. In a verbatim column nothing else does, and nor does a cell that isValue.
func blankMissing(cells []string, declared []string, verbatim bool, isValue func(cell string) bool) {
	syntax := datafile.NewSyntax(declared)
	isMissing := syntax.AbsentText
	if verbatim {
		isMissing = syntax.Declared
	}
	for i, cell := range cells {
		if isMissing([]byte(cell)) && (isValue == nil || !isValue(cell)) {
			cells[i] = ""
		}
	}
}

var twoCapitals = regexp.MustCompile(`^[A-Z]{2}$`)

// hasCodeNA reports whether NA occurs among other codes of two capitals, as it does for Namibia or North America.
func hasCodeNA(cells cluster.Census, declared []string) bool {
	if cells.Counts["NA"] == 0 || slices.Contains(declared, "NA") {
		return false
	}
	spellings := slices.Clone(cells.Spellings)
	blankMissing(spellings, declared, false, nil)
	spellings = slices.DeleteFunc(spellings, func(word string) bool { return word == "" })
	codes := slices.DeleteFunc(slices.Clone(spellings), func(word string) bool { return !twoCapitals.MatchString(word) })
	return 2*len(codes) > len(spellings)
}

// blankTraining empties the missing cells of a column of the training file.
func (p *Problem) blankTraining(cells []string, verbatim bool) error {
	declared := p.layout.reading.Missing
	if verbatim {
		declared = p.recipe.Reading.Missing // less any code that the reader found in other columns
	}
	isCode, err := p.share.Any(slices.Contains(cells, "NA"))
	if isCode && err == nil {
		var census cluster.Census
		census, err = p.share.Census(cells)
		isCode = hasCodeNA(census, declared)
	}
	blankMissing(cells, declared, verbatim, func(cell string) bool { return isCode && cell == "NA" })
	return err
}

// blankNew empties the missing cells of a column of new rows, whose training had these words.
func (v vocabulary) blankNew(cells, declared []string) {
	blankMissing(cells, declared, v.verbatim, v.has)
}

// sequences returns the cells of the sequence column as the kernel is to see them.
func (l *layout) sequences(cells, declared []string) points.Strings {
	blankMissing(cells, declared, l.isVerbatim(slices.Index(l.roles, sequenceRole)), nil)
	for i := 0; i < len(cells) && l.upper; i++ {
		cells[i] = strings.ToUpper(cells[i])
	}
	return cells
}
