// Streams and events. Work is done as late as the driver's rules allow, so a
// missing wait reads memory too early, or lets it change too soon.

#include <cuda.h>

#include <deque>
#include <list>

#include "emulator.h"

struct CUstream_st {
    std::deque<std::function<void()>> queue;
    size_t done = 0;

    size_t end() const { return done + queue.size(); }
    void run_to(size_t place) {
        for (; done < place; done++) {
            queue.front()();
            queue.pop_front();
        }
    }
};

struct CUevent_st {
    CUstream stream = nullptr;
    size_t place = 0;

    void reach() const {
        if (stream) stream->run_to(place);
    }
};

namespace {

std::list<CUstream_st> streams(1);

CUstream or_default(CUstream stream) { return stream ? stream : &streams.front(); }

}  // namespace

void enqueue(std::function<void()> work, CUstream stream) { or_default(stream)->queue.push_back(std::move(work)); }

void finish_default_stream() { streams.front().run_to(streams.front().end()); }

CUresult cuCtxSynchronize() {
    IN_CONTEXT;
    for (auto& stream : streams) stream.run_to(stream.end());
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
    IN_CONTEXT;
    if (flags != CU_STREAM_NON_BLOCKING) return CUDA_ERROR_INVALID_VALUE;
    *stream = &streams.emplace_back();
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
    IN_CONTEXT;
    if (flags != CU_EVENT_DISABLE_TIMING) return CUDA_ERROR_INVALID_VALUE;
    *event = new CUevent_st;
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    IN_CONTEXT;
    *event = {or_default(stream), or_default(stream)->end()};
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    IN_CONTEXT;
    if (flags) return CUDA_ERROR_INVALID_VALUE;
    enqueue([as_now = *event] { as_now.reach(); }, stream);
    return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event) {
    IN_CONTEXT;
    event->reach();
    return CUDA_SUCCESS;
}
