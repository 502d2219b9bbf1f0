// gorgonia.org/cu calls five functions whose parameters changed in CUDA 13.
// The driver still exports their older forms, which this header declares in
// their place. A build with the cuda tag includes it through CGO_CFLAGS.

#ifndef __ASSEMBLER__  // the flag reaches Go's own assembly files too
// cuda.h fixes the C library's feature set before Go's runtime can ask for this one.
#define _GNU_SOURCE
#include <cuda.h>
#undef _GNU_SOURCE

#if CUDA_VERSION >= 13000
#undef cuCtxCreate
#undef cuMemAdvise
#undef cuMemPrefetchAsync
#undef cuGraphGetEdges
#undef cuGraphAddDependencies
#define cuCtxCreate cuCtxCreate_v2

CUresult cuCtxCreate_v2(CUcontext*, unsigned, CUdevice);
CUresult cuMemAdvise(CUdeviceptr, size_t, CUmem_advise, CUdevice);
CUresult cuMemPrefetchAsync(CUdeviceptr, size_t, CUdevice, CUstream);
CUresult cuGraphGetEdges(CUgraph, CUgraphNode*, CUgraphNode*, size_t*);
CUresult cuGraphAddDependencies(CUgraph, const CUgraphNode*, const CUgraphNode*, size_t);
#endif
#endif
