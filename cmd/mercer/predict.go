package main

import (
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/outfile"
	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/pipeline"
)

// applyFlags are what predict, plot and importance share.
type applyFlags struct {
	Model     string       `arg:"" help:"A model of Mercer's or LIBSVM's."`
	Data      string       `arg:"" help:"The rows to answer for. The target may be absent."`
	Range     string       `placeholder:"FILE" xor:"range" help:"Scale the rows for a model of LIBSVM's, as svm-scale -r FILE does."`
	Scaled    bool         `xor:"range" help:"The rows have already been through svm-scale."`
	Threshold *finite      `placeholder:"T" help:"Answer the positive one of two classes from this probability or, without probabilities, decision value."`
	Read      readFlags    `embed:"" group:"Reading"`
	Compute   computeFlags `embed:"" group:"Computing"`
}

// inputs returns the names that may be files to read.
func (f *applyFlags) inputs() []string { return []string{f.Model, f.Data, f.Read.Labels, f.Range} }

// load returns the model, once it is known that output can be written.
func (f *applyFlags) load(ctx context.Context, output string, kind outfile.Kind) (*pipeline.Model, error) {
	if err := checkOutput(output, kind, f.inputs()...); err != nil {
		return nil, err
	}
	model, err := pipeline.Load(f.Model)
	if err == nil {
		model, err = f.withRanges(model)
	}
	if err == nil && f.Threshold != nil {
		model, err = model.WithThreshold(float64(*f.Threshold))
	}
	if err != nil {
		return nil, err
	}
	if kind == outfile.CSV && holdsFeatures(ctx, output, model) {
		return nil, fmt.Errorf("cannot write %s: the file there holds data with the model's features, and would be lost: choose another name, or delete it first", output)
	}
	return model.Move(f.Compute.options(model.Fitted().Report().Precision)), nil
}

// read reads all the rows as the model's training file was read, and says what it assumed.
func (f *applyFlags) read(ctx context.Context, streams command.Streams, model *pipeline.Model) (*dataset.Data, error) {
	options, path := f.Read.options(ctx, f.Data, streams)
	data, err := model.ReadOptions(options).Read(ctx, path)
	if err == nil {
		note(streams, data.Notes...)
	}
	return data, err
}

// withRanges applies --range. LIBSVM's models do not hold their scaling, so a file
// of ranges beside one leaves it open whether the rows are still to be scaled.
func (f *applyFlags) withRanges(model *pipeline.Model) (*pipeline.Model, error) {
	if f.Range == "" {
		beside := f.Model + rangeSuffix
		if _, err := os.Stat(beside); err == nil && !f.Scaled && model.Info().FromLIBSVM {
			return nil, fmt.Errorf("%s lies beside the model, which so takes scaled rows: have them scaled (--range %[1]s), or say that they already are (--scaled)", beside)
		}
		return model, nil
	}
	file, err := os.Open(f.Range)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if model, err = model.WithRanges(file); err != nil {
		return nil, fmt.Errorf("%s: %w", f.Range, err)
	}
	return model, nil
}

type predictCommand struct {
	command.Divided
	applyFlags
	Output   string `short:"o" placeholder:"FILE" help:"Write the answers here, and not to standard output."`
	Std      bool   `help:"Add a GP's deviations: std of f, and std_y with noise. For gpc, add the mean of f as latent, and its std."`
	Band     bool   `help:"Add a GP's 95% band for an observation: lower and upper."`
	Terms    bool   `help:"Add each term of a GP's sum of kernels alone, such as trend and season."`
	Proba    bool   `help:"Add each class's probability."`
	Decision bool   `help:"Add decision values."`
	Marks    bool   `help:"Add the features of each row that were filled, and those of an unseen category."`
	JSON     bool   `name:"json" help:"With -o, print the time and scores as one JSON object."`
}

func (predictCommand) Help() string {
	return examples("mercer predict model new.csv", "mercer predict model test.csv --proba -o answers.csv", "gunzip -c new.gz | mercer predict svm.model -")
}

func (c *predictCommand) Run(ctx context.Context, streams command.Streams) (err error) {
	defer nameFlag(&err)
	if c.Output == "-" {
		c.Output = ""
	}
	if c.JSON && c.Output == "" {
		return command.Usagef("--json needs -o, since the answers would share standard output with it")
	}
	if !streams.Leads() {
		c.Output = "" // which is not this rank's to check
	}
	if err := streams.Ranks.CanAllRead(c.Model, c.Range); err != nil {
		return err
	}
	model, err := c.load(ctx, c.Output, outfile.CSV)
	if err != nil {
		return err
	}
	if err := checkSameModel(streams.Ranks, c.Model); err != nil {
		return err
	}
	return model.PredictAcross(ctx, streams.Ranks, func(ctx context.Context, predict pipeline.PredictFunc) error {
		return c.answer(ctx, streams, model, predict)
	})
}

// checkSameModel refuses ranks that find different files at the model's path, as they may on disks of their own.
func checkSameModel(ranks *cluster.Group, path string) error {
	if ranks == nil {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, file); err != nil {
		return err
	}
	first, err := cluster.First(ranks, sum.Sum32())
	if err == nil && first != sum.Sum32() {
		return fmt.Errorf("rank %d finds another model at %s than rank 0 does: put it where every rank sees the same file", ranks.Rank(), path)
	}
	return err
}

// answer reads the rows and writes their answers, with the notes and scores.
func (c *predictCommand) answer(ctx context.Context, streams command.Streams, model *pipeline.Model, predict pipeline.PredictFunc) error {
	info := model.Info()
	if c.Threshold != nil {
		note(streams, "the threshold acts on "+thresholdColumn(info))
	}
	if c.Terms {
		note(streams, termNotes(info)...)
	}
	var details []pipeline.Detail
	for detail, wanted := range []bool{pipeline.Std: c.Std, pipeline.Probabilities: c.Proba, pipeline.Decision: c.Decision, pipeline.Band: c.Band, pipeline.Terms: c.Terms} {
		if wanted {
			details = append(details, pipeline.Detail(detail))
		}
	}

	const mostNotes = 3 // since every batch of a long file may have its own
	var (
		noted   int
		columns = answerColumns{classes: info.Classes, targets: info.Targets, std: c.Std, band: c.Band || c.Std && info.LogTarget}
		total   = newTallies(info)
		elapsed time.Duration
		bar     = command.NewBar(streams.Err)
	)
	fill := func(out *sheet) error {
		defer bar.Clear()
		options, path := c.Read.options(ctx, c.Data, streams)
		for data, err := range model.ReadOptions(options).Stream(ctx, path) {
			if err != nil {
				return err
			}
			note(streams, data.Notes...)
			start := time.Now()
			batch, err := predict(ctx, data, details...)
			if elapsed += time.Since(start); err != nil {
				return err
			}
			if noted < mostNotes {
				note(streams, batch.Notes...)
				noted += len(batch.Notes)
			}
			if total.rows == 0 {
				c.heading(out, batch, columns)
				_ = out.endRow() // an error shows again on the next row
			}
			for i := range batch.Answers {
				if c.row(out, batch, columns, i); out.endRow() != nil {
					return out.flush()
				}
			}
			if total.add(batch); c.Output != "" {
				bar.Set(fmt.Sprint(total.rows, " rows"), command.Unknown)
			}
		}
		return nil
	}
	files := sheetFile(c.Output, fill)
	if files == nil {
		if err := writeSheet(streams.Out, fill); err != nil {
			return err
		}
	}
	return outfile.WriteIf(func() error {
		if note(streams, total.notes()...); !c.JSON {
			return nil
		}
		return printBeside(streams, append(report{{"n", total.rows}, {"predict_seconds", elapsed.Seconds()}}, total.scores()...), true, files...)
	}, files...)
}

// heading names the cells that row adds.
func (c *predictCommand) heading(out *sheet, b *pipeline.Batch, columns answerColumns) {
	out.text(columns.headings(b.Answers[0])...)
	for _, column := range b.Dates {
		if _, err := strconv.Atoi(column.Name); err == nil { // which would not show that this row is a header
			column.Name = "date_" + column.Name
		}
		out.text(column.Name)
	}
	if c.Marks {
		out.text("filled", "unseen")
	}
	if b.Files != nil {
		out.text("file")
	}
}

func (c *predictCommand) row(out *sheet, b *pipeline.Batch, columns answerColumns, i int) {
	a := b.Answers[i]
	columns.write(out, a)
	for _, column := range b.Dates {
		out.text(column.Cells[i])
	}
	if c.Marks {
		out.text(strings.Join(a.Filled, ";"), strings.Join(a.Unseen, ";"))
	}
	if b.Files != nil {
		out.text(b.Files[i])
	}
}
