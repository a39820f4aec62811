/* Runs' curves as a picture for a report: some charts, over one legend. */
#pragma once

#include "ui/comparison.h"

struct plot_options {
    struct quantities charts;
    bool logarithmic; /* for all but the shares */
};

enum status plot_write(const struct comparison *runs, const struct plot_options *options,
                       const char *path, struct error *err);
