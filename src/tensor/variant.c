#include "tensor/variant.h"

#include <stddef.h>

const char *const variant_names[] = {"raw", "ema", NULL};
const char *const variant_prefixes[] = {"model.", "ema.", NULL};
