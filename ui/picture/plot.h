/* Runs' curves as a picture for a report: a chart for each track, over one legend. */
#pragma once

#include "ui/comparison.h"

struct plot_options {
    enum track tracks[TRACK_PEER_LOSS];
    int track_count;
    bool logarithmic; /* for all but the accuracy */
};

enum status plot_write(const struct comparison *runs, struct plot_options options, const char *path,
                       struct error *err);
