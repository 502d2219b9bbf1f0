package main

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

type showCommand struct {
	Model string `arg:"" help:"A model of Mercer's or LIBSVM's."`
	JSON  bool   `name:"json" help:"Print one JSON object."`
}

func (showCommand) Help() string { return examples("mercer show model", "mercer show model --json") }

func (c *showCommand) Run(streams command.Streams) error {
	model, err := pipeline.Load(c.Model)
	if err != nil {
		return err
	}
	r := describe(model)
	addNonZero(&r, "fit_seconds", model.Fitted().Report().Time.Seconds())
	var rows []report
	for _, f := range model.Info().Features {
		row := report{{"name", f.Name}}
		switch {
		case f.Categories != nil:
			row = append(row, field{"fill", f.Fill}, field{"categories", f.Categories})
		case f.Date:
			row = append(row, field{"fill", datafile.FormatDays(f.Fill.(float64))}, field{"center", f.Center}, field{"scale", f.Scale},
				field{"type", "date, in days"}, field{"date_format", cmp.Or(f.DateFormat, "ISO")})
		case f.Fill != nil:
			row = append(row, field{"fill", f.Fill}, field{"center", f.Center}, field{"scale", f.Scale})
		}
		rows = append(rows, row)
	}
	if rows != nil {
		r.add("features", rows)
	}
	return r.print(streams.Out, c.JSON)
}

// describe says what a model is and how its fit went.
func describe(model *pipeline.Model) report {
	info, fit := model.Info(), model.Fitted().Report()
	r := report{{"solver", string(info.Solver)}}
	if info.Kernels != nil {
		for c, k := range info.Kernels {
			r.add("kernel_"+info.Classes[c], k.String())
		}
	} else if info.Kernel != nil {
		r.add("kernel", info.Kernel.String())
	}
	r = append(r, sorted(info.Settings)...)
	r.add("scale", string(info.Scale))
	addNonZero(&r, "n", info.Rows)
	r.add("d", info.Width)
	if info.Targets != nil {
		r.add("targets", info.Targets)
		r.add("target_spreads", info.TargetSpreads)
	} else if info.Target != "" {
		r.add("target", info.Target)
	}
	if info.LogTarget {
		r.add("log_target", true)
	}
	if info.NoiseColumn != "" {
		r.add("noise_column", info.NoiseColumn)
	}
	if info.Classes != nil {
		r.add("classes", info.Classes)
		r.add("probabilities", info.Probabilities)
	}
	if info.Threshold != nil {
		r.add("threshold", *info.Threshold)
		r.add("threshold_on", thresholdColumn(info))
	}
	if info.LogLikelihood != nil {
		r.add("log_marginal_likelihood", *info.LogLikelihood)
	}
	describeSolution(&r, model.Fitted())
	addNonZero(&r, "leave_one_out_rmse", info.LeaveOneOutRMSE)
	r.add("method", fit.Method)
	if m, ok := model.Fitted().(interface{ Approximation() solvers.Approximation }); ok {
		chosen := m.Approximation()
		addNonZero(&r, "subset", chosen.Subset)
		addNonZero(&r, "centers", chosen.Centers)
		if chosen.Calibration != 1 {
			addNonZero(&r, "calibration", chosen.Calibration)
		}
	}
	if fit.Backend != "" {
		r.add("backend", string(fit.Backend))
		r.add("precision", fit.Precision.String())
	}
	if fit.Reason != "" {
		r.add("reason", fit.Reason)
	}
	addNonZero(&r, "iterations", fit.Iterations)
	addNonZero(&r, "gap", fit.Gap)
	addNonZero(&r, "residual", fit.Residual)
	addNonZero(&r, "jitter", fit.Jitter)
	r.add("converged", fit.Converged)
	if info.Warning != "" {
		r.add("warning", info.Warning)
	}
	return r
}

// thresholdColumn returns the column of predictions that a model's threshold is compared with.
func thresholdColumn(info pipeline.Info) string {
	if info.Probabilities {
		return "p_" + info.Classes[1]
	}
	return "decision"
}

// machineModel is a support vector model of any type.
type machineModel interface {
	Machines() []solvers.Machine
	Support() []int
}

func describeSolution(r *report, fitted solvers.Model) {
	if m, ok := fitted.(*solvers.SVCModel); ok && len(m.Classes()) > 2 {
		scheme := "ova"
		if m.Multiclass() == solvers.OneVsOne {
			scheme = "ovo"
		}
		r.add("multiclass", scheme)
	}
	switch m := fitted.(type) {
	case *solvers.LogisticModel:
		r.add("objective", m.Objective())
	case *solvers.KRRModel:
		if len(m.LeaveOneOutErrors()) > 0 {
			r.add("lambda_chosen_by", "leave-one-out")
		}
	case *solvers.SplineModel:
		r.add("degrees_of_freedom", m.DegreesOfFreedom())
	case *solvers.PCAModel:
		r.add("eigenvalues", m.Eigenvalues())
		r.add("explained_variance", m.ExplainedVariance())
		addNonZero(r, "dropped_components", m.Dropped())
	case machineModel:
		r.add("support_vectors", len(m.Support()))
		machines, objective := m.Machines(), 0.0
		for _, machine := range machines {
			objective += machine.Objective
		}
		if fitted.Report().Backend != "" { // a model from LIBSVM was fitted on none, and its objective is not known
			r.add("objective", objective)
		}
		if len(machines) == 1 {
			r.add("intercept", machines[0].Intercept)
		}
	}
}

// sorted returns named numbers in the order of their names.
func sorted(values map[string]float64) report {
	r := report{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		r.add(name, values[name])
	}
	return r
}
