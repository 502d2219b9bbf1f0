package main

import (
	_ "embed" // for the page's template
	"html/template"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/mercer-go/mercer/internal/outfile"
	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/internal/tool/results"
)

//go:embed report.html
var reportTemplate string

type reportCommand struct {
	Files  []string `arg:"" help:"Results in Go's benchmark format."`
	Output string   `short:"o" placeholder:"FILE" help:"Where to write the page (default standard output)."`
}

func (c *reportCommand) Help() string {
	return `The page needs no network and runs no script.

Example:

    kbench run --op gram,cholesky --n 256,1024,4096 --format bench > sizes.txt
    kbench report sizes.txt -o report.html`
}

// page is what the template shows.
type page struct {
	Files    []*results.File
	Sections []*section
}

// section is the results of one operation.
type section struct {
	Op   string
	Rows []row
}

// row is a benchmark of one file.
type row struct {
	record
	// Source tells the rows of one workload apart. Family is that without the threads, and Colour numbers it across the page.
	Source, Family string
	Colour         int
}

const colours = 8 // as many as the template defines

func (c *reportCommand) Run(streams command.Streams) error {
	var p page
	for _, path := range c.Files {
		if sameFile(path, c.Output) {
			return command.Usagef("the page would replace the results in %s", path)
		}
		file, err := results.Read(path)
		if err != nil {
			return err
		}
		p.Files = append(p.Files, file)
	}
	p.arrange()
	write := func(w io.Writer) error { return template.Must(template.New("").Parse(reportTemplate)).Execute(w, p) }
	if c.Output == "" {
		return write(streams.Out)
	}
	return outfile.Write(outfile.File{Path: c.Output, Kind: outfile.Page, Content: write})
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// arrange sorts the files' benchmarks into sections.
func (p *page) arrange() {
	sections, colour := map[string]*section{}, map[string]int{}
	for _, file := range p.Files {
		all := records(results.Group(file.Samples))
		swept := severalThreads(all)
		for _, r := range all {
			var threads, in string
			if swept {
				threads = " ×" + strconv.Itoa(r.Threads)
			}
			if len(p.Files) > 1 {
				in = " in " + file.Path
			}
			family := r.Backend + in
			if _, ok := colour[family]; !ok {
				colour[family] = len(colour) % colours
			}
			if sections[r.Op()] == nil {
				sections[r.Op()] = &section{Op: r.Op()}
				p.Sections = append(p.Sections, sections[r.Op()])
			}
			sections[r.Op()].Rows = append(sections[r.Op()].Rows, row{r, r.Backend + threads + in, family, colour[family]})
		}
	}
}

// Legend returns a row of each family.
func (s *section) Legend() (rows []row) {
	seen := map[string]bool{}
	for _, r := range s.Rows {
		if !seen[r.Family] {
			seen[r.Family], rows = true, append(rows, r)
		}
	}
	return rows
}

// Charts returns throughput against size, error against time and gain against threads, where there are results to draw.
func (s *section) Charts() []*chart {
	var rates, errors, gains []mark
	var rateUnit string
	for _, r := range s.Rows {
		m := mark{Label: r.Settings() + ", " + r.Source, Colour: r.Colour, Hollow: r.Setting("precision") == "f32"}
		size := r.Setting("n")
		n, _ := strconv.ParseFloat(size, 64)
		if rate, unit := r.rate(); unit != "" && (rateUnit == "" || unit == rateUnit) {
			rateUnit = unit
			rates = append(rates, m.at(n, rate, r.Throughput(), strings.Replace(r.Name, "/n="+size, "", 1)+r.Source))
		}
		if e, ok := r.Metrics[results.Error]; ok {
			errors = append(errors, m.at(r.Seconds, max(e, results.Exact), r.Time()+", error "+r.Accuracy(), ""))
		}
		gains = append(gains, m.at(float64(r.Threads), r.Scaling, times(r.Scaling), r.Name+r.Family))
	}
	return slices.DeleteFunc([]*chart{
		newChart("Throughput against size", "points", rateUnit, prefixed, prefixed, rates),
		newChart("Error against time", "time", "relative error", func(v float64) string { return prefixed(v) + "s" }, scientific, errors),
		newChart("Gain against threads", "threads", "times as fast as on the fewest", plain, plain, gains),
	}, func(c *chart) bool { return c == nil })
}

// Settings returns the name after the operation.
func (r row) Settings() string {
	return strings.TrimSpace(strings.NewReplacer("/precision=", " ", "/", " ").Replace(strings.TrimPrefix(r.Name, r.Op())))
}

// Bar returns the length, in percent, of the bar for the share of the machine's peak.
func (r row) Bar() int {
	percent, _ := r.share()
	return int(max(0, min(percent, 100)))
}
