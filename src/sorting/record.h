/* The record of a sorted folder's guesses, in memory and in its file; and how names are spelled. */
#pragma once

#include "sorting/sorted.h"

struct path record_file(const struct sorted *sorted);

/* A record that is not there is empty. */
enum status record_read(struct sorted *sorted, struct error *err);
enum status record_write(const struct sorted *sorted, struct error *err);

/* *out is the folder's own copy of the name, and so equal classes have equal pointers. */
enum status record_class(struct sorted *sorted, const char *name, const char **out,
                         struct error *err);

/* Adds an image with no guesses yet. The names are copied, and *out lasts until the next call. */
enum status record_image(struct sorted *sorted, const char *name, const char *original,
                         struct sorted_image **out, struct error *err);

/* A class's folder has its name, with %NN for what would make it a path or hide it, or make it
 * the folder of the unsure. */
struct path record_folder_of(const char *class);
struct path record_class_of(const char *folder);

/* For a file whose own name is taken. Each `attempt` from 0 gives another, and the first is the
 * name itself. */
struct path record_vary_name(const char *name, uint64_t seed, int attempt);
