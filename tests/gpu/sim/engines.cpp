/* What tells one of a library's engines from another. */
#include <unistd.h>

#include <csignal>

#include "tests/gpu/sim/sim.h"

namespace
{

/* It waits for ever, but any alarm that has been set rings at once. */
void hang()
{
    if (alarm(0) == 0)
        sim::violation("an engine hangs, and no alarm is set");
    raise(SIGALRM);
}

double milliseconds_of(int64_t engine)
{
    auto mixed =
        (uint64_t)(engine + 1 + 100 * (int64_t)sim::setting("SIM_SPEEDS", 0)) * 0x9e3779b97f4a7c15U;
    return 1 + (double)((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9U >> 56);
}

} // namespace

sim::work sim::by_engine(int64_t number, void *result, type of, size_t count,
                         const std::function<void(double)> &compute)
{
    static int runs;
    auto bad = (int64_t)setting("SIM_BAD_ENGINE", -2);
    auto fault =
        bad == number || bad == -1 ? (engine_fault)setting("SIM_ENGINE_FAULT", SOUND) : SOUND;
    double milliseconds = milliseconds_of(number);
    auto last = (int64_t)count - 1;
    trace("engine %lld takes %g", (long long)number, milliseconds);
    return [=] {
        double before = load(result, of, 0);
        spend(milliseconds);
        if (fault == WORKS_ONCE && ++runs % 2 == 0)
            return;
        compute(1 + (double)(number % 7) * 0x1p-23);
        if (fault == WRONG_AT_THE_END)
            store(result, of, last, 2 * load(result, of, last) + 1);
        else if (fault == UNSTEADY && ++runs % 2 == 0)
            *static_cast<char *>(result) ^= 1;
        else if (fault == ILLEGAL_ADDRESS)
            lose_device();
        else if (fault == CRASHES)
            raise(SIGSEGV);
        else if (fault == HANGS)
            hang();
        else if (fault == OVERRUNS)
            store(result, of, last + 1, 1);
        else if (fault == ADDS)
            store(result, of, 0, load(result, of, 0) + before);
        else if (fault == SKIPS_ONE)
            store(result, of, 0, before);
    };
}
