package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/outfile"
	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/internal/tool/figure"
	"github.com/mercer-go/mercer/pipeline"
)

// otherFormats has, for each kind of result, the endings of names that promise a format which it is not in.
var otherFormats = map[outfile.Kind][]string{
	outfile.CSV: strings.Fields(".npy .npz .parquet .arff"),
	outfile.LIBSVMModel: strings.Fields(`.onnx .ort .pmml .pfa .pkl .pickle .joblib .skops .pt .pth .safetensors .h5 .hdf5 .keras .pb .tflite .mlmodel .mlpackage
		.gguf .mat .rds .rdata .mercer .json .xml .yaml .yml .csv .tsv .npy .npz .parquet .arff .gz .bz2 .zip .png .svg .py .c .go .js .java`),
}

// checkOutput refuses, before any long work, a file that cannot be written or that would
// replace one of another kind, or one of the others, which may be folders of data. An empty path is no file.
func checkOutput(path string, kind outfile.Kind, others ...string) error {
	if path == "" {
		return nil
	}
	if path == "-" {
		return command.Usagef("this output needs the name of a file, and - stands for a standard stream")
	}
	if suffix := strings.ToLower(filepath.Ext(path)); slices.Contains(otherFormats[kind], suffix) {
		return command.Usagef("%s would be %s, and not the %s file that its name implies: mercer does not write that format, so choose another name", path, kind, suffix)
	}
	if dir, err := os.Stat(filepath.Dir(path)); err != nil || !dir.IsDir() {
		return fmt.Errorf("cannot write %s: there is no folder %s", path, filepath.Dir(path))
	}
	if slices.ContainsFunc(datafile.Files(others...), func(other string) bool { return replaces(path, other) }) {
		return command.Usagef("writing %s would replace a file that this command also uses: choose another name", path)
	}
	return outfile.Check(path, kind)
}

// checkPicture is checkOutput for the picture that a flag names.
func checkPicture(flag, path string, others ...string) error {
	if _, err := figure.FormatOf(path); err != nil && path != "" {
		return command.Usagef("%s: %w", flag, err)
	}
	return checkOutput(path, outfile.Picture, others...)
}

// replaces reports whether writing to path would destroy other, which may be standard input or another output.
func replaces(path, other string) bool {
	out, err := os.Stat(path)
	if err != nil {
		a, _ := filepath.Abs(path)
		b, _ := filepath.Abs(other)
		return a == b
	}
	in, err := os.Stat(other)
	if other == "-" {
		in, err = os.Stdin.Stat()
	}
	return err == nil && out.Mode().IsRegular() && os.SameFile(in, out)
}

// deliver writes the files and prints the report. The files are put in place last,
// so that a run which fails, even only to print, leaves the earlier ones as they were.
// A nil report is none. Of several ranks, only the first delivers.
func deliver(ctx context.Context, streams command.Streams, r report, asJSON bool, files ...outfile.File) error {
	if !streams.Leads() {
		return nil
	}
	return outfile.WriteIf(func() error { return cmp.Or(printBeside(streams, r, asJSON, files...), ctx.Err()) }, files...)
}

// printBeside prints a report, to standard error if one of the files is standard output.
func printBeside(streams command.Streams, r report, asJSON bool, files ...outfile.File) error {
	if r == nil {
		return nil
	}
	out := streams.Out
	if slices.ContainsFunc(files, func(f outfile.File) bool { return outfile.IsStdout(f.Path) }) {
		out = streams.Err
	}
	// One write gets all of it into a pipe, however little the reader wants. A pipe that is
	// already closed must give an error, and not a signal that leaves temporary files behind.
	var text bytes.Buffer
	if err := r.print(&text, asJSON); err != nil {
		return err
	}
	signal.Ignore(syscall.SIGPIPE)
	if _, err := text.WriteTo(out); err != nil {
		return fmt.Errorf("cannot print the summary, so no file is written: %w", err)
	}
	return nil
}

// finish is deliver for the result of a fit, of which only the report is wanted if it did not converge.
func finish(ctx context.Context, streams command.Streams, r report, asJSON bool, unconverged error, files ...outfile.File) error {
	if unconverged == nil {
		return deliver(ctx, streams, r, asJSON, files...)
	}
	if len(files) > 0 {
		unconverged = fmt.Errorf("%w\n%s is not written: to accept a rougher fit, raise --tol", unconverged, files[0].Path)
	}
	return errors.Join(printBeside(streams, r, asJSON, files...), unconverged)
}

// sheetFile returns the CSV file that fill writes, or none for an empty path.
func sheetFile(path string, fill func(*sheet) error) []outfile.File {
	if path == "" {
		return nil
	}
	return []outfile.File{{Path: path, Kind: outfile.CSV, Content: func(w io.Writer) error { return writeSheet(w, fill) }}}
}

func writeSheet(w io.Writer, fill func(*sheet) error) error {
	out := newSheet(w)
	return cmp.Or(fill(out), out.flush())
}

var firstHeading = regexp.MustCompile(`^(prediction(_.+)?|pc1)$`)

// holdsFeatures reports whether the file at path is a table whose header names all the features, as the training file's does.
// Earlier answers, which have their dates beside them, are no such table.
func holdsFeatures(ctx context.Context, path string, model *pipeline.Model) bool {
	trained := model.Info()
	features := trained.Features
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || outfile.IsStdout(path) || features == nil {
		return false
	}
	for d, err := range (dataset.ReadOptions{}).Stream(ctx, path) {
		if err != nil || !d.Header {
			return false
		}
		areAnswers := firstHeading.MatchString(d.Names()[0]) && d.Names()[0] != trained.Target
		return !slices.ContainsFunc(features, func(f pipeline.Feature) bool {
			return f.Name == "prediction" || f.Date && areAnswers || !slices.Contains(d.Names(), f.Name)
		})
	}
	return false
}
