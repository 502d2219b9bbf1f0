package accel

import "github.com/mercer-go/mercer/internal/parallel"

// PanicError is what recover returns when a caller's function, such as a kernels.Func, panics
// in work that this module shares among threads. The call that started the work waits for its
// other threads, and then panics on its own goroutine. The fields are
//
//	Value any    // what the function panicked with
//	Stack []byte // its goroutine's stack at that moment
//
// and the error unwraps to a Value that is an error. Elsewhere, a panic arrives unchanged.
type PanicError = parallel.PanicError
