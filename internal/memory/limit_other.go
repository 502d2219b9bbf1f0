//go:build !linux

package memory

import "math"

// Mappable returns the bytes that the process's own limits let it allocate. Only Linux's are known.
func Mappable() int64 { return mappable(true) }

func mappable(bool) int64 { return math.MaxInt64 }
