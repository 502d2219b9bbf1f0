package lower

import "github.com/mercer-go/mercer/kernels"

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
