/* The checkpoints/ folder of a run: which steps it holds, its two links, and what may go. Frozen
 * and starting weights never do. The files
 * are the truth; the links are a convenience, and are made again from them. `run` is the run's
 * folder; only the holder of its lock may call the functions that change something. */
#pragma once

#include "folder/folder.h"

struct checkpoint;

#define CHECKPOINT_LATEST "latest.safetensors"
#define CHECKPOINT_BEST "best.safetensors"

struct saved_steps {
    int64_t *steps; /* newest first; the caller frees them */
    size_t count, capacity;
};

struct path checkpoint_folder_file_name(int64_t step);
struct path checkpoint_folder_path(const char *run, int64_t step);

struct path checkpoint_folder_frozen_path(const char *run, const char *hash);

/* The run in whose checkpoints/ the file lies, or nothing. */
struct path checkpoint_folder_find_run(const char *checkpoint);

enum status checkpoint_folder_list(const char *run, struct saved_steps *list, struct error *err);

/* As checkpoint_read(). A file that holds another step than its name says is ERR_INPUT too. */
enum status checkpoint_folder_read(const char *run, int64_t step, struct checkpoint *checkpoint,
                                   struct error *err);

/* Points the links at these steps. One whose step has no file is removed. */
enum status checkpoint_folder_link(const char *run, int64_t latest, int64_t best,
                                   struct error *err);

/* Deletes all but the newest `keep`, the one at `best`, and those saved by hand, which do not count
 * towards `keep`. A file that cannot be read is left alone. */
enum status checkpoint_folder_prune(const char *run, int keep, int64_t best, struct error *err);

/* Gives `folder` the run's frozen weights, if it has any, for checkpoints that are to lie there.
 * They never change, so the two share one file where the file system allows. */
enum status checkpoint_folder_share_frozen(const char *run, const char *folder, struct error *err);

/* Likewise the weights that it started from, if it keeps them; and any one such file. */
enum status checkpoint_folder_share_start(const char *run, const char *folder, struct error *err);
enum status checkpoint_folder_share(const char *file, const char *folder, struct error *err);

/* Deletes every checkpoint, and the frozen and the starting weights. */
void checkpoint_folder_empty(const char *run);

/* Moves the checkpoints after `step` into the folder `aside`, where they are still of use. */
enum status checkpoint_folder_set_aside(const char *run, int64_t step, const char *aside,
                                        struct error *err);
