package datafile

import (
	"math"
	"strings"
	"testing"
)

// day is 31 January 2021: 51 years with 13 leap days, and 30 days more.
const day = 51*365 + 13 + 30

func TestDateFormats(t *testing.T) {
	for _, test := range []struct {
		format, cells string
		want          float64 // NaN for cells to refuse
	}{
		{"", "2021-01-31|2021/1/31|2021.01.31|2021-01-31T00:00Z|2021-01-31 01:00:00+01:00|2021-01-30 19:00 -0500|2021-01-31t01+01|2021-01-31 12:00 AM", day},
		{"", "2021-01|2021/01", day - 30},
		{"", "2021-01-31 6:00|2021-01-31T06:00:00.000|2021-01-31 06:00:00 UTC", day + 0.25},
		{"", "1969-12-31 23:59:59.5", -0.5 / 86400},
		{"", "2021-02-30|2021-13|2021-01-31 25:00|2021-01-31x|20210131|31/01/2021|2021|", math.NaN()},
		{"%d/%m/%Y", "31/01/2021|31/1/2021|2021-01-31|31/01/2021 00:00", day},
		{"%d/%m/%Y", "01/31/2021|31/01/21", math.NaN()},
		{"%Y%m%d", "20210131", day},
		{"%Y%m%d", "2021131|20210231", math.NaN()},
		{"%Y_%m_%d", "2021_01_31", day},
		{"%-d %B %y", "31 Jan 21|31 JANUARY 21", day},
		{"%d.%m.%y %H:%M:%S.%f%z", "31.1.21 19:00:00.0+01:00", day + 0.75},
		{"%a %b %e %Y, %I%p", "Sunday Jan 31 2021, 6pm", day + 0.75},
		{"%Y-%j", "2021-031", day},
		{"%H:%M:%S", "18:00:00", 0.75},
	} {
		f, err := NewDateFormat(test.format)
		for cell := range strings.SplitSeq(test.cells, "|") {
			if got, ok := f.Parse(cell); err != nil || ok == math.IsNaN(test.want) || ok && math.Abs(got-test.want) > 1e-11 {
				t.Errorf("%q as %q is %v (%v, %v), want %v", cell, test.format, got, ok, err, test.want)
			}
		}
	}
	for _, format := range []string{"dd/mm/yyyy", "02/01/2006", "%d/%M/%Y", "%d/%m", "%Y-%q", "%Y%", "%Y-%m-%m"} {
		if _, err := NewDateFormat(format); err == nil {
			t.Errorf("%q passes for a format", format)
		}
	}
}

func TestGuessDates(t *testing.T) {
	for cells, want := range map[string]string{
		"2021-01-31|2021-02-01|2021-02-30":         "sure ",
		"2010-11|2010-12|2011-01":                  "sure ",
		"03/04/2021|13/04/2021":                    "sure %d/%m/%Y",
		"3/4/2021 9:30 PM|4/13/2021 10:00 AM":      "sure %m/%d/%Y",
		"12/01/21|13/01/21|14/01/21":               "sure %d/%m/%y",
		"3.4.21|13.4.21":                           "sure %d.%m.%y",
		"4 Mar 2021|5 Sept 2021|6 October 2021":    "sure %d %b %Y",
		"04-Mar-21":                                "sure %d-%b-%y",
		"March 4, 2021":                            "sure %b %d, %Y",
		"03/04/2021|04/04/2021":                    "unsure %d/%m/%Y %m/%d/%Y",
		"3.4.21|4.4.21":                            "unsure %d.%m.%y %m.%d.%y",
		"21/01/13|21/01/14":                        "unsure %d/%m/%y %y/%m/%d",
		"Jan-21|Feb-21":                            "unsure %b-%y",
		"1.2.3|1.2.4|1.2.10":                       "none",
		"1.12.10|1.13.11|2.14.12":                  "none",
		"1.2.10|1.2.11|1.2.12|1.3.0|2.0.1":         "none",
		"2009-10|2010-11|2011-12":                  "none",
		"2000-01|2001-02|2002-03|2012-13":          "none",
		"4711-03|4712-04|3300-11":                  "none",
		"1990-1999|10-19|1/2|555-12-3456|10.0.0.1": "none",
		"12 red 2021|13 big 2021":                  "none",
		"May|June|2021-01-31":                      "none",
	} {
		formats, sure := GuessDates("x", strings.Split(cells, "|"))
		got := map[bool]string{true: "sure", false: "unsure"}[sure]
		for _, f := range formats {
			got += " " + f.String()
		}
		if formats == nil {
			got = "none"
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", cells, got, want)
		}
	}
	if formats, _ := GuessDates("os_version", []string{"14.2.10", "15.1.11"}); formats != nil {
		t.Errorf("versions are read as %v", formats)
	}
}
