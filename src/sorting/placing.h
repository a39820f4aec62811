/* A sorted folder's links, on disk. Nothing but a link of its own is ever moved or removed. */
#pragma once

#include "sorting/sorted.h"

/* Where the link lies while the image is undecided. */
struct path placing_home(const struct sorted_image *image);

/* Sets each image's `folder`, and notes the strangers. */
enum status placing_find(struct sorted *sorted, struct error *err);

/* Durably makes the link lie in that folder; or with an empty name, in none. */
enum status placing_move(struct sorted *sorted, struct sorted_image *image, const char *folder,
                         struct error *err);

/* Takes those that are pending home, and then says so in the record. */
enum status placing_finish(struct sorted *sorted, struct error *err);

/* Makes the folder, and marks it as no class. */
enum status placing_make_no_class(const char *path, struct error *err);
