// The module for the sums behind the gradient of Σᵢⱼ wᵢⱼ k(xᵢ,xⱼ). It exists in float64 only.

#include "tile.cuh"

// With h = w·(the term's other factors) and P the profile at u, the sums are of:
enum Sum {
    SumValue,    // h·P
    SumGamma,    // h·P′·γ·Reduction
    SumOffset,   // h·P′
    SumPower,    // h·∂P/∂Power
    SumPeriod,   // h·P′·∂Reduction/∂Period
    SumFeature,  // h·P′·(xᵢₖ − xⱼₖ)², for each feature k that has a scale
};

// P′, given γ·Reduction and P. Matérn ½ has none at 0, where all that it multiplies is 0.
OUTLINE double slope(const Factor& factor, double reduced, double value) {
    double u = reduced + factor.offset;
    switch (factor.profile) {
    case Identity: return 1;
    case Polynomial: return factor.power * integer_power(u, (i64)factor.power - 1);
    case Tanh: return 1 - value * value;
    case Exponential: return -value;
    case RationalQuadratic: return -factor.power * value / (1 + u);
    }
    if (value == 0) return 0;
    double r = sqrt(u);
    if (factor.profile == Matern12) return r > 0 ? -value / (2 * r) : 0;
    return factor.profile == Matern32 ? -exp(-r) / 2 : -(1 + r) * exp(-r) / 6;
}

OUTLINE double period_slope(const Factor& factor, const Set& x, i64 i, i64 j) {
    double sum = 0;
    each_feature(factor, x, i, x, j, [&](i64, double a, double b) {
        double turns = (a - b) / factor.period;
        sum += turns * sinpi(2 * turns);
    });
    return -3.14159265358979323846 * sum / factor.period;
}

OUTLINE double sparse_feature(const Set& x, i64 i, i64 k) {
    i64 at = search(x.index, x.start[i], x.start[i + 1], k);
    return at < 0 ? 0 : x.values[at];
}

INLINE double feature(const Set& x, i64 i, i64 k) {
    if (x.start) return sparse_feature(x, i, k);
    return k < x.width ? x.values[i * x.width + k] : 0;
}

INLINE void add_warp_sum(double* total, double v) {
    v = warp_sum(v);
    if (threadIdx.x % WARP == 0) *total += v;
}

// Adds the sums for factor f, or only Σw if f is negative, over the lower
// triangle of columns first_col to end_col. grid.x and grid.y stride over the
// tiles, and each warp adds to a row of partial that is its own.
KERNEL(Gradient)(const Program* program, const Set* x, i64 f, i64 others, const double* w, i64 ld, i64 first_col,
                 i64 end_col, double* partial, i64 sum_count) {
    i64 block = (i64)blockIdx.y * gridDim.x + blockIdx.x;
    double* sums = partial + (block * (THREADS / WARP) + threadIdx.x / WARP) * sum_count;
    double own[SumFeature] = {};
    for (i64 j0 = first_col + (i64)blockIdx.y * TILE; j0 < end_col; j0 += (i64)gridDim.y * TILE) {
        for (i64 i0 = j0 + (i64)blockIdx.x * TILE; i0 < x->count; i0 += (i64)gridDim.x * TILE) {
            Tile tile{*program, {*x, nullptr, 0, x->count}, {*x, nullptr, 0, end_col}, i0, j0, nullptr, 0};
            Entries h, u;
            EACH_ENTRY(a, b) h[a][b] = 1;
            for (int other = 0; others >> other; other++) {
                if (!((others >> other) & 1)) continue;
                evaluate_factor(u, tile, other);
                EACH_ENTRY(a, b) h[a][b] *= u[a][b];
            }
            EACH_ENTRY(a, b) {
                i64 i = tile.row(a), j = tile.col(b);
                h[a][b] = tile.inside(a, b) && i >= j ? h[a][b] * w[i + j * ld] * (i > j ? 2 : 1) : 0;
            }
            if (f < 0) {
                EACH_ENTRY(a, b) own[SumValue] += h[a][b];
                continue;
            }
            const Factor& factor = program->factors[f];
            reduce_tile(u, tile, (int)f);
            change_each(h, [&](int a, int b, double weight) {
                if (weight == 0) return weight;
                double value = profile(factor, u[a][b]);
                own[SumValue] += weight * value;
                if (factor.profile == RationalQuadratic && value != 0) own[SumPower] -= weight * log1p(u[a][b]) * value;
                weight *= slope(factor, u[a][b], value);
                if (weight == 0) return weight;
                own[SumGamma] += weight * u[a][b];
                own[SumOffset] += weight;
                if (factor.reduction == Periodic) own[SumPeriod] += weight * period_slope(factor, *x, tile.row(a), tile.col(b));
                return weight;
            });
            for (i64 place = 0; place < sum_count - SumFeature; place++) {
                i64 k = factor.column_count ? factor.columns[place] : place;
                double xi[SPAN], xj[SPAN], sum = 0;
                EACH(a) xi[a] = feature(*x, tile.z.point(tile.row(a)), k), xj[a] = feature(*x, tile.x.point(tile.col(a)), k);
                EACH_ENTRY(a, b) sum += h[a][b] * (xi[a] - xj[b]) * (xi[a] - xj[b]);
                add_warp_sum(sums + SumFeature + place, sum);
            }
        }
    }
#pragma unroll
    for (int s = 0; s < SumFeature; s++) add_warp_sum(sums + s, own[s]);
}
