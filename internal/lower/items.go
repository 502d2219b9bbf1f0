package lower

import (
	"reflect"

	"github.com/mercer-go/mercer/kernels"
)

// function is a kernel made by kernels.Func.
type function interface {
	kernels.Kernel
	PointType() reflect.Type
}

// ItemType returns the type of point that the Go functions in k take, or nil if it has none.
func ItemType(k kernels.Kernel) reflect.Type {
	if f, ok := k.(function); ok {
		return f.PointType()
	}
	for _, part := range partsOf(k) {
		if t := ItemType(part); t != nil {
			return t
		}
	}
	return nil
}

// partsOf returns the kernels that k is directly made of.
func partsOf(k kernels.Kernel) []kernels.Kernel {
	switch k := k.(type) {
	case kernels.Sum:
		return k
	case kernels.Product:
		return k
	case kernels.Scaled:
		return []kernels.Kernel{k.Kernel}
	case kernels.Normalized:
		return []kernels.Kernel{k.Kernel}
	}
	return nil
}
