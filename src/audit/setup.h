/* The experiment that an audit works by: the user's data, under a probe. */
#pragma once

#include "experiment/experiment.h"

/* An experiment that is a probe already keeps its backbone and its framing, so that the two share
 * their features. Any other gets the probe that `init` writes. `weights` overrides both, and may be
 * NULL; so may `size`, which is as data.size is spelled. The caller frees *out whatever the result.
 */
enum status setup_derive(const struct experiment *given, const char *weights, const char *size,
                         struct experiment **out, struct error *err);
