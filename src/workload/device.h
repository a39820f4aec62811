/* Picks and opens the backend that an experiment's runtime section asks for. */
#pragma once

#include "experiment/spec.h"
#include "ops/backend.h"

/* Replaces each `auto` in `runtime`, and threads 0, by what was chosen, with strings from `pool`.
 * The calling thread then owns the backend, and closes *out whatever the result. `progress`,
 * which may be NULL, hears of a GPU's self-check whenever a program is planned. */
enum status device_open(struct runtime_spec *runtime, struct pool *pool,
                        const struct progress *progress, struct backend **out, struct error *err);

/* The whole work of a child that proof/examiner.h has started, with the words that it was given. */
void device_serve_as_examiner(const char *device, const char *threads);

/* Of activations, once the device is open. */
static inline enum dtype device_dtype(const struct runtime_spec *runtime)
{
    return runtime->precision == PRECISION_BF16  ? DTYPE_BF16
           : runtime->precision == PRECISION_F16 ? DTYPE_F16
                                                 : DTYPE_F32;
}

/* This rank's memory for decoded images, where computing has `taken` so much of the host's. */
size_t device_cache_bytes(const struct runtime_spec *runtime, size_t taken);
