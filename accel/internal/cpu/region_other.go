//go:build !linux

package cpu

func mapZeros(size int) (data []byte, unmap func(), err error) {
	return aligned[byte](size), func() {}, nil
}

func preferHugePages[T any]([]T) {}
