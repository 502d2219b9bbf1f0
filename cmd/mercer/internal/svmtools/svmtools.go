// Package svmtools stands in for LIBSVM's svm-train and svm-predict, for the scripts
// that are written around them. Their flags, defaults, files, result lines and exit
// codes are the interface, and package solvers does the work. docs/libsvm.md lists the differences.
package svmtools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/mercer-go/mercer/internal/tool/command"
)

// Train is svm-train.
func Train(ctx context.Context, args []string, streams command.Streams) error {
	return run(ctx, train, trainUsage, args, streams)
}

// Predict is svm-predict.
func Predict(ctx context.Context, args []string, streams command.Streams) error {
	return run(ctx, predict, predictUsage, args, streams)
}

// errUsage is wrapped by the errors that the usage text follows.
var errUsage = errors.New("wrong usage")

// run ends a program as LIBSVM does: every failure has exit code 1, and the usage goes to standard output.
func run(ctx context.Context, program func(context.Context, []string, *console) error, usage string, args []string, streams command.Streams) error {
	if slices.Equal(args, []string{"--help"}) {
		_, err := io.WriteString(streams.Out, usage)
		return err
	}
	err := program(ctx, args, &console{Streams: streams, warned: map[string]bool{}})
	if err == nil || ctx.Err() != nil {
		return err
	}
	fmt.Fprintln(streams.Err, "ERROR:", err)
	if errors.Is(err, errUsage) {
		fmt.Fprint(streams.Out, usage)
	}
	return command.ErrReported
}

// console is where a program prints.
type console struct {
	command.Streams
	quiet  bool
	warned map[string]bool
}

// printf prints a result, unless the program is quiet.
func (c *console) printf(format string, args ...any) {
	if !c.quiet {
		fmt.Fprintf(c.Out, format, args...)
	}
}

// warnf prints a warning, once however many folds give cause for it.
func (c *console) warnf(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !c.warned[text] {
		c.warned[text] = true
		fmt.Fprintln(c.Err, "WARNING:", text)
	}
}
