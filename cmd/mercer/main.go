// Mercer fits, tunes, applies and draws kernel models, from the files that you have.
//
//	mercer fit svc flowers.csv -o model
//	mercer predict model new.csv
//
// Run "mercer --help" for the commands, or see docs/mercer.md. Package pipeline
// does the same from Go. Linked under the name svm-train or svm-predict, it stands
// in for that program of LIBSVM's: see docs/libsvm.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/solvers"
)

type grammar struct {
	Fit        fitCommand        `cmd:"" help:"Fit a model to a file."`
	Predict    predictCommand    `cmd:"" help:"Write a model's answer for each row of a file."`
	CV         cvCommand         `cmd:"" name:"cv" help:"Score a solver by cross-validation."`
	Tune       tuneCommand       `cmd:"" help:"Search for the best settings, and fit them."`
	Importance importanceCommand `cmd:"" help:"Measure how much a model depends on each feature."`
	Suggest    suggestCommand    `cmd:"" help:"Suggest the next trials of an experiment, by Bayesian optimisation."`
	Gram       gramCommand       `cmd:"" help:"Write a kernel's Gram matrix, or check it."`
	Plot       plotCommand       `cmd:"" help:"Draw a model with some data."`
	Show       showCommand       `cmd:"" help:"Say what a model is and how it was fitted."`
	Export     exportCommand     `cmd:"" help:"Write a support vector model in LIBSVM's format."`
	SVMTrain   svmTrainCommand   `cmd:"" name:"svm-train" passthrough:"" help:"Stand in for LIBSVM's svm-train, with its flags and files."`
	SVMPredict svmPredictCommand `cmd:"" name:"svm-predict" passthrough:"" help:"Stand in for LIBSVM's svm-predict."`

	Version kong.VersionFlag `help:"Print the version."`
}

const description = `Kernel methods, from the file you have to a tuned model, predictions and a picture.

DATA is a table (CSV and the like), a NumPy (.npy, .npz), Parquet, ARFF, LIBSVM or FASTA file, a folder of Parquet files, graphs or images, a quoted pattern such as 'parts/*.csv', or - for standard input.

Examples:

  mercer fit svc flowers.csv --target variety -o model
  mercer predict model new.csv -o answers.csv
  mercer tune svc flowers.csv -o model --plot search.png
  mercer plot model flowers.csv -o model.svg`

var variables = kong.Vars{
	"supervised": "svc,nu-svc,svr,nu-svr,krr,gp,gpc,logistic,spline",
	"metrics":    "accuracy,balanced-accuracy,precision,recall,f1,auc,average-precision,log-loss,rmse,mae,r2,coverage",
}

func main() { command.Main(run) }

func run(ctx context.Context, args []string, streams command.Streams) int {
	code := command.Run(ctx, "mercer", &grammar{}, append(linkedCommand(os.Args[0]), args...), streams,
		kong.Description(description),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 110}),
		kong.WithHyphenPrefixedParameters(true), // as in --na -99.99
		variables)
	if code == command.WrongUsage && listsFiles(args) {
		note(streams, "To read several files as one, name them by a pattern in quotes, such as 'parts/*.csv'.")
	}
	return code
}

// listsFiles reports whether two arguments in a row are files of one kind, as when a shell has expanded a pattern.
func listsFiles(args []string) bool {
	isFile := func(arg string) bool {
		info, err := os.Stat(arg)
		return err == nil && info.Mode().IsRegular()
	}
	for i := 1; i < len(args); i++ {
		if a, b := args[i-1], args[i]; a < b && filepath.Dir(a) == filepath.Dir(b) && filepath.Ext(a) == filepath.Ext(b) && isFile(a) && isFile(b) {
			return true
		}
	}
	return false
}

// nameFlag makes the library's error for a wrong setting one of usage, and names the flag behind it.
func nameFlag(err *error) {
	setting, isSetting := errors.AsType[*solvers.SettingError](*err)
	switch {
	case isSetting && strings.Contains((*err).Error(), "--"+setting.Name):
		*err = command.Usagef("%w", *err)
	case isSetting:
		*err = command.Usagef("%w (--%s)", *err, setting.Name)
	case errors.Is(*err, solvers.ErrMemory):
		*err = fmt.Errorf("%w (--memory sets the budget)", *err)
	}
}

// examples formats a command's examples for its help.
func examples(lines ...string) string { return "Examples:\n\n  " + strings.Join(lines, "\n  ") }

// note tells the user something that is not a result.
func note(streams command.Streams, lines ...string) {
	for _, line := range lines {
		fmt.Fprintln(streams.Err, line)
	}
}
