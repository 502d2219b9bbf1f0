package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/mercer-go/mercer/internal/atomicfile"
	"github.com/mercer-go/mercer/internal/command"
	"github.com/mercer-go/mercer/pipeline"
)

type exportCommand struct {
	Model  string `arg:"" help:"A model fitted by svc, nu-svc, svr, nu-svr or one-class."`
	Output string `short:"o" required:"" placeholder:"FILE" help:"Where to write it for svm-predict."`
	Range  string `placeholder:"FILE" help:"Where to write the ranges for svm-scale, if the model scales. By default FILE.range."`
}

func (exportCommand) Help() string {
	return examples("mercer export model -o svm.model", "svm-scale -r svm.model.range test > scaled", "svm-predict scaled svm.model answers")
}

func (c *exportCommand) Run(streams command.Streams) error {
	rangePath := cmp.Or(c.Range, c.Output+".range")
	if err := cmp.Or(checkOutput(c.Output, c.Model), checkOutput(rangePath, c.Model, c.Output)); err != nil {
		return err
	}
	model, err := pipeline.Load(c.Model)
	if err != nil {
		return err
	}
	text, ranges, err := model.LIBSVM()
	if err != nil {
		return err
	}
	// The model replaces its file only once its ranges have replaced theirs.
	err = atomicfile.Write(c.Output, func(w io.Writer) error {
		if _, err := w.Write(text); err != nil || ranges == nil {
			return err
		}
		return atomicfile.Write(rangePath, func(w io.Writer) error {
			_, err := w.Write(ranges)
			return err
		})
	})
	if err == nil && ranges != nil {
		note(streams, fmt.Sprintf("the model scales its features: pass data through svm-scale -r %s first", rangePath))
	}
	return err
}
