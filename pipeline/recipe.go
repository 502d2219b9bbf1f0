package pipeline

import (
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// Solver names a solver of package solvers.
type Solver string

// The solvers.
const (
	SVC      Solver = "svc"
	NuSVC    Solver = "nu-svc"
	Logistic Solver = "logistic"
	GPC      Solver = "gpc"
	SVR      Solver = "svr"
	NuSVR    Solver = "nu-svr"
	KRR      Solver = "krr"
	GP       Solver = "gp"
	Spline   Solver = "spline"
	OneClass Solver = "one-class"
	PCA      Solver = "pca"
)

func (s Solver) classifies() bool { return s == SVC || s == NuSVC || s == Logistic || s == GPC }

func (s Solver) supervised() bool { return s != OneClass && s != PCA }

func (s Solver) regresses() bool { return s.supervised() && !s.classifies() }

// takes lists the settings of each solver, by their flags.
var takes = map[Solver][]string{
	SVC:      {"kernel", "weights", "c", "tol", "multiclass", "class-weight", "probability", "positive", "threshold"},
	NuSVC:    {"kernel", "weights", "nu", "tol", "multiclass", "class-weight", "probability", "positive", "threshold"},
	Logistic: {"kernel", "weights", "lambda", "tol", "class-weight", "probability", "positive", "threshold", "method", "centers"},
	SVR:      {"kernel", "weights", "c", "epsilon", "tol", "probability", "log-target"},
	NuSVR:    {"kernel", "weights", "c", "nu", "tol", "probability", "log-target"},
	KRR:      {"kernel", "weights", "lambda", "tol", "method", "centers", "log-target"},
	GP:       {"kernel", "noise", "noise-column", "no-optimize", "fixed", "bounds", "prior", "restarts", "local", "tol", "method", "centers", "log-target"},
	GPC:      {"kernel", "no-optimize", "fixed", "bounds", "prior", "restarts", "local", "probability", "positive", "threshold", "method", "centers"},
	Spline:   {"weights", "lambda", "log-target"},
	OneClass: {"kernel", "weights", "nu", "tol", "probability", "threshold"},
	PCA:      {"kernel", "weights", "components", "tol"},
}

// Scale is a way to bring numeric features to one size. Indicators of
// categories stay 0 and 1 under all of them.
type Scale string

// The scales. Unless a recipe asks for None, the target of a KRR or GP is centred too.
const (
	// Auto is Standard for a table, and None for other formats, for histogram
	// kernels and for splines. It is the default.
	Auto     Scale = "auto"
	None     Scale = "none"     // the textbook formulas
	Standard Scale = "standard" // mean 0 and variance 1
	Range    Scale = "range"    // from −1 to 1, as LIBSVM's svm-scale
)

// Recipe says how to get from a file to a model. Only Solver must be set.
// A setting that the solver does not take is an error.
type Recipe struct {
	Solver Solver

	// Reading settles what the file leaves open.
	Reading dataset.ReadOptions
	// Columns go by name or else by number, as in [dataset.Data.Column].
	//
	// Target is the last column that has no other use, by default. OneClass and
	// PCA have none by default, and only leave it out of the features.
	Target string
	// Targets, in place of Target, has a GP or a KRR fit several columns on one factor, as a Target such as "a,b" does if no
	// column has that name. Unless Scale is None, each is divided by its spread, and the kernel and Noise apply to the quotients.
	Targets  []string
	Features []string // by default, every column that has no other use and does not just number the rows
	Ignore   []string
	Sequence string // a column of strings to be the only feature
	// Weights and Groups each name a column of a table or, beside data of another
	// format or NumPy's arrays, a file with a value for each row. A fold keeps a group's rows together.
	Weights, Groups string
	// NoiseColumn names, as Weights does, a noise variance for each row's target, which adds to a GP's
	// shared Noise. A new row that lacks it takes the mean of the training rows'.
	NoiseColumn string
	// Positive is the one of two classes that precision, recall and a positive
	// decision value refer to. By default it is the one that sorts last.
	Positive string
	// Threshold, if not nil, moves the line between two classes, and is kept in the model.
	Threshold *Threshold

	Scale Scale
	// LogTarget has a regression fit the natural logarithm of its target. Answers and scores are in the target's own
	// units. The kernel's variance, Noise, NoiseColumn, Epsilon and a GP's likelihood are those of the logarithms.
	LogTarget bool

	// Kernel has its length scales and periods in the file's units, and acts with
	// its other settings, such as γ, on the scaled features. The default is RBF
	// for vectors, a spectrum for strings and Weisfeiler-Lehman for graphs.
	// A [kernels.On] takes the file's columns, by name or else by number, and each with all its categories.
	Kernel kernels.Kernel

	// The settings of the solvers, which package solvers describes. Epsilon, Lambda
	// and Noise may be 0, so their defaults are asked for by nil. The defaults of a
	// regression follow the target's spread, but for those of a GP whose Scale is None.
	C, Nu                  float64
	Epsilon, Lambda, Noise *float64
	Tolerance              float64
	Multiclass             solvers.Multiclass
	ClassWeights           map[string]float64 // by label
	Balanced               bool
	Probability            bool
	NoOptimize             bool     // a GP or GPC keeps its hyperparameters as given
	Fixed                  []string // or only these, named as by [kernels.Params]
	Method                 solvers.Method
	Centers                int
	Components             int

	// Bounds, Priors, Restarts and Local guide the search of a GP or GPC, as in [solvers.GP]. Length scales and periods are in the
	// file's units. Unless Scale is None, the search gives a variance to each term of the Kernel's sum that has none.
	Bounds   map[string][2]float64
	Priors   map[string]solvers.Prior
	Restarts int
	Local    bool

	// AutoLambda, in place of Lambda, has each fit choose λ: a KRR by its exact leave-one-out
	// error, with identical rows left out together, and a spline by GCV, as it does by default.
	AutoLambda bool

	Options solvers.Options
}

// given says which of the settings in takes are set.
func (r Recipe) given() map[string]bool {
	return map[string]bool{
		"kernel": r.Kernel != nil, "weights": r.Weights != "", "positive": r.Positive != "", "threshold": r.Threshold != nil,
		"c": r.C != 0, "nu": r.Nu != 0, "tol": r.Tolerance != 0,
		"epsilon": r.Epsilon != nil, "lambda": r.Lambda != nil || r.AutoLambda, "noise": r.Noise != nil,
		"multiclass": r.Multiclass != solvers.OneVsOne, "class-weight": r.ClassWeights != nil || r.Balanced,
		"probability": r.Probability, "no-optimize": r.NoOptimize, "fixed": len(r.Fixed) > 0,
		"method": r.Method != "", "centers": r.Centers != 0, "components": r.Components != 0,
		"noise-column": r.NoiseColumn != "", "log-target": r.LogTarget,
		"bounds": len(r.Bounds) > 0, "prior": len(r.Priors) > 0, "restarts": r.Restarts != 0, "local": r.Local,
	}
}
