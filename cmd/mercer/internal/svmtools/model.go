package svmtools

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"

	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// machines is what the support vector models of package solvers have in common.
type machines interface {
	solvers.Model
	Kernel() kernels.Kernel
	Machines() []solvers.Machine
	Support() []int
}

// model is the content of a model file.
type model struct {
	// machines is nil for a classifier of one class, which LIBSVM has and package solvers does not.
	machines machines
	// labels are a classifier's, in the file's order, and codes are the labels that its machines know them by.
	labels, codes []int
	// calibrated says whether a classifier of one class was trained with -b 1.
	calibrated bool
}

// singleLabel matches the whole file of a classifier of one class. Its groups are the label and any probA line.
var singleLabel = regexp.MustCompile(`^svm_type (?:c|nu)_svc\s+kernel_type \w+\s+(?:(?:degree|gamma|coef0) \S+\s+)*` +
	`nr_class 1\s+total_sv 0\s+rho\s+label (-?\d+)\s+(probA\s+probB\s+)?nr_sv 0\s+SV\s*$`)

// readModel reads a model whose index j is column j of the points.
func readModel(path string) (model, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return model{}, err
	}
	if groups := singleLabel.FindSubmatch(text); groups != nil {
		label, err := strconv.Atoi(string(groups[1]))
		return model{labels: []int{label}, calibrated: groups[2] != nil}, err
	}
	read, err := solvers.LIBSVM{ZeroBased: true}.Read(bytes.NewReader(text))
	if err != nil {
		return model{}, fmt.Errorf("%s: %w", path, err)
	}
	m := model{machines: read.(machines)}
	if svc, ok := read.(*solvers.SVCModel); ok {
		// The first machines set the file's first class against each of the others in turn.
		pairs := svc.Machines()[:len(svc.Classes())-1]
		m.labels = []int{pairs[0].Positive}
		for _, pair := range pairs {
			m.labels = append(m.labels, pair.Negative)
		}
		m.codes = m.labels
	}
	return m, nil
}

// write writes a model that s has fitted.
func (m model) write(w io.Writer, s settings, zeroBased bool) error {
	if m.machines != nil {
		return solvers.LIBSVM{ZeroBased: zeroBased}.WriteRenamed(w, m.machines, m.labelsByCode())
	}
	kernel := [...]string{
		linear:      "linear",
		polynomial:  fmt.Sprintf("polynomial\ndegree %d\ngamma %v\ncoef0 %v", s.degree, s.gamma, s.coef0),
		rbf:         fmt.Sprintf("rbf\ngamma %v", s.gamma),
		sigmoid:     fmt.Sprintf("sigmoid\ngamma %v\ncoef0 %v", s.gamma, s.coef0),
		precomputed: "precomputed",
	}[s.kernelType]
	svmType, sigmoids := [...]string{cSVC: "c_svc", nuSVC: "nu_svc"}[s.svmType], [...]string{"", "probA\nprobB\n"}[s.probability]
	_, err := fmt.Fprintf(w, "svm_type %s\nkernel_type %s\nnr_class 1\ntotal_sv 0\nrho\nlabel %d\n%snr_sv 0\nSV\n", svmType, kernel, m.labels[0], sigmoids)
	return err
}

func (m model) labelsByCode() map[int]int {
	labels := map[int]int{}
	for class, code := range m.codes {
		labels[code] = m.labels[class]
	}
	return labels
}

func (m model) isPrecomputed() bool {
	return m.machines != nil && m.machines.Kernel() == kernels.Precomputed{}
}

// hasProbabilities reports whether the model was trained with -b 1.
func (m model) hasProbabilities() bool {
	switch fitted := m.machines.(type) {
	case *solvers.SVRModel:
		_, ok := fitted.ErrorScale()
		return ok
	case interface{ HasProbabilities() bool }:
		return fitted.HasProbabilities()
	}
	return m.calibrated
}
