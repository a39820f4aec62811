/* What each image of a run's data was: enough to tell later what has changed, and to know an image
 * that was trained on when it has other pixels. It also remembers the images that earlier runs of
 * its line trained on or held out, and that have gone or changed since. */
#pragma once

#include "data/census.h"

struct dataset;

enum image_use {
    USE_TRAINED,     /* or it would have been, but for a limit */
    USE_HELD,        /* out of the training source */
    USE_SCORED,      /* in a val or test split of the data's own */
    USE_WAS_TRAINED, /* these two are no longer in the data */
    USE_WAS_HELD,
};

/* Which side of a hold-out an image must be on, since an earlier run had it there. */
enum hold_side { SIDE_OPEN, SIDE_TRAINED, SIDE_HELD };

/* This is also its form on disk. Each hash is 0 where there is no such thing, or it is unknown. */
struct inventory_item {
    uint64_t name; /* of its file, within its source */
    uint64_t picture, contents, labels;
    uint32_t source, use; /* an enum split_kind, and an enum image_use */
    struct thumbnail thumbnail;
};

/* A zeroed one is empty. Call inventory_free() whatever the result of making one. */
struct inventory {
    struct inventory_item *items;
    size_t count, capacity;
};

static inline bool inventory_was_trained(const struct inventory_item *item)
{
    return item->use == USE_TRAINED || item->use == USE_WAS_TRAINED;
}

static inline bool inventory_is_past(const struct inventory_item *item)
{
    return item->use >= USE_WAS_TRAINED;
}

/* An item for each sample of each source, in their order, while the census has its thumbnails. */
enum status inventory_take(const struct dataset *dataset, struct inventory *inventory,
                           struct error *err);

/* Adds as past what `earlier` trained on or held out, unless it has that on the same side and
 * under the same name. */
enum status inventory_remember(struct inventory *inventory, const struct inventory *earlier,
                               struct error *err);

/* For a run that kept none: from the rows of its split.csv, which give only names. */
enum status inventory_of_rows(const char *rows, bool has_val_source, struct inventory *inventory,
                              struct error *err);

void inventory_write(const struct inventory *inventory, struct text *bytes);
enum status inventory_read(const void *bytes, size_t count, struct inventory *inventory,
                           struct error *err);
void inventory_free(struct inventory *inventory);
