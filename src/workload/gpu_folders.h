/* Where NVIDIA's libraries may lie, other than on the loader's own path: most people have them only
 * because pip or conda installed PyTorch. */
#pragma once

#include "base/path.h"

/* Calls `visit` on each folder that has a file of this name, the likeliest first, until it is true.
 */
bool gpu_folders_search(const char *name, bool (*visit)(void *context, const char *folder),
                        void *context);
