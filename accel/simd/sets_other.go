//go:build purego || !(amd64 || arm64)

package simd

import "errors"

var errNotBuilt = errors.New("this build has no assembly: it needs amd64 or arm64, without the purego tag")

var instructionSets map[string]instructionSet
