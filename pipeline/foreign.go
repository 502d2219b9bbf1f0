package pipeline

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/modelfile"
	"github.com/mercer-go/mercer/internal/outfile"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// solverOf returns the solver that fits models like m, or its twin without ν.
func solverOf(m solvers.Model) Solver {
	switch m.(type) {
	case *solvers.SVCModel:
		return SVC
	case *solvers.SVRModel:
		return SVR
	case *solvers.OneClassModel:
		return OneClass
	case *solvers.LogisticModel:
		return Logistic
	case *solvers.GPCModel:
		return GPC
	case *solvers.KRRModel:
		return KRR
	case *solvers.GPModel:
		return GP
	case *solvers.SplineModel:
		return Spline
	case *solvers.PCAModel:
		return PCA
	}
	return ""
}

// wrap returns the model that passes points like x to fitted as they are.
func wrap(fitted solvers.Model, x points.Set, zeroBased dataset.Choice, fromLIBSVM bool) (*Model, error) {
	if targetsOf(fitted) > 1 {
		return nil, errors.New("a model of several targets without their names can only be used from a Go program")
	}
	m, err := bare(fitted, x, zeroBased)
	if err != nil {
		return nil, err
	}
	m.fromLIBSVM = fromLIBSVM
	if text, ok := x.(points.Strings); ok && slices.ContainsFunc(text, func(s string) bool { return s != strings.ToUpper(s) }) {
		err = m.adoptColumns(Origin{}) // as a FASTA file's, new strings would be folded to capitals and match nothing
	}
	return m.indexed(), err
}

// bare is the start of wrap and of Adopt.
func bare(fitted solvers.Model, x points.Set, zeroBased dataset.Choice) (*Model, error) {
	l := &layout{format: dataset.LIBSVM, names: []string{"label"}, roles: []role{targetRole}, reading: dataset.ReadOptions{ZeroBased: zeroBased}}
	_, l.width = x.Dims()
	switch x.(type) {
	case points.Strings:
		l.format = dataset.FASTA
	case points.Graphs:
		l.format = dataset.GraphFolder
	}
	if f, ok := fitted.(interface{ Kernel() kernels.Kernel }); ok && lower.Uses[kernels.Precomputed](f.Kernel()) {
		l.precomputed, l.reading.ZeroBased = true, dataset.Yes
		if l.width == points.UnknownWidth {
			l.width = 0
		}
	}
	m := &Model{solver: solverOf(fitted), scale: None, settings: map[string]float64{}, layout: l, encoder: &encoder{}, fitted: fitted, sources: outfile.Unknown}
	if m.solver == "" {
		return nil, errors.New("a model of this kind can only be used from a Go program")
	}
	if c, ok := fitted.(solvers.Classifier); ok {
		var words []string
		for _, label := range c.Classes() {
			if label != int(int32(label)) {
				return nil, errors.New("a model whose labels need more than 32 bits can only be used from a Go program")
			}
			words = append(words, strconv.Itoa(label))
		}
		m.classes = newVocabulary(words, false)
	}
	return m, nil
}

// readBare reads a file of package solvers, which f has parsed and whole holds.
func readBare(f *modelfile.File, whole io.Reader, funcs []kernels.Kernel) (*Model, error) {
	fitted, err := solvers.Read(whole, funcs...)
	if err != nil {
		return nil, err
	}
	var x points.Set = &points.Dense{Cols: 1} // a spline's
	if f.Has("points") {
		if x = f.Points("points", nil); f.Err() != nil {
			return nil, errors.New("a model of your own type of points can only be used from a Go program")
		}
	}
	return wrap(fitted, x, dataset.No, false)
}

// isLIBSVM reports whether r begins as LIBSVM's model files do. It consumes nothing.
func isLIBSVM(r *bufio.Reader) bool {
	start, _ := r.Peek(32) // a short file is no model, and an error will recur when it is read
	start, _ = io.ReadAll(datafile.Decode(bytes.NewReader(start)))
	return bytes.HasPrefix(bytes.TrimSpace(start), []byte("svm_type"))
}

func readLIBSVM(r io.Reader) (*Model, error) {
	text, err := io.ReadAll(datafile.Decode(r))
	if err != nil {
		return nil, err
	}
	zeroBased := dataset.No
	if hasIndexZero(text) {
		zeroBased = dataset.Yes
	}
	fitted, err := solvers.LIBSVM{ZeroBased: zeroBased == dataset.Yes}.Read(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	return wrap(fitted, fitted.(interface{ SupportVectors() dataset.Points }).SupportVectors(), zeroBased, true)
}

// hasIndexZero reports whether a LIBSVM model has a feature 0:value. Indices rise, so only the first of each line can be 0.
func hasIndexZero(model []byte) bool {
	for line := range bytes.FieldsFuncSeq(model, func(r rune) bool { return r == '\n' || r == '\r' }) {
		before, _, found := bytes.Cut(line, []byte{':'})
		if index, err := strconv.Atoi(string(before[bytes.LastIndexAny(before, " \t")+1:])); found && err == nil && index == 0 {
			return true
		}
	}
	return false
}

// LIBSVM returns the model in the format of LIBSVM's svm-predict. If the model
// scales its features, ranges is the file with which "svm-scale -r" does the same,
// and otherwise it is nil. The features of a table are numbered from 1, in order.
//
// A model that the format cannot hold is refused with the reason.
func (m *Model) LIBSVM() (model, ranges []byte, err error) {
	const cannot = "LIBSVM's format cannot hold this model: "
	zeroBased := m.layout.reading.ZeroBased == dataset.Yes && !m.layout.precomputed
	var out bytes.Buffer
	if err := (solvers.LIBSVM{ZeroBased: zeroBased}).Write(&out, m.fitted); err != nil {
		return nil, nil, err
	}
	if m.threshold != nil {
		return nil, nil, errors.New(cannot + "it has a threshold of its own, which svm-predict would not apply: fit it without one (--threshold)")
	}
	if m.encoder.target.log {
		return nil, nil, errors.New(cannot + "it was fitted to the logs of its target, which svm-predict would not map back: fit it without them (--log-target)")
	}
	for _, f := range m.encoder.features {
		if f.categorical() {
			return nil, nil, fmt.Errorf(cannot+"column %q has categories, and LIBSVM takes only numbers", f.name)
		}
		if f.date {
			return nil, nil, fmt.Errorf(cannot+"column %q has dates, and LIBSVM takes only numbers", f.name)
		}
	}
	if _, own := m.classes.codes(); !own {
		return nil, nil, fmt.Errorf(cannot+"its classes are %s, and LIBSVM's are whole numbers, of which the larger is positive", listed(m.classes.words))
	}
	if !m.encoder.scales() {
		return out.Bytes(), nil, nil
	}
	if zeroBased {
		return nil, nil, errors.New(cannot + "it scales features that count from index 0, whose omitted zeros svm-scale passes over: number them from 1, or fit without scaling (--scale none)")
	}
	return out.Bytes(), formatRanges(m.encoder.scaling), nil
}
