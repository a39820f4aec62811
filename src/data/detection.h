/* The stages of sources_open(). sources.c calls layout.c, and both call detect.c. Nothing else
 * includes this. */
#pragma once

#include "data/formats/formats.h"

struct detection {
    struct source_options options;
    struct source *sources;
};

/* detect.c */

/* In the order in which they are tried, and then NULL. The last claims any file. */
extern const struct format *const detection_formats[];

/* One folder or file for the whole data set. */
enum status detection_read_single(struct detection detection, const char *path, struct error *err);

/* Fails if it has no labelled images. */
enum status detection_read_required(struct detection detection, const char *path,
                                    enum split_kind kind, struct error *err);

/* A split that was only come across may lack labels, as a competition's test set does. */
enum status detection_read_optional(struct detection detection, const char *path,
                                    enum split_kind kind, struct error *err);

/* A table that says each row's split, or a folder that has splits among or inside its classes, also
 * gives those splits that nothing else has. */
enum status detection_read_shared(struct detection detection, enum split_kind from,
                                  struct error *err);

/* layout.c: all that data.path holds. */
enum status detection_read_whole(struct detection detection, const char *given, struct error *err);
