package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/param"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// badSetting returns the error that another value of the named flag mends.
func badSetting(flag, format string, args ...any) error {
	return &solvers.SettingError{Name: flag, Err: fmt.Errorf(format, args...)}
}

// Validate reports a fault that shows without the data, as a [solvers.SettingError].
func (r Recipe) Validate() error {
	taken, ok := takes[r.Solver]
	if !ok {
		return badSetting("solver", "%q is not a solver: use one of %v", r.Solver, slices.Sorted(maps.Keys(takes)))
	}
	given := r.given()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if given[name] && !slices.Contains(taken, name) {
			return badSetting(name, "%s does not take --%s: its settings are --%s", r.Solver, name, strings.Join(taken, ", --"))
		}
	}
	if _, err := datafile.NewDateFormat(r.Reading.DateFormat); err != nil {
		return badSetting("date-format", "%w (--date-format)", err)
	}
	switch {
	case !slices.Contains([]Scale{"", Auto, None, Standard, Range}, r.Scale):
		return badSetting("scale", "%q is not a scale: use auto, none, standard or range", r.Scale)
	case r.Solver == Spline && (r.Scale == Standard || r.Scale == Range):
		return badSetting("scale", "a spline's feature is never scaled, so that λ is in the file's units (--scale)")
	case r.Sequence != "" && r.Features != nil:
		return badSetting("sequence", "a column of strings (--sequence) is the only feature, so there can be no others (--features)")
	case r.Kernel != nil:
		if err := kernels.Validate(r.Kernel); err != nil {
			return badSetting("kernel", "%w", err)
		}
	}
	return cmp.Or(r.checkTargets(r.Targets), r.checkNumbers(), r.checkMethod(), r.checkSearch(), r.checkThreshold())
}

func (r Recipe) checkNumbers() error {
	numbers := map[string]*float64{"c": &r.C, "nu": &r.Nu, "tol": &r.Tolerance, "epsilon": r.Epsilon, "lambda": r.Lambda, "noise": r.Noise}
	for _, name := range slices.Sorted(maps.Keys(numbers)) {
		v, hardMargin := numbers[name], name == "c" && r.Solver == SVC
		if v != nil && (!(*v >= 0) || math.IsInf(*v, 1) && !hardMargin) {
			return badSetting(name, "--%s is %v: it must be finite and not negative", name, *v)
		}
	}
	for _, label := range slices.Sorted(maps.Keys(r.ClassWeights)) {
		if w := r.ClassWeights[label]; !(w > 0) || math.IsInf(w, 1) {
			return badSetting("class-weight", "--class-weight gives %q the weight %v: it must be positive and finite", label, w)
		}
	}
	switch {
	case r.Nu > 1:
		return badSetting("nu", "--nu is %v: it must be above 0 and at most 1", r.Nu)
	case r.Tolerance >= 1 && slices.Contains([]Solver{KRR, GP, Logistic, PCA}, r.Solver):
		return badSetting("tol", "--tol is %v: for %s it is relative, and must be below 1", r.Tolerance, r.Solver)
	case isZero(r.Lambda) && r.Solver != KRR:
		return badSetting("lambda", "%s needs a positive --lambda", r.Solver)
	case r.AutoLambda && r.Lambda != nil:
		return badSetting("lambda", "--lambda is either a number or auto, not both")
	case r.AutoLambda && r.Solver == Logistic:
		return badSetting("lambda", "--lambda auto is for krr and spline, whose leave-one-out error has a formula: for logistic, use tune")
	}
	return nil
}

func isZero(v *float64) bool { return v != nil && *v == 0 }

func (r Recipe) checkMethod() error {
	switch unfactored := r.Method == solvers.CG || r.Method == solvers.Nystrom || r.Method == solvers.Approx; {
	case r.Centers > 0 && r.Method != solvers.Nystrom && r.Method != solvers.Approx:
		return badSetting("centers", "--centers is for --method nystrom and approx, which approximate")
	case r.Method == solvers.Approx && !r.Solver.gaussian():
		return badSetting("method", "--method approx is for gp and gpc: for %s, use nystrom, which approximates too", r.Solver)
	case r.Solver == GPC && unfactored && r.Method != solvers.Approx:
		return badSetting("method", "gpc has no --method %s: use auto, which is exact, or approx", r.Method)
	case r.Method == solvers.Direct && r.Solver == Logistic:
		return badSetting("method", "logistic has no --method direct: use auto, which is exact")
	case r.Method == solvers.CG && r.Solver == GP && !r.NoOptimize:
		return badSetting("method", "--method cg gives no likelihood to optimise: use auto or approx, or keep the kernel and noise as given (--no-optimize)")
	case r.Method == solvers.CG && isZero(r.Lambda):
		return badSetting("lambda", "--method cg needs a positive --lambda")
	case unfactored && isZero(r.Noise) && r.NoiseColumn == "":
		return badSetting("noise", "--method %s needs a positive --noise", r.Method)
	case unfactored && r.AutoLambda:
		return badSetting("lambda", "--lambda auto needs the factor of the whole Gram matrix, which --method %s does not make: leave that out, or use tune", r.Method)
	}
	return nil
}

// checkKernel refuses a kernel for another kind or width of point, by trying it on one. A Go function is left to the fit.
func (p *Problem) checkKernel(ctx context.Context) error {
	if p.recipe.Kernel == nil || p.layout.precomputed || lower.ItemType(p.recipe.Kernel) != nil || len(p.rows) == 0 {
		return nil
	}
	in, err := p.in.subset(ctx, []int{0})
	if err != nil {
		return err
	}
	first, err := p.unscaled(ctx, in)
	if err != nil {
		return err
	}
	if row, ok := first.(*points.Dense); ok {
		clear(row.Data) // a copy, whose values might overflow until they are scaled
	}
	k, err := (&encoder{features: p.features}).scaledKernel(p.recipe.Kernel)
	if err != nil {
		return err
	}
	_, err = accel.Gram(ctx, k, first, accel.Options{Backend: accel.Generic, Threads: 1})
	if err == nil || ctx.Err() != nil || errors.Is(err, solvers.ErrMemory) { // which the fit reports, with its own budget
		return ctx.Err()
	}
	return badSetting("kernel", "%w (--kernel)", err)
}

// checkGrid refuses a value that the recipe could not be given, and a zero that would stand for a default.
func (p *Problem) checkGrid(s *stage, g solvers.Grid) error {
	k, _ := p.kernel(s) // which preparing s has checked
	for _, name := range slices.Sorted(maps.Keys(g)) {
		zeroIsDefault := name == "c" || name == "nu" ||
			slices.ContainsFunc(kernels.Describe(k), func(q param.Info) bool { return q.HasGridName(name) && q.Kind != param.Offset })
		for _, v := range g[name] {
			r := p.recipe
			switch name {
			case "c":
				r.C = v
			case "nu":
				r.Nu = v
			case "epsilon":
				r.Epsilon = &v
			case "lambda":
				r.Lambda = &v
			case "noise":
				r.Noise = &v
			}
			err := r.Validate()
			if zeroIsDefault && v <= 0 {
				err = errors.New("it must be positive")
			}
			if err != nil {
				return badSetting("grid", "--grid has %s=%v: %w", name, v, err)
			}
		}
	}
	return nil
}
