/* Memory and routines, for backends that compute on the host, and finish before they return. */
#pragma once

#include "ops/backend.h"

extern const struct memory_api host_memory;
extern const struct routine_api host_routines;

/* Runs an OP_ALL_REDUCE. */
void host_all_reduce(const struct backend *backend, const struct call *call);

/* For memory that is cleared in another way. */
enum status host_reserve(size_t bytes, void **out, struct error *err);
void host_deallocate(struct backend *backend, void *memory);
enum status host_fill(struct backend *backend, void *to, int byte, size_t bytes, struct error *err);
