// A compute.Program and its points as they lie on the device, and the
// evaluation of one pair of points.
#pragma once

#include "common.cuh"

enum Reduction { Dot, SquaredDistance, Manhattan, Periodic, ChiSquared, Harmonic, Intersection, Hellinger };
enum Profile { Identity, Polynomial, Tanh, Exponential, Matern12, Matern32, Matern52, RationalQuadratic };

constexpr int MAX_TERMS = 32;
constexpr int MAX_FACTORS = 16;

struct Factor {
    i64 reduction;
    i64 profile;
    double gamma;
    double offset;
    double power;
    double period;
    const double* scales;
    i64 scale_count;
    const int* columns;
    i64 column_count;  // 0 if it sees every feature
};

struct Term {
    double scale;
    i64 factors;  // a bit for each
};

struct Program {
    i64 term_count;
    i64 factor_count;
    Term terms[MAX_TERMS];
    Factor factors[MAX_FACTORS];
};

// Points, either row-major or, if start is not null, in compressed sparse rows.
// They have norms for each factor, and dense ones have views too: see Pack.
//
// Sparse points also have an inverted index for each run of TILE. Run t has the postings
// from run_start[t] to run_start[t + 1]. Posting p says that the points with a bit in
// holders[p] store features[p], and that their values lie in by_feature from first[p] on.
struct Set {
    i64 count;
    i64 width;
    const double* values;
    const i64* start;
    const int* index;
    real* views;
    real* norms;
    const i64* run_start;
    const int* features;
    const i64* holders;
    const i64* first;
    const real* by_feature;
};

// The place of key among sorted[lo] to sorted[hi − 1], or −1.
INLINE i64 search(const int* sorted, i64 lo, i64 hi, i64 key) {
    while (lo < hi) {
        i64 mid = (lo + hi) / 2;
        if (sorted[mid] == key) return mid;
        if (sorted[mid] < key) {
            lo = mid + 1;
        } else {
            hi = mid;
        }
    }
    return -1;
}

INLINE bool has_factor(const Term& term, int f) { return (term.factors >> f) & 1; }

// The place of feature k among those that a factor sees, or −1.
INLINE i64 place_of(const Factor& factor, i64 k) { return factor.column_count ? search(factor.columns, 0, factor.column_count, k) : k; }

INLINE double scale_at(const Factor& factor, i64 place) { return place < factor.scale_count ? factor.scales[place] : 1.0; }

// One feature's part in a reduction. Periodic takes features in periods.
template <class T>
INLINE T summand(i64 reduction, T a, T b) {
    switch (reduction) {
    case Dot: return a * b;
    case SquaredDistance: return (a - b) * (a - b);
    case Manhattan: return fabs(a - b);
    case Periodic: {
        T s = sinpi(a - b);
        return s * s;
    }
    case ChiSquared: return a + b > 0 ? (a - b) * ((a - b) / (a + b)) : 0;
    case Harmonic: return a + b > 0 ? 2 * fmin(a, b) * (fmax(a, b) / (a + b)) : 0;
    case Intersection: return fmin(a, b);
    default: return sqrt(a) * sqrt(b);
    }
}

// Calls visit(its place, zᵢₖ, xⱼₖ), in order, for each feature k that the factor sees and either point stores.
template <class Visit>
INLINE void each_feature(const Factor& factor, const Set& z, i64 i, const Set& x, i64 j, Visit visit) {
    if (!x.start) {
        i64 count = factor.column_count ? factor.column_count : x.width;
        for (i64 place = 0; place < count; place++) {
            i64 k = factor.column_count ? factor.columns[place] : place;
            if (k < x.width) visit(place, z.values[i * z.width + k], x.values[j * x.width + k]);
        }
        return;
    }
    const unsigned none = 0xffffffffu;
    i64 p = z.start[i], p_end = z.start[i + 1];
    i64 q = x.start[j], q_end = x.start[j + 1];
    while (p < p_end || q < q_end) {
        unsigned kz = p < p_end ? (unsigned)z.index[p] : none;
        unsigned kx = q < q_end ? (unsigned)x.index[q] : none;
        double a = kz <= kx ? z.values[p++] : 0.0;
        double b = kx <= kz ? x.values[q++] : 0.0;
        i64 place = place_of(factor, kz < kx ? kz : kx);
        if (place >= 0) visit(place, a, b);
    }
}

// γ·Reduction(zᵢ, xⱼ) from the caller's own values, in float64, with no cancellation.
OUTLINE double reduce_pair(const Factor& factor, const Set& z, i64 i, const Set& x, i64 j) {
    double sum = 0;
    i64 reduction = factor.reduction;
    each_feature(factor, z, i, x, j, [&](i64 place, double a, double b) {
        if (reduction == SquaredDistance || reduction == Periodic) {
            a = reduction == Periodic ? (a - b) / factor.period : (a - b) * scale_at(factor, place);
            b = 0;
        }
        sum += summand(reduction, a, b);
    });
    return factor.gamma * sum;
}

// The NaN of ∞·0, which a Matérn profile reaches at a huge distance, is flushed too.
INLINE real flush(real v) { return v >= FLUSH_BELOW ? v : 0; }

INLINE real integer_power(real base, i64 n) {
    real product = 1;
    for (; n > 0; n /= 2, base *= base) {
        if (n % 2) product *= base;
    }
    return product;
}

// The factor's value, given γ·Reduction.
OUTLINE real profile(const Factor& factor, real reduced) {
    real u = reduced + (real)factor.offset;
    switch (factor.profile) {
    case Identity: return u;
    case Polynomial: return integer_power(u, (i64)factor.power);
    case Tanh: return tanh(u);
    case Exponential: return flush(exp(-u));
    case RationalQuadratic: return flush(exp(-(real)factor.power * log1p(u)));
    }
    real r = sqrt(u);
    real polynomial = factor.profile == Matern12 ? 1 : factor.profile == Matern32 ? 1 + r : 1 + r + u / 3;
    return flush(polynomial * exp(-r));
}
