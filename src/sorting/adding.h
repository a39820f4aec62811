/* Copying a sorted folder's labelled images into the class folders of a data set. No file there is
 * changed, and one that is there already, under any name, is not copied again. */
#pragma once

#include "base/progress.h"
#include "base/text.h"
#include "experiment/spec.h"
#include "sorting/sorted.h"

/* Zero it, and free its texts whatever the result. */
struct adding {
    struct path folder;             /* that has the training split's classes */
    int copied, renamed, unchecked; /* the last two are among the first */
    int present;                    /* that the data had already */
    int failed;                     /* whose originals are gone or changed */
    struct text new_classes;        /* a list, for people */
    struct text warnings;           /* a line each */
};

/* The spec names the data by its `path`. */
enum status adding_run(const struct sorted *sorted, const struct data_spec *spec,
                       const struct progress *progress, struct adding *adding, struct error *err);
