/* Copies of a run's files, for a fork, without any secrets in addresses that they were written
 * with. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* One that is damaged is of no use to the fork, and is left behind. */
enum status public_copy_checkpoint(const char *from, const char *to, struct error *err);

/* The records in the first `bytes` of metrics.jsonl, where a refused command may have some. */
enum status public_copy_records(const char *from, uint64_t bytes, const char *to,
                                struct error *err);
