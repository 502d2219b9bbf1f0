// The module that prepares points, and stores kernel values.

#include "tile.cuh"

// The form of feature k in which a factor's tile sums it. One that it does not see is 0, which adds nothing to any reduction.
INLINE double view_of(const Factor& factor, double value, double centre, i64 k) {
    i64 place = place_of(factor, k);
    if (place < 0) return 0;
    switch (factor.reduction) {
    case SquaredDistance: return (value - centre) * scale_at(factor, place) * sqrt(factor.gamma);
    case Manhattan: return (value - centre) * factor.gamma;
    case Periodic: return remainder(value, factor.period) / factor.period;
    case Hellinger: return sqrt(value);
    default: return value;
    }
}

// Fills the points' distances from the origin, and the views of dense ones. Sparse
// ones are not centred. A thread for each point, and grid.y for the factor.
KERNEL(Pack)(const Program* program, const Set* set, const double* centre) {
    i64 i = thread_index();
    if (i >= set->count) return;
    const Factor& factor = program->factors[blockIdx.y];
    bool sparse = set->start;
    i64 row = blockIdx.y * set->count + i;
    i64 first = sparse ? set->start[i] : i * set->width, stored = sparse ? set->start[i + 1] - first : set->width;
    double norm = 0;
    for (i64 s = 0; s < stored; s++) {
        real v = (real)view_of(factor, set->values[first + s], sparse ? 0 : centre[s], sparse ? set->index[first + s] : s);
        if (!sparse) set->views[row * stored + s] = v;
        norm += factor.reduction == Manhattan ? fabs((double)v) : (double)v * v;
    }
    set->norms[row] = (real)norm;
}

// dst[i] = k(zᵢ, zᵢ). A thread for each point.
KERNEL(Self)(const Program* program, const Set* z, double* dst) {
    i64 i = thread_index();
    if (i >= z->count) return;
    real sum = 0;
    for (int t = 0; t < program->term_count; t++) {
        real product = (real)program->terms[t].scale;
        for (int f = 0; f < program->factor_count; f++) {
            const Factor& factor = program->factors[f];
            if (has_factor(program->terms[t], f)) product *= profile(factor, (real)reduce_pair(factor, *z, i, *z, i));
        }
        sum += product;
    }
    dst[i] = sum;
}

enum FillFlag {
    Lower = 1,     // skip the tiles above the diagonal
    Products = 2,  // dst holds the products of the views
    Wide = 4,      // dst is float64, whatever the precision
    Mirror = 8,    // with Lower: dst starts on the diagonal, and its transpose is written too
};

// Stores the transpose of a tile's entries below the diagonal. They pass through
// shared memory SIDE rows at a time, so that the writes are contiguous.
INLINE void store_mirrored(real* dst, i64 ld, const Tile& tile, const Entries& k) {
    Staged& staged = staging().transposed;
    EACH(a) {
        __syncthreads();
        EACH(b) staged[tile_row(0)][tile_col(b)] = k[a][b];
        __syncthreads();
        for (int r = threadIdx.x / TILE, c = threadIdx.x % TILE; r < SIDE; r += THREADS / TILE) {
            i64 i = tile.i0 + SIDE * a + r, j = tile.j0 + c;
            if (j < i && i < tile.z.count && j < tile.x.count) dst[j + i * ld] = staged[r][c];
        }
    }
}

// Sets the column-major dst to a block of k(Z,X), with a tile for each of
// grid.x × grid.y. Column j goes to slots[j], unless slots is null. If batch is
// not null, grid.z does this for the batch[z]-th of several lists and matrices.
LEAN_KERNEL(Fill)(const Program* program, const Set* z, const int* row_list, i64 first_row, i64 rows, const Set* x,
                  const int* col_list, i64 first_col, i64 cols, void* dst, i64 ld, const int* slots, const int* batch,
                  i64 flags) {
    i64 i0 = (i64)blockIdx.x * TILE, j0 = (i64)blockIdx.y * TILE, base = 0;
    if ((flags & Lower) && first_row + i0 + TILE <= first_col + j0) return;
    if (batch) {
        i64 member = batch[blockIdx.z];
        row_list += member * rows;
        col_list += member * cols;
        base = member * cols * ld;
    }
    const real* products = flags & Products ? (const real*)dst : nullptr;
    Tile tile{*program, {*z, row_list, first_row, rows}, {*x, col_list, first_col, cols}, i0, j0, products, ld};
    Entries k;
    evaluate_tile(k, tile);
    EACH_ENTRY(a, b) {
        if (!tile.inside(a, b) || ((flags & Mirror) && tile.row(a) < tile.col(b))) continue;
        i64 at = base + tile.row(a) + (slots ? slots[tile.col(b)] : tile.col(b)) * ld;
        if (flags & Wide) {
            ((double*)dst)[at] = k[a][b];
        } else {
            ((real*)dst)[at] = k[a][b];
        }
    }
    if (flags & Mirror) store_mirrored((real*)dst, ld, tile, k);
}
