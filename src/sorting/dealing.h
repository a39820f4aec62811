/* Dealing a model's guesses into a sorted folder. Nothing shows there until dealing_commit(). */
#pragma once

#include "sorting/sorted.h"

struct dealer {
    const char *const *classes;
    int class_count;
    const char *run, *data; /* as struct sorted has them */
};

enum status dealing_begin(struct sorted *sorted, struct dealer dealer, struct error *err);

/* An image that is there already takes the new guesses only if the user has not decided on it, or
 * if its file now holds another picture. */
enum status dealing_add(struct sorted *sorted, const char *file, const struct guess *guesses,
                        int count, bool is_unsure, struct error *err);

/* If it is cut short once the record is written, the next to open the folder finishes it. */
enum status dealing_commit(struct sorted *sorted, struct error *err);
