package main

import (
	"cmp"
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/outfile"
	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

type gramCommand struct {
	Data    string       `arg:"" help:"The points. Their features are not scaled."`
	Kernel  kernelFlag   `short:"k" required:"" placeholder:"KERNEL" help:"Such as 'rbf(gamma=0.5)' or 'spectrum(length=3)'."`
	Output  string       `short:"o" placeholder:"FILE" help:"Write the matrix here, and not to standard output."`
	Check   bool         `help:"Print whether the matrix is positive semi-definite, in place of the matrix."`
	JSON    bool         `name:"json" help:"With --check or -o, print one JSON object."`
	Columns columnFlags  `embed:"" group:"Columns"`
	Read    readFlags    `embed:"" group:"Reading"`
	Compute computeFlags `embed:"" group:"Computing"`
}

func (gramCommand) Help() string {
	return examples("mercer gram genes.fasta --kernel 'spectrum(length=3)' -o gram.csv", "mercer gram points.csv --kernel 'sigmoid(gamma=1,coef0=-1)' --check")
}

func (c *gramCommand) Run(ctx context.Context, streams command.Streams) (err error) {
	defer nameFlag(&err)
	if c.Output == "-" && !c.Check {
		c.Output = ""
	}
	toStdout := c.Output == "" && !c.Check
	if c.JSON && toStdout {
		return command.Usagef("--json needs --check or -o, since the matrix would share standard output with it")
	}
	if err := checkOutput(c.Output, outfile.CSV, c.Data, c.Read.Labels); err != nil {
		return err
	}
	recipe := c.Columns.recipe(pipeline.PCA) // which reads as this does: with no target
	recipe.Kernel, recipe.Scale = c.Kernel.kernel, pipeline.None
	problem, err := readProblem(ctx, streams, recipe, c.Read, c.Data)
	if err != nil {
		return err
	}
	x, err := problem.Points()
	if err != nil {
		return err
	}
	kernel, err := problem.Kernel()
	if err != nil {
		return err
	}
	n, _ := x.Dims()
	o := c.Compute.options(accel.Float64)
	if o.Memory > 0 { // the matrix is this command's working memory, though it is the library's result
		if err := (job.Request{Memory: o.Memory}).Require(fmt.Sprintf("the Gram matrix of %d points", n), 8*float64(n)*float64(n), "raise the budget, or give fewer points"); err != nil {
			return err
		}
	}
	r := report{{"n", n}}
	if c.Check {
		d, err := solvers.CheckPSD(ctx, kernel, x, o)
		if err != nil {
			return err
		}
		r = append(r, report{{"positive_semidefinite", d.PSD}, {"smallest_eigenvalue", d.Smallest}, {"tolerance", d.Tolerance}}...)
	}
	if c.Check && c.Output == "" {
		return r.print(streams.Out, c.JSON)
	}
	gram, err := accel.Gram(ctx, kernel, x, accel.Options{Backend: o.Backend, Precision: o.Precision, Threads: o.Threads})
	if err != nil {
		return err
	}
	fill := func(out *sheet) error { return writeMatrix(ctx, out, gram) }
	if toStdout {
		return writeSheet(streams.Out, fill)
	}
	if !c.Check && !c.JSON {
		r = nil
	}
	return deliver(ctx, streams, r, c.JSON, sheetFile(c.Output, fill)...)
}

func writeMatrix(ctx context.Context, out *sheet, m mat.Symmetric) error {
	row := make([]float64, m.SymmetricDim())
	for i := range row {
		out.numbers(mat.Row(row, i, m)...)
		if err := cmp.Or(out.endRow(), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}
