package parallel

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
)

// PanicError is what a caller panics with in place of a task that did.
type PanicError struct {
	Value any    // what the task panicked with
	Stack []byte // the task's goroutine at that moment, as [debug.Stack] formats it
}

// Error includes the stack, so that a panic that nobody recovers still shows where it began.
func (p *PanicError) Error() string { return fmt.Sprintf("%v\n\n%s", p.Value, p.Stack) }

// Unwrap returns the value if it is an error.
func (p *PanicError) Unwrap() error {
	err, _ := p.Value.(error)
	return err
}

// caught describes a task that did not return, given what its deferred call recovered.
// That is nil, and so is the Value, if the task called [runtime.Goexit].
func caught(value any) *PanicError {
	if inner, ok := value.(*PanicError); ok {
		return inner
	}
	return &PanicError{value, debug.Stack()}
}

// raise ends the caller as the task ended, unless p is nil.
func (p *PanicError) raise() {
	switch {
	case p == nil:
	case p.Value == nil:
		runtime.Goexit()
	default:
		panic(p)
	}
}

// WithAbort is [context.WithCancel] for a loop whose tasks wait for each other, or run for long.
// A loop that is given the result cancels it as soon as a task panics.
func WithAbort(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	return &abortable{ctx, cancel}, cancel
}

type abortable struct {
	context.Context
	abort context.CancelFunc
}

// Go starts work on a goroutine that is no part of a team. wait returns its result, or passes on its panic.
func Go[T any](work func() T) (wait func() T) {
	var result T
	var failure *PanicError
	ended := make(chan struct{})
	go func() {
		returned := false
		defer func() {
			if !returned {
				failure = caught(recover())
			}
			close(ended)
		}()
		result, returned = work(), true
	}()
	return func() T {
		<-ended
		failure.raise()
		return result
	}
}
