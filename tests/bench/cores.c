/* Stands in for libgomp, to show what a step would take on more cores than there are.
 *
 * A parallel region's threads run one after another, and the program's clock advances only by the
 * slowest, and by a barrier. So it shows serial parts, uneven shares and work that grows with the
 * threads. It knows nothing of memory that many cores would contend for. It suits Stoker's own
 * kernels, in which no thread waits for another, and not oneDNN's. */
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

enum { BARRIER_NANOSECONDS = 3000, BILLION = 1000000000 };

static _Thread_local int rank, size = 1, threads = 1;
static _Thread_local int64_t spared; /* nanoseconds, by which this thread's clock is behind */

EXPORTED void GOMP_parallel(void (*body)(void *), void *job, unsigned wanted, unsigned flags);
EXPORTED void omp_set_num_threads(int count);
EXPORTED int omp_get_max_threads(void);
EXPORTED int omp_get_num_threads(void);
EXPORTED int omp_get_thread_num(void);

static int64_t nanoseconds(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return now.tv_sec * BILLION + now.tv_nsec;
}

EXPORTED int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    if (clock_id != CLOCK_MONOTONIC)
        return (int)syscall(SYS_clock_gettime, clock_id, tp);
    const int64_t now = nanoseconds() - spared;
    *tp = (struct timespec){now / BILLION, now % BILLION};
    return 0;
}

void GOMP_parallel(void (*body)(void *), void *job, unsigned wanted, unsigned flags)
{
    (void)flags;
    const int64_t start = nanoseconds();
    int64_t slowest = 0, end = start;
    size = wanted ? (int)wanted : threads;
    for (rank = 0; rank < size; rank++) {
        const int64_t begun = end;
        body(job);
        end = nanoseconds();
        slowest = end - begun > slowest ? end - begun : slowest;
    }
    spared += end - start - slowest - (size > 1 ? BARRIER_NANOSECONDS : 0);
    rank = 0;
    size = 1;
}

void omp_set_num_threads(int count)
{
    threads = count;
}

int omp_get_max_threads(void)
{
    return threads;
}

int omp_get_num_threads(void)
{
    return size;
}

int omp_get_thread_num(void)
{
    return rank;
}
