/* Features can be cached where every step would compute the same ones again. */
#pragma once

#include "train/trainer.h"

/* If the run is a probe and they cannot be, `why` gets the reason. */
bool caching_is_possible(const struct trainer_parts *parts, char *why, size_t size);
