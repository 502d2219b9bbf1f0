package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/outfile"
	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/internal/tool/figure"
	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

type plotCommand struct {
	applyFlags
	Output string  `short:"o" required:"" placeholder:"FILE" help:"The picture, ending in .png or .svg."`
	Kind   string  `enum:"auto,boundary,confusion,curve,parity,scatter" default:"auto" help:"Which picture: ${enum}."`
	X      string  `name:"x" placeholder:"NAME" help:"The feature along a boundary or curve. The others are held at their means."`
	Y      string  `name:"y" placeholder:"NAME" help:"The feature up a boundary."`
	From   *string `placeholder:"X" help:"Where a curve starts: a number or a date. By default, just before the data."`
	To     *string `placeholder:"X" help:"Where a curve ends. Go past the data for a forecast."`
	Target string  `placeholder:"NAME" help:"Which of a model's several targets to draw. By default the first."`
	Terms  bool    `help:"Below a GP's curve, draw each term of its sum of kernels alone."`
	Title  string  `placeholder:"TEXT" help:"In place of the default title."`
}

func (plotCommand) Help() string {
	return "A classifier of two features gets its boundary, and any other a confusion matrix. A regression on one feature gets " +
		"its curve, and any other a parity plot of predicted against true values. PCA gets a scatter of its first two components.\n\n" +
		examples("mercer plot model test.csv -o model.png", "mercer plot model flowers.csv --x petal_mm --y stem_cm -o boundary.svg")
}

// scene is a model with the data to draw it on.
type scene struct {
	*plotCommand
	model *pipeline.Model
	info  pipeline.Info
	data  *dataset.Data
	batch *pipeline.Batch
	drawn int // the place of the target among several
}

func (c *plotCommand) Run(ctx context.Context, streams command.Streams) (err error) {
	defer nameFlag(&err)
	if _, err := figure.FormatOf(c.Output); err != nil {
		return command.Usagef("--output: %w", err)
	}
	model, err := c.load(ctx, c.Output, outfile.Picture)
	if err != nil {
		return err
	}
	s := &scene{plotCommand: c, model: model, info: model.Info()}
	kind, err := s.kind()
	if err != nil {
		return err
	}
	if err := c.checkAxes(kind); err != nil {
		return err
	}
	if err := s.chooseTarget(streams); err != nil {
		return err
	}
	if s.data, err = c.read(ctx, streams, model); err != nil {
		return err
	}
	var details []pipeline.Detail
	if s.info.Solver == pipeline.OneClass {
		details = append(details, pipeline.Decision)
	}
	if s.batch, err = model.PredictData(ctx, s.data, details...); err != nil {
		return err
	}
	note(streams, s.batch.Notes...)
	s.batch = s.batch.Target(s.drawn)
	if kind == "curve" {
		panels, err := s.curves(ctx)
		if err != nil {
			return err
		}
		if c.Terms {
			note(streams, termNotes(s.info)...)
		}
		return figure.Save(c.Output, 1, panels...)
	}
	var panel figure.Panel
	switch kind {
	case "boundary":
		panel, err = s.boundary(ctx)
	case "confusion":
		panel, err = s.confusion()
	case "parity":
		panel, err = s.parity()
	default:
		panel = s.scatter()
	}
	if err != nil {
		return err
	}
	return figure.Save(c.Output, 1, panel)
}

// chooseTarget applies --target.
func (s *scene) chooseTarget(streams command.Streams) error {
	names := s.info.Targets
	if names == nil {
		names = []string{s.info.Target}
	}
	if s.drawn = slices.Index(names, cmp.Or(s.Target, names[0])); s.drawn < 0 {
		s.drawn = slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, s.Target) })
	}
	if s.drawn < 0 {
		return command.Usagef("the model has no target %q (--target), only %q", s.Target, names)
	}
	if s.info.Target = names[s.drawn]; s.Target == "" && len(names) > 1 {
		note(streams, fmt.Sprintf("drawing %q, the first of the model's %d targets (--target)", names[0], len(names)))
	}
	return nil
}

// kind returns the picture that was asked for, or else the one that shows the most.
func (s *scene) kind() (string, error) {
	suited, dimensions := []string{"curve", "parity"}, 1
	switch {
	case s.info.Solver == pipeline.PCA:
		suited = []string{"scatter", "scatter"}
	case s.info.Solver == pipeline.OneClass:
		suited, dimensions = []string{"boundary", "scatter", "confusion"}, 2
	case s.info.Classes != nil:
		suited, dimensions = []string{"boundary", "confusion"}, 2
	}
	switch {
	case slices.Contains(suited, s.Kind):
		return s.Kind, nil
	case s.Kind != "auto":
		return "", command.Usagef("%s has no %s to draw (--kind): use %s", s.info.Solver, s.Kind, cell(slices.Compact(suited)))
	case s.X != "" || s.Y != "" || s.From != nil || s.To != nil || s.Terms || s.info.Width == dimensions && len(s.numericFeatures()) == dimensions:
		return suited[0], nil
	}
	return suited[1], nil
}

// checkAxes refuses flags that the picture would ignore.
func (c *plotCommand) checkAxes(kind string) error {
	switch {
	case c.X != "" && kind != "boundary" && kind != "curve":
		return command.Usagef("--x is for a boundary or a curve, and this picture is a %s", kind)
	case c.Y != "" && kind != "boundary":
		return command.Usagef("--y is for a boundary, and this picture is a %s", kind)
	case (c.From != nil || c.To != nil) && kind != "curve":
		return command.Usagef("--from and --to are for a curve, and this picture is a %s", kind)
	case c.Terms && kind != "curve":
		return command.Usagef("--terms is for a curve, and this picture is a %s", kind)
	}
	return nil
}

func (s *scene) title(what string) string {
	return cmp.Or(s.Title, fmt.Sprintf("%s: %s", s.info.Solver, what))
}

func (s *scene) target() string {
	if s.data.Header {
		return cmp.Or(s.info.Target, "target")
	}
	return "target"
}

// classify returns the place of each label among names, which grow to hold them all.
func classify(labels, names []string) (places []int, all []string) {
	index := map[string]int{}
	for k, name := range names {
		index[name] = k
	}
	for _, label := range labels {
		label = cmp.Or(label, "(no label)")
		if _, ok := index[label]; !ok {
			index[label], names = len(names), append(slices.Clip(names), label)
		}
		places = append(places, index[label])
	}
	return places, names
}

func labelsOf(answers []pipeline.Answer) []string {
	labels := make([]string, len(answers))
	for i, a := range answers {
		labels[i] = a.Label
	}
	return labels
}

var errNoTarget = errors.New("this picture compares answers with the truth, and the data has no target that the model could predict")

// hasClasses reports whether the data has labels of the model's classes, and few others.
func (s *scene) hasClasses() bool {
	const fewOthers = 10
	places, names := classify(s.batch.Labels, s.info.Classes)
	return places != nil && slices.Min(places) < len(s.info.Classes) && len(names) <= len(s.info.Classes)+fewOthers
}

func (s *scene) confusion() (figure.Panel, error) {
	if !s.hasClasses() {
		return nil, errNoTarget
	}
	var truth, predicted []string
	for i, label := range s.batch.Labels {
		if label != "" {
			truth, predicted = append(truth, label), append(predicted, s.batch.Answers[i].Label)
		}
	}
	total := newTally(s.info.Classes)
	total.add(s.batch)
	c := figure.Confusion{Title: s.title(fmt.Sprintf("%d of %d right (baseline %d)", total.right, total.labelled, total.commonest()))}
	c.True, c.Classes = classify(truth, s.info.Classes)
	c.Predicted, _ = classify(predicted, c.Classes)
	return c, nil
}

func (s *scene) parity() (figure.Panel, error) {
	total := newTally(nil)
	if total.add(s.batch); total.targets == 0 {
		return nil, errNoTarget
	}
	n := float64(total.targets)
	title := s.title(fmt.Sprintf("RMSE %.4g on %d rows (baseline %.4g)", math.Sqrt(total.squared/n), total.targets, math.Sqrt(total.variation/n)))
	p := figure.Parity{Axes: figure.Axes{Title: title, X: "true " + s.target(), Y: "predicted " + s.target()}}
	for i, y := range s.batch.Targets {
		if !math.IsNaN(y) {
			p.True, p.Predicted = append(p.True, y), append(p.Predicted, s.batch.Answers[i].Value)
		}
	}
	return p, nil
}

// scatter shows PCA's first two components, or else one number against the row.
func (s *scene) scatter() figure.Panel {
	const maxColours = 12
	var p figure.Scatter
	for i, a := range s.batch.Answers {
		x, y := float64(i+1), slices.Concat(a.Decision, a.Components)[0]
		if len(a.Components) > 1 {
			x, y = a.Components[0], a.Components[1]
		}
		p.Points.X, p.Points.Y = append(p.Points.X, x), append(p.Points.Y, y)
	}
	switch first := s.batch.Answers[0]; {
	case first.Decision != nil:
		p.Axes = figure.Axes{Title: s.title("how usual each row is"), X: "row", Y: "decision value"}
		p.Points.Class, _ = classify(labelsOf(s.batch.Answers), s.info.Classes)
		p.Points.Classes = oneClassNames
		return p
	case len(first.Components) > 1:
		p.Axes = figure.Axes{Title: s.title("the first two components"), X: s.component(0), Y: s.component(1)}
	default:
		p.Axes = figure.Axes{Title: s.title("the first component"), X: "row", Y: s.component(0)}
	}
	if places, names := classify(s.batch.Labels, slices.Compact(slices.DeleteFunc(slices.Sorted(slices.Values(s.batch.Labels)), isEmpty))); len(names) <= maxColours {
		p.Points.Class, p.Points.Classes = places, names
	}
	return p
}

func (s *scene) component(j int) string {
	return fmt.Sprintf("pc%d (%.0f%% of the variance)", j+1, 100*s.model.Fitted().(*solvers.PCAModel).ExplainedVariance()[j])
}

// oneClassNames say what a one-class model's -1 and 1 mean.
var oneClassNames = []string{"outlier", "inside"}

func isEmpty(s string) bool { return s == "" }
