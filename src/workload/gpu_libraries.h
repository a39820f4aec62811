/* Loading NVIDIA's libraries, from the loader's own path or else from wherever the user has them.
 * They stay loaded. Only the thread that opens a GPU may call these. */
#pragma once

#include "base/text.h"

/* cuDNN and cuBLASLt, for the CUDA module to find its symbols in. */
enum status gpu_libraries_load(struct error *err);

enum status gpu_libraries_load_nccl(void **library, struct error *err);

/* Once something has failed: says so if cuDNN has loaded a part from another folder. */
void gpu_libraries_blame(struct error *err);

/* Adds a line with the file of each that has been loaded. */
void gpu_libraries_describe(struct text *lines);
