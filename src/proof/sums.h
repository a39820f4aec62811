/* Tries the sums among a backend's peers, as a step makes them. Every rank must call it. */
#pragma once

#include "ops/backend.h"

/* They must be right, and the same twice. Gives how many bytes of gradients are summed in a second.
 */
enum status sums_check(struct backend *backend, double *bytes_per_second, struct error *err);
