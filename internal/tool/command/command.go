// Package command is what the mercer and kbench commands share: parsing,
// --version, exit codes, interrupts and progress bars.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"
)

// The exit codes.
const (
	Success    = 0
	Failure    = 1
	WrongUsage = 2
)

// ErrReported makes Run exit with Failure and print nothing, for a command that words its own errors.
var ErrReported = errors.New("the failure has been reported")

// Streams are a command's standard streams. Results go to Out; progress, notes and errors to Err.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Main calls run with the process's arguments and streams, and exits with its
// code. An interrupt cancels the context, and a second one ends the process.
func Main(run func(ctx context.Context, args []string, streams Streams) int) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, os.Args[1:], Streams{os.Stdin, os.Stdout, os.Stderr}))
}

// Run parses args into a kong grammar, calls the chosen command's Run method,
// which may take a context.Context and Streams, and returns the exit code.
// A kong.VersionFlag in the grammar prints the version.
func Run(ctx context.Context, name string, grammar any, args []string, streams Streams, options ...kong.Option) int {
	answered := false // by --help or --version
	parser := kong.Must(grammar, append([]kong.Option{
		kong.Name(name), kong.Vars{"version": name + " " + version()},
		kong.Writers(streams.Out, streams.Err), kong.Exit(func(int) { answered = true }),
		kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(streams),
	}, options...)...)

	parsed, err := parser.Parse(args)
	switch {
	case answered:
		return Success
	case err != nil:
		err = usageError{err}
	default:
		err = parsed.Run()
	}
	switch {
	case err == nil:
		return Success
	case ctx.Err() != nil:
		fmt.Fprintf(streams.Err, "%s: interrupted\n", name)
	case errors.Is(err, ErrReported):
	case errors.As(err, &usageError{}):
		fmt.Fprintf(streams.Err, "%s: %v\nRun '%s --help' for usage.\n", name, err, name)
		return WrongUsage
	default:
		fmt.Fprintf(streams.Err, "%s: %v\n", name, err)
	}
	return Failure
}

type usageError struct{ error }

// Usagef returns an error that makes Run exit with WrongUsage.
func Usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
