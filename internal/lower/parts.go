package lower

import (
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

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
	case kernels.On:
		return []kernels.Kernel{k.Kernel}
	}
	return nil
}

// mapLeaves replaces each elementary kernel in k by f of it and of the features that it
// sees, which are nil for all. It overwrites k's slices.
func mapLeaves(k kernels.Kernel, columns []int, f func(leaf kernels.Kernel, columns []int) kernels.Kernel) kernels.Kernel {
	return mapOutsideOn(k, func(part kernels.Kernel) kernels.Kernel {
		on, ok := part.(kernels.On)
		if !ok {
			return f(part, columns)
		}
		on.Kernel = mapLeaves(on.Kernel, within(columns, on), f)
		return on
	})
}

// mapOutsideOn replaces each elementary kernel and each On in k by f of it, and does not look inside an On. It overwrites k's slices.
func mapOutsideOn(k kernels.Kernel, f func(kernels.Kernel) kernels.Kernel) kernels.Kernel {
	switch k := k.(type) {
	case kernels.Scaled:
		return kernels.Scaled{Scale: k.Scale, Kernel: mapOutsideOn(k.Kernel, f)}
	case kernels.Normalized:
		return kernels.Normalized{Kernel: mapOutsideOn(k.Kernel, f)}
	case kernels.Sum, kernels.Product:
		parts := partsOf(k)
		for i := range parts {
			parts[i] = mapOutsideOn(parts[i], f)
		}
		return k
	}
	return f(k)
}

// within returns the features that on's kernel sees, given those that on sees, where nil stands for all.
func within(columns []int, on kernels.On) []int {
	if columns == nil {
		return on.Columns
	}
	return points.Take(columns, on.Columns)
}

// find returns the first kernel of type K in k.
func find[K kernels.Kernel](k kernels.Kernel) (K, bool) {
	found, ok := k.(K)
	for _, part := range partsOf(k) {
		if !ok {
			found, ok = find[K](part)
		}
	}
	return found, ok
}
