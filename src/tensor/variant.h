/* The two sets of weights that a run keeps: as trained, and their moving average. */
#pragma once

enum variant { VARIANT_RAW, VARIANT_EMA, VARIANT_COUNT };

/* Each ends in NULL. The prefixes are those of their tensors' names in a checkpoint. */
extern const char *const variant_names[], *const variant_prefixes[];
