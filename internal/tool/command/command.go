// Package command is what the mercer and kbench commands share: parsing,
// --version, exit codes, interrupts, ranks and progress bars.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/mercer-go/mercer/accel/mpi"
	"github.com/mercer-go/mercer/internal/cluster"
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
	// Ranks are the processes of an MPI job, or nil. Only rank 0's Out and Err lead anywhere.
	Ranks *cluster.Group
}

// Leads reports whether this process is the one that writes files.
func (s Streams) Leads() bool { return s.Ranks.Rank() == 0 }

// Divided marks a command that every rank of an MPI job runs, when it is embedded. Rank 0 runs any other alone.
type Divided struct{}

func (Divided) divided() {}

// Main calls run with the process's arguments and streams, and exits with its
// code. An interrupt cancels the context, and a second one ends the process.
func Main(run func(ctx context.Context, args []string, streams Streams) int) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	world, err := mpi.Init()
	if launch, ok := errors.AsType[*mpi.LaunchError](err); ok && launch.Rank > 0 {
		os.Exit(Success) // or the launcher might end rank 0 before it has said why
	} else if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", filepath.Base(os.Args[0]), err)
		os.Exit(Failure)
	}
	streams := Streams{os.Stdin, os.Stdout, os.Stderr, cluster.Of(world)}
	if !streams.Leads() {
		streams.Out, streams.Err = io.Discard, io.Discard
	}
	if streams.Ranks != nil { // a launcher may pass on only one signal, and a rank that is stuck in a read would hold all the nodes
		const patience = 8 * time.Second
		context.AfterFunc(ctx, func() { time.AfterFunc(patience, func() { os.Exit(Failure) }) })
	}
	code := run(ctx, os.Args[1:], streams)
	_ = world.Close() // the results are delivered by now
	os.Exit(code)
}

// Run parses args into a kong grammar, calls the chosen command's Run method,
// which may take a context.Context and Streams, and returns the exit code.
// A kong.VersionFlag in the grammar prints the version.
func Run(ctx context.Context, name string, grammar any, args []string, streams Streams, options ...kong.Option) int {
	answered := false // by --help or --version
	parser := kong.Must(grammar, append([]kong.Option{
		kong.Name(name), kong.Vars{"version": name + " " + version()},
		kong.Writers(streams.Out, streams.Err), kong.Exit(func(int) { answered = true }),
	}, options...)...)

	parsed, err := parser.Parse(args)
	switch {
	case answered:
		return Success
	case err != nil:
		err = usageError{err}
	default:
		err = streams.Ranks.Run(ctx, func(ctx context.Context) error { return runChosen(ctx, parsed, streams) })
	}
	switch {
	case err == nil:
		return Success
	case ctx.Err() != nil, errors.Is(err, context.Canceled): // perhaps on another rank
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

func runChosen(ctx context.Context, parsed *kong.Context, streams Streams) error {
	if _, divided := cmp.Or(parsed.Selected(), parsed.Model.Node).Target.Interface().(interface{ divided() }); !divided {
		if !streams.Leads() {
			return nil
		}
		streams.Ranks = nil
	}
	parsed.BindTo(ctx, (*context.Context)(nil))
	return parsed.Run(streams)
}

type usageError struct{ error }

func init() {
	cluster.RegisterError(usageError.Error, func(text string, _ error) usageError { return usageError{errors.New(text)} })
}

// Usagef returns an error that makes Run exit with WrongUsage.
func Usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
