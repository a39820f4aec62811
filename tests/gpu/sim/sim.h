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
 *   SIM_CAPABILITY  90 for 9.0 (90)
 *   SIM_PROCESSORS  how many multiprocessors it tells the backend of (132)
 *   SIM_DRIVER      the CUDA version that the driver runs, 12020 for 12.2 (the toolkit's)
 *   SIM_NVML        0 for an NVML that fails to start (1)
 *   SIM_DESCENDING  1 to run blocks and threads last first (0)
 *   SIM_FAIL_AT     the graph launch, from 1, at which the GPU is lost (never)
 *   SIM_TRACE       a file that gets a line for each plan, allocation and launch
 *
 * And what its libraries lack:
 *   SIM_EPILOGUES      0 for a cuBLASLt that cannot add a bias (1)
 *   SIM_LOADS_KERNELS  0 for a driver that refuses the kernels that cuDNN compiles (1)
 *   SIM_FUSION_FAULT   1 for fused kernels that drop a term, 2 for ones whose last bits vary,
 *                      3 for ones that ignore a mask (0) */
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

/* memory.cpp */
void need_device_memory(const char *what, const void *address, size_t bytes, size_t alignment);
bool is_pinned(const void *address, size_t bytes);
void with_device_memory(const work &access);

/* streams.cpp */
void enqueue(cudaStream_t stream, work task);
void need_no_capture(const char *call);

/* scheduler.cpp */
void launch(dim3 grid, dim3 threads, cudaStream_t stream, const work &thread);
void barrier();

/* tensors.cpp: one element of f32 or bf16. */
double load(const void *array, bool bf16, int64_t index);
void store(void *array, bool bf16, int64_t index, double value);

} // namespace sim

/* For a simulated library outside the module: work on one block of device memory. */
extern "C" __attribute__((visibility("default"))) void
sim_enqueue_on(cudaStream_t stream, const void *address, size_t bytes, sim::work task);
