package main

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/mercer-go/mercer/cmd/mercer/internal/svmtools"
	"github.com/mercer-go/mercer/internal/tool/command"
)

// These commands get their arguments unparsed, since LIBSVM's flags follow other rules than mercer's.
type (
	svmTrainCommand struct {
		Args []string `arg:"" optional:""`
	}
	svmPredictCommand struct {
		Args []string `arg:"" optional:""`
	}
)

func (c *svmTrainCommand) Run(ctx context.Context, streams command.Streams) error {
	return svmtools.Train(ctx, c.Args, streams)
}

func (c *svmPredictCommand) Run(ctx context.Context, streams command.Streams) error {
	return svmtools.Predict(ctx, c.Args, streams)
}

// linkedCommand returns the command that the program's own name stands for, or nil.
func linkedCommand(program string) []string {
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(program)), ".exe")
	if name == "svm-train" || name == "svm-predict" {
		return []string{name}
	}
	return nil
}
