package svmtools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/outfile"
	"github.com/mercer-go/mercer/solvers"
)

const trainUsage = `Usage: svm-train [flags] DATA [MODEL]

Fit a support vector machine with Mercer, from LIBSVM's flags and files. Features are not scaled.
MODEL is by default the name of DATA with .model added, in the current folder.

Flags, with their defaults:
  -s 0      the type: 0 C-SVC, 1 nu-SVC, 2 one-class, 3 epsilon-SVR, 4 nu-SVR
  -t 2      the kernel: 0 x.y, 1 (g x.y + r)^d, 2 exp(-g |x-y|^2), 3 tanh(g x.y + r),
            4 given in DATA, as "label 0:row 1:value 2:value ..."
  -d 3      the kernel's d
  -g 0      the kernel's g, where 0 means 1 over the largest index in DATA
  -r 0      the kernel's r
  -c 1      C, for types 0, 3 and 4
  -n 0.5    nu, for types 1, 2 and 4
  -p 0.1    the error that costs nothing, for type 3
  -wL 1     what multiplies C for the label L, for type 0, as in -w-1 5
  -b 0      1 to fit probabilities too
  -e 0.001  the tolerance at which a fit stops
  -m 100    the cache of kernel values, in MiB
  -h 1      0 or 1, with no effect: the solver decides when to shrink
  -v K      print the score of a K-fold cross-validation, and write no model
  -q        print nothing about the fits

Examples:

  svm-train -c 8 -g 0.5 train model
  svm-train -q -v 5 -t 0 train
`

func train(ctx context.Context, args []string, c *console) error {
	s, files, err := parseSettings(args, c)
	if err != nil {
		return err
	}
	data, err := readExamples(ctx, files[0], dataset.Detect, s.kernelType == precomputed, c)
	if err != nil {
		return err
	}
	if s, err = s.resolve(data, c); err != nil {
		return err
	}
	if s.folds != noFolds {
		return s.crossValidate(ctx, data, c)
	}

	path := filepath.Base(data.path) + ".model"
	if len(files) > 1 {
		path = files[1]
	}
	if err := outfile.Check(path, outfile.LIBSVMModel); err != nil {
		return err
	}
	m, err := s.fit(ctx, data, c)
	if err != nil {
		return err
	}
	return outfile.Write(outfile.File{
		Path: path, Kind: outfile.LIBSVMModel, Sources: outfile.SourcesOf(data.path),
		Content: func(w io.Writer) error { return m.write(w, s, data.zeroBased) },
	})
}

// crossValidate prints the score of the held-out predictions, even if c is quiet. It fits each fold by
// itself, where [solvers.CrossValidate] would have no models to print, and takes no one-class SVM.
func (s settings) crossValidate(ctx context.Context, data examples, c *console) error {
	n := len(data.y)
	if n == 1 {
		return fmt.Errorf("%s has one row, which leaves a fold nothing to train on", data.path)
	}
	if s.folds > n {
		c.warnf("-v %d is more than the %d rows, so each row is a fold", s.folds, n)
	}
	if !s.classifies() {
		s.probability = 0 // which changes only a classifier's predictions
	}
	folds := testFolds(data.y, min(s.folds, n), s.classifies())
	if len(folds) == 1 {
		return fmt.Errorf("%s has one row of each class, so there is nothing to test: for regression, give -s 3 or -s 4", data.path)
	}
	predicted := slices.Repeat([]float64{math.NaN()}, n)
	for f, tested := range folds {
		m, err := s.fit(ctx, data.subset(slices.Concat(slices.Concat(folds[:f], folds[f+1:])...)), c)
		if errors.Is(err, solvers.ErrClass) {
			// A search must get a score for every setting: grid.py waits for ever if it does not.
			c.warnf("a fold has no model, so its rows count as wrong: %v", err)
			continue
		}
		if err != nil {
			return err
		}
		a, err := m.predict(ctx, data.subset(tested).x, s.probability == 1)
		if err != nil {
			return err
		}
		for i, row := range tested {
			predicted[row] = a.values[i]
		}
	}

	if s.regresses() {
		mse, r2 := regressionScores(predicted, data.y)
		_, err := fmt.Fprintf(c.Out, "Cross Validation Mean squared error = %s\nCross Validation Squared correlation coefficient = %s\n", mse, r2)
		return err
	}
	_, percent := accuracy(predicted, data.y)
	_, err := fmt.Fprintf(c.Out, "Cross Validation Accuracy = %s%%\n", percent)
	return err
}
