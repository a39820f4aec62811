/* What an experiment's data is made of. Some keys belong to one medium: the schema refuses them
 * for any other, and leaves them out of what it writes. */
#pragma once

#include "base/json.h"

/* Events and summaries that name none are of the first. */
enum medium_kind { MEDIUM_IMAGES, MEDIUM_TEXT, MEDIUM_COUNT };

struct medium {
    const char *name;
    const char *samples, *one_sample, *brief; /* "images", "an image", and in a rate "img" */
    const char *whole_key, *train_key; /* of `data`: where all of it is, and its training split */
    const char *card_key;              /* of `data`, which only the cards of its models have */
    const char *subcommand;            /* that puts one of its models to use */
    const char
        *file_key; /* of `data`, which says how some files are written, and not how others are */
    bool has_pixels;
};

extern const struct medium media[MEDIUM_COUNT];

/* From the section `data` of an experiment, and of a model's card, which names no path. */
enum medium_kind medium_of_experiment(const struct json *data);
enum medium_kind medium_of_card(const struct json *data);

enum medium_kind medium_named(const char *name);
