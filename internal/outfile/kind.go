package outfile

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mercer-go/mercer/internal/datafile"
)

// Kind is what a file holds, as a message calls it.
type Kind string

// The kinds of result.
const (
	Model       Kind = "a Mercer model"
	LIBSVMModel Kind = "a LIBSVM model"
	Ranges      Kind = "a file of ranges for svm-scale"
	Predictions Kind = "a file of svm-predict's predictions"
	Picture     Kind = "a picture"
	Page        Kind = "a web page"
	CSV         Kind = "a CSV file"
	Verdicts    Kind = "a report of kbench"
	Profile     Kind = "a CPU profile"
	Timings     Kind = "a file of kbench's samples"
	Checkpoint  Kind = "a checkpoint"
)

var signatures = map[Kind]*regexp.Regexp{
	Model:       regexp.MustCompile(`^MERCER\r?\n`),
	LIBSVMModel: regexp.MustCompile(`^svm_type\s`),
	Ranges:      regexp.MustCompile(`^[xy]\r?\n\S+ \S+\r?\n`),
	Predictions: regexp.MustCompile(`^(labels( -?\d+)+|label normal outlier)\r?\n`),
	Picture:     regexp.MustCompile(`^(.PNG\r\n|(<[?!][^>]*>\s*)*<svg\b)`),
	Page:        regexp.MustCompile(`^(?i)\s*<(!doctype )?html\b`),
	Verdicts:    regexp.MustCompile(`^(## kbench |\{\s*"kbench":|<\?xml[^>]*>\s*<testsuites name="kbench )`),
	// Go's profiler writes gzip with no time, the fastest setting and an unknown system, as no common tool does.
	Profile:    regexp.MustCompile(`^\x1f\x{fffd}\x08\x00{5}\x04\x{fffd}`),
	Checkpoint: regexp.MustCompile(`^MERCER CHECKPOINT `),
	Timings:    regexp.MustCompile(`^# commit: `),
}

// mayReplace refuses the file at path unless it is empty or of this kind.
func (k Kind) mayReplace(path string) error {
	const enough = 64 << 10 // bytes to judge by
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(datafile.Decode(file), enough))
	if err != nil || len(head) == 0 || kindOf(head) == k || k == Predictions && isNumbers(head) {
		return err
	}
	return fmt.Errorf("cannot write %s: the file there is not %s, and would be lost: choose another name, or delete it first", path, k)
}

// isNumbers reports whether head begins a file with one number on each line. Predictions
// without probabilities have no heading, so such a file is both those and a CSV file.
func isNumbers(head []byte) bool {
	for line := range bytes.Lines(wholeLines(head)) {
		if _, err := strconv.ParseFloat(string(bytes.TrimSpace(line)), 64); err != nil {
			return false
		}
	}
	return true
}

// wholeLines returns head without a last line that may have been cut, unless it has no other.
func wholeLines(head []byte) []byte {
	if end := bytes.LastIndexByte(head, '\n'); end >= 0 {
		return head[:end+1]
	}
	return head
}

// kindOf returns the kind of the file that begins with head, or "" if no result looks like it.
func kindOf(head []byte) Kind {
	for kind, signature := range signatures {
		if signature.Match(head) {
			return kind
		}
	}
	head = wholeLines(head)
	if !utf8.Valid(head) || bytes.IndexByte(head, 0) >= 0 || datafile.IsLIBSVM(head) || datafile.IsFASTA(head) {
		return ""
	}
	const judged = 10 // records
	records := csv.NewReader(bytes.NewReader(head))
	var first []string
	for i := range judged {
		record, err := records.Read()
		if err == io.EOF {
			break
		}
		if i == 0 {
			first = record
		}
		// Any text passes for one column, so there the cells must be Mercer's, or single words.
		if err != nil || len(first) == 1 && first[0] != "prediction" && (i > 0 && strings.ContainsAny(record[0], " \t") || strings.ContainsAny(record[0], "\t;{}[]()=<>#")) {
			return ""
		}
	}
	return CSV
}
