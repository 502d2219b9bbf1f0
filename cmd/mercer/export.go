package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/mercer-go/mercer/internal/outfile"
	"github.com/mercer-go/mercer/internal/tool/command"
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

// rangeSuffix makes the name of a model's ranges from its own.
const rangeSuffix = ".range"

func (c *exportCommand) Run(streams command.Streams) error {
	if err := cmp.Or(checkOutput(c.Output, outfile.LIBSVMModel, c.Model), checkOutput(c.Range, outfile.Ranges, c.Model, c.Output)); err != nil {
		return err
	}
	model, err := pipeline.Load(c.Model)
	if err != nil {
		return err
	}
	text, ranges, err := model.LIBSVM()
	if err != nil {
		return fmt.Errorf("%s: %w", c.Model, err)
	}
	rangePath, err := c.rangePath(ranges)
	if err != nil {
		return err
	}
	sources := outfile.SourcesOf(c.Model)
	files := []outfile.File{{Path: c.Output, Kind: outfile.LIBSVMModel, Sources: sources, Content: outfile.Bytes(text)}}
	if ranges == nil {
		return outfile.Write(files...)
	}
	if err := outfile.Write(append(files, outfile.File{Path: rangePath, Kind: outfile.Ranges, Sources: sources, Content: outfile.Bytes(ranges)})...); err != nil {
		return err
	}
	note(streams, fmt.Sprintf("the model scales its features: pass data through svm-scale -r %s first", rangePath))
	return nil
}

// rangePath returns where the ranges go. It refuses to replace a file that the user
// did not name, and to leave the ranges of another model beside this one.
func (c *exportCommand) rangePath(ranges []byte) (string, error) {
	beside := c.Output + rangeSuffix
	old, err := os.ReadFile(beside)
	isOther := err == nil && !bytes.Equal(old, ranges)
	info, err := os.Stat(c.Output)
	isStream := err == nil && !info.Mode().IsRegular() || outfile.IsStdout(c.Output)
	_, err = os.Stat(c.Range)
	namedExists := err == nil
	switch {
	case isOther && ranges == nil:
		return "", fmt.Errorf("this model does not scale, and %s would be taken for its ranges: delete that file, or choose another name", beside)
	case isOther && (c.Range == "" || !replaces(c.Range, beside)):
		return "", fmt.Errorf("%s exists, and does not hold this model's ranges: to replace it, name it (--range %[1]s), or else choose another name", beside)
	case ranges == nil && namedExists:
		return "", fmt.Errorf("this model does not scale, so %s would keep the ranges of another: leave out --range", c.Range)
	case ranges != nil && c.Range == "" && isStream:
		return "", errors.New("the model scales its features, and its ranges cannot lie beside a stream: say where they go (--range)")
	}
	return cmp.Or(c.Range, beside), nil
}
