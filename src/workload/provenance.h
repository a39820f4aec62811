/* What a file of weights has been trained on. */
#pragma once

#include "data/exposure.h"
#include "experiment/experiment.h"
#include "weights/pretrained.h"

/* Where its data may be, if that is gone from its recorded place. */
struct provenance_hint {
    const char *data; /* or NULL */
    bool is_sure;     /* else the data must be recognised */
};

/* Adds what the file records; others' weights record nothing. A checkpoint that has no record gets
 * one by opening its data as its run did. */
enum status provenance_find(const struct pretrained *weights, struct provenance_hint hint,
                            const struct progress *progress, struct exposure *exposure,
                            struct error *err);
