//go:build !linux

package node

// Cores returns those that this process may run on.
func Cores() []int { return allCores() }
