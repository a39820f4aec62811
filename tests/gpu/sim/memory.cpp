/* Device memory is one mapping, closed to the host except while device work runs. Under ASan, what
 * lies between allocations is poisoned. */
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <map>

#include "tests/gpu/sim/sim.h"

namespace
{

constexpr size_t ARENA_BYTES = 16UL << 30, HUGE_PAGE = 2 << 20, ALIGNMENT = 256;
constexpr int NOT_A_NUMBER = 0xff; /* in f32 and in bf16 */

using extents = std::map<const char *, size_t>;

extents allocated, pinned;
size_t used_bytes, reach; /* the second is how much of the arena has ever been used */

size_t round_up(size_t bytes, size_t multiple)
{
    return (bytes + multiple - 1) / multiple * multiple;
}

char *map_arena()
{
    void *mapping =
        mmap(nullptr, ARENA_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED)
        sim::violation("cannot map the device's memory");
    madvise(mapping, ARENA_BYTES, MADV_HUGEPAGE); /* which makes opening and closing it cheap */
    return static_cast<char *>(mapping) + -(uintptr_t)mapping % HUGE_PAGE;
}

char *arena()
{
    static char *const base = map_arena();
    return base;
}

bool holds(const extents &all, const void *address, size_t bytes)
{
    const char *first = static_cast<const char *>(address);
    auto found = all.upper_bound(first);
    if (found == all.begin())
        return false;
    --found;
    return first + bytes <= found->first + found->second;
}

size_t first_gap(size_t bytes)
{
    size_t offset = ALIGNMENT;
    for (const auto &[start, size] : allocated) {
        if (arena() + offset + bytes + ALIGNMENT <= start)
            break;
        offset = round_up((size_t)(start - arena()) + size + ALIGNMENT, ALIGNMENT);
    }
    return offset;
}

size_t total_bytes()
{
    return (size_t)sim::setting("SIM_MEMORY", 80e9);
}

} // namespace

void sim::need_device_memory(const char *what, const void *address, size_t bytes, size_t alignment)
{
    if (bytes > 0 && !holds(allocated, address, bytes))
        violation("%s: %zu bytes are not within one device allocation", what, bytes);
    if ((uintptr_t)address % alignment != 0)
        violation("%s: not aligned to %zu bytes", what, alignment);
}

bool sim::is_pinned(const void *address, size_t bytes)
{
    return holds(pinned, address, bytes);
}

void sim::with_device_memory(const work &access)
{
    mprotect(arena(), reach, PROT_READ | PROT_WRITE);
    access();
    mprotect(arena(), reach, PROT_NONE);
}

void sim_take_memory(size_t bytes)
{
    used_bytes += bytes;
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total)
{
    *total = total_bytes();
    *free = *total - used_bytes;
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    sim::need_no_capture("cudaMalloc");
    sim::trace("allocate %zu", size);
    if (sim::is_lost())
        return sim::fail(cudaErrorIllegalAddress);
    size_t offset = first_gap(size),
           stolen = used_bytes > 0 ? (size_t)sim::setting("SIM_STOLEN", 0) : 0;
    if (used_bytes + stolen + size > total_bytes() || offset + size + 2 * HUGE_PAGE > ARENA_BYTES)
        return sim::fail(cudaErrorMemoryAllocation);
    char *start = arena() + offset;
    size_t old_reach = reach;
    reach = std::max(reach, round_up(offset + size + ALIGNMENT, HUGE_PAGE));
    ASAN_POISON_MEMORY_REGION(arena() + old_reach, reach - old_reach);
    ASAN_UNPOISON_MEMORY_REGION(start, size);
    sim::with_device_memory([&] { memset(start, NOT_A_NUMBER, size); });
    used_bytes += allocated[start] = size;
    *devPtr = start;
    return cudaSuccess;
}

/* It does not wait, so work that still needs the memory meets poison. */
cudaError_t cudaFree(void *devPtr)
{
    sim::need_no_capture("cudaFree");
    sim::need_no_hang("cudaFree");
    auto found = allocated.find(static_cast<char *>(devPtr));
    if (found == allocated.end())
        sim::violation("cudaFree of what is not an allocation");
    ASAN_POISON_MEMORY_REGION(devPtr, found->second);
    used_bytes -= found->second;
    allocated.erase(found);
    return cudaSuccess;
}

cudaError_t cudaMallocHost(void **ptr, size_t size)
{
    sim::need_no_capture("cudaMallocHost");
    sim::trace("allocate %zu pinned", size);
    if ((*ptr = malloc(size)) == nullptr)
        return sim::fail(cudaErrorMemoryAllocation);
    pinned[static_cast<char *>(memset(*ptr, NOT_A_NUMBER, size))] = size;
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void *ptr)
{
    sim::need_no_capture("cudaFreeHost");
    sim::need_no_hang("cudaFreeHost");
    if (ptr != nullptr && pinned.erase(static_cast<char *>(ptr)) == 0)
        sim::violation("cudaFreeHost of what is not pinned");
    free(ptr);
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream)
{
    sim::need_device_memory("cudaMemsetAsync", devPtr, count, 1);
    sim::enqueue(stream, [=] { memset(devPtr, value, count); });
    return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    bool from_host = kind == cudaMemcpyHostToDevice, to_host = kind == cudaMemcpyDeviceToHost;
    if (!from_host)
        sim::need_device_memory("the source of a copy", src, count, 1);
    if (!to_host)
        sim::need_device_memory("the target of a copy", dst, count, 1);
    if ((from_host || to_host) && !sim::is_pinned(from_host ? src : dst, count)) {
        sim::need_no_capture("a copy with pageable memory");
        sim::need_no_hang("a copy with pageable memory");
        sim::trace("pageable copy");
    }
    sim::enqueue(stream, [=] { memcpy(dst, src, count); });
    return cudaSuccess;
}
