// The one translation unit behind f64.ptx and f32.ptx.

#include "common.cuh"
#include "program.cuh"
#include "tile.cuh"

#include "evaluate.cuh"
#include "matrix.cuh"
#include "smo.cuh"
#if BITS == 64
#include "gradient.cuh"
#endif
