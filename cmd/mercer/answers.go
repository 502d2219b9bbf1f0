package main

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/mercer-go/mercer/pipeline"
)

// answerColumns says which parts of an answer a sheet shows, besides those that the answer has only when they are asked for.
type answerColumns struct {
	classes   []string
	targets   []string // if there are several
	std, band bool
}

// headings names the cells that write adds for answers like a.
func (c answerColumns) headings(a pipeline.Answer) []string {
	if c.targets == nil {
		return c.headingsOfOne(a)
	}
	var predictions, details []string
	for t, target := range c.targets {
		one := suffixed(c.headingsOfOne(a.Target(t)), target)
		predictions, details = append(predictions, one[0]), append(details, one[1:]...)
	}
	return append(predictions, details...)
}

func suffixed(headings []string, target string) []string {
	for k := range headings {
		headings[k] += "_" + target
	}
	return headings
}

func (c answerColumns) headingsOfOne(a pipeline.Answer) []string {
	headings := []string{"prediction"}
	if a.Components != nil {
		headings = nil
	}
	for j := range a.Components {
		headings = append(headings, "pc"+strconv.Itoa(j+1))
	}
	if c.std && a.Latent == nil {
		headings = append(headings, "std", "std_y")
	}
	for k := range a.Latent {
		if headings = append(headings, "latent", "std"); len(a.Latent) > 1 {
			suffixed(headings[len(headings)-2:], c.classes[k])
		}
	}
	if c.band {
		headings = append(headings, "lower", "upper")
	}
	for k := range a.Terms {
		if headings = append(headings, termName(k)); c.std {
			headings = append(headings, "std_"+termName(k))
		}
	}
	for _, class := range c.classes[:len(a.Probabilities)] {
		headings = append(headings, "p_"+class)
	}
	if len(a.Decision) == 1 {
		return append(headings, "decision")
	}
	for _, class := range c.classes[:len(a.Decision)] {
		headings = append(headings, "decision_"+class)
	}
	return headings
}

// write adds a's cells to the row.
func (c answerColumns) write(out *sheet, a pipeline.Answer) {
	switch {
	case a.Label != "":
		out.text(a.Label)
	case a.Components != nil:
		out.numbers(a.Components...)
	case a.Values != nil:
		out.numbers(a.Values...)
	default:
		out.numbers(a.Value)
	}
	for t := range max(len(a.Values), 1) {
		c.writeDetails(out, a.Target(t))
	}
}

func (c answerColumns) writeDetails(out *sheet, a pipeline.Answer) {
	if c.std && a.Latent == nil {
		out.numbers(a.Std, a.StdY)
	}
	for _, f := range a.Latent {
		out.numbers(f.Value, f.Std)
	}
	if c.band {
		out.numbers(a.Lower, a.Upper)
	}
	for _, term := range a.Terms {
		if out.numbers(term.Value); c.std {
			out.numbers(term.Std)
		}
	}
	out.numbers(slices.Concat(a.Probabilities, a.Decision)...)
}

func termName(k int) string { return "term" + strconv.Itoa(k+1) }

// termNotes says which kernel each term is.
func termNotes(info pipeline.Info) (notes []string) {
	for k, term := range info.Terms {
		notes = append(notes, fmt.Sprintf("%s is %s", termName(k), cell(term.String())))
	}
	switch {
	case len(info.Terms) == 1:
		return append(notes, "the kernel is not a sum, so its one term is the whole prediction")
	case info.LogTarget && notes != nil:
		return append(notes, "the terms multiply to the prediction, and term1 has the target's level")
	}
	return notes
}
