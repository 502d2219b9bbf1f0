// The module that multiplies by a kernel matrix without storing it.

#include "tile.cuh"

// A sum whose error does not grow with its length. In float32 it is Kahan's, since
// on most GPUs one addition in float64 takes as long as the kernel value does.
struct Total {
    real sum = 0, excess = 0;

    __device__ void add(real v) {
        real term = v - excess, next = sum + term;
        if (BITS == 32) excess = (next - sum) - term;
        sum = next;
    }
    __device__ double value() const { return (double)sum - excess; }
};

// Sets by_col[j·grid.x + this block] to the product of w with each column j of a tile of k(X,X).
INLINE void multiply_columns(double* by_col, const Tile& tile, const Entries& k, const real* w) {
    EACH(b) {
        real sum = 0;
        EACH(a) sum += tile.inside(a, b) ? k[a][b] * w[tile.z.first + tile.row(a)] : 0;
        for (int mask = SIDE / 2; mask > 0; mask /= 2) sum += across(sum, mask);
        if (tile_row(0) == 0) by_col[tile.col(b) * gridDim.x + blockIdx.x] = sum;
    }
}

// Parts of the product k(Z,X)·w for some rows. grid.x covers the rows in tiles, and each
// grid.y takes span columns, a multiple of TILE. by_row gets grid.y parts for each row.
//
// If by_col is not null, Z is X and the tiles above the diagonal are left out. Each tile
// below it stands for its mirror image too, and gives by_col a part for each of its columns.
LEAN_KERNEL(Apply)(const Program* program, const Set* z, i64 first_row, i64 rows, const Set* x, i64 span, const real* w,
                   double* by_row, double* by_col) {
    Total totals[SPAN];
    i64 i0 = (i64)blockIdx.x * TILE, first = blockIdx.y * span, end = by_col ? first_row + i0 + 1 : x->count;
    for (i64 j0 = first; j0 < first + span && j0 < end; j0 += TILE) {
        Tile tile{*program, {*z, nullptr, first_row, rows}, {*x, nullptr, 0, x->count}, i0, j0, nullptr, 0};
        Entries k;
        evaluate_tile(k, tile);
        EACH(a) {
            real sum = 0;
            EACH(b) sum += tile.inside(a, b) ? k[a][b] * w[tile.col(b)] : 0;
            totals[a].add(sum);
        }
        if (by_col && j0 < first_row + i0) multiply_columns(by_col, tile, k, w);
    }
    auto& sums = staging().sums;
    __syncthreads();
    EACH(a) sums[tile_col(0)][tile_row(a)] = totals[a].value();
    __syncthreads();
    if (threadIdx.x >= TILE || i0 + threadIdx.x >= rows) return;
    double total = 0;
    for (int s = 0; s < SIDE; s++) total += sums[s][threadIdx.x];
    by_row[(i0 + threadIdx.x) * gridDim.y + blockIdx.y] = total;
}

// dst[i·step] += scale·Σₚ parts[i·count + p]. A warp for each of the length sums.
KERNEL(AddPartials)(const double* parts, i64 count, i64 length, double scale, double* dst, i64 step) {
    i64 i = thread_index() / WARP;
    if (i >= length) return;
    double sum = 0;
    for (i64 p = threadIdx.x % WARP; p < count; p += WARP) sum += parts[i * count + p];
    sum = warp_sum(sum);
    if (threadIdx.x % WARP == 0) dst[i * step] += scale * sum;
}
