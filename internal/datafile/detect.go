package datafile

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"strconv"
	"unicode"
)

var (
	libsvmRow = regexp.MustCompile(`^[ \t]*([-+\d.][-+\d.,eE]*[ \t]+(qid:\d+[ \t]+)?|[^\s,;]+[ \t]+)?\+?\d+:[^\s:,;]*([ \t]+[^\s:]*:|[ \t]*(#|$))`)
	pair      = regexp.MustCompile(`(?:^|[\s,;"])\+?(\d+) ?:[ \t]*[^\s:]`)
	timeOfDay = regexp.MustCompile(`\b(\d\d?:[0-5]\d:[0-5]\d(\.\d+)?|[0-2]?\d:[0-5]\d)(\s|[,;"Z]|$)`)
	lettering = regexp.MustCompile(`\pL\pL`)
	fastaTop  = regexp.MustCompile(`^>.*\n[A-Za-z*.-]{4,}[ \t]*\n`)
)

// IsBlank reports whether b is a space or a tab.
func IsBlank(b byte) bool { return b == ' ' || b == '\t' }

// opening returns as much of a line as it takes to judge it.
func opening(line []byte) []byte { return line[:min(len(line), 256)] }

// IsLIBSVM reports whether head is meant as LIBSVM's format: either its first line that
// is more than a bare label has the form "label index:value", or most lines nearly have.
// The second keeps a file with a flaw, such as decimal commas, from being read as a table.
func IsLIBSVM(head []byte) bool {
	const judged = 20 // lines
	lines, alike := 0, 0
	for line := range bytes.Lines(head) {
		line = bytes.TrimSpace(line)
		if _, n := Number(line, '.'); n == len(line) || line[0] == '#' || isComment(line[n:]) {
			continue
		}
		line = opening(line)
		switch {
		case IsDate(string(line)): // whose time of day looks like a pair
			return false
		case lines > 0:
		case libsvmRow.Match(line):
			return true
		case isTitle(line):
			return false
		}
		if isNearlyLIBSVM(line) {
			alike++
		}
		if lines++; lines == judged {
			break
		}
	}
	return alike > 0 && 2*alike >= lines
}

func isComment(text []byte) bool { return bytes.HasPrefix(bytes.TrimLeft(text, " \t"), []byte{'#'}) }

// isNearlyLIBSVM reports whether line is one label and then pairs whose indices rise,
// whatever lies between them. A table's times and ratios are neither.
func isNearlyLIBSVM(line []byte) bool {
	line, _, _ = bytes.Cut(line, []byte{'#'})
	pairs := pair.FindAllSubmatchIndex(line, -1)
	index := func(k int) string { return string(line[pairs[k][2]:pairs[k][3]]) }
	if len(pairs) == 0 || !hasPair(line) && (len(pairs) < 2 || index(0) != "1" || index(1) != "2") { // 1:11,2:13 are no times
		return false
	}
	label, previous := bytes.Fields(line[:pairs[0][0]]), -1
	for k := range pairs {
		next, _ := strconv.Atoi(index(k))
		if next <= previous {
			return false
		}
		previous = next
	}
	if len(pairs) == 1 {
		return len(label) == 1 && IsNumber(label[0]) && IsBlank(line[pairs[0][0]]) && len(bytes.Fields(line)) <= 3
	}
	return len(label) <= 2 && !lettering.Match(line[pairs[0][2]:pairs[len(pairs)-1][2]])
}

func hasPair(line []byte) bool { return pair.Match(timeOfDay.ReplaceAll(line, nil)) }

// isTitle reports whether line is no row of a LIBSVM file, not even a damaged one: it has
// words and no pair, or is the two or three counts that some programs put first.
func isTitle(line []byte) bool {
	counts := len(bytes.Trim(line, "0123456789 \t")) == 0 && len(bytes.Fields(line)) <= 3
	return !hasPair(line) && (lettering.Match(line) || counts || !bytes.ContainsAny(line, "0123456789"))
}

// IsFASTA reports whether the first line of head, comments aside, begins with ">".
func IsFASTA(head []byte) bool {
	for line := range bytes.Lines(head) {
		if line = bytes.TrimSpace(line); !IsFASTAComment(line) {
			return line[0] == '>'
		}
	}
	return false
}

// IsFASTAComment reports whether a trimmed line of a FASTA file is empty or a comment.
func IsFASTAComment(line []byte) bool { return len(line) == 0 || line[0] == ';' || line[0] == '#' }

const mostTitleLines = 10

// Title returns the length of the few lines that head has above LIBSVM rows or
// FASTA records, or 0. A table finds its own title, and may hold times such as 9:30.
func Title(head []byte) int {
	if IsLIBSVM(head) || IsFASTA(head) {
		return 0
	}
	length, prose := 0, false
	for i := 0; i < mostTitleLines && length < len(head); i++ {
		rest := head[length:]
		first, after, _ := bytes.Cut(rest, []byte{'\n'})
		line := opening(bytes.TrimSpace(first))
		_, n := Number(line, '.')
		paired := hasPair(line)
		if paired && 0 < n && n < len(line) && IsBlank(line[n]) && IsLIBSVM(rest) || prose && fastaTop.Match(rest) {
			return length
		}
		if paired || n > 0 && n == len(line) {
			break // a damaged row or a bare label, neither of which may be lost
		}
		prose = prose || bytes.IndexByte(line, ' ') >= 0
		length = len(head) - len(after)
	}
	return 0
}

var arffStart = regexp.MustCompile(`^(?i)(@relation|@attribute)[ \t]`)

// IsARFF reports whether head, past its comments and any short title, has the first line of an ARFF header.
// sure is false if head ends too soon to tell.
func IsARFF(head []byte) (is, sure bool) {
	others := 0
	for line := range bytes.Lines(head) {
		if line = bytes.TrimLeft(line, " \t"); arffStart.Match(opening(line)) {
			return true, true
		}
		if line[0] != '\n' && line[0] != '%' {
			if others++; others > mostTitleLines {
				return false, true
			}
		}
	}
	return false, others > 0
}

// IsNPY reports whether a file that begins with magic is a NumPy array.
func IsNPY(magic []byte) bool { return bytes.HasPrefix(magic, []byte("\x93NUMPY")) }

// IsNPZ reports whether a file that begins with magic is a zip archive whose first member is a NumPy array.
func IsNPZ(magic []byte) bool {
	const length, name = 26, 30 // where a member's header has those
	if len(magic) < name || !bytes.HasPrefix(magic, []byte("PK\x03\x04")) {
		return false
	}
	end := name + int(binary.LittleEndian.Uint16(magic[length:]))
	return end <= len(magic) && bytes.HasSuffix(magic[name:end], []byte(".npy"))
}

// IsParquet reports whether a file that begins with magic is in the Parquet format, and is not a table whose first name begins alike.
func IsParquet(magic []byte) bool {
	rest, ok := bytes.CutPrefix(magic, []byte("PAR1"))
	return ok && len(rest) > 0 && rest[0] < ' ' && !unicode.IsSpace(rune(rest[0]))
}
