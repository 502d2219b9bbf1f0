// The module for working-set SMO on several problems at once (Wen et al. 2018), with
// second-order pair selection (Fan, Chen and Lin 2005).
//
// Signs are folded in. A variable is β = Sign·α, between 0 and bound = Sign·Upper, and
// −Sign·Gradient is its optimality indicator, as in compute.Problem. A step raises a β
// in I_up and lowers one in I_low by as much. The gap is m(α) − M(α): the largest
// indicator in I_up less the smallest in I_low.
// The variables of all problems lie end to end in the same arrays.

#include "common.cuh"

constexpr int OWNED = 4;  // the members of a working set that each thread looks after
constexpr int MAX_SET = OWNED * THREADS;

struct Problem {
    i64 first;  // of its variables
    i64 count;
    i64 per_sign;
    i64 partial;
    double tolerance;
    i64 max_iterations;
    i64 iterations;
    double gap;
};

// The largest of some values, and where it is. Ties go to the lowest index.
struct Best {
    double value;
    int index;
};

INLINE Best no_best() { return {-INFINITY, -1}; }

INLINE Best better(Best a, Best b) { return b.value > a.value || (b.value == a.value && b.index < a.index) ? b : a; }

// Gives every lane the best of its warp's.
INLINE Best warp_best(Best best) {
    for (int mask = WARP / 2; mask > 0; mask /= 2) best = better(best, {across(best.value, mask), across(best.index, mask)});
    return best;
}

// Gives every thread the best of all threads'.
OUTLINE Best block_best(Best best) {
    __shared__ Best of_warp[THREADS / WARP];
    best = warp_best(best);
    __syncthreads();
    if (threadIdx.x % WARP == 0) of_warp[threadIdx.x / WARP] = best;
    __syncthreads();
    for (unsigned w = 0; w < blockDim.x / WARP; w++) best = better(best, of_warp[w]);
    return best;
}

INLINE double ceiling_of(double bound) { return bound > 0 ? bound : 0; }
INLINE double floor_of(double bound) { return bound < 0 ? bound : 0; }

// Pairs are made within an equality constraint, which binds all variables or those of one sign.
INLINE int constraint_of(double bound, bool per_sign) { return per_sign && bound < 0; }

// The maximal violating pair of one constraint: up has the value m(α), and low has −M(α).
struct Violators {
    Best up = no_best(), low = no_best();

    __device__ void consider(int index, double beta, double bound, double indicator) {
        if (beta < ceiling_of(bound)) up = better(up, {indicator, index});
        if (beta > floor_of(bound)) low = better(low, {-indicator, index});
    }
    __device__ double gap() const { return up.value + low.value; }
};

// The violators, among all threads', of the constraint with the larger gap.
struct Worst : Violators {
    int constraint = 0;
};

INLINE Worst block_worst(const Violators& first, const Violators& second, bool per_sign) {
    Worst worst;
    worst.up = block_best(first.up);
    worst.low = block_best(first.low);
    if (per_sign) {
        Best up = block_best(second.up), low = block_best(second.low);
        if (up.value + low.value > worst.gap()) worst.up = up, worst.low = low, worst.constraint = 1;
    }
    return worst;
}

// A problem that fits in a working set is taken whole. A larger one is dealt into groups, one
// for each OWNED members: group t of n has variables t, t + n, …. A group keeps the two that it
// chose last time and adds the worst two of the rest. That comes close to sorting, in one
// pass, and the worst pair of all is always in the set. Its o-th member is at place + o·n.
//
// In a partial problem with per_sign, variables held elsewhere decide which sign has the
// larger gap, so a group keeps nothing and takes the worst two of each.
INLINE bool takes_both_signs(const Problem& problem) { return problem.per_sign && problem.partial; }

// Writes to nominees, for each constraint, the worst two variables that group grid.x of
// problem live[grid.y] does not keep. One whose indicator has overflowed takes the first place.
// A block is one warp, so that even a single problem's groups spread over the device.
KERNEL(Nominate)(const Problem* problems, const int* live, const double* beta, const double* bound, const double* indicator,
                 const int* members, int* nominees) {
    const Problem& problem = problems[live[blockIdx.y]];
    int groups = gridDim.x;
    if (problem.count <= OWNED * groups) return;
    bool per_sign = problem.per_sign, both_signs = takes_both_signs(problem);
    i64 first = problem.first, place = (i64)live[blockIdx.y] * OWNED * groups + blockIdx.x;
    int kept_up = both_signs ? -1 : members[place], kept_low = both_signs ? -1 : members[place + groups];

    Violators fresh[2];
    for (i64 v = blockIdx.x + threadIdx.x * groups; v < problem.count; v += WARP * groups) {
        double b = beta[first + v], c = bound[first + v], p = indicator[first + v];
        if (!isfinite(p)) fresh[0].up = {INFINITY, (int)v};
#pragma unroll
        for (int g = 0; g < 2; g++) {
            if (g == constraint_of(c, per_sign) && v != kept_up && v != kept_low) fresh[g].consider((int)v, b, c, p);
        }
    }
#pragma unroll
    for (int g = 0; g < 2; g++) {
        if (g == 0 || per_sign) fresh[g] = {warp_best(fresh[g].up), warp_best(fresh[g].low)};
        if (threadIdx.x > 0) continue;
        nominees[place + 2 * g * groups] = fresh[g].up.index;
        nominees[place + (2 * g + 1) * groups] = fresh[g].low.index;
    }
}

// Finds the gap of problem live[grid.x] and renews its working set from the nominees, with a
// thread for each group. members holds its variables, or −1, and member_points their points.
// For a partial problem it also writes the members' β and indicators, for the host.
KERNEL(Select)(Problem* problems, const int* live, const double* beta, const double* bound, const double* indicator,
               const int* points, const int* nominees, int* members, int* member_points, double* member_beta,
               double* member_indicator) {
    Problem& problem = problems[live[blockIdx.x]];
    int threads = blockDim.x, count = (int)problem.count;
    bool per_sign = problem.per_sign, both_signs = takes_both_signs(problem), fits = count <= OWNED * threads;
    i64 first = problem.first, place = (i64)live[blockIdx.x] * OWNED * threads + threadIdx.x;
    int kept_up = both_signs ? -1 : members[place], kept_low = both_signs ? -1 : members[place + threads];

    int candidates[OWNED + 2] = {0, 0, 0, 0, kept_up, kept_low};
    Violators all[2], fresh[2];
    Best overflow = no_best();
#pragma unroll
    for (int o = 0; o < OWNED + 2; o++) {
        int own = threadIdx.x + o * threads;
        if (o < OWNED) candidates[o] = !fits ? nominees[place + o * threads] : own < count ? own : -1;
        int v = candidates[o];
        if (v < 0) continue;
        double b = beta[first + v], c = bound[first + v], p = indicator[first + v];
        if (!isfinite(p)) overflow = {0, 0};
#pragma unroll
        for (int g = 0; g < 2; g++) {
            if (g != constraint_of(c, per_sign)) continue;
            all[g].consider(v, b, c, p);
            if (o < OWNED) fresh[g].consider(v, b, c, p);
        }
    }
    Worst worst = block_worst(all[0], all[1], per_sign);
    overflow = block_best(overflow);
    if (threadIdx.x == 0 && !isnan(problem.gap)) problem.gap = overflow.index < 0 ? fmax(worst.gap(), 0.0) : NAN;

    bool second = worst.constraint && !both_signs;
    int up = second ? fresh[1].up.index : fresh[0].up.index;
    int low = second ? fresh[1].low.index : fresh[0].low.index;
    if (both_signs) kept_up = fresh[1].up.index, kept_low = fresh[1].low.index;
    int chosen[OWNED] = {up, low == up ? -1 : low, kept_up, kept_low == kept_up ? -1 : kept_low};
#pragma unroll
    for (int o = 0; o < OWNED; o++) {
        int v = fits ? candidates[o] : chosen[o];
        members[place + o * threads] = v;
        member_points[place + o * threads] = v < 0 ? 0 : points[first + v];
        if (problem.partial && v >= 0) member_beta[place + o * threads] = beta[first + v], member_indicator[place + o * threads] = indicator[first + v];
    }
}

// The curvature that stands in where a kernel is not positive definite, as in LIBSVM.
constexpr double TAU = 1e-12;
// A gap this small relative to the indicators, or a step relative to β, is only rounding error.
constexpr double ROUNDING = 0x1p-51;

// Improves the working set of problem live[grid.x] for at most max_steps, given
// the kernel matrix of its members in blocks. It updates beta and writes each
// member's change, but leaves indicator to Update.
KERNEL(Solve)(Problem* problems, const int* live, double* beta, const double* bound, const double* indicator,
              const int* members, const real* blocks, i64 max_steps, double* changes) {
    __shared__ double b[MAX_SET], c[MAX_SET], p[MAX_SET];  // beta, bound and indicator
    __shared__ real diagonal[MAX_SET];
    i64 id = live[blockIdx.x];
    const Problem problem = problems[id];
    int threads = blockDim.x, size = OWNED * threads;
    bool per_sign = problem.per_sign;
    const real* k = blocks + id * size * size;
    members += id * size;
    changes += id * size;
#define EACH_OWNED(s) _Pragma("unroll") for (int o = 0, s = threadIdx.x; o < OWNED; o++, s += threads)

    EACH_OWNED(s) {
        bool empty = members[s] < 0;  // with a bound of 0 it takes no part
        i64 v = problem.first + members[s];
        b[s] = empty ? 0 : beta[v];
        c[s] = empty ? 0 : bound[v];
        p[s] = empty ? 0 : indicator[v];
        diagonal[s] = k[s + s * size];
    }
    // Solving a part of a problem closely is wasted on a gradient that will change.
    double goal = problem.count > size ? fmax(problem.tolerance, problem.gap / 10) : problem.tolerance;
    if (problem.max_iterations - problem.iterations < max_steps) max_steps = problem.max_iterations - problem.iterations;
    if (!(problem.gap > problem.tolerance)) max_steps = 0;

    // Every thread takes the same branches: they depend on shared values alone.
    bool overflow = false;
    i64 steps = 0;
    for (; steps < max_steps; steps++) {
        Violators violators[2];
        EACH_OWNED(s) {
            if (constraint_of(c[s], per_sign)) {
                violators[1].consider(s, b[s], c[s], p[s]);
            } else {
                violators[0].consider(s, b[s], c[s], p[s]);
            }
        }
        Worst worst = block_worst(violators[0], violators[1], per_sign);
        if (!(worst.gap() > fmax(goal, ROUNDING * fabs(worst.up.value)))) break;
        int i = worst.up.index;

        Best partner = no_best();
        EACH_OWNED(s) {
            double violation = worst.up.value - p[s];
            if (!(violation > 0 && b[s] > floor_of(c[s]) && constraint_of(c[s], per_sign) == worst.constraint)) continue;
            real curvature = diagonal[i] + diagonal[s] - 2 * k[s + i * size];
            real gain = (real)violation * ((real)violation / (curvature > 0 ? curvature : (real)TAU));
            partner = better(partner, {fmax(gain, (real)0), s});
        }
        int j = block_best(partner).index;

        double curvature = (double)diagonal[i] + diagonal[j] - 2.0 * k[j + i * size];
        overflow = !isfinite(curvature);
        if (overflow) break;
        double room_i = ceiling_of(c[i]) - b[i], room_j = b[j] - floor_of(c[j]), room = fmin(room_i, room_j);
        double step = fmin((p[i] - p[j]) / (curvature > 0 ? curvature : TAU), room);
        if (step < room && step <= ROUNDING * fmax(fabs(b[i]), fabs(b[j]))) break;
        double new_i = step == room_i ? ceiling_of(c[i]) : fmin(b[i] + step, ceiling_of(c[i]));
        double new_j = step == room_j ? floor_of(c[j]) : fmax(b[j] - step, floor_of(c[j]));
        double change_i = new_i - b[i], change_j = new_j - b[j];
        __syncthreads();
        EACH_OWNED(s) {
            p[s] -= change_i * k[s + i * size] + change_j * k[s + j * size];
            if (s == i) b[s] = new_i;
            if (s == j) b[s] = new_j;
        }
    }

    EACH_OWNED(s) {
        i64 v = problem.first + members[s];
        changes[s] = members[s] < 0 ? 0 : b[s] - beta[v];
        if (members[s] >= 0) beta[v] = b[s];
    }
    __syncthreads();  // every thread has read the problem
    if (threadIdx.x == 0) {
        problems[id].iterations += steps;
        if (overflow) problems[id].gap = NAN;
    }
#undef EACH_OWNED
}

// Sets the β of count variables.
KERNEL(Assign)(double* beta, const i64* variables, const double* values, i64 count) {
    if (thread_index() < count) beta[variables[thread_index()]] = values[thread_index()];
}

// Subtracts changes[places[m]]·(row slots[m] of the cache) from the indicators of problem grid.y,
// for m from start[grid.y] to start[grid.y + 1]. grid.x covers its variables, and null places stand for m.
// The sum starts from the old indicator, so it rounds the same however the moves are split between calls.
KERNEL(Update)(const Problem* problems, const int* points, double* indicator, const real* cache, i64 ld, const int* start,
               const int* slots, const int* places, const double* changes) {
    const Problem& problem = problems[blockIdx.y];
    if (thread_index() >= problem.count) return;
    i64 v = problem.first + thread_index();
    const real* column = cache + points[v];
    double sum = indicator[v];
#pragma unroll 8
    for (int m = start[blockIdx.y], end = start[blockIdx.y + 1]; m < end; m++) {
        sum -= changes[places ? places[m] : m] * column[slots[m] * ld];
    }
    indicator[v] = sum;
}

// Takes kernel matrices of working sets from the cache: for r = grid.x, the
// member at places[r] has its row in slots[r].
KERNEL(Gather)(const real* cache, i64 ld, const int* slots, const int* places, const int* member_points, i64 size,
               real* blocks) {
    i64 place = places[blockIdx.x];
    const int* points = member_points + place / size * size;
    for (i64 s = threadIdx.x; s < size; s += blockDim.x) blocks[place * size + s] = cache[slots[blockIdx.x] * ld + points[s]];
}
