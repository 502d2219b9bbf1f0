package parse

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/mercer-go/mercer/internal/scan"
)

var (
	pair      = regexp.MustCompile(`(^|\s)\d+:\S`)
	timeOfDay = regexp.MustCompile(`\b\d\d?:[0-5]\d(:\d\d)?(\s|$)`)
	fastaTop  = regexp.MustCompile(`^>.*\n[A-Za-z*.-]{4,}[ \t]*\n`)
)

// Title returns the length of the few lines that head has above LIBSVM rows or
// FASTA records, or 0. A table finds its own title, and may hold times such as 9:30.
func Title(head []byte) int {
	const mostLines = 10
	if IsLIBSVM(head) || IsFASTA(head) {
		return 0
	}
	length, prose := 0, false
	for range min(mostLines, scan.CountLines(head)) {
		rest := head[length:]
		line := bytes.TrimSpace(rest[:bytes.IndexByte(rest, '\n')])
		hasPair := pair.Match(timeOfDay.ReplaceAll(line[:min(len(line), 256)], nil))
		_, n := scan.Number(line, '.')
		if hasPair && 0 < n && n < len(line) && isBlank(line[n]) && IsLIBSVM(rest) || prose && fastaTop.Match(rest) {
			return length
		}
		if hasPair || n > 0 && n == len(line) {
			break // a damaged row or a bare label, neither of which may be lost
		}
		prose = prose || bytes.IndexByte(line, ' ') >= 0
		length = len(head) - len(afterLine(rest))
	}
	return 0
}

// TitleNote says that the data were taken to begin on the given line.
func TitleNote(line int) string {
	return fmt.Sprintf("the text above line %d is taken for a title and skipped", line)
}
