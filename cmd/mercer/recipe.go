package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

type columnFlags struct {
	Target   string   `placeholder:"COLUMN" help:"What to predict, by name or number; gp and krr take several, as a,b. By default the last column, or none for pca, one-class and gram."`
	Features []string `placeholder:"COLUMN" help:"Use only these columns as features."`
	Ignore   []string `placeholder:"COLUMN" help:"Leave out these columns."`
	Sequence string   `placeholder:"COLUMN" help:"Use this column of strings as the only feature."`
}

func (f columnFlags) recipe(solver pipeline.Solver) pipeline.Recipe {
	return pipeline.Recipe{Solver: solver, Target: f.Target, Features: f.Features, Ignore: f.Ignore, Sequence: f.Sequence}
}

type solverFlags struct {
	Kernel      kernelFlag    `short:"k" placeholder:"KERNEL" help:"Such as 'rbf(gamma=0.5)', 'linear()' or '2*matern(nu=1.5)+periodic(period=fixed(1))'."`
	Scale       string        `enum:"auto,none,standard,range" default:"auto" help:"How to scale features: ${enum}. auto standardises a table."`
	LogTarget   bool          `help:"Fit the logarithm of a positive target, and answer in its own units (any regression)."`
	C           positive      `name:"c" short:"c" placeholder:"C" help:"The price of an error (svc, svr, nu-svr)."`
	Nu          positive      `placeholder:"NU" help:"The largest share of errors (nu-svc, nu-svr, one-class)."`
	Epsilon     *nonNegative  `placeholder:"E" help:"The error that is free, in the target's units (svr)."`
	Lambda      lambdaFlag    `placeholder:"L|auto" help:"The λ of K + λI (krr, logistic), or the penalty on curvature (spline). auto chooses it by leave-one-out (krr, spline)."`
	Noise       *nonNegative  `placeholder:"VARIANCE" help:"The variance of the noise, in the target's units (gp)."`
	NoiseColumn string        `placeholder:"COLUMN" help:"A noise variance for each row, which adds to --noise; a file of them if DATA is not a table (gp)."`
	NoOptimize  bool          `help:"Keep the kernel and noise as given (gp, gpc)."`
	Fixed       []string      `placeholder:"NAME" help:"Keep only these as given, such as noise. In a kernel, write fixed(1) (gp, gpc)."`
	Bounds      intervals     `placeholder:"NAME=LOW:HIGH" help:"Keep a hyperparameter within these, in the file's units: rbf.lengthscale=10:500, or noise=0.1: for one end (gp, gpc)."`
	Prior       priors        `placeholder:"NAME=PRIOR" help:"A belief about a hyperparameter: lognormal(MEDIAN,SIGMA) or gamma(SHAPE,RATE) (gp, gpc)."`
	Restarts    restarts      `placeholder:"N" help:"Also climb the likelihood from this many random starts (gp, gpc)."`
	Local       bool          `help:"Climb only from the values given, without trying others (gp, gpc)."`
	Components  count         `placeholder:"N" help:"How many components to keep (pca)."`
	Tol         positive      `placeholder:"T" help:"The tolerance at which a fit stops."`
	Multiclass  string        `enum:"ovo,ova" default:"ovo" help:"One against one, or one against all (svc, nu-svc)."`
	ClassWeight classWeights  `placeholder:"'a=2,b=0.5'|balanced" help:"Weigh the classes."`
	Probability bool          `help:"Also fit probabilities (svc, nu-svc, one-class)."`
	Positive    string        `placeholder:"LABEL" help:"Which of two classes is the positive one."`
	Threshold   thresholdFlag `placeholder:"T|METRIC" help:"Answer the positive class from this probability or, without probabilities, decision value. Or tune it on folds for accuracy, balanced-accuracy or f1."`
	Weights     string        `placeholder:"COLUMN" help:"A weight for each row; a file of them if DATA is not a table."`
	Method      string        `enum:"auto,direct,cg,nystrom,approx" default:"auto" help:"How to solve: ${enum}. Only the last two approximate. approx makes every choice for large data (gp, gpc); the rest are for krr, gp and logistic."`
	Centers     count         `placeholder:"N" help:"How many centres nystrom or approx uses."`
	Seed        seed          `placeholder:"N" help:"Fixes every random choice."`
}

// trainingFlags are what fit, cv and tune share.
type trainingFlags struct {
	command.Divided
	Checkpoint string       `placeholder:"FOLDER" group:"Computing" help:"Save the work here as it goes. The same command resumes from it."`
	Data       string       `arg:"" help:"The training data: a file, a folder, or a quoted pattern such as 'parts/*.csv'."`
	JSON       bool         `name:"json" help:"Print the result as one JSON object."`
	Columns    columnFlags  `embed:"" group:"Columns"`
	Model      solverFlags  `embed:"" group:"Model"`
	Read       readFlags    `embed:"" group:"Reading"`
	Compute    computeFlags `embed:"" group:"Computing"`
}

// check refuses what can be refused before the data are read. outputs is given the names that may be files to read.
// Only rank 0 calls it, since the others write nothing and may not see the folder.
func (f *trainingFlags) check(streams command.Streams, split foldFlags, outputs func(inputs []string) error) error {
	switch err := split.check(); {
	case err != nil:
		return err
	case f.Data == "-" && streams.Ranks != nil:
		return command.Usagef("standard input reaches only one of the %d ranks: save the data in a file that every rank can see", streams.Ranks.Size())
	case !streams.Leads():
		return nil
	}
	return outputs([]string{f.Data, f.Read.Labels, f.Model.Weights, f.Model.NoiseColumn, split.Groups})
}

// problem reads the data, and says what it read. Its fits draw on the bar.
func (f *trainingFlags) problem(ctx context.Context, streams command.Streams, bar *command.Bar, solver pipeline.Solver, split foldFlags) (*pipeline.Problem, error) {
	r, m := f.Columns.recipe(solver), f.Model
	r.Kernel, r.Fixed, r.Scale = m.Kernel.kernel, m.Fixed, pipeline.Scale(m.Scale)
	if solver == pipeline.GP || solver == pipeline.GPC { // the others leave a kernel's values as they are
		r.Fixed = slices.Concat(m.Kernel.fixed, m.Fixed)
	}
	r.C, r.Nu, r.Epsilon, r.Lambda, r.Noise, r.Tolerance = float64(m.C), float64(m.Nu), (*float64)(m.Epsilon), m.Lambda.value, (*float64)(m.Noise), float64(m.Tol)
	r.AutoLambda, r.NoOptimize, r.Components, r.Centers, r.Probability = m.Lambda.auto, m.NoOptimize, int(m.Components), int(m.Centers), m.Probability
	r.ClassWeights, r.Balanced, r.Positive, r.Weights, r.Groups = m.ClassWeight.byLabel, m.ClassWeight.balanced, m.Positive, m.Weights, split.Groups
	r.NoiseColumn, r.LogTarget = m.NoiseColumn, m.LogTarget
	bounds, err := m.Bounds.hyperparameterBounds()
	if err != nil {
		return nil, err
	}
	r.Bounds, r.Priors, r.Restarts, r.Local = bounds, m.Prior.byName, int(m.Restarts), m.Local
	if r.Threshold = m.Threshold.threshold; r.Threshold != nil {
		r.Threshold.Folds = split.folds()
	}
	if m.Multiclass == "ova" {
		r.Multiclass = solvers.OneVsAll
	}
	if m.Method != "auto" {
		r.Method = solvers.Method(m.Method)
	}
	r.Options = f.Compute.options(accel.Float64)
	r.Options.Seed, r.Options.Progress = uint64(m.Seed), showProgress(bar)
	r.Options.Cluster, r.Options.Checkpoint = streams.Ranks, f.Checkpoint
	return readProblem(ctx, streams, r, f.Read, f.Data)
}

func readProblem(ctx context.Context, streams command.Streams, r pipeline.Recipe, flags readFlags, path string) (*pipeline.Problem, error) {
	r.Reading, path = flags.options(ctx, path, streams)
	problem, err := r.Read(ctx, path)
	if err == nil {
		note(streams, problem.Notes()...)
	}
	return problem, err
}

// showProgress returns a callback that moves the bar.
func showProgress(bar *command.Bar) func(solvers.Progress) {
	return func(p solvers.Progress) {
		stage, fraction := p.Stage, command.Unknown
		if p.Total > 1 {
			fraction = float64(p.Done) / float64(p.Total)
		}
		if p.Residual > 0 {
			stage += fmt.Sprintf(", residual %.1e", p.Residual)
		}
		if p.Left >= time.Second {
			stage += fmt.Sprintf(", about %v left", p.Left.Round(time.Second))
		}
		bar.Set(stage, fraction)
	}
}

type kernelFlag struct {
	kernel kernels.Kernel
	fixed  []string
}

func (k *kernelFlag) UnmarshalText(text []byte) (err error) {
	k.kernel, k.fixed, err = kernels.ParseFixed(string(text))
	return err
}

type lambdaFlag struct {
	value *float64
	auto  bool
}

func (l *lambdaFlag) UnmarshalText(text []byte) error {
	if *l = (lambdaFlag{auto: string(text) == "auto"}); l.auto {
		return nil
	}
	l.value = new(float64)
	if err := (*nonNegative)(l.value).UnmarshalText(text); err != nil {
		return fmt.Errorf("%w, or auto", err)
	}
	return nil
}

type thresholdFlag struct{ threshold *pipeline.Threshold }

func (t *thresholdFlag) UnmarshalText(text []byte) error {
	t.threshold = &pipeline.Threshold{}
	if (*finite)(&t.threshold.Value).UnmarshalText(text) == nil {
		return nil
	}
	if t.threshold = (&pipeline.Threshold{Metric: solvers.Metric(text)}); len(text) == 0 {
		return errors.New("expected a number or a metric")
	}
	return nil
}

// metric returns what the threshold is to be tuned for, or "".
func (t thresholdFlag) metric() solvers.Metric {
	return cmp.Or(t.threshold, &pipeline.Threshold{}).Metric
}

type classWeights struct {
	byLabel  map[string]float64
	balanced bool
}

func (w *classWeights) UnmarshalText(text []byte) error {
	if w.balanced = string(text) == "balanced"; w.balanced {
		return nil
	}
	w.byLabel = map[string]float64{}
	for item := range strings.SplitSeq(string(text), ",") {
		sign := strings.LastIndexByte(item, '=') // a label such as <=50K has one of its own
		weight, err := strconv.ParseFloat(strings.TrimSpace(item[sign+1:]), 64)
		if sign < 1 || err != nil || math.IsNaN(weight) || weight < 0 || math.IsInf(weight, 1) {
			return fmt.Errorf("%q is not a label with its weight, such as a=2, or the word balanced", item)
		}
		w.byLabel[strings.TrimSpace(item[:sign])] = weight
	}
	return nil
}
