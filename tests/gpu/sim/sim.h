/* A simulated GPU. It takes the place of the CUDA runtime, of cuBLASLt, and of the part of cuDNN
 * that needs a device, under the production backend and kernels. It says nothing of speed.
 *
 * It is stricter than hardware. New memory is NaN, and the host cannot touch it. Work is done as
 * late as the rules allow, so whatever is not waited for has not happened. Breaking a rule ends the
 * process with SIM_VIOLATION.
 *
 * The environment describes the machine:
 *   SIM_DEVICES     how many GPUs (1)
 *   SIM_MEMORY      bytes on each (80e9), and SIM_STOLEN: those of them that go once it is open (0)
 *   SIM_CAPABILITY  90 for 9.0, which picks one of the cards in profiles.cpp (90)
 *   SIM_PROCESSORS  how many multiprocessors it tells the backend of (the card's)
 *   SIM_SERIAL      a number that tells this card from others like it (0)
 *   SIM_EXCLUSIVE   1 for a GPU that an examiner cannot open beside its parent (0)
 *   SIM_SPEEDS      the seed of the engines' speeds (0)
 *   SIM_DRIVER      the CUDA version that the driver runs, 12020 for 12.2 (the toolkit's)
 *   SIM_DRIVER_NAME the version that NVML gives it (580.0)
 *   SIM_NVML        0 for an NVML that fails to start (1)
 *   SIM_DESCENDING  1 to run blocks and threads last first (0)
 *   SIM_FAIL_AT     the graph launch, from 1, at which the GPU is lost (never)
 *   SIM_TRACE       a file that gets a line for each plan, allocation and launch; an examiner's
 *                   lines go to one beside it, whose name ends in .examiner
 *
 * And what its libraries lack:
 *   SIM_EPILOGUES      0 for a cuBLASLt that cannot add a bias (1)
 *   SIM_LOADS_KERNELS  0 for a driver that refuses the kernels that cuDNN compiles (1)
 *   SIM_FUSION_FAULT   1 for fused kernels that drop a term, 2 for ones whose last bits vary,
 *                      3 for ones that ignore a mask (0)
 *   SIM_CAPTURES       0 for a driver on which every capture fails (1)
 *   SIM_BAD_ENGINE     the number of a faulty engine of cuDNN's or cuBLAS's, or -1 for all (none),
 *   SIM_ENGINE_FAULT   and its fault, from enum engine_fault
 *
 * ../nccl/nccl.cpp has NCCL's. */
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>

namespace sim
{

constexpr int SIM_VIOLATION = 70;

using work = std::function<void()>;

/* device.cpp */
double setting(const char *name, double fallback);
[[noreturn]] void violation(const char *format, ...) __attribute__((format(printf, 1, 2)));
void trace(const char *format, ...) __attribute__((format(printf, 1, 2)));
cudaError_t fail(cudaError_t error); /* and keeps it for cudaGetLastError() */
void need_device(const char *call);  /* this thread must have chosen one */
bool is_examiner();                  /* this process is the self-check's child */

/* profiles.cpp */
struct profile {
    int capability;
    const char *name;
    int processors, shared_kb, threads_a_processor, blocks_a_processor, cache_mb, memory_gb,
        megahertz;
};

const profile &card();

/* memory.cpp */
void need_device_memory(const char *what, const void *address, size_t bytes, size_t alignment);
bool is_pinned(const void *address, size_t bytes);
void with_device_memory(const work &access);

/* streams.cpp */
void enqueue(cudaStream_t stream, work task);
void need_no_capture(const char *call);
void need_no_hang(const char *call); /* which waits for the whole device */
void spend(double milliseconds);     /* of the time that events tell */
void lose_device();                  /* as by an illegal address */
bool is_lost();

/* scheduler.cpp */
void launch(dim3 grid, dim3 threads, cudaStream_t stream, const work &thread);
void barrier();

/* tensors.cpp: one element. TF32 is only for rounding to. */
enum class type { F32, BF16, F16, TF32 };

inline size_t bytes_of(type of)
{
    return of == type::F32 ? 4 : 2;
}

double rounded(type to, double value);
double load(const void *array, type of, int64_t index);
void store(void *array, type of, int64_t index, double value);

/* engines.cpp. Each engine has a speed and last bits of its own, and may have a fault. */
enum engine_fault {
    SOUND,
    WRONG_AT_THE_END,
    UNSTEADY,
    ILLEGAL_ADDRESS,
    CRASHES,
    HANGS,
    OVERRUNS,
    ADDS,
    SKIPS_ONE,
    WORKS_ONCE
};

/* The work of an engine, of which `compute` writes the result, multiplied by what it is given. */
work by_engine(int64_t number, void *result, type of, size_t count,
               const std::function<void(double)> &compute);

} // namespace sim

/* For a simulated library outside the module: work on one block of device memory; the same work
 * never ending; and memory that the library takes for itself. */
#define SIM_EXPORT extern "C" __attribute__((visibility("default")))
SIM_EXPORT void sim_enqueue_on(cudaStream_t stream, const void *address, size_t bytes,
                               sim::work task);
SIM_EXPORT void sim_hang();
SIM_EXPORT void sim_take_memory(size_t bytes);
