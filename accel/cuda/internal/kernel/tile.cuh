// The evaluation of a 64×64 tile of k(Z,X) in the registers of one block, as in
// a matrix product: 16×16 threads hold 4×4 entries each, and features pass
// through shared memory 16 at a time. Every thread of the block must make each call.
#pragma once

#include "program.cuh"

constexpr int SIDE = 16;
constexpr int SPAN = 4;
constexpr int TILE = SIDE * SPAN;
constexpr int DEPTH = 16;
static_assert(SIDE * SIDE == THREADS && DEPTH == SIDE, "the staging of features assumes it");

typedef real Entries[SPAN][SPAN];

#define EACH(a) _Pragma("unroll") for (int a = 0; a < SPAN; a++)
#define EACH_ENTRY(a, b) EACH(a) EACH(b)

// Sets each entry to change(a, b, entry) in a loop that is not unrolled, for work
// that is long or rare. The loop indexes a copy, so the entries stay in registers.
template <class Change>
INLINE void change_each(Entries& entries, Change change) {
    real copy[SPAN * SPAN];
    EACH_ENTRY(a, b) copy[a * SPAN + b] = entries[a][b];
#pragma unroll 1
    for (int e = 0; e < SPAN * SPAN; e++) copy[e] = change(e / SPAN, e % SPAN, copy[e]);
    EACH_ENTRY(a, b) entries[a][b] = copy[a * SPAN + b];
}

// The places in the tile of this thread's a-th row and b-th column. Neighbouring
// threads have neighbouring rows, which are neighbours in a column-major matrix.
INLINE int tile_row(int a) { return threadIdx.x % SIDE + SIDE * a; }
INLINE int tile_col(int b) { return threadIdx.x / SIDE + SIDE * b; }

// The points along one side of a matrix: those in list, or else those from first on.
struct Axis {
    const Set& set;
    const int* list;
    i64 first;
    i64 count;

    // Places past the end repeat the last point, so that only stores need a guard.
    __device__ int point(i64 place) const {
        if (place >= count) place = count - 1;
        return list ? list[place] : (int)(first + place);
    }
};

struct Tile {
    const Program& program;
    Axis z, x;
    i64 i0, j0;
    // If not null, the column-major products of the only factor's views, from cuBLAS.
    const real* products;
    i64 ld;

    __device__ i64 row(int a) const { return i0 + tile_row(a); }
    __device__ i64 col(int b) const { return j0 + tile_col(b); }
    __device__ bool inside(int a, int b) const { return row(a) < z.count && col(b) < x.count; }
};

typedef real Staged[DEPTH][TILE + 1];  // the padding spreads a column over the banks

// A block's shared memory, which has one use at a time. Each use starts with a barrier.
union Staging {
    struct {
        Staged z, x;
    } dense;
    struct {
        i64 holders[DEPTH][TILE + 1], first[DEPTH][TILE + 1];
        Staged x;
    } sparse;
    Staged transposed;
    double sums[SIDE][TILE];
};

INLINE Staging& staging() {
    __shared__ Staging shared;
    return shared;
}

// Copies DEPTH features of a side's points to shared memory. Past the last
// feature come zeros, which add nothing to any reduction.
INLINE void stage(Staged& staged, const Axis& axis, i64 place, int f, i64 k0) {
    const Set& set = axis.set;
    int k = threadIdx.x % DEPTH;
    EACH(b) {
        i64 point = axis.point(place + tile_col(b));
        staged[k][tile_col(b)] = k0 + k < set.width ? set.views[(f * set.count + point) * set.width + k0 + k] : 0;
    }
}

template <int UNROLL, class Summand>
INLINE void accumulate(Entries& sum, const Staged& z, const Staged& x, int depth, Summand term) {
#pragma unroll UNROLL
    for (int k = 0; k < depth; k++) {
        EACH_ENTRY(a, b) sum[a][b] += term(z[k][tile_row(a)], x[k][tile_col(b)]);
    }
}

// Sums over the views of factor f. For three reductions that is a plain product.
INLINE void reduce_views(Entries& sum, const Tile& tile, int f) {
    Staged &z = staging().dense.z, &x = staging().dense.x;
    const Factor& factor = tile.program.factors[f];
    i64 reduction = factor.reduction, first = 0, end = tile.x.set.width;
    if (factor.column_count) {  // the views are 0 before its first column and after its last
        i64 last = factor.columns[factor.column_count - 1];
        first = factor.columns[0], end = last < end ? last + 1 : end;
    }
    EACH_ENTRY(a, b) sum[a][b] = 0;
    for (i64 k0 = first; k0 < end; k0 += DEPTH) {
        __syncthreads();
        stage(z, tile.z, tile.i0, f, k0);
        stage(x, tile.x, tile.j0, f, k0);
        __syncthreads();
        int depth = end - k0 < DEPTH ? (int)(end - k0) : DEPTH;
        if (reduction == Dot || reduction == SquaredDistance || reduction == Hellinger) {
            accumulate<4>(sum, z, x, depth, [](real a, real b) { return a * b; });
        } else if (reduction == Manhattan) {
            accumulate<1>(sum, z, x, depth, [](real a, real b) { return fabs(a - b); });
        } else {
            change_each(sum, [&](int a, int b, real total) {
#pragma unroll 1
                for (int k = 0; k < depth; k++) total += summand(reduction, z[k][tile_row(a)], x[k][tile_col(b)]);
                return total;
            });
        }
    }
}

// Reports whether reduce_postings can take a factor: the tile's rows must be a run
// of the inverted index, and only the features that two points share may count.
INLINE bool suits_postings(const Tile& tile, i64 reduction) {
    bool run = !tile.z.list && tile.z.first % TILE == 0;
    return run && (reduction == Dot || reduction == SquaredDistance || reduction == Intersection);
}

// Sums over the features that sparse points share, where j is this thread's columns. A
// column's features are looked up DEPTH at a time, once for all the rows. For
// SquaredDistance the sum is the product of the scaled points, as with views.
INLINE void reduce_postings(Entries& sum, const Tile& tile, const Factor& factor, const int (&j)[SPAN]) {
    auto& staged = staging().sparse;
    const Set &z = tile.z.set, &x = tile.x.set;
    const i64* run = z.run_start + (tile.z.first + tile.i0) / TILE;
    bool least = factor.reduction == Intersection;
    EACH_ENTRY(a, b) sum[a][b] = 0;
    for (i64 k0 = 0;; k0 += DEPTH) {
        bool more = false;
        EACH(b) more |= x.start[j[b]] + k0 < x.start[j[b] + 1];
        if (!__syncthreads_or(more)) return;
        EACH(b) {
            int k = threadIdx.x % DEPTH, col = tile_col(b);
            i64 at = x.start[j[b]] + k0 + k;
            i64 place = at < x.start[j[b] + 1] ? place_of(factor, x.index[at]) : -1;
            i64 posting = place >= 0 ? search(z.features, run[0], run[1], x.index[at]) : -1;
            staged.holders[k][col] = posting < 0 ? 0 : z.holders[posting];
            if (posting < 0) continue;
            double value = x.values[at], scale = scale_at(factor, place);
            staged.first[k][col] = z.first[posting];
            staged.x[k][col] = (real)(factor.reduction == SquaredDistance ? value * scale * (scale * factor.gamma) : value);
        }
        __syncthreads();
#pragma unroll 1
        for (int k = 0; k < DEPTH; k++) {
            EACH(b) {
                unsigned long long holders = staged.holders[k][tile_col(b)];
                if (!holders) continue;
                const real* values = z.by_feature + staged.first[k][tile_col(b)];
                real theirs = staged.x[k][tile_col(b)];
                EACH(a) {
                    unsigned long long bit = 1ull << tile_row(a);
                    if (!(holders & bit)) continue;
                    real ours = values[__popcll(holders & (bit - 1))];
                    sum[a][b] += least ? fmin(ours, theirs) : ours * theirs;
                }
            }
        }
    }
}

// Reports whether a distance u between views must be taken again from the
// points themselves. Its error is a few roundings of the two norms. That matters
// where the norms are large or the profile is steep at 0, and equal points must
// always come out at exactly 0. Norms that overflowed are caught too.
INLINE bool cancelled(real u, real norms, bool steep) {
    return !(u > norms * (steep || norms > 16 ? (real)0x1p-4 : (real)0x1p-10));
}

// Sets u to γ·Reduction for factor f.
INLINE void reduce_tile(Entries& u, const Tile& tile, int f) {
    const Factor& factor = tile.program.factors[f];
    const Set &z = tile.z.set, &x = tile.x.set;
    int i[SPAN], j[SPAN];
    EACH(a) i[a] = tile.z.point(tile.row(a)), j[a] = tile.x.point(tile.col(a));
    bool by_pairs = x.start && !suits_postings(tile, factor.reduction);
    unsigned again = by_pairs ? 0xffff : 0;  // a bit for each entry
    if (by_pairs || tile.products) {
        EACH_ENTRY(a, b) u[a][b] = !by_pairs && tile.inside(a, b) ? tile.products[tile.row(a) + tile.col(b) * tile.ld] : 0;
    } else if (x.start) {
        reduce_postings(u, tile, factor, j);
    } else {
        reduce_views(u, tile, f);
    }
    if (!by_pairs && (factor.reduction == SquaredDistance || factor.reduction == Manhattan)) {
        bool squared = factor.reduction == SquaredDistance, steep = factor.profile == Matern12;
        EACH_ENTRY(a, b) {
            real norms = z.norms[f * z.count + i[a]] + x.norms[f * x.count + j[b]];
            if (squared) u[a][b] = norms - 2 * u[a][b];
            if (cancelled(u[a][b], norms, steep)) again |= 1u << (a * SPAN + b);
        }
    } else {
        real gamma = (real)factor.gamma;
        EACH_ENTRY(a, b) u[a][b] *= gamma;
    }
    if (!again) return;
    change_each(u, [&](int a, int b, real first_try) {
        if (!((again >> (a * SPAN + b)) & 1) || !tile.inside(a, b)) return first_try;
        return (real)reduce_pair(factor, z, tile.z.point(tile.row(a)), x, tile.x.point(tile.col(b)));
    });
}

// Sets u to the values of factor f.
INLINE void evaluate_factor(Entries& u, const Tile& tile, int f) {
    const Factor& factor = tile.program.factors[f];
    reduce_tile(u, tile, f);
    if (factor.profile == Exponential) {  // the common case, without a call
        EACH_ENTRY(a, b) u[a][b] = flush(exp(-u[a][b]));
    } else {
        change_each(u, [&](int, int, real reduced) { return profile(factor, reduced); });
    }
}

// Sets k to the kernel's values. Those outside the matrix mean nothing.
//
// Most programs are a single factor. The running sum and product of the others
// are volatile to keep them in memory, where they take no registers from that case.
INLINE void evaluate_tile(Entries& k, const Tile& tile) {
    const Program& program = tile.program;
    bool single = program.term_count == 1 && program.terms[0].factors == 1;
    volatile Entries sum, product;
    if (!single) {
        EACH_ENTRY(a, b) sum[a][b] = 0;
    }
    for (int t = 0; t < program.term_count; t++) {
        const Term& term = program.terms[t];
        if (!single) {
            EACH_ENTRY(a, b) product[a][b] = (real)term.scale;
        }
        for (int f = 0; f < program.factor_count; f++) {
            if (!has_factor(term, f)) continue;
            evaluate_factor(k, tile, f);
            if (single) {
                EACH_ENTRY(a, b) k[a][b] *= (real)term.scale;
                return;
            }
            EACH_ENTRY(a, b) product[a][b] = product[a][b] * k[a][b];
        }
        EACH_ENTRY(a, b) sum[a][b] = sum[a][b] + product[a][b];
    }
    EACH_ENTRY(a, b) k[a][b] = sum[a][b];
}
