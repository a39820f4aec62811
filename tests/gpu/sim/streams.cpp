/* Streams, events and graphs. Waiting does just the work that is waited for, and what that waits
 * for in turn. */
#include <deque>
#include <memory>
#include <vector>

#include "tests/gpu/sim/sim.h"

struct CUgraph_st {
    std::vector<sim::work> tasks;
};

struct CUgraphExec_st {
    std::vector<sim::work> tasks;
    int queued;
};

struct CUstream_st {
    std::deque<sim::work> queue;
    size_t given, done;
    std::unique_ptr<CUgraph_st> capture;
    cudaStream_t origin; /* of a capture that this has joined, by waiting for its event */
    std::vector<sim::work>
        aside; /* what it has been given since, and the origin has not waited for */
};

/* A point in a stream: after so many of its tasks. */
struct CUevent_st {
    cudaStream_t stream;
    size_t after;
    double milliseconds;
};

namespace
{

int captures, graph_launches, unjoined;
bool has_hung;
cudaError_t lasting_error = cudaSuccess;
double now;

void advance(CUevent_st point)
{
    while (point.stream != nullptr && point.stream->done < point.after) {
        sim::work task = std::move(point.stream->queue.front());
        point.stream->queue.pop_front();
        task();
        point.stream->done++;
    }
}

cudaError_t await(const char *call, CUevent_st point)
{
    sim::need_no_capture(call);
    if (point.stream != nullptr && point.stream->done < point.after)
        sim::with_device_memory([&] { advance(point); });
    return lasting_error != cudaSuccess ? sim::fail(lasting_error) : cudaSuccess;
}

cudaError_t block(const char *call, CUevent_st point)
{
    cudaError_t result = await(call, point);
    sim::need_no_hang(call);
    return result;
}

/* Work is never ready when it is first asked after. */
cudaError_t query(const char *call, CUevent_st point)
{
    static bool has_asked;
    bool is_pending = point.stream != nullptr && point.stream->done < point.after;
    if (has_hung || (is_pending && (has_asked = !has_asked)))
        return cudaErrorNotReady;
    cudaError_t result = await(call, point);
    return has_hung ? cudaErrorNotReady : result;
}

cudaStream_t capture_of(cudaStream_t stream)
{
    return stream->capture ? stream : stream->origin;
}

/* A stream that has joined a capture works as late as it may, or with SIM_DESCENDING as early. */
void wait_in_capture(cudaStream_t stream, cudaStream_t other)
{
    if (stream->capture && other->origin == stream) {
        stream->capture->tasks.insert(stream->capture->tasks.end(), other->aside.begin(),
                                      other->aside.end());
        other->aside.clear();
        other->origin = nullptr;
        unjoined--;
    } else if (other->capture && stream->origin == nullptr) {
        stream->origin = other;
        unjoined++;
    } else if (stream->origin != other) {
        sim::violation("a capture waits for work outside it");
    }
}

} // namespace

void sim::need_no_capture(const char *call)
{
    need_device(call);
    if (captures > 0)
        violation("%s during a capture", call);
}

void sim::need_no_hang(const char *call)
{
    if (has_hung)
        violation("%s would wait for ever", call);
}

void sim::spend(double milliseconds)
{
    now += milliseconds;
}

void sim::lose_device()
{
    lasting_error = cudaErrorIllegalAddress;
}

bool sim::is_lost()
{
    return lasting_error != cudaSuccess;
}

void sim::enqueue(cudaStream_t stream, work task)
{
    need_device("work was queued");
    if (stream == nullptr)
        violation("work on the default stream");
    if (cudaStream_t origin = capture_of(stream)) {
        bool is_late = origin != stream && setting("SIM_DESCENDING", 0) == 0;
        (is_late ? stream->aside : origin->capture->tasks).push_back(std::move(task));
        return;
    }
    need_no_capture("work on another stream");
    stream->queue.push_back(std::move(task));
    stream->given++;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned /* flags */)
{
    sim::need_no_capture("cudaStreamCreate");
    *pStream = new CUstream_st{};
    return cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *leastPriority, int *greatestPriority)
{
    *leastPriority = 0;
    *greatestPriority = -5;
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *pStream, unsigned flags, int /* priority */)
{
    return cudaStreamCreateWithFlags(pStream, flags);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    if (!stream->queue.empty())
        sim::violation("a stream was destroyed with work that nobody waited for");
    delete stream;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    return block("cudaStreamSynchronize", {stream, stream->given});
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    return query("cudaStreamQuery", {stream, stream->given});
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    *event = new CUevent_st{nullptr, 0, (flags & cudaEventDisableTiming) != 0 ? -1.0 : 0.0};
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    delete event;
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    if (capture_of(stream) == nullptr)
        sim::need_no_capture("cudaEventRecord");
    if (event->milliseconds >= 0)
        sim::enqueue(stream, [=] { event->milliseconds = now; });
    event->stream = stream;
    event->after = stream->given;
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    return block("cudaEventSynchronize", *event);
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
    return query("cudaEventQuery", *event);
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end)
{
    if (start->milliseconds < 0 || end->milliseconds < 0 || end->stream->done < end->after)
        sim::violation("the time between events that keep none, or have not happened");
    *ms = (float)(end->milliseconds - start->milliseconds);
    return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /* flags */)
{
    if (captures > 0)
        wait_in_capture(stream, event->stream);
    else
        sim::enqueue(stream, [point = *event] { advance(point); });
    return cudaSuccess;
}

/* In the global mode, another thread's innocent call would spoil the capture. */
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode)
{
    sim::need_no_capture("cudaStreamBeginCapture");
    if (stream == nullptr || mode != cudaStreamCaptureModeThreadLocal)
        sim::violation("a capture that is not thread-local, on a stream of its own");
    stream->capture = std::make_unique<CUgraph_st>();
    captures++;
    return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *pCaptureStatus)
{
    *pCaptureStatus = stream->capture ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph)
{
    if (unjoined > 0)
        sim::violation("a capture ends without waiting for a stream that joined it");
    std::unique_ptr<CUgraph_st> graph = std::move(stream->capture);
    bool fails = sim::setting("SIM_CAPTURES", 1) == 0;
    captures--;
    *pGraph = fails ? nullptr : graph.release();
    return fails ? sim::fail(cudaErrorStreamCaptureInvalidated) : cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                          unsigned long long /* flags */)
{
    *pGraphExec = new CUgraphExec_st{graph->tasks, 0};
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    delete graph;
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec)
{
    if (graphExec->queued > 0)
        sim::violation("a graph was destroyed while it was queued");
    delete graphExec;
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream)
{
    sim::need_no_capture("cudaGraphLaunch");
    sim::trace(graphExec->queued++ > 0 ? "graph, behind another" : "graph");
    bool fails = ++graph_launches == (int)sim::setting("SIM_FAIL_AT", 0) && !sim::is_examiner();
    sim::enqueue(stream, [=] {
        if (fails)
            lasting_error = cudaErrorLaunchFailure;
        for (const sim::work &task : graphExec->tasks)
            task();
        graphExec->queued--;
    });
    return cudaSuccess;
}

void sim_hang()
{
    has_hung = true;
}

/* The backend naps as it polls, and a hang is to be seen through at once. */
/* NOLINTNEXTLINE(*-reserved-*): this is the linker's name */
extern "C" int __wrap_nanosleep()
{
    return 0;
}

void sim_enqueue_on(cudaStream_t stream, const void *address, size_t bytes, sim::work task)
{
    sim::need_device_memory("a library's buffer", address, bytes, 4);
    sim::trace("sum of %zu", bytes);
    sim::enqueue(stream, std::move(task));
}
