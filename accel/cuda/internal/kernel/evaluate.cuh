// Entry points that evaluate a kernel.

// The form of feature k in which a factor's tile sums it.
INLINE double view_of(const Factor& factor, double value, double centre, i64 k) {
    switch (factor.reduction) {
    case SquaredDistance: return (value - centre) * feature_scale(factor, k) * sqrt(factor.gamma);
    case Manhattan: return (value - centre) * factor.gamma;
    case Periodic: return remainder(value, factor.period) / factor.period;
    case Hellinger: return sqrt(value);
    default: return value;
    }
}

// Fills the views of dense points, and their distances from the origin.
// A thread for each point, and grid.y for the factor.
KERNEL(Pack)(const Program* program, const Set* set, const double* centre) {
    i64 i = thread_index(), width = set->width;
    if (i >= set->count) return;
    const Factor& factor = program->factors[blockIdx.y];
    i64 row = blockIdx.y * set->count + i;
    double norm = 0;
    for (i64 k = 0; k < width; k++) {
        real v = (real)view_of(factor, set->values[i * width + k], centre[k], k);
        set->views[row * width + k] = v;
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
};

// Sets the column-major dst to a block of k(Z,X), with a tile for each of
// grid.x × grid.y. Column j goes to slots[j], unless slots is null. If batch is
// not null, grid.z does this for the batch[z]-th of several lists and matrices.
KERNEL(Fill)(const Program* program, const Set* z, const int* row_list, i64 first_row, i64 rows, const Set* x,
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
        if (!tile.inside(a, b)) continue;
        i64 at = base + tile.row(a) + (slots ? slots[tile.col(b)] : tile.col(b)) * ld;
        if (flags & Wide) {
            ((double*)dst)[at] = k[a][b];
        } else {
            ((real*)dst)[at] = k[a][b];
        }
    }
}

// The product k(Z,X)·w for some rows, without storing the kernel. grid.x covers
// the rows in tiles. Each grid.y takes span columns, a multiple of TILE, and
// writes a vector of partial sums.
KERNEL(Apply)(const Program* program, const Set* z, i64 first_row, i64 rows, const Set* x, i64 span, const double* w,
              double* partial) {
    __shared__ double sums[SIDE][TILE];
    double sum[SPAN] = {};
    i64 i0 = (i64)blockIdx.x * TILE, first = blockIdx.y * span;
    for (i64 j0 = first; j0 < first + span && j0 < x->count; j0 += TILE) {
        Tile tile{*program, {*z, nullptr, first_row, rows}, {*x, nullptr, 0, x->count}, i0, j0, nullptr, 0};
        Entries k;
        evaluate_tile(k, tile);
        EACH_ENTRY(a, b) {
            if (tile.inside(a, b)) sum[a] += k[a][b] * w[tile.col(b)];
        }
    }
    EACH(a) sums[tile_col(0)][tile_row(a)] = sum[a];
    __syncthreads();
    if (threadIdx.x >= TILE || i0 + threadIdx.x >= rows) return;
    double total = 0;
    for (int s = 0; s < SIDE; s++) total += sums[s][threadIdx.x];
    partial[blockIdx.y * rows + i0 + threadIdx.x] = total;
}
