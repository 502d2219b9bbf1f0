package main

import (
	"encoding/xml"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/mercer-go/mercer/internal/outfile"
	"github.com/mercer-go/mercer/internal/tool/command"
)

// verdicts is the outcome of a check or a comparison. Its JSON is the value itself.
type verdicts interface {
	grid() grid
	tests() []testCase
}

// outputFlags say how verdicts are written.
type outputFlags struct {
	Format string   `default:"table" enum:"table,markdown,json,junit" help:"What standard output gets: ${enum}."`
	Output []string `short:"o" sep:"none" placeholder:"FILE" help:"Also write a file: Markdown, JSON or JUnit, as it ends in .md, .json or .xml. May be repeated."`
}

var formatByExtension = map[string]string{".md": "markdown", ".json": "json", ".xml": "junit"}

func formatOf(path string) string { return formatByExtension[strings.ToLower(filepath.Ext(path))] }

// checkOutputs refuses, before any work, a file that could not be written.
func (f outputFlags) checkOutputs() error {
	for _, path := range f.Output {
		if formatOf(path) == "" {
			return command.Usagef("--output: %s must end in .md, .json or .xml", path)
		}
		if err := outfile.Check(path, outfile.Verdicts); err != nil {
			return err
		}
	}
	return nil
}

func (f outputFlags) write(stdout io.Writer, v verdicts) error {
	var files []outfile.File
	for _, path := range f.Output {
		files = append(files, outfile.File{Path: path, Kind: outfile.Verdicts, Content: func(w io.Writer) error { return writeAs(w, formatOf(path), v) }})
	}
	return outfile.WriteIf(func() error { return writeAs(stdout, f.Format, v) }, files...)
}

func writeAs(w io.Writer, format string, v verdicts) error {
	switch format {
	case "json":
		return writeJSON(w, v)
	case "junit":
		return writeJUnit(w, v.grid().command, v.tests())
	case "markdown":
		return v.grid().writeMarkdown(w)
	}
	return v.grid().writeText(w)
}

// grid is verdicts as people read them.
type grid struct {
	command string
	rows    [][]string // the first is the header
	notes   []string
	tally   string
}

func (g grid) writeText(w io.Writer) error {
	table := newTable(w)
	for _, row := range g.rows {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	fmt.Fprintf(table, "\n%s\n", strings.Join(append(g.notes, g.tally), "\n"))
	return table.Flush()
}

func (g grid) writeMarkdown(w io.Writer) error {
	var page strings.Builder
	fmt.Fprintf(&page, "## kbench %s: %s\n\n", g.command, g.tally)
	for i, row := range g.rows {
		for _, cell := range row {
			if strings.HasPrefix(cell, "FAIL") {
				page.WriteString("| **" + plainText(cell) + "** ")
			} else {
				page.WriteString("| " + plainText(cell) + " ")
			}
		}
		if page.WriteString("|\n"); i == 0 {
			page.WriteString(strings.Repeat("| --- ", len(row)) + "|\n")
		}
	}
	page.WriteString("\n")
	for _, note := range g.notes {
		page.WriteString("- " + plainText(note) + "\n")
	}
	_, err := io.WriteString(w, page.String())
	return err
}

var markup = regexp.MustCompile("[\\\\`*_~\\[\\]<>|&$!#@]")

// plainText keeps Markdown from reading a name or a message as anything but one line of text.
func plainText(text string) string {
	return markup.ReplaceAllString(strings.Join(strings.Fields(text), " "), `\$0`)
}

// testCase is JUnit's. Its class is the suite that it belongs to.
type testCase struct {
	Class   string   `xml:"classname,attr"`
	Name    string   `xml:"name,attr"`
	Failure *message `xml:"failure"`
	Skipped *message `xml:"skipped"`
}

type message struct {
	Text string `xml:"message,attr"`
}

func writeJUnit(w io.Writer, command string, cases []testCase) error {
	type suite struct {
		Name     string     `xml:"name,attr"`
		Tests    int        `xml:"tests,attr"`
		Failures int        `xml:"failures,attr"`
		Skipped  int        `xml:"skipped,attr"`
		Cases    []testCase `xml:"testcase"`
	}
	document := struct {
		XMLName xml.Name `xml:"testsuites"`
		Name    string   `xml:"name,attr"`
		Suites  []*suite `xml:"testsuite"`
	}{Name: "kbench " + command}
	suites := map[string]*suite{}
	for _, c := range cases {
		s := suites[c.Class]
		if s == nil {
			s = &suite{Name: c.Class}
			suites[c.Class], document.Suites = s, append(document.Suites, s)
		}
		s.Tests, s.Cases = s.Tests+1, append(s.Cases, c)
		if c.Failure != nil {
			s.Failures++
		} else if c.Skipped != nil {
			s.Skipped++
		}
	}
	text, err := xml.MarshalIndent(document, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}
