package pipeline

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/solvers"
)

func (p *Problem) readLabels(d *dataset.Data, column int) error {
	cells, err := d.Cells(column)
	if err != nil {
		return err
	}
	verbatim := p.layout.isVerbatim(column)
	if !verbatim {
		if err := p.refuseNA(d, cells); err != nil {
			return err
		}
	}
	if err := p.blankTraining(cells, verbatim); err != nil {
		return err
	}
	if err := p.keep(d, func(i int) bool { return cells[i] == "" }); err != nil {
		return err
	}
	census, err := p.share.Census(cells)
	if err != nil {
		return err
	}
	p.classes = learnVocabulary(census, verbatim)
	if !verbatim && len(p.classes.words) <= maxClasses {
		err = p.checkNumericClasses(d, cells, census)
	}
	if err := cmp.Or(err, p.checkClassCount(d), p.choosePositive()); err != nil {
		return err
	}
	if p.recipe.Threshold != nil {
		if err := checkThreshold(&solvers.Threshold{}, len(p.classes.words)); err != nil {
			return err
		}
	}
	codes, _ := p.classes.codes()
	spellings := census.Spellings
	labelOf := map[string]int{} // finding a class can take a regular expression, so it is done once for each spelling
	for _, spelling := range spellings {
		labelOf[spelling] = codes[p.classes.find(spelling)]
	}
	p.labels = make([]int, len(p.rows))
	for k, i := range p.rows {
		p.labels[k] = labelOf[cells[i]]
	}
	p.notes = append(p.notes, respellings(p.layout.target(), spellings, p.classes)...)
	return nil
}

// refuseNA refuses a spelling of "missing" that may be a class: NA among codes like it, or NA or null as common as a class of words is.
func (p *Problem) refuseNA(d *dataset.Data, cells []string) error {
	const common = 0.15 // of the rows
	declared := p.layout.reading.Missing
	census, err := p.share.Census(cells)
	if err != nil {
		return err
	}
	spellings, counts := census.Spellings, census.Counts
	for _, word := range []string{"NA", "null"} {
		isCommon := float64(counts[word]) >= common*float64(census.Len) && counts[word] > 2 && newVocabulary(spellings, true).isWordy()
		if isCommon && !slices.Contains(declared, word) || word == "NA" && hasCodeNA(census, declared) {
			return fmt.Errorf("%s: %s is the target in %s of column %q: say whether it is a class (--text %[4]q) or a missing value (--na %[2]s)",
				p.whereFirst(d, slices.Index(cells, word)), word, counted(counts[word], "row"), p.layout.target())
		}
	}
	return nil
}

func (p *Problem) checkClassCount(d *dataset.Data) error {
	const handful, few = 5, 20 // classes that may have one row each, and a row or two
	classes, rows, name := len(p.classes.words), p.share.Len, p.layout.target()
	tooMany := classes > few && 2*classes > rows || classes > maxClasses
	remedy := "name another (--target), or predict numbers with svr, krr or gp"
	if d.Reading.Format == dataset.NPY && d.Apart == 0 {
		remedy = "give the labels in a file of their own (--labels), " + remedy
	}
	switch d.Format {
	case dataset.FASTA:
		tooMany = tooMany || classes > 2 && classes == rows && p.recipe.Reading.Labels == ""
		remedy = "give the labels in a file of their own (--labels)"
		fallthrough
	case dataset.Table, dataset.LIBSVM:
		tooMany = tooMany || classes > handful && 4*classes > 3*rows
	}
	first := -1
	if len(p.rows) > 0 {
		first = p.rows[0]
	}
	switch {
	case classes < 2:
		return fmt.Errorf("%s: the target, column %q, is %q in every row, and a classifier needs two classes or more: name another (--target)", p.whereFirst(d, first), name, p.classes.words[0])
	case tooMany:
		return fmt.Errorf("%s: the target, column %q, has %d different values in %d rows, too many for classes: %s", p.whereFirst(d, first), name, classes, rows, remedy)
	}
	return nil
}

// checkNumericClasses refuses labels such as 3.1 and 3.10, which may be two versions
// or one number, and a class that looks like a code for a missing value.
func (p *Problem) checkNumericClasses(d *dataset.Data, cells []string, census cluster.Census) error {
	name, span := p.layout.target(), &datafile.NewSpans(1)[0]
	where := func(k int) string { return p.whereFirst(d, slices.Index(cells, census.Spellings[k])) }
	for k, spelling := range census.Spellings {
		value, ok := wordValue(spelling)
		if !ok {
			continue
		}
		if class := p.classes.words[p.classes.find(spelling)]; len(class) != len(spelling) && value != math.Trunc(value) {
			return fmt.Errorf("%s: the labels %q and %q are one number: if they are two classes, say so (--text %q), and otherwise spell them alike", where(k), class, spelling, name)
		}
		span.Add(k, value)
	}
	if codes := span.Codes(census.Len, p.recipe.Reading.NotMissing); len(codes) > 0 && len(p.classes.words) > 2 {
		return span.CodeError(codes[0], where(codes[0].Row), fmt.Sprintf("the target, column %q", name))
	}
	return nil
}

// maxClasses keeps a numeric target that was meant for regression from asking
// for millions of machines.
const maxClasses = 2000

// choosePositive puts the positive class last.
func (p *Problem) choosePositive() error {
	positive, words := p.recipe.Positive, p.classes.words
	switch k := p.classes.find(positive); {
	case positive == "":
	case k < 0:
		return badSetting("positive", "no class is called %q (--positive): the classes are %s", positive, listed(words))
	case len(words) != 2:
		return badSetting("positive", "only one of two classes can be positive (--positive), and there are %d", len(words))
	default:
		p.classes = newVocabulary([]string{words[1-k], words[k]}, p.classes.verbatim)
	}
	return nil
}
