package figure

import (
	"time"

	"gonum.org/v1/plot"

	"github.com/mercer-go/mercer/internal/datafile"
)

// dateTicks labels an axis of days since 1970 at round years, months, days or times of day.
func dateTicks(low, high float64) (ticks []plot.Tick) {
	const (
		most        = 5 // steps, so that whole dates fit side by side
		month       = 365.25 / 12
		secondsADay = 86400
	)
	add := func(t time.Time, layout string) {
		if v := datafile.Days(t); low <= v && v <= high {
			ticks = append(ticks, plot.Tick{Value: v, Label: t.Format(layout)})
		}
	}
	least, first, last := (high-low)/most, datafile.Time(low), datafile.Time(high)
	for _, seconds := range []time.Duration{1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 2 * 3600, 3 * 3600, 6 * 3600, 12 * 3600,
		secondsADay, 2 * secondsADay, 4 * secondsADay, 7 * secondsADay, 14 * secondsADay} {
		if float64(seconds) < least*secondsADay {
			continue
		}
		layout := time.DateOnly
		if seconds < 60 {
			layout += "\n15:04:05"
		} else if seconds < secondsADay {
			layout += "\n15:04"
		}
		for t := first.Truncate(seconds * time.Second); !t.After(last); t = t.Add(seconds * time.Second) {
			add(t, layout)
		}
		return ticks
	}
	for _, months := range []int{1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 2400, 6000, 12000, 24000} {
		layout, count := "2006-01", float64(most)
		if months >= 12 { // years are short enough to have more
			layout, count = "2006", 2*most
		}
		if float64(months)*month*count < high-low {
			continue
		}
		start := 12 * first.Year() / months * months
		for t := time.Date(0, time.Month(start+1), 1, 0, 0, 0, 0, time.UTC); !t.After(last); t = t.AddDate(0, months, 0) {
			add(t, layout)
		}
		return ticks
	}
	return roundTicks(low, high)
}
