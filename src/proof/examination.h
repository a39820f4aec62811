/* Trying one engine for one op, at the op's full size. An engine that is faulty may leave the
 * backend of no more use, so this is work for an examiner's process: see examiner.h.
 *
 * `engine` is NULL on a backend that has none. ERR_BACKEND is the engine's fault, and says what. */
#pragma once

#include "proof/specimen.h"

enum status examination_time(struct backend *backend, const struct op *op, const char *engine,
                             double *seconds, struct error *err);

/* It must agree with the CPU, keep within its outputs, and give the same bits twice. */
enum status examination_judge(struct backend *backend, const struct specimen *specimen,
                              const char *engine, struct error *err);
