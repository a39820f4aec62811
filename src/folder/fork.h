/* A new run folder that holds another's past, and so resumes as its branch. */
#pragma once

#include "folder/folder.h"

struct fork_options {
    const char *parent;            /* which is only read, and may be live */
    struct experiment *experiment; /* the parent's; it loses the steering that comes later */
    int64_t step;                  /* or UNSET, for the latest sound checkpoint */
    const char *out;               /* or NULL, for runs/NAME-N */
};

/* Makes and locks the folder. On failure it leaves nothing behind. */
enum status fork_create(struct fork_options options, struct folder *child, struct error *err);

/* Undoes that, for a child that could not begin. */
void fork_remove(struct folder *child, const struct experiment *experiment);
