/* A new run folder that holds another's past, and so resumes as its branch. */
#pragma once

#include "folder/folder.h"
#include "folder/lineage.h"

struct fork_options {
    const char *parent;            /* which is only read, and may be live */
    struct experiment *experiment; /* the parent's; it loses the steering that comes later */
    int64_t step;                  /* or UNSET, for the latest sound checkpoint */
    const char *out;               /* or NULL, for runs/NAME-N */
    struct lineage_news news;
};

/* Makes and locks the folder. On failure it leaves nothing behind. */
enum status fork_create(struct fork_options options, struct folder *child, struct error *err);

/* Only its first step, which a fork on changed data shares: an empty, locked folder. */
enum status fork_make_folder(const char *out, const struct experiment *experiment,
                             struct folder *child, struct error *err);

/* Names the checkpoints that there are in place of one that is not. */
enum status fork_refuse_step(const char *parent, int64_t step, bool offers_start,
                             struct error *err);

/* Undoes either, for a child that could not begin. */
void fork_remove(struct folder *child, const struct experiment *experiment);
