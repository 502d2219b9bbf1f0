package pipeline_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/pipeline"
)

// dated has 40 days from 1 May 1997, which include day 9999, and their number from 0 as the target.
func dated(layout string) string {
	return "day,y\n" + rows(40, func(i int) string {
		return time.Date(1997, 5, 1+i, 0, 0, 0, 0, time.UTC).Format(layout) + "," + strconv.Itoa(i)
	})
}

func TestDatesAreDays(t *testing.T) {
	for layout, format := range map[string]string{
		"2006-01-02": "", "2006-01-02T15:04:05Z07:00": "", "01/02/2006": "", "2.1.06": "", "2 Jan 2006": "", "20060102": "%Y%m%d", "020106": "%d%m%y",
	} {
		m := saved(t, with(linear, dataset.ReadOptions{DateFormat: format}), dated(layout))
		own := time.Date(1997, 7, 2, 0, 0, 0, 0, time.UTC) // whose spelling alone would be ambiguous
		wantAnswers(t, m, "day\n"+own.Format(layout)+"\n1997-05-18 12:00\nNA\n", "62 17.5 19.5")
		wantAnswers(t, m, own.Format(layout)+"\n", "62")
		wantAnswers(t, m, "1997-05-02 06:00\n1997-05-03 18:00\n", "1.25 2.75")
		for _, value := range []any{own, &own, own.In(time.FixedZone("", 3600)), own.Format(layout), "1997-07-02"} {
			wantNear(t, "the answer for a record", must(m.Predict(t.Context(), pipeline.Record{"day": value})).Value, 62, 1e-6)
		}
		if b := must(predictText(t, m, "day\n"+own.Format(layout)+"\n")); !m.Info().Features[0].Date || !slices.Equal(b.Dates[0].Cells, []string{own.Format(layout)}) {
			t.Errorf("%s: the feature is %+v, and the dates come back as %v", layout, m.Info().Features[0], b.Dates)
		}
	}
}

func TestDatesOfNewRows(t *testing.T) {
	iso, dayFirst := saved(t, linear, dated("2006-01-02")), saved(t, linear, dated("02/01/2006"))
	wantAnswers(t, iso, "day\n13/05/1997\n", "12")
	wantRefused(t, iso, "day\n02/05/1997\n", "--date-format '%d/%m/%Y'")
	wantRefused(t, dayFirst, "day\n05/13/1997\n", `"05/13/1997" in column "day" is not a date in the format %d/%m/%Y`)
	d := must(dayFirst.ReadOptions(dataset.ReadOptions{Input: strings.NewReader("day\n05/02/1997\n"), DateFormat: "%m/%d/%Y"}).Read(t.Context(), "test"))
	wantNear(t, "the answer in another format", must(dayFirst.PredictData(t.Context(), d)).Answers[0].Value, 1, 1e-6)
	_, err := iso.Predict(t.Context(), pipeline.Record{"day": 10000})
	wantError(t, err, "is not a date")
	if a := must(iso.Predict(t.Context(), pipeline.Record{"day": time.Time{}})); !slices.Equal(a.Filled, []string{"day"}) {
		t.Errorf("a zero time gives %+v", a)
	}
}

func TestBadDates(t *testing.T) {
	for _, test := range []struct{ format, text, want string }{
		{"", "day,y\n03/04/2021,1\n04/04/2021,2\n", `"03/04/2021" in column "day" could be the date 2021-04-03 (--date-format '%d/%m/%Y') or 2021-03-04`},
		{"", dated("2006-01-02") + "1997-02-30,1\n", `line 42, column 1: "1997-02-30" in column "day" is not a date`},
		{"%Y%m%d", dated("20060102") + "19970230,1\n", `"19970230"`},
		{"%m/%d/%Y", dated("02/01/2006"), `"13/05/1997"`},
		{"%Y%m%d", dated("02/01/2006"), "no feature has dates in the format"},
		{"%d/%m/%y", "day,y\n01/12/68,1\n01/01/69,2\n", "four digits"},
		{"dd/mm", dated("02/01/2006"), "--date-format"},
	} {
		_, err := read(t, with(linear, dataset.ReadOptions{DateFormat: test.format}), test.text)
		wantError(t, err, test.want)
	}
}

func TestDatesAreNeitherIdentifiersNorAlwaysDates(t *testing.T) {
	text := "id,x,y\n" + rows(20, func(i int) string { return time.Date(2021, 1, 1+i, 0, 0, 0, 0, time.UTC).Format("2006-01-02,0.5,2") })
	if p := must(read(t, linear, text)); p.LeftOut() != nil {
		t.Errorf("%v is left out", p.LeftOut())
	}
	if f := fitText(t, with(linear, dataset.ReadOptions{Text: []string{"id"}}), text).Info().Features[0]; f.Date || len(f.Categories) != 20 {
		t.Errorf("with --text the feature is %+v", f)
	}
}

func TestRecordsOfTimesTrain(t *testing.T) {
	var records []pipeline.Record
	for i := range 5 {
		records = append(records, pipeline.Record{"at": time.Unix(int64(i)*43200, 0), "y": i})
	}
	m := must(must(linear.ReadRecords(t.Context(), records, "at", "y")).Fit(t.Context()))
	wantAnswers(t, m, "at\n1970-01-11\n", "20")
}

// The count in testdata/visits.csv is ten times the day of the month, and has the mean 46.
func TestFormat1Dates(t *testing.T) {
	const text = "day\n02/03/2021\n03/03/2021\n"
	wantAnswers(t, must(pipeline.Load("testdata/format1-dates.mercer")), text, "20 30")
	wantAnswers(t, must(pipeline.Load("testdata/format1-date-categories.mercer")), text, "20 46")
}
