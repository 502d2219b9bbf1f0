package cluster

import (
	"errors"
	"reflect"
)

// Error is an error as data, to be sent to another rank or kept in a file.
type Error struct {
	Text         string
	Type, Detail string // of an error whose type is registered
	Wrapped      []*Error
}

// errorTypes holds the registered types, by name.
var errorTypes = map[string]errorType{}

type errorType struct {
	detail  func(error) string
	rebuild func(detail string, wrapped error) error
}

// RegisterError lets [errors.As] find errors of type E that have been packed. detail
// gives what such an error holds beside the one that it wraps. Call it while the program starts.
func RegisterError[E error](detail func(E) string, rebuild func(detail string, wrapped error) E) {
	errorTypes[reflect.TypeFor[E]().String()] = errorType{
		func(err error) string { e, _ := errors.AsType[E](err); return detail(e) },
		func(detail string, wrapped error) error { return rebuild(detail, wrapped) },
	}
}

// Pack returns err with all that it wraps, or nil for nil.
func Pack(err error) *Error {
	if err == nil {
		return nil
	}
	e, name := &Error{Text: err.Error()}, reflect.TypeOf(err).String()
	if t, ok := errorTypes[name]; ok {
		e.Type, e.Detail = name, t.detail(err)
	}
	wrapped := []error{errors.Unwrap(err)}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		wrapped = joined.Unwrap()
	}
	for _, cause := range wrapped {
		if cause != nil {
			e.Wrapped = append(e.Wrapped, Pack(cause))
		}
	}
	return e
}

// Unpack returns an error with the original's message, in which [errors.Is] finds the same sentinels.
func (e *Error) Unpack() error {
	if e == nil {
		return nil
	}
	copied := &copiedError{text: e.Text}
	for _, cause := range e.Wrapped {
		copied.wrapped = append(copied.wrapped, cause.Unpack())
	}
	if t, ok := errorTypes[e.Type]; ok {
		copied.wrapped = []error{t.rebuild(e.Detail, errors.Join(copied.wrapped...))}
	}
	return copied
}

type copiedError struct {
	text    string
	wrapped []error
}

func (e *copiedError) Error() string   { return e.text }
func (e *copiedError) Unwrap() []error { return e.wrapped }

// Is goes by the message, since a sentinel has another address in every process.
func (e *copiedError) Is(target error) bool { return e.text == target.Error() }
