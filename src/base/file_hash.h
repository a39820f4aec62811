/* What a file holds, as a number. */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum status file_hash(const char *path, uint64_t *contents, struct error *err);
