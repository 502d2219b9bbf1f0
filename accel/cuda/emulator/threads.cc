// CUDA's threads as coroutines. A warp runs all the way to the next barrier
// before another starts, and successive launches take blocks, warps and lanes in
// opposite orders, so a result that depends on timing differs from run to run.

#undef _FORTIFY_SOURCE  // its longjmp refuses to change stacks
#include <setjmp.h>
#include <ucontext.h>

#include <cstdio>
#include <cstdlib>

#include "emulator.h"

Index threadIdx, blockIdx, blockDim, gridDim;

namespace {

constexpr unsigned WARP = 32, MAX_THREADS = 256;

enum Stop { AtShuffle, AtBarrier, AtEnd };

struct Thread {
    jmp_buf resume;
    bool created;
    Stop stop;
    double given, taken;
    alignas(64) char stack[64 << 10];
};

Thread threads[MAX_THREADS];
jmp_buf scheduler;
const std::function<void()>* kernel;
bool reversed;

unsigned nth(unsigned i, unsigned count) { return reversed ? count - 1 - i : i; }

void require(bool ok, const char* fault) {
    if (ok) return;
    fprintf(stderr, "emulator: %s\n", fault);
    abort();
}

void wait(Stop stop) {
    Thread& self = threads[threadIdx.x];
    self.stop = stop;
    if (!_setjmp(self.resume)) _longjmp(scheduler, 1);
}

void thread_main() {
    for (;;) {
        (*kernel)();
        wait(AtEnd);
    }
}

// Only a thread's first run uses ucontext, which makes a system call on each switch.
Stop advance(unsigned t) {
    threadIdx = {t, 0, 0};
    if (_setjmp(scheduler)) return threads[threadIdx.x].stop;
    Thread& thread = threads[t];
    if (thread.created) _longjmp(thread.resume, 1);
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = {thread.stack, 0, sizeof thread.stack};
    makecontext(&context, thread_main, 0);
    thread.created = true;
    setcontext(&context);
    abort();
}

Stop advance_warp(unsigned first) {
    for (;;) {
        Stop stop = advance(first + nth(0, WARP));
        for (unsigned i = 1; i < WARP; i++) require(advance(first + nth(i, WARP)) == stop, "a warp diverged at a shuffle or barrier");
        if (stop != AtShuffle) return stop;
        for (unsigned t = first; t < first + WARP; t++) threads[t].taken = threads[t].given;
    }
}

void run_block() {
    unsigned warps = blockDim.x / WARP;
    for (Stop stop = AtBarrier; stop != AtEnd;) {
        stop = advance_warp(WARP * nth(0, warps));
        for (unsigned w = 1; w < warps; w++) require(advance_warp(WARP * nth(w, warps)) == stop, "some warps missed a barrier");
    }
}

}  // namespace

void __syncthreads() { wait(AtBarrier); }

double exchange(double value, int mask) {
    threads[threadIdx.x].given = value;
    wait(AtShuffle);
    return threads[threadIdx.x ^ mask].taken;
}

void run_grid(Index grid, unsigned count, const std::function<void()>& body) {
    require(count % WARP == 0 && count <= MAX_THREADS, "a block is not whole warps within the launch bounds");
    gridDim = grid, blockDim = {count, 1, 1}, kernel = &body, reversed = !reversed;
    for (unsigned z = 0; z < grid.z; z++) {
        for (unsigned y = 0; y < grid.y; y++) {
            for (unsigned x = 0; x < grid.x; x++) {
                blockIdx = {nth(x, grid.x), nth(y, grid.y), nth(z, grid.z)};
                run_block();
            }
        }
    }
}
