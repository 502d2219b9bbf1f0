package svmtools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/outfile"
	"github.com/mercer-go/mercer/solvers"
)

const predictUsage = `Usage: svm-predict [flags] DATA MODEL OUTPUT

Apply a LIBSVM model with Mercer. OUTPUT gets a line for each row of DATA, and the
predictions are scored against the labels in DATA. Features are not scaled.

Flags, with their defaults:
  -b 0      1 to give probabilities too, from a model that was trained with -b 1
  -q        print no scores

Examples:

  svm-predict test model answers
  svm-predict -q -b 1 test model /dev/stdout
`

func predict(ctx context.Context, args []string, c *console) error {
	var probability int
	files, err := flags{'b': &probability}.parse(args, c, 3, 3)
	if err != nil {
		return err
	}
	dataPath, modelPath, output, withProbabilities := files[0], files[1], files[2], probability != 0
	m, err := readModel(modelPath)
	if err != nil {
		return err
	}
	if withProbabilities && !m.hasProbabilities() {
		return fmt.Errorf("%s has no probabilities: train it with -b 1, or predict without", modelPath)
	}
	if err := outfile.Check(output, outfile.Predictions); err != nil {
		return err
	}

	var a answers
	data, err := readExamples(ctx, dataPath, dataset.Yes, m.isPrecomputed(), c)
	if err == nil {
		a, err = m.predict(ctx, data.x, withProbabilities)
	}
	if err != nil && !errors.Is(err, dataset.ErrNoRows) {
		return err
	}
	heading := ""
	if withProbabilities {
		heading = m.heading()
	}
	err = outfile.Write(outfile.File{Path: output, Kind: outfile.Predictions, Content: func(w io.Writer) error { return a.write(w, heading) }})
	if err != nil {
		return err
	}
	m.printScores(c, a.values, data.y, withProbabilities)
	return nil
}

// heading returns the line above the probabilities, or "" for a regression, which writes none.
func (m model) heading() string {
	switch m.machines.(type) {
	case *solvers.SVRModel:
		return ""
	case *solvers.OneClassModel:
		return "label normal outlier\n"
	}
	line := "labels"
	for _, label := range m.labels {
		line += " " + strconv.Itoa(label)
	}
	return line + "\n"
}

// write writes a line for each point: 17 digits of its value, or 6 of that and of each probability.
func (a answers) write(w io.Writer, heading string) error {
	_, err := io.WriteString(w, heading)
	var line []byte
	for i := 0; i < len(a.values) && err == nil; i++ {
		if a.probabilities == nil {
			line = strconv.AppendFloat(line[:0], a.values[i], 'g', 17, 64)
		} else {
			line = append(line[:0], g(a.values[i])...)
			for _, p := range a.probabilities.Row(i) {
				line = append(append(line, ' '), g(p)...)
			}
		}
		_, err = w.Write(append(line, '\n'))
	}
	return err
}

func (m model) printScores(c *console, predicted, y []float64, withProbabilities bool) {
	if m.hasProbabilities() && !withProbabilities {
		c.printf("Model supports probability estimates, but disabled in prediction.\n")
	}
	svr, regresses := m.machines.(*solvers.SVRModel)
	if !regresses {
		correct, percent := accuracy(predicted, y)
		c.printf("Accuracy = %s%% (%d/%d) (classification)\n", percent, correct, len(y))
		return
	}
	if sigma, _ := svr.ErrorScale(); withProbabilities {
		c.printf("%s%s\n", laplaceLines, g(sigma))
	}
	mse, r2 := regressionScores(predicted, y)
	c.printf("Mean squared error = %s (regression)\nSquared correlation coefficient = %s (regression)\n", mse, r2)
}
