/* The checkpoints that a run no longer needs. It keeps a few older ones in case the newest is
 * damaged, or for a rewind. Once it has ended well, and its latest and best are seen to be sound,
 * those have no use, and a fork from step 0 makes them again. */
#pragma once

#include "folder/checkpoint_folder.h"
#include "folder/overview.h"

/* A zeroed one is empty. */
struct spares {
    struct saved_steps list;
    int64_t latest, best; /* the steps that stay */
};

/* From headers alone. A run that is live, diverged or failed has none, nor has one that was told to
 * keep all. Call spares_free() whatever the result. */
enum status spares_find(const struct overview *run, struct spares *spares, struct error *err);
void spares_free(struct spares *spares);

/* Spares no checkpoint that this experiment starts from. */
void spares_protect(const char *run, struct spares *spares, const struct experiment *experiment);

double spares_bytes(const char *run, const struct spares *spares);

/* Deletes nothing unless those that stay are sound, and the run is as it was. */
enum status spares_remove(const char *run, const struct spares *spares, struct error *err);
