// The calls of MPI that Mercer makes. A lock lets any thread make them, one at a time.

#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static MPI_Comm world;

#define LOCKED(call) ({ pthread_mutex_lock(&lock); int code_ = (call); pthread_mutex_unlock(&lock); code_; })

static int join(int *rank, int *size, int *threaded) {
    int level, code = MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    *threaded = level >= MPI_THREAD_SERIALIZED;
    code = code ? code : MPI_Comm_dup(MPI_COMM_WORLD, &world);
    code = code ? code : MPI_Comm_rank(world, rank);
    return code ? code : MPI_Comm_size(world, size);
}

static double seconds(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + 1e-9 * t.tv_nsec;
}

// await completes a request. MPI_Wait would hold the lock, and spin on a core that a slower rank may need.
// This spins while the wait is short, and then sleeps between bursts for a small part of the time so far.
static int await(int code, MPI_Request *request) {
    const double patience = 2e-3, burst = 30e-6, longest_sleep = 1e-3;
    double start = seconds(), awake = start;
    for (int done = 0; !code && !(code = LOCKED(MPI_Test(request, &done, MPI_STATUS_IGNORE))) && !done;) {
        double now = seconds(), sleep = (now - start) / 64;
        if (now - start < patience || now - awake < burst) {
            sched_yield();
            continue;
        }
        nanosleep(&(struct timespec){0, 1e9 * (sleep < longest_sleep ? sleep : longest_sleep)}, NULL);
        awake = seconds();
    }
    return code;
}

static int all_gather(void *all, int *counts, int *starts) {
    MPI_Request r;
    return await(LOCKED(MPI_Iallgatherv(MPI_IN_PLACE, 0, MPI_BYTE, all, counts, starts, MPI_BYTE, world, &r)), &r);
}

static int all_to_all(void *send, int *send_counts, int *send_starts, void *receive, int *counts, int *starts) {
    MPI_Request r;
    return await(LOCKED(MPI_Ialltoallv(send, send_counts, send_starts, MPI_BYTE, receive, counts, starts, MPI_BYTE, world, &r)), &r);
}

static int broadcast(void *data, int count, int root) {
    MPI_Request r;
    return await(LOCKED(MPI_Ibcast(data, count, MPI_BYTE, root, world, &r)), &r);
}

// send_alarm does not wait, so the number's few bytes are never freed.
static int send_alarm(int64_t scope, int to) {
    MPI_Request r;
    int64_t *kept = malloc(sizeof scope);
    *kept = scope;
    int code = LOCKED(MPI_Isend(kept, 1, MPI_INT64_T, to, 0, world, &r));
    return code ? code : LOCKED(MPI_Request_free(&r));
}

// receive_alarm reports whether one had arrived.
static int receive_alarm(int64_t *scope) {
    int arrived = 0;
    MPI_Message m;
    return !LOCKED(MPI_Improbe(MPI_ANY_SOURCE, 0, world, &arrived, &m, MPI_STATUS_IGNORE)) && arrived &&
           !LOCKED(MPI_Mrecv(scope, 1, MPI_INT64_T, &m, MPI_STATUS_IGNORE));
}
