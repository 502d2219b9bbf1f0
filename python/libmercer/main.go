// Libmercer is the C interface under the Python package. Build it with -buildmode=c-shared.
//
// A caller makes a context, runs a call in it, reads the reply's header, copies out
// its arrays, and releases the handles. Another thread may cancel the context meanwhile.
// Arrays that are passed in are read in place, and only until the call returns.
package main

/*
#include <stdint.h>
#include <stdlib.h>

enum mercer_form { MERCER_DENSE, MERCER_PRECOMPUTED, MERCER_SPARSE, MERCER_LISTS, MERCER_STRINGS };

// A matrix has size doubles at data, row by row. In the other forms, row i is the entries from start[i] to start[i+1]:
// of index and the doubles at data for sparse rows, of index alone for lists, and of the bytes at data for strings.
typedef struct {
	intptr_t form, rows, columns, size;
	void *data;
	int32_t *index;
	intptr_t *start;
} mercer_array;
*/
import "C"

import (
	"context"
	"runtime/cgo"
	"unsafe"

	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/python/internal/bridge"
)

func main() {}

type cancellable struct {
	context.Context
	cancel context.CancelFunc
}

// reply is a bridge.Reply whose header is in C's memory.
type reply struct {
	*bridge.Reply
	header *C.char
}

//export mercer_context
func mercer_context() C.uintptr_t {
	ctx, cancel := context.WithCancel(context.Background())
	return C.uintptr_t(cgo.NewHandle(cancellable{ctx, cancel}))
}

//export mercer_cancel
func mercer_cancel(ctx C.uintptr_t) { cgo.Handle(ctx).Value().(cancellable).cancel() }

// mercer_call runs one of the calls that package bridge lists, and returns its reply.
// The model may be 0, and the settings and arrays NULL. A call that is brief needs no context, and runs on the caller's thread.
//
//export mercer_call
func mercer_call(ctx C.uintptr_t, name *C.char, model C.uintptr_t, settings *C.char, x, y, weights, folds *C.mercer_array) C.uintptr_t {
	arguments := func() (context.Context, bridge.Call) {
		call := bridge.Call{Settings: []byte(C.GoString(settings)), X: set(x), Y: set(y), Weights: set(weights), Folds: set(folds)}
		if model != 0 {
			call.Model = cgo.Handle(model).Value()
		}
		if ctx == 0 {
			return context.Background(), call
		}
		return cgo.Handle(ctx).Value().(cancellable), call
	}
	done := make(chan *bridge.Reply, 1)
	run := func() { done <- bridge.Run(C.GoString(name), arguments) }
	if ctx == 0 {
		run()
	} else {
		go run() // this goroutine is tied to the caller's thread, where each wait for a job's other threads costs far more
	}
	r := <-done
	return C.uintptr_t(cgo.NewHandle(reply{r, C.CString(r.Header())}))
}

// mercer_header returns a reply's JSON, which lives as long as the reply.
//
//export mercer_header
func mercer_header(r C.uintptr_t) *C.char { return cgo.Handle(r).Value().(reply).header }

// mercer_copy writes a reply's i-th array to dst, which has the size that the header gives.
//
//export mercer_copy
func mercer_copy(r C.uintptr_t, i C.intptr_t, dst unsafe.Pointer) {
	data := cgo.Handle(r).Value().(reply).Arrays[i].Data
	copy(unsafe.Slice((*byte)(dst), len(data)), data)
}

// mercer_model returns a new handle to the model of a reply whose header says that it has one.
//
//export mercer_model
func mercer_model(r C.uintptr_t) C.uintptr_t {
	return C.uintptr_t(cgo.NewHandle(cgo.Handle(r).Value().(reply).Model))
}

// mercer_release gives up the handle to a context, a reply or a model.
//
//export mercer_release
func mercer_release(handle C.uintptr_t) {
	if r, ok := cgo.Handle(handle).Value().(reply); ok {
		C.free(unsafe.Pointer(r.header))
	}
	cgo.Handle(handle).Delete()
}

// set returns the points that an array holds. Only strings are copied.
func set(a *C.mercer_array) points.Set {
	if a == nil {
		return nil
	}
	rows, columns := int(a.rows), int(a.columns)
	if a.form == C.MERCER_DENSE || a.form == C.MERCER_PRECOMPUTED {
		m := &points.Dense{Rows: rows, Cols: columns, Stride: columns, Data: unsafe.Slice((*float64)(a.data), a.size)}
		if a.form == C.MERCER_PRECOMPUTED {
			return &points.Precomputed{K: m}
		}
		return m
	}
	start := unsafe.Slice((*int)(unsafe.Pointer(a.start)), rows+1)
	if a.form == C.MERCER_STRINGS {
		text, all := make(points.Strings, rows), string(unsafe.Slice((*byte)(a.data), a.size))
		for i := range text {
			text[i] = all[start[i]:start[i+1]]
		}
		return text
	}
	s := &points.Sparse{Cols: columns, Start: start, Index: unsafe.Slice((*int32)(unsafe.Pointer(a.index)), a.size)}
	if a.form == C.MERCER_SPARSE {
		s.Value = unsafe.Slice((*float64)(a.data), a.size)
	}
	return s
}
