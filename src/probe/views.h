/* A view is an image as a backbone is shown it: framed for evaluation, and perhaps mirrored. A data
 * set's views are numbered from 0, a split after another. */
#pragma once

#include "data/loader.h"

enum { NO_VIEW = -1 };

int view_count(const struct dataset *dataset);
int view_at(const struct dataset *dataset, enum split_kind split, int position, bool is_mirrored);

/* The one that training is shown. `training` has no augmentation but flips. */
int view_of_draw(const struct dataset *dataset, const struct data_spec *training, uint64_t seed,
                 struct draw draw);

/* It follows from the image's contents, whatever its name, its label or its data set. */
uint64_t view_id(const struct dataset *dataset, int view);

/* Whether the census could read its image. */
bool view_is_sound(const struct dataset *dataset, int view);

/* A sample's input is its view's number, as an i32. Only an image that the census could not read is
 * opened, to fail as it would for its pixels. */
extern const struct batch_source batch_source_views;

/* Reads some views' pixels side by side, on threads of its own. It must not move once it is open,
 * and a zeroed one is closed. */
struct view_reader {
    int *views, count; /* which the caller sets */
    bool *has_changed; /* the file is not the one that its id stands for */
    struct loader *loader;
};

/* Call view_reader_close() whatever the result. */
enum status view_reader_open(struct view_reader *reader, const struct dataset *dataset,
                             int capacity, int threads, struct error *err);
void view_reader_close(struct view_reader *reader);

/* Lends `capacity` images until the next call: the views', and then black ones. */
enum status view_reader_read(struct view_reader *reader, const void **pixels, struct error *err);
