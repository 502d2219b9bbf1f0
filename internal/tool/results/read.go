package results

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// File is the content of a file of results.
type File struct {
	Path        string
	Origin      Origin   // the last that it gives
	Description []string // its distinct "key: value" lines
	Samples     []Sample // failures come last
}

var (
	failedWorkload = regexp.MustCompile(`^--- FAIL: Benchmark(\S+): (.+)`)
	// A package that does not build, or a benchmark that panics, leaves no name to hold the failure against.
	failedGoTest = regexp.MustCompile(`^(--- FAIL|FAIL(\s|$)|panic: )`)
)

// Read reads a file that has at least one sample. It refuses a malformed line, and
// the output of a `go test` that failed.
func Read(path string) (*File, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, content)
}

// Parse is [Read] for content that is in memory.
func Parse(path string, content []byte) (*File, error) {
	// PowerShell redirects output as UTF-16, or as UTF-8 with a byte order mark.
	content, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f := &File{Path: path}
	failures, err := f.readOtherLines(string(content))
	if err != nil {
		return nil, err
	}
	reader := benchfmt.NewReader(bytes.NewReader(content), path)
	for reader.Scan() {
		switch record := reader.Result().(type) {
		case *benchfmt.SyntaxError:
			return nil, record
		case *benchfmt.Result:
			if err := f.add(record); err != nil {
				return nil, err
			}
		}
	}
	if err := reader.Err(); err != nil {
		return nil, err
	}
	if f.Samples = append(f.Samples, failures...); len(f.Samples) == 0 {
		return nil, fmt.Errorf("%s has no benchmark lines: `kbench run --format bench` writes them", path)
	}
	return f, nil
}

// readOtherLines reads what benchfmt passes over: the origin's comments, and failures.
func (f *File) readOtherLines(content string) (failures []Sample, err error) {
	comments := f.Origin.comments()
	for i, line := range strings.Split(content, "\n") {
		line = strings.TrimSpace(line)
		if match := failedWorkload.FindStringSubmatch(line); match != nil {
			s := named(benchfmt.Name(match[1]))
			s.Failure = match[2]
			failures = append(failures, s)
		} else if failedGoTest.MatchString(line) {
			return nil, fmt.Errorf("%s:%d: a benchmark failed: %q", f.Path, i+1, line)
		}
		for _, c := range comments {
			if value, ok := strings.CutPrefix(line, "# "+c.key+": "); ok {
				*c.value = value
				f.describe(c.key, value)
			}
		}
	}
	return failures, nil
}

func (f *File) describe(key, value string) {
	if line := key + ": " + value; !slices.Contains(f.Description, line) {
		f.Description = append(f.Description, line)
	}
}

// named returns a sample with only the parts of a full name.
func named(name benchfmt.Name) Sample {
	base, parts := name.Parts()
	s := Sample{Name: string(base), Threads: 1, Metrics: map[string]float64{}}
	for _, part := range parts {
		if backend, ok := strings.CutPrefix(string(part), "/backend="); ok {
			s.Backend = backend
		} else if suffix, err := strconv.Atoi(string(part)); err == nil {
			s.Threads = -suffix
		} else {
			s.Name += string(part)
		}
	}
	return s
}

func (f *File) add(r *benchfmt.Result) error {
	s := named(r.Name)
	config := func(key string) string { return strings.TrimSpace(r.GetConfig(key)) }
	s.Iterations, s.Package, s.Machine = r.Iters, config("pkg"), Machine{config("goos"), config("goarch"), config("cpu")}
	for _, v := range r.Values {
		if v.Unit == "sec/op" {
			s.Seconds = v.Value
		} else {
			s.Metrics[v.Unit] = v.Value
		}
	}
	if !(s.Seconds > 0) || math.IsInf(s.Seconds, 0) {
		_, line := r.Pos()
		return fmt.Errorf("%s:%d: the time in ns/op is missing, or is not a positive number", f.Path, line)
	}
	f.Samples, f.Origin.Machine = append(f.Samples, s), s.Machine
	for _, c := range r.Config {
		if c.File {
			f.describe(c.Key, string(c.Value))
		}
	}
	return nil
}
