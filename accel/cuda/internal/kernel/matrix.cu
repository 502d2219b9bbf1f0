// The module for what cuBLAS does not do to a column-major matrix m. Unless it
// says otherwise, an entry point takes a thread for each entry.

#include "common.cuh"

// m ← src, which is row-major.
KERNEL(Import)(real* m, i64 ld, i64 rows, i64 cols, const double* src) {
    i64 e = thread_index(), i = e % rows, j = e / rows;
    if (j < cols) m[i + j * ld] = (real)src[i * cols + j];
}

// dst ← m, where dst is row-major.
KERNEL(Export)(const real* m, i64 ld, i64 rows, i64 cols, double* dst) {
    i64 e = thread_index(), i = e / cols, j = e % cols;
    if (i < rows) dst[e] = m[i + j * ld];
}

// mᵢⱼ ← factor·by_row[i]·by_col[j]·mᵢⱼ, where null stands for ones. A factor of 0 does not read m.
KERNEL(Scale)(real* m, i64 ld, i64 rows, i64 cols, double factor, const double* by_row, const double* by_col) {
    i64 e = thread_index(), i = e % rows, j = e / rows;
    if (j >= cols) return;
    real& entry = m[i + j * ld];
    entry = factor == 0 ? 0 : (real)(entry * factor * (by_row ? by_row[i] : 1) * (by_col ? by_col[j] : 1));
}

// mᵢᵢ += shift[i]. A thread for each of the n.
KERNEL(AddDiagonal)(real* m, i64 ld, i64 n, const double* shift) {
    i64 i = thread_index();
    if (i < n) m[i + i * ld] = (real)(m[i + i * ld] + shift[i]);
}

// dst[v] = Σₖ m[v·stride + k·step]². A warp for each vector.
KERNEL(SquaredNorms)(const real* m, i64 stride, i64 step, i64 vectors, i64 length, double* dst) {
    i64 v = thread_index() / WARP;
    if (v >= vectors) return;
    double sum = 0;
    for (i64 k = threadIdx.x % WARP; k < length; k += WARP) {
        double entry = m[v * stride + k * step];
        sum += entry * entry;
    }
    sum = warp_sum(sum);
    if (threadIdx.x % WARP == 0) dst[v] = sum;
}

// Row i of m ← column list[i] of src, or column i if list is null.
KERNEL(Columns)(real* m, i64 ld, i64 rows, i64 cols, const real* src, i64 src_ld, const int* list) {
    i64 e = thread_index(), i = e % rows, j = e / rows;
    if (j < cols) m[i + j * ld] = src[j + (list ? list[i] : i) * src_ld];
}
