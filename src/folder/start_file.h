/* The file that a fork on changed data starts from: checkpoints/start-HASH.safetensors. It is one
 * of the parent's checkpoints with only the weights that would be exported, and the peers'. It also
 * has the parent's inventory, so the fork's hold-out follows from this file and the data, as a
 * replay needs. Like a checkpoint, it may lean on frozen weights that lie beside it. */
#pragma once

#include "data/exposure.h"
#include "data/inventory.h"
#include "weights/pretrained.h"

/* How long the first run of a line was, of which each fork takes a share. */
struct full_length {
    int epochs, steps_per_epoch; /* as `train` has them */
};

struct start_contents {
    const struct pretrained *checkpoint;
    const struct exposure *exposure;
    const struct inventory *inventory;
    struct full_length length;
};

/* Into a run's checkpoints/, with any frozen weights as a hard link. Gives the file's path. */
enum status start_file_write(const char *run, struct start_contents contents, struct path *written,
                             struct error *err);

/* Any other file of weights has an empty one. */
enum status start_file_read_inventory(const struct tensor_file *file, struct inventory *inventory,
                                      struct error *err);

/* That of the file which the experiment starts from, if that is such a one; or else its own. */
struct full_length start_file_find_length(const struct experiment *experiment);
