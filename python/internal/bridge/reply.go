package bridge

import (
	"encoding/json"
	"errors"
	"io/fs"
	"syscall"
	"unsafe"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/solvers"
)

// Reply is the result of a call.
type Reply struct {
	Error  *Error         `json:"error,omitempty"`
	Values map[string]any `json:"values,omitempty"`
	Arrays []Array        `json:"arrays,omitempty"`
	Model  any            `json:"-"`
}

// Error is why a call failed or, if its kind is "unconverged", why its results are rough.
type Error struct {
	Kind    string `json:"kind"` // or "value", "memory", "os" or "fault"
	Message string `json:"message"`
	Errno   int    `json:"errno"`
}

// Array is numbers in C order.
type Array struct {
	Name  string `json:"name"`
	Type  string `json:"type"` // NumPy's letter for it
	Shape []int  `json:"shape"`
	Data  []byte `json:"-"`
}

// Header returns all of the reply but its arrays' contents, as JSON.
func (r *Reply) Header() string {
	text, err := json.Marshal(struct {
		*Reply
		HasModel bool `json:"model"`
	}{r, r.Model != nil})
	if err != nil {
		return (&Reply{Error: &Error{Kind: "fault", Message: err.Error()}}).Header()
	}
	return string(text)
}

func (r *Reply) setError(err error) {
	if err == nil {
		return
	}
	e := &Error{Kind: "value", Message: err.Error()}
	_, isPath := errors.AsType[*fs.PathError](err)
	errno, isSystem := errors.AsType[syscall.Errno](err)
	switch {
	case !failed(err):
		e.Kind, r.Error = "unconverged", e
		return
	case errors.Is(err, solvers.ErrMemory):
		e.Kind = "memory"
	case isPath || isSystem:
		e.Kind, e.Errno = "os", int(errno)
	}
	*r = Reply{Error: e}
}

// failed reports whether err is one that comes without a usable result.
func failed(err error) bool { return err != nil && !errors.Is(err, solvers.ErrNotConverged) }

func (r *Reply) put(name string, value any) {
	if r.Values == nil {
		r.Values = map[string]any{}
	}
	r.Values[name] = value
}

// putArray adds an array, which is a vector unless it is given a shape.
func putArray[T float64 | int | byte](r *Reply, name string, data []T, shape ...int) {
	if shape == nil {
		shape = []int{len(data)}
	}
	letter := "d"
	switch any(data).(type) {
	case []int:
		letter = "p"
	case []byte:
		letter = "B"
	}
	raw := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), len(data)*int(unsafe.Sizeof(data[0])))
	r.Arrays = append(r.Arrays, Array{name, letter, shape, raw})
}

// putMatrix adds a matrix, unless it is nil.
func (r *Reply) putMatrix(name string, m *mat.Dense) {
	if m == nil {
		return
	}
	raw := m.RawMatrix()
	if raw.Stride != raw.Cols {
		raw = mat.DenseCopyOf(m).RawMatrix()
	}
	putArray(r, name, raw.Data[:raw.Rows*raw.Cols], raw.Rows, raw.Cols)
}
