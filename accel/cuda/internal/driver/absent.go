//go:build !(linux && (amd64 || arm64) && cgo && !nocuda && !purego)

package driver

import "errors"

// Compiled reports whether this build has a binding.
const Compiled = false

var errAbsent = errors.New("not in this build: CUDA needs Linux on amd64 or arm64, CGO_ENABLED=1 with a C compiler, and neither the nocuda nor the purego tag")

// Open says how to get a build that has a binding.
func Open() (Driver, error) { return nil, errAbsent }

// OpenLibraries fails as Open does.
func OpenLibraries(...int) (*Libraries, error) { return nil, errAbsent }
