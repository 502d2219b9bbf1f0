package bridge

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

// problem is the settings of a fit.
type problem struct {
	Solver pipeline.Solver
	Kernel string
	// Settings has the other fields of the solver's struct, by their names.
	Settings json.RawMessage
	// Classes names a classifier's, and ClassWeights has the weight of each, or is nil.
	Classes      []string
	ClassWeights []float64
	// Bounds has the range of each of a Gaussian process's [kernels.Params], or nil for one that is fixed. It may be empty.
	Bounds []*[2]float64
}

// solver returns the struct of package solvers that the problem states, by pointer.
func (p problem) solver(k kernels.Kernel, fixed []string) (any, error) {
	labels, weights := pipeline.Labels(p.Classes), map[int]float64{}
	for c, weight := range p.ClassWeights {
		weights[labels[c]] = weight
	}
	bounds := map[string][2]float64{}
	for i, param := range kernels.Params(k)[:len(p.Bounds)] {
		if p.Bounds[i] == nil {
			fixed = append(fixed, param.Name)
		} else {
			bounds[param.Name] = *p.Bounds[i]
		}
	}
	s := map[pipeline.Solver]any{
		pipeline.SVC:      &solvers.SVC{Kernel: k, ClassWeights: weights},
		pipeline.NuSVC:    &solvers.NuSVC{Kernel: k, ClassWeights: weights},
		pipeline.SVR:      &solvers.SVR{Kernel: k},
		pipeline.NuSVR:    &solvers.NuSVR{Kernel: k},
		pipeline.OneClass: &solvers.OneClass{Kernel: k},
		pipeline.Logistic: &solvers.Logistic{Kernel: k, ClassWeights: weights},
		pipeline.KRR:      &solvers.KRR{Kernel: k},
		pipeline.PCA:      &solvers.PCA{Kernel: k},
		pipeline.GP:       &solvers.GP{Kernel: k, Bounds: bounds},
		pipeline.GPC:      &solvers.GPC{Kernel: k, Bounds: bounds, Fixed: fixed},
	}[p.Solver]
	if err := decode(p.Settings, s); err != nil {
		return nil, err
	}
	switch s := s.(type) {
	case *solvers.SVC:
		s.C = orInfinity(s.C)
	case *solvers.GP:
		s.Fixed = append(s.Fixed, fixed...)
	}
	return s, nil
}

// orInfinity undoes what JSON, which has no infinity, needs done to one.
func orInfinity(v float64) float64 {
	if v == math.MaxFloat64 {
		return math.Inf(1)
	}
	return v
}

func (p problem) gaussian() bool { return p.Solver == pipeline.GP || p.Solver == pipeline.GPC }

// kernel parses the problem's, and names the hyperparameters that it marks as fixed.
func (p problem) kernel() (k kernels.Kernel, fixed []string, err error) {
	if p.gaussian() {
		return kernels.ParseFixed(p.Kernel)
	}
	k, err = kernels.Parse(p.Kernel)
	return k, nil, err
}

// points returns the call's, with their weights or noise.
func (p problem) points(c Call) dataset.Points {
	if p.gaussian() {
		return dataset.WithNoise(c.X, values(c.Weights))
	}
	return dataset.WithWeights(c.X, values(c.Weights))
}

// labels returns the label of each point, such that the model can be saved with the names of its classes.
func (p problem) labels(c Call) []int {
	return points.Take(pipeline.Labels(p.Classes), classesOf(c))
}

// classesOf returns the place of each point's class.
func classesOf(c Call) []int {
	classes := make([]int, len(values(c.Y)))
	for i, class := range values(c.Y) {
		classes[i] = int(class)
	}
	return classes
}

// explain names the classes in an error that calls them by their labels.
func (p problem) explain(err error) error {
	if labels := pipeline.Labels(p.Classes); errors.Is(err, solvers.ErrClass) && fmt.Sprint(labels) != fmt.Sprint(p.Classes) {
		return fmt.Errorf("%w (the classes %.400s are numbered %.200s)", err, fmt.Sprintf("%q", p.Classes), fmt.Sprint(labels))
	}
	return err
}
