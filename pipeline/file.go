package pipeline

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"unicode"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/modelfile"
	"github.com/mercer-go/mercer/internal/outfile"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

const fileKind = "pipeline"

// Save writes the model to the file at path. The file is replaced in one step,
// so a failure leaves what was there, and a file that is not a model is refused.
// Since a model holds training rows, it is made no more readable than they were.
func (m *Model) Save(path string) error {
	return outfile.Write(outfile.File{Path: path, Kind: outfile.Model, Sources: m.sources, Content: m.Write})
}

// Write writes the model to w as a model file.
func (m *Model) Write(w io.Writer) error {
	var fitted bytes.Buffer
	if err := solvers.Write(&fitted, m.fitted); err != nil {
		return err
	}
	f := modelfile.New()
	f.PutText("kind", fileKind)
	f.PutText("solver", string(m.solver))
	f.PutText("scale", string(m.scale))
	f.PutInt("rows", m.rows)
	names := slices.Sorted(maps.Keys(m.settings))
	values := make([]float64, len(names))
	for i, name := range names {
		values[i] = m.settings[name]
	}
	f.PutStrings("settings.names", names)
	f.PutFloats("settings.values", values)
	f.PutStrings("classes", m.classes.words)
	if m.threshold != nil {
		f.PutFloat("threshold", m.threshold.Value)
	}
	m.layout.put(f)
	m.encoder.put(f)
	f.PutBytes("model", fitted.Bytes())
	return f.Write(w)
}

// Load reads the model in the file at path, as [Read] does.
func Load(path string, funcs ...kernels.Kernel) (*Model, error) {
	file, err := outfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	m, err := Read(file, funcs...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	m.sources = outfile.SourcesOf(path)
	return m, nil
}

// Read reads a model that [Model.Write], [solvers.Write] or LIBSVM wrote. The last
// two know no column names, and take their features in order and as they are.
// funcs are as for [solvers.Read]. The error for a damaged file wraps [solvers.ErrFormat].
func Read(r io.Reader, funcs ...kernels.Kernel) (*Model, error) {
	buffered := bufio.NewReader(r)
	if isLIBSVM(buffered) {
		return readLIBSVM(buffered)
	}
	var whole bytes.Buffer
	f, err := modelfile.Read(io.TeeReader(buffered, &whole))
	if err != nil {
		return nil, err
	}
	if f.Text("kind") != fileKind {
		return readBare(f, &whole, funcs)
	}
	m := &Model{solver: Solver(f.Text("solver")), scale: Scale(f.Text("scale")), rows: f.Int("rows"), settings: map[string]float64{}, sources: outfile.Unknown}
	names, values := f.Strings("settings.names"), f.Floats("settings.values")
	if f.Require(len(names) == len(values), "its settings and their names differ in number") {
		for i, name := range names {
			m.settings[name] = values[i]
		}
	}
	m.layout = getLayout(f)
	m.classes = newVocabulary(f.Strings("classes"), m.layout.targetIsVerbatim())
	m.encoder = getEncoder(f, m.layout)
	if f.Has("threshold") {
		m.threshold = &solvers.Threshold{Value: f.Float("threshold")}
	}
	fitted := f.Bytes("model")
	if err := f.Finish(); err != nil {
		return nil, err
	}
	if m.fitted, err = solvers.Read(bytes.NewReader(fitted), funcs...); err != nil {
		return nil, err
	}
	m.indexed()
	family := solverOf(m.fitted)
	f.Require(family != "" && (m.solver == family || m.solver == "nu-"+family && takes[m.solver] != nil), "it names the solver %q and holds another's model", m.solver)
	if c, ok := m.fitted.(solvers.Classifier); ok && m.solver != OneClass {
		f.Require(slices.Equal(c.Classes(), m.codes), "its class names do not match its model")
	}
	f.Require(targetsOf(m.fitted) == len(m.encoder.transforms()), "its targets do not match its model")
	if m.threshold != nil {
		m.threshold.Probability = m.check(Probabilities) == nil
		f.Require(m.check(Decision) == nil && checkThreshold(m.threshold, len(m.codes)) == nil, "its threshold does not suit its model")
	}
	if f.Err() != nil {
		return nil, f.Err()
	}
	return m, nil
}

func (l *layout) put(f *modelfile.File) {
	f.PutText("input.format", string(l.format))
	f.PutBool("input.header", l.header)
	f.PutStrings("input.names", l.names)
	f.PutBytes("input.roles", l.roles)
	f.PutBool("input.precomputed", l.precomputed)
	f.PutInt("input.width", l.width)
	f.PutStrings("input.missing", l.reading.Missing)
	f.PutBool("input.zerobased", l.reading.ZeroBased == dataset.Yes)
	f.PutInt("input.imagewidth", l.reading.ImageWidth)
	f.PutInt("input.imageheight", l.reading.ImageHeight)
	if l.reading.Separator != 0 {
		f.PutInts("input.marks", []int{int(l.reading.Separator), int(l.reading.Decimal)})
	}
	if l.reading.NotMissing != nil {
		f.PutFloats("input.notmissing", l.reading.NotMissing)
	}
	if l.verbatim != nil {
		f.PutInts("input.verbatim", l.verbatim)
	}
	if l.reading.RowNames {
		f.PutBool("input.rownames", true)
	}
	if l.upper {
		f.PutBool("input.uppercase", true)
	}
	if l.targetOrder != nil {
		f.PutInts("targets.columns", l.targetOrder)
	}
	var formats []string
	for _, j := range l.having(isDate) {
		formats = append(formats, l.dateFormats[j].String())
	}
	if formats != nil {
		f.PutStrings("input.dateformats", formats)
	}
}

func getLayout(f *modelfile.File) *layout {
	l := &layout{
		format: dataset.Format(f.Text("input.format")), header: f.Bool("input.header"), names: f.Strings("input.names"),
		roles: f.Bytes("input.roles"), precomputed: f.Bool("input.precomputed"), width: f.Int("input.width"),
		reading: dataset.ReadOptions{Missing: f.Strings("input.missing"), ImageWidth: f.Int("input.imagewidth"), ImageHeight: f.Int("input.imageheight")},
	}
	if zeroBased := f.Bool("input.zerobased"); zeroBased {
		l.reading.ZeroBased = dataset.Yes
	} else if l.format == dataset.LIBSVM {
		l.reading.ZeroBased = dataset.No
	}
	if f.Has("input.marks") {
		marks := f.Ints("input.marks")
		if f.Require(len(marks) == 2 && 0 < marks[0] && marks[0] <= unicode.MaxASCII && slices.Contains([]int{0, '.', ','}, marks[1]), "its separator or decimal mark is damaged") {
			l.reading.Separator, l.reading.Decimal = rune(marks[0]), rune(marks[1])
		}
	}
	if f.Has("input.notmissing") {
		l.reading.NotMissing = f.Floats("input.notmissing")
	}
	if f.Has("input.verbatim") {
		l.verbatim = f.Ints("input.verbatim")
	}
	l.reading.RowNames, l.upper = f.Has("input.rownames") && f.Bool("input.rownames"), f.Has("input.uppercase") && f.Bool("input.uppercase")
	if f.Has("targets.columns") {
		columns := f.Ints("targets.columns")
		if f.Require(len(columns) > 1 && slices.Equal(slices.Sorted(slices.Values(columns)), l.targetColumns()), "its targets and their columns do not agree") {
			l.targetOrder = columns
		}
	}
	count := func(r role) int { return bytes.Count(l.roles, []byte{r}) }
	features := count(numberRole) + count(dateRole) + count(categoryRole) + count(sequenceRole)
	f.Require(formatNames[l.format] != "", "the format %q is unknown to this release; use a newer Mercer", l.format)
	f.Require(len(l.names) == len(l.roles) && features+count(unusedRole)+count(targetRole)+count(noiseRole) == len(l.roles) && count(noiseRole) <= 1 && (count(targetRole) <= 1 || l.targetOrder != nil) &&
		(features > 0) == (l.format == dataset.Table) && (count(sequenceRole) == 0 || features == 1) && l.width >= 0,
		"its columns and their roles do not agree")
	if count(dateRole) > 0 {
		l.dateFormats = getDateFormats(f, l.having(isDate))
	}
	return l
}

func getDateFormats(f *modelfile.File, columns []int) map[int]datafile.DateFormat {
	texts, formats := f.Strings("input.dateformats"), map[int]datafile.DateFormat{}
	if !f.Require(len(texts) == len(columns), "its columns of dates and their formats differ in number") {
		return nil
	}
	for k, j := range columns {
		var err error
		formats[j], err = datafile.NewDateFormat(texts[k])
		f.Require(err == nil, "%v", err)
	}
	return formats
}

func (e *encoder) put(f *modelfile.File) {
	var (
		fills, ranges []float64
		counts        []int
		categories    []string
	)
	for _, c := range e.features {
		fills, counts, categories = append(fills, c.fill), append(counts, len(c.categories.words)), append(categories, c.categories.words...)
		ranges = append(ranges, c.low, c.high)
	}
	if ranges != nil {
		f.PutFloats("features.ranges", ranges)
	}
	f.PutFloats("features.fills", fills)
	f.PutInts("features.counts", counts)
	f.PutStrings("features.categories", categories)
	f.PutFloats("scaling.center", e.scaling.Center)
	f.PutFloats("scaling.scale", e.scaling.Scale)
	f.PutFloat("offset", e.target.offset)
	if e.target.log {
		f.PutBool("target.log", true)
	}
	if len(e.furtherTargets) > 0 {
		var offsets, spreads []float64
		for _, t := range e.transforms() {
			offsets, spreads = append(offsets, t.offset), append(spreads, t.unit())
		}
		f.PutFloats("targets.offsets", offsets)
		f.PutFloats("targets.spreads", spreads)
	} else if e.target.unit() != 1 {
		f.PutFloat("target.spread", e.target.spread)
	}
	if e.meanNoise != nil {
		f.PutFloat("noise.mean", *e.meanNoise)
	}
}

func getEncoder(f *modelfile.File, l *layout) *encoder {
	e := &encoder{scaling: points.Scaling{Center: f.Floats("scaling.center"), Scale: f.Floats("scaling.scale")}}
	e.target = transform{offset: f.Float("offset"), log: f.Has("target.log") && f.Bool("target.log")}
	if l.targetOrder != nil {
		e.getTransforms(f, len(l.targetOrder))
	} else if f.Has("target.spread") {
		e.target.spread = f.Float("target.spread")
		f.Require(e.target.spread > 0 && !math.IsInf(e.target.spread, 1), "the scaling of its target is damaged")
	}
	if f.Has("noise.mean") || slices.Contains(l.roles, noiseRole) {
		e.meanNoise = new(f.Float("noise.mean"))
		f.Require(*e.meanNoise >= 0 && !math.IsInf(*e.meanNoise, 1), "its mean noise is damaged")
	}
	fills, counts, categories := f.Floats("features.fills"), f.Ints("features.counts"), f.Strings("features.categories")
	var columns []int
	if !l.precomputed && !l.takesStrings() {
		columns = l.having(isFeature)
	}
	ranges := slices.Repeat([]float64{math.Inf(-1), math.Inf(1)}, len(columns)) // outside which no code can lie
	if f.Has("features.ranges") {
		ranges = f.Floats("features.ranges")
	}
	if !f.Require(len(fills) == len(columns) && len(counts) == len(columns) && len(ranges) == 2*len(columns), "its features and columns differ in number") {
		return e
	}
	for k, j := range columns {
		n, fill := counts[k], fills[k]
		isPlace := 0 <= fill && fill < float64(n) && fill == math.Trunc(fill)
		if !f.Require(isNumeric(l.roles[j]) && n == 0 || l.roles[j] == categoryRole && n <= len(categories) && isPlace, "the categories of column %q are damaged", l.names[j]) {
			return e
		}
		e.features = append(e.features, feature{name: l.names[j], date: isDate(l.roles[j]), categories: newVocabulary(categories[:n], l.isVerbatim(j)), fill: fill, low: ranges[2*k], high: ranges[2*k+1]})
		categories = categories[n:]
	}
	s := e.scaling
	f.Require(len(s.Center) == len(s.Scale) && (!e.scales() || len(s.Scale) == max(l.width, e.width()) && len(s.Scale) >= e.width() && slices.Min(s.Scale) > 0) &&
		points.FirstNonFinite(slices.Concat(s.Center, s.Scale, fills, []float64{e.target.offset})) < 0, "its scaling is damaged")
	return e
}

// getTransforms reads those of n targets.
func (e *encoder) getTransforms(f *modelfile.File, n int) {
	offsets, spreads := f.Floats("targets.offsets"), f.Floats("targets.spreads")
	if !f.Require(len(offsets) == n && len(spreads) == n && points.FirstNonFinite(slices.Concat(offsets, spreads)) < 0 && slices.Min(spreads) > 0, "the scaling of its targets is damaged") {
		return
	}
	all := make([]transform, n)
	for t := range all {
		all[t] = transform{log: e.target.log, offset: offsets[t], spread: spreads[t]}
	}
	e.target, e.furtherTargets = all[0], all[1:]
}
