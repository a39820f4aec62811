/* Runs a kernel's threads one at a time, each until it ends or comes to a barrier.
 *
 * A thread that waits keeps the stack that it is on, and the next gets another; so a kernel with no
 * barrier needs only one. Stacks are entered with setcontext() and then switched with the
 * compiler's own longjmp, which makes no system call. swapcontext() makes one, and under ASan so
 * does the C library's longjmp, or any call that does not return from an instrumented function. */
#include <sanitizer/common_interface_defs.h>
#include <ucontext.h>

#include <vector>

#include "tests/gpu/sim/language.h"

#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber

uint3 threadIdx, blockIdx;
dim3 gridDim;

namespace
{

constexpr size_t STACK_BYTES = 16384;
constexpr unsigned MOST_THREADS = 1024, MOST_BLOCKS_DOWN = 65535;

struct fiber {
    void *place[5]; /* as __builtin_setjmp() wants it */
    const void *stack;
    size_t stack_bytes;
    bool has_begun;
};

fiber scheduler, fibers[MOST_THREADS], *running = &scheduler;
alignas(64) char stacks[MOST_THREADS][STACK_BYTES];

struct {
    const sim::work *thread;
    unsigned size, started, ended;
    bool descending;
} block;

struct waiter {
    fiber *on;
    unsigned thread;
};

std::vector<waiter> waiting;

void run_threads();

void arrive(void *fake_stack)
{
    const void *from = nullptr;
    size_t from_bytes = 0;
    if (__sanitizer_finish_switch_fiber != nullptr)
        __sanitizer_finish_switch_fiber(fake_stack, &from, &from_bytes);
    if (running != &scheduler) {
        scheduler.stack = from;
        scheduler.stack_bytes = from_bytes;
    }
}

/* It may not share a function with __builtin_setjmp(). */
__attribute__((noinline, no_sanitize("address"))) void jump_to(fiber *to)
{
    __builtin_longjmp(to->place, 1);
}

__attribute__((no_sanitize("address"))) void switch_to(fiber *to)
{
    void *fake_stack = nullptr;
    fiber *from = running;
    running = to;
    if (__sanitizer_start_switch_fiber != nullptr)
        __sanitizer_start_switch_fiber(&fake_stack, to->stack, to->stack_bytes);
    if (__builtin_setjmp(from->place) != 0) {
        arrive(fake_stack);
    } else if (to->has_begun || to == &scheduler) {
        jump_to(to);
    } else {
        static ucontext_t context;
        getcontext(&context);
        context.uc_stack = {stacks[to - fibers], 0, STACK_BYTES};
        makecontext(&context, run_threads, 0);
        to->has_begun = true;
        setcontext(&context);
    }
}

unsigned in_order(unsigned turn, unsigned count)
{
    return block.descending ? count - 1 - turn : turn;
}

void run_threads()
{
    for (arrive(nullptr);; switch_to(&scheduler)) {
        for (; block.started < block.size; block.ended++) {
            threadIdx.x = in_order(block.started++, block.size);
            (*block.thread)();
        }
    }
}

void run_block()
{
    block.started = block.ended = 0;
    for (fiber *next = fibers; block.started < block.size; next++) {
        next->stack = stacks[next - fibers];
        next->stack_bytes = STACK_BYTES;
        switch_to(next);
    }
    for (std::vector<waiter> released; !waiting.empty(); released.clear()) {
        if (block.ended > 0)
            sim::violation("only some of a block's threads came to a barrier");
        released.swap(waiting);
        for (const waiter &next : released) {
            threadIdx.x = next.thread;
            switch_to(next.on);
        }
    }
}

} // namespace

void sim::barrier()
{
    waiting.push_back({running, threadIdx.x});
    switch_to(&scheduler);
}

void sim::launch(dim3 grid, dim3 threads, cudaStream_t stream, const work &thread)
{
    trace("kernel");
    if (grid.x < 1 || grid.x > INT32_MAX || grid.y < 1 || grid.y > MOST_BLOCKS_DOWN ||
        grid.z != 1 || threads.x < 1 || threads.x > MOST_THREADS || threads.y * threads.z != 1)
        violation("a launch of %ux%u blocks of %u threads", grid.x, grid.y, threads.x);
    trace("kernel");
    enqueue(stream, [=] {
        block = {&thread, threads.x, 0, 0, setting("SIM_DESCENDING", 0) != 0};
        gridDim = grid;
        for (unsigned y = 0; y < grid.y; y++) {
            for (unsigned x = 0; x < grid.x; x++) {
                blockIdx = {in_order(x, grid.x), in_order(y, grid.y), 0};
                run_block();
            }
        }
    });
}
