package datafile

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"
)

const secondsPerDay = 24 * 60 * 60

// Days returns the days from the start of 1970 in UTC until t, which is the number that a date stands for.
func Days(t time.Time) float64 {
	return (float64(t.Unix()) + float64(t.Nanosecond())/1e9) / secondsPerDay
}

// Time undoes [Days], to the microsecond.
func Time(days float64) time.Time {
	seconds, fraction := math.Modf(days * secondsPerDay)
	return time.Unix(int64(seconds), int64(fraction*1e9)).Round(time.Microsecond).UTC()
}

// FormatDays spells a number of days for people: as an ISO date, with the time to the second unless that is midnight.
func FormatDays(days float64) string {
	return strings.TrimSuffix(Time(days).Round(time.Second).Format(time.DateTime), " 00:00:00")
}

// FormatTime spells t exactly, as an ISO date with its time of day unless that is midnight in UTC.
func FormatTime(t time.Time) string {
	return strings.TrimSuffix(t.Format(time.RFC3339Nano), "T00:00:00Z")
}

// DateFormat is a way to spell dates. Every one reads ISO dates too, and the zero value reads only those.
type DateFormat struct {
	text    string
	layouts []string // of package time, any of which may fit
	hasDate bool
	hasTime bool
}

// directives has the layouts of package time for each of strftime's letters. Those of
// padded replace them where no mark would show the end of a number of one digit.
var (
	directives = map[byte][]string{
		'Y': {"2006"}, 'y': {"06"}, 'm': {"1"}, 'd': {"2"}, 'j': {"002"}, 'b': {"Jan", "January"}, 'a': {"Mon", "Monday"},
		'H': {"15"}, 'I': {"3"}, 'M': {"04"}, 'S': {"05"}, 'p': {"PM"}, 'z': {"Z07:00", "Z0700", "Z07"},
	}
	padded = map[byte][]string{'m': {"01"}, 'd': {"02"}, 'I': {"03"}}
	// Package time reads a fraction after the seconds unasked.
	synonyms = strings.NewReplacer("%F", "%Y-%m-%d", "%T", "%H:%M:%S", "%R", "%H:%M", "%D", "%m/%d/%y", "%B", "%b", "%h", "%b", "%A", "%a",
		"%e", "%d", "%-", "%", "%:z", "%z", ".%f", "", ",%f", "")
)

// NewDateFormat returns the format that text gives in the style of strftime, such as %d/%m/%Y. Empty text gives ISO's.
func NewDateFormat(text string) (DateFormat, error) {
	if text == "" {
		return DateFormat{}, nil
	}
	f, letters := DateFormat{text: text, layouts: []string{""}}, ""
	parts := strings.Split(synonyms.Replace(text), "%")
	literal := parts[0]
	for i := 1; ; i++ {
		if strings.ContainsAny(literal, "0123456789") {
			return f, fmt.Errorf("the date format %q has digits: write it with letters for the numbers, as in %%d/%%m/%%Y", text)
		}
		if f.extend(strings.ToUpper(literal)); i == len(parts) {
			break
		}
		part := parts[i]
		if part == "" || directives[part[0]] == nil || strings.Contains(letters, part[:1]) {
			return f, fmt.Errorf("the date format %q has %%%.1s, which is unknown or repeated: use %%Y, %%y, %%m, %%b, %%d, %%j, %%a, %%H, %%I, %%p, %%M, %%S, %%f and %%z", text, part)
		}
		layouts := directives[part[0]]
		touches := literal == "" && i > 1 && isNumeric(parts[i-1]) || len(part) == 1 && i+1 < len(parts) && isNumeric(parts[i+1])
		if (touches || strings.HasSuffix(literal, "_")) && padded[part[0]] != nil { // _2 is a layout of its own
			layouts = padded[part[0]]
		}
		f.extend(layouts...)
		letters, literal = letters+part[:1], part[1:]
	}
	has := func(some string) bool { return strings.ContainsAny(letters, some) }
	f.hasDate, f.hasTime = has("Yy"), has("HI")
	if !f.hasDate && (!f.hasTime || has("mbdj")) || has("d") && !has("mb") || has("MS") && !f.hasTime {
		return f, fmt.Errorf("the date format %q gives no whole date or time: write one such as %%d/%%m/%%Y %%H:%%M, where %%m is the month and %%M the minute", text)
	}
	return f, nil
}

// isNumeric reports whether text begins with the letter of a directive for digits.
func isNumeric(text string) bool { return strings.IndexAny(text, "YymdjHIMS") == 0 }

// extend ends each layout in each of the given ways.
func (f *DateFormat) extend(endings ...string) {
	var layouts []string
	for _, layout := range f.layouts {
		for _, ending := range endings {
			layouts = append(layouts, layout+ending)
		}
	}
	f.layouts = layouts
}

// String returns the text that f was made from.
func (f DateFormat) String() string { return f.text }

// Describe says what a cell must be, for a message.
func (f DateFormat) Describe() string {
	if f.text == "" {
		return "a date such as 2021-01-31"
	}
	return "a date in the format " + f.text
}

// Parse returns the days since 1970 of a cell in this format or in ISO's. A time without a zone is in UTC.
func (f DateFormat) Parse(cell string) (days float64, ok bool) {
	if days, ok = f.own(cell); ok {
		return days, true
	}
	return iso.own(cell)
}

// Fits reports whether a cell is in the format itself, and not just in ISO's.
func (f DateFormat) Fits(cell string) bool {
	_, ok := f.own(cell)
	return ok
}

var (
	// iso also has the other spellings with the year first, which nobody follows with the day.
	iso    = DateFormat{layouts: []string{"2006-1-2", "2006-01", "2006/1/2", "2006/01", "2006.01.02"}, hasDate: true}
	clocks = func() DateFormat {
		f := DateFormat{layouts: []string{"15:04:05", "15:04", "15", "3:04:05PM", "3:04PM"}}
		f.extend("", "Z07:00", "Z0700", "Z07", "UTC", "GMT")
		return f
	}()
	clockAtEnd = regexp.MustCompile(`^(.*\d)(?:(?:T|,? +)(\d\d?:\d\d[\d:.,]*[ \x{202f}]?(?:[AP]M)? ?(?:Z|UTC|GMT|[-+][\d:]+)?)|T(\d\d(?:Z|[-+][\d:]+)?))$`)
	september  = regexp.MustCompile(`\bSEPT\b`)
)

// splitClock cuts the time of day, if there is one, from the end of a cell in capitals.
func splitClock(cell string) (date, clock string) {
	if strings.ContainsAny(cell, ":T") {
		if m := clockAtEnd.FindStringSubmatch(cell); m != nil {
			return m[1], strings.Join(strings.Fields(m[2]+m[3]), "")
		}
	}
	return cell, ""
}

// own is Parse without ISO. A format that has no time of day lets one follow the date.
func (f DateFormat) own(cell string) (days float64, ok bool) {
	if f.layouts == nil {
		return 0, false
	}
	cell, clock := strings.ToUpper(cell), ""
	if strings.Contains(cell, "SEPT") {
		cell = september.ReplaceAllString(cell, "SEP")
	}
	if !f.hasTime {
		cell, clock = splitClock(cell)
	}
	t, ok := f.time(cell)
	if ok && clock != "" {
		var after time.Time
		after, ok = clocks.time(clock)
		t = t.Add(after.Sub(time.Unix(0, 0)))
	}
	return Days(t), ok
}

// time parses text by the first layout that fits. A time alone is on the first day of 1970.
func (f DateFormat) time(text string) (time.Time, bool) {
	for _, layout := range f.layouts {
		if t, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			if !f.hasDate {
				t = t.AddDate(1970, 0, 0)
			}
			return t, true
		}
	}
	return time.Time{}, false
}
