package solvers

import (
	"slices"

	"github.com/mercer-go/mercer/internal/modelfile"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/calibrate"
)

func (m *svmModel) put(f *modelfile.File) {
	m.vectors.put(f)
	f.PutInts("svm.support", m.support)
	f.PutInts("svm.sizes", m.sizes)
	f.PutBool("svm.nu", m.nu)
	f.PutFloats("svm.intercepts", m.bias)
	f.PutFloats("svm.norms", m.knownNorms())
	f.PutFloats("svm.objectives", m.dual)
	f.PutFloats("svm.dualitygaps", m.dualityGap)
}

// svm returns what put stored, or nil after an error.
func (d *decoder) svm() *svmModel {
	vectors, norms := d.expansion(), d.Floats("svm.norms")
	m := &svmModel{
		fitted:     d.fitted,
		support:    d.Ints("svm.support"),
		sizes:      d.Ints("svm.sizes"),
		nu:         d.Bool("svm.nu"),
		bias:       d.Floats("svm.intercepts"),
		dual:       d.Floats("svm.objectives"),
		dualityGap: d.Floats("svm.dualitygaps"),
	}
	machines, n := int64(vectors.coef.Rows), vectors.coef.Cols
	if k := int64(len(m.sizes)); k > 0 {
		left := n
		for _, size := range m.sizes {
			d.Require(0 <= size && size <= left, "its classes have more support vectors than it holds")
			left -= size
		}
		d.Require(left == 0 && machines == k-1, "its classes and coefficients differ in number")
		machines = k * (k - 1) / 2
	}
	if isPrecomputed(vectors.kernel) {
		_, ok := indicated(vectors.x)
		d.Require(ok, "its support vectors are not columns of a precomputed kernel")
	}
	d.Require(len(m.support) == n, "its support vectors and their rows differ in number")
	d.Require(int64(len(m.bias)) == machines && len(m.dual) == len(m.bias) && len(m.dualityGap) == len(m.bias) &&
		(norms == nil || len(norms) == len(m.bias)), "its machines' numbers differ in length")
	if !d.Require(points.FirstNonFinite(slices.Concat(m.bias, norms)) < 0, "a bias or norm is not finite") {
		return nil
	}
	m.bind(vectors, norms)
	return m
}

// singleSVM is svm for a model of one machine.
func (d *decoder) singleSVM() *svmModel {
	m := d.svm()
	d.Require(m != nil && len(m.bias) == 1 && m.sizes == nil, "it must have one machine")
	return m
}

func (m *SVCModel) encode(f *modelfile.File) string {
	m.put(f)
	f.PutInts("svc.labels", m.labels)
	f.PutInt("svc.multiclass", int(m.multiclass))
	var sigmoids []float64
	for _, s := range m.sigmoids {
		sigmoids = append(sigmoids, s.A, s.B)
	}
	f.PutFloats("svc.sigmoids", sigmoids)
	return "svc"
}

func decodeSVC(d *decoder) Model {
	m := &SVCModel{svmModel: d.svm(), labels: d.Ints("svc.labels"), multiclass: Multiclass(d.Int("svc.multiclass"))}
	sigmoids, k := d.Floats("svc.sigmoids"), len(m.labels)
	if !d.Require(k >= 2 && len(points.Distinct(m.labels)) == k, "it needs two or more distinct labels") {
		return nil
	}
	switch m.multiclass {
	case OneVsOne:
		d.Require(len(m.sizes) == k, "its labels and classes differ in number")
	case OneVsAll, OneVsAllValue:
		d.Require(k > 2 && m.sizes == nil && len(m.knownNorms()) == k, "its labels and machines differ in number")
	default:
		d.Require(false, "multi-class scheme %d is unknown to this release; use a newer Mercer", m.multiclass)
	}
	if !d.Require(sigmoids == nil || len(sigmoids) == 2*len(m.bias) && points.FirstNonFinite(sigmoids) < 0, "it needs a finite sigmoid for each machine") {
		return nil
	}
	for pair := range slices.Chunk(sigmoids, 2) {
		m.sigmoids = append(m.sigmoids, calibrate.Sigmoid{A: pair[0], B: pair[1]})
	}
	return m
}

func (m *SVRModel) encode(f *modelfile.File) string {
	m.put(f)
	f.PutFloats("svr.errorscale", m.scale)
	return "svr"
}

func decodeSVR(d *decoder) Model {
	m := &SVRModel{d.singleSVM(), d.Floats("svr.errorscale")}
	d.Require(len(m.scale) <= 1, "it has several error scales")
	return m
}

func (m *OneClassModel) encode(f *modelfile.File) string {
	m.put(f)
	if m.marks != nil {
		f.PutFloats("oneclass.marks", m.marks[:])
	}
	return "one-class"
}

func decodeOneClass(d *decoder) Model {
	m := &OneClassModel{svmModel: d.singleSVM()}
	if d.Has("oneclass.marks") {
		marks := d.Floats("oneclass.marks")
		if d.Require(len(marks) == len(m.marks), "it has %d probability marks", len(marks)) {
			m.marks = (*calibrate.Marks)(marks)
		}
	}
	return m
}
