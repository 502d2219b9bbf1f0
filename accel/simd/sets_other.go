//go:build purego || noasm || !(amd64 || arm64)

package simd

import "errors"

var errNotBuilt = errors.New("this build has no assembly: it needs amd64 or arm64, and neither the purego nor the noasm tag")

var instructionSets map[string]instructionSet
