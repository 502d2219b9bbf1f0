package datafile

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A dateShape is a pattern of cells, with the formats that they may be in. $1 and $2 stand for the marks that the pattern found.
type dateShape struct {
	pattern *regexp.Regexp
	formats []string
}

func shape(pattern string, formats ...string) dateShape {
	// A year outside these centuries is more likely a part of some code.
	parts := strings.NewReplacer("<year>", `(?:1[6-9]|2[01])\d\d`, "<n>", `\d\d?`, "<month>", `[A-Z]{3,9}`, "<gap>", `([-/., ]{0,2})`)
	return dateShape{regexp.MustCompile("^" + parts.Replace(pattern) + "$"), formats}
}

var dateShapes = []dateShape{
	shape(`<n>([-/.] ?)<n>([-/.] ?)<year>`, "%d$1%m$2%Y", "%m$1%d$2%Y"),
	shape(`<n>([-/])<n>([-/])\d\d`, "%d$1%m$2%y", "%m$1%d$2%y"),
	shape(`<n>\.<n>\.\d\d`, "%d.%m.%y", "%m.%d.%y"),
	shape(`\d\d([-/.])\d\d([-/.])\d\d`, "%y$1%m$2%d"),
	shape(`<year>(\. ?)<n>(\. ?)<n>`, "%Y$1%m$2%d"),
	shape(`<n>/<year>`, "%m/%Y"),
	shape(`<n><gap><month><gap><year>`, "%d$1%b$2%Y"),
	shape(`<n><gap><month><gap>\d\d`, "%d$1%b$2%y"),
	shape(`<month><gap><n>([-/., ]{1,2})<year>`, "%b$1%d$2%Y"),
	shape(`<month><gap><year>`, "%b$1%Y"),
	shape(`<month>-\d\d`, monthAndNumber),
	shape(`<year><gap><month><gap><n>`, "%Y$1%b$2%d"),
	shape(`<year><gap><month>`, "%Y$1%b"),
	shape(`<month>(,? )<n> <month> <year>`, "%a$1%d %b %Y"),
	shape(`<month>(,? )<month> <n>(,? )<year>`, "%a$1%b %d$2%Y"),
}

// monthAndNumber is how a spreadsheet writes both a month of some year and a day of some month.
const monthAndNumber = "%b-%y"

// formatsOf returns the formats, besides ISO's, that have the shape of a cell. They may not give a date that exists.
func formatsOf(cell string) (formats []string) {
	const longest = 60 // bytes
	if len(cell) > longest || !strings.ContainsAny(cell, "0123456789") {
		return nil
	}
	date, _ := splitClock(strings.ToUpper(cell))
	for _, s := range dateShapes {
		for i := 0; i < len(s.formats) && s.pattern.MatchString(date); i++ {
			formats = append(formats, s.pattern.ReplaceAllString(date, s.formats[i]))
		}
	}
	return formats
}

// GuessDates returns the formats that read the most of a column's cells, or nil unless it holds dates.
// The cells must not be missing ones. sure is false if the user has to choose or confirm the format.
func GuessDates(name string, cells []string) (formats []DateFormat, sure bool) {
	return GuessDatesFrom(name, FirstDistinct(cells), func(f DateFormat) int { return f.Reads(cells) })
}

// GuessDatesFrom is [GuessDates] for a column that is not at hand, given its [FirstDistinct] cells and how many of all its cells a format reads.
func GuessDatesFrom(name string, sample []string, reads func(DateFormat) int) (formats []DateFormat, sure bool) {
	candidates := []DateFormat{{}}
	for _, cell := range sample {
		for _, text := range formatsOf(cell) {
			if !slices.ContainsFunc(candidates, func(f DateFormat) bool { return f.text == text }) {
				f, _ := NewDateFormat(text) // the shapes give valid ones
				candidates = append(candidates, f)
			}
		}
	}
	formats, read := readingMost(candidates, func(f DateFormat) int { return f.Reads(sample) })
	if formats[0].text == "" {
		formats = formats[:1] // the others read ISO dates too, and nothing more
	}
	if 2*read <= len(sample) || isLookalike(name, formats[0], sample, read) {
		return nil, false
	}
	if len(formats) > 1 {
		formats, _ = readingMost(formats, reads)
	}
	// Few write a short year first, so 13/01/21 is taken for that only if it brings the dates closer together.
	if k := slices.IndexFunc(formats, func(f DateFormat) bool { return strings.HasPrefix(f.text, "%y") }); k > 0 && formats[k].span(sample) > formats[0].span(sample) {
		formats = slices.Delete(formats, k, k+1)
	}
	return formats, len(formats) == 1 && formats[0].text != monthAndNumber
}

// IsDate reports whether a cell is a date in a format that could be guessed.
func IsDate(cell string) bool {
	formats, _ := GuessDates("", []string{cell})
	return formats != nil
}

// FitsMost reports whether most of the different cells are in the format itself.
func (f DateFormat) FitsMost(cells []string) bool {
	if f.layouts == nil {
		return false
	}
	sample := FirstDistinct(cells)
	n := len(sample)
	return 2*len(slices.DeleteFunc(sample, f.Fits)) < n
}

// FirstDistinct returns enough different cells to judge a column by.
func FirstDistinct(cells []string) (sample []string) {
	const enough = 200
	seen := map[string]bool{}
	for i := 0; i < len(cells) && len(sample) < enough; i++ {
		if !seen[cells[i]] {
			seen[cells[i]], sample = true, append(sample, cells[i])
		}
	}
	return sample
}

// readingMost returns the formats that read the most cells, and how many that is.
func readingMost(formats []DateFormat, reads func(DateFormat) int) (best []DateFormat, most int) {
	for _, f := range formats {
		switch read := reads(f); {
		case read > most:
			best, most = []DateFormat{f}, read
		case read == most:
			best = append(best, f)
		}
	}
	return best, most
}

// Reads returns how many of the cells f can parse.
func (f DateFormat) Reads(cells []string) int { return len(f.parseAll(cells)) }

// parseAll returns the days of those cells that f reads.
func (f DateFormat) parseAll(cells []string) (days []float64) {
	for _, cell := range cells {
		if v, ok := f.Parse(cell); ok {
			days = append(days, v)
		}
	}
	return days
}

func (f DateFormat) span(cells []string) float64 {
	low, high := math.Inf(1), math.Inf(-1)
	for _, v := range f.parseAll(cells) {
		low, high = min(low, v), max(high, v)
	}
	return high - low
}

var (
	yearAndNumber = regexp.MustCompile(`^(\d\d)(\d\d)[-/](\d\d)$`)
	codeName      = regexp.MustCompile(`(?i)version|firmware|(^|[^a-z])(ver|id|code|sku|part|section)$`)
)

// isLookalike reports whether different cells, of which f reads the given number, are more likely something else
// that is spelt as short dates are: versions such as 1.2.10, codes such as 12-04-77 or 4711-03, or seasons such as 2010-11.
func isLookalike(name string, f DateFormat, cells []string, read int) bool {
	var months, seasons, remote int
	for _, cell := range cells {
		if m := yearAndNumber.FindStringSubmatch(cell); m != nil {
			first, _ := strconv.Atoi(m[2])
			second, _ := strconv.Atoi(m[3])
			if months++; (first+1)%100 == second {
				seasons++
			}
			if m[1] < "16" || m[1] > "21" {
				remote++
			}
		}
	}
	isShort := strings.Contains(f.text, "%y") && !strings.ContainsAny(f.text, "b/")
	if !isShort && 2*months <= len(cells) {
		return false
	}
	slips := max(1, len(cells)/10) // that a column of dates may have
	return codeName.MatchString(name) || len(cells)-read > slips || remote > slips || seasons == len(cells) || f.text == "%m.%d.%y"
}
