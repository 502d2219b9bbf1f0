package solvers

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/calibrate"
	"github.com/mercer-go/mercer/solvers/internal/libsvm"
)

// LIBSVM reads and writes the model files of LIBSVM's svm-train and svm-predict,
// of all five types, with their probabilities:
//
//	model, err := solvers.LIBSVM{}.Read(file)
type LIBSVM struct {
	// ZeroBased makes the file's index j column j of the points. By default it is
	// column j − 1, and a file that uses index 0 is refused. To take any file, set
	// this and also read the data with ZeroBased.
	ZeroBased bool
}

// Read returns the *[SVCModel], *[SVRModel] or *[OneClassModel] in r, with default
// options. Its report's Method is "libsvm". A damaged file gets an error that wraps
// [ErrFormat] and names the line.
func (l LIBSVM) Read(r io.Reader) (Model, error) {
	file, err := libsvm.Read(r, l.ZeroBased)
	if err != nil {
		return nil, err
	}
	machines := len(file.Rho)
	m := &svmModel{
		fitted:     fitted{Report{Method: "libsvm", Converged: true}},
		support:    points.Range(0, file.Coefficients.Cols),
		sizes:      file.Sizes,
		nu:         file.Type == libsvm.NuSVC || file.Type == libsvm.NuSVR,
		bias:       negated(file.Rho),
		dual:       make([]float64, machines),
		dualityGap: make([]float64, machines),
	}
	var x points.Set = file.Vectors
	k, err := importKernel(file)
	if err == nil && file.Kernel == libsvm.Precomputed {
		x, m.support, err = importRows(file.Vectors)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: the LIBSVM model: %w", ErrFormat, err)
	}
	m.bind(newExpansion(k, x, file.Coefficients, nil, Options{}), nil)

	switch {
	case file.IsClassifier():
		model := &SVCModel{svmModel: m, labels: file.Labels}
		for t, a := range file.ProbA {
			model.sigmoids = append(model.sigmoids, calibrate.Sigmoid{A: a, B: file.ProbB[t]})
		}
		return model, nil
	case file.Type != libsvm.OneClass:
		return &SVRModel{m, file.ProbA}, nil
	case file.Marks != nil:
		return &OneClassModel{m, (*calibrate.Marks)(file.Marks)}, nil
	}
	return &OneClassModel{svmModel: m}, nil
}

func importKernel(file *libsvm.Model) (kernels.Kernel, error) {
	var k kernels.Kernel
	switch file.Kernel {
	case libsvm.Linear:
		return kernels.Linear{}, nil
	case libsvm.Precomputed:
		return kernels.Precomputed{}, nil
	case libsvm.RBF:
		k = kernels.RBF{Gamma: file.Gamma}
	case libsvm.Sigmoid:
		k = kernels.Sigmoid{Gamma: file.Gamma, Offset: file.Coef0}
	default:
		if file.Degree == 0 { // which Polynomial would take for its default
			return kernels.Constant{Value: 1}, nil
		}
		k = kernels.Polynomial{Degree: file.Degree, Gamma: file.Gamma, Offset: file.Coef0}
	}
	if file.Gamma == 0 { // which a kernel would take for its default
		return nil, errors.New("its gamma is 0, which makes the kernel constant")
	}
	return k, kernels.Validate(k)
}

// importRows returns the support vectors of a model with a precomputed kernel.
func importRows(serials *points.Sparse) (x points.Set, rows []int, err error) {
	for i := range points.Len(serials) {
		index, value := serials.Row(i)
		if len(index) != 1 || index[0] != 0 || value[0] != math.Trunc(value[0]) || value[0] < 1 || value[0] > points.UnknownWidth {
			return nil, nil, fmt.Errorf("support vector %d is not of the form 0:row, as a precomputed kernel's must be", i+1)
		}
		rows = append(rows, int(value[0])-1)
	}
	return indicators(rows, points.UnknownWidth), rows, nil
}

// Write writes a support vector model to w. It refuses, with the reason and before
// writing anything, one that the format cannot hold: a kernel other than linear,
// polynomial, RBF, sigmoid and precomputed, one class against the rest, or labels
// beyond 32 bits.
func (l LIBSVM) Write(w io.Writer, m Model) error { return l.WriteRenamed(w, m, nil) }

// WriteRenamed is Write with rename[y] in place of each label y of a classifier.
// A label that is left out stays, and the classes keep their order in the file.
func (l LIBSVM) WriteRenamed(w io.Writer, m Model, rename map[int]int) error {
	if err := checkModel(m); err != nil {
		return err
	}
	file, err := l.export(m, rename)
	if err != nil {
		return fmt.Errorf("LIBSVM's format cannot hold this model: %w", err)
	}
	return file.Write(w)
}

func (l LIBSVM) export(model Model, rename map[int]int) (*libsvm.Model, error) {
	file := &libsvm.Model{ZeroBased: l.ZeroBased}
	switch m := model.(type) {
	case *SVCModel:
		if m.multiclass != OneVsOne {
			return nil, errors.New("it sets each class against the rest, and LIBSVM only pairs them")
		}
		for _, label := range m.labels {
			if renamed, ok := rename[label]; ok {
				label = renamed
			}
			file.Labels = append(file.Labels, label)
		}
		if len(points.Distinct(file.Labels)) < len(m.labels) {
			return nil, errors.New("two classes have one label once they are renamed")
		}
		if slices.Min(file.Labels) < math.MinInt32 || slices.Max(file.Labels) > math.MaxInt32 {
			return nil, errors.New("a label needs more than 32 bits")
		}
		for _, s := range m.sigmoids {
			file.ProbA, file.ProbB = append(file.ProbA, s.A), append(file.ProbB, s.B)
		}
		return file, m.export(file, libsvm.CSVC, libsvm.NuSVC)
	case *SVRModel:
		file.ProbA = m.scale
		return file, m.export(file, libsvm.EpsilonSVR, libsvm.NuSVR)
	case *OneClassModel:
		if m.marks != nil {
			file.Marks = m.marks[:]
		}
		return file, m.export(file, libsvm.OneClass, libsvm.OneClass)
	}
	return nil, errors.New("it is not a support vector machine")
}

// export completes file, whose type depends on whether ν stated the problem.
func (m *svmModel) export(file *libsvm.Model, withC, withNu string) error {
	file.Type, file.Sizes, file.Rho, file.Coefficients = withC, m.sizes, negated(m.bias), m.vectors.coef
	if m.nu {
		file.Type = withNu
	}
	switch k := m.Kernel().(type) {
	case kernels.Linear:
		file.Kernel = libsvm.Linear
	case kernels.Polynomial:
		file.Kernel, file.Degree, file.Gamma, file.Coef0 = libsvm.Polynomial, k.Degree, k.Gamma, k.Offset
	case kernels.Constant:
		file.Kernel, file.Gamma = libsvm.Polynomial, 1 // of degree 0
		if k.Value != 0 && k.Value != 1 {
			return fmt.Errorf("its kernel is %v, and LIBSVM's only constant is 1, the polynomial of degree 0", k)
		}
	case kernels.Sigmoid:
		file.Kernel, file.Gamma, file.Coef0 = libsvm.Sigmoid, k.Gamma, k.Offset
	case kernels.Precomputed:
		file.Kernel, file.Vectors = libsvm.Precomputed, points.NewSparse(1, len(m.support), len(m.support))
		columns, _ := indicated(m.vectors.x)
		for _, column := range columns {
			file.Vectors.Append([]int32{0}, []float64{float64(column + 1)})
		}
		return nil
	default:
		gamma, ok := rbfGamma(k)
		if !ok {
			return fmt.Errorf("its kernel is %v, and LIBSVM has only linear, polynomial, sigmoid, precomputed, and RBF with one length scale", k)
		}
		file.Kernel, file.Gamma = libsvm.RBF, gamma
	}
	x, ok := m.vectors.x.(points.Vectors)
	if !ok {
		return errors.New("its points are not vectors")
	}
	file.Vectors = points.ToSparse(x)
	return nil
}

func negated(v []float64) []float64 { return floats.ScaleTo(make([]float64, len(v)), -1, v) }
