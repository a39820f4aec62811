/* Finding an NVIDIA GPU, and loading the module that drives it. The program itself links to nothing
 * of CUDA's, so it starts anywhere. */
#pragma once

#include "ops/backend.h"

/* Whether this process is meant to see a GPU, even if it turns out that it cannot use it. */
bool gpu_is_present(void);

/* How many it sees; 1 if there is one but the driver will not say. */
int gpu_count(void);

/* `device` counts those that CUDA_VISIBLE_DEVICES leaves. Every error offers the CPU. */
enum status gpu_open(int device, int threads, struct backend **out, struct error *err);
