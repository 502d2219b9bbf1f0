//go:build !windows

package outfile

// mayBeInUse is false where an open file can be replaced.
func mayBeInUse(error) bool { return false }
