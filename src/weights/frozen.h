/* What a checkpoint of format 2 leaves out.
 *
 * A tensor that has not learned has no slots there, and no average, since it is its own. And a run
 * that tunes part of a model keeps the weights that never learn in one plain safetensors file,
 * which lies beside its checkpoints and is named by its tensors' hash. Each checkpoint has that
 * hash under FROZEN_KEY. */
#pragma once

#include "weights/sealed.h"

#define FROZEN_KEY "frozen"

/* Its name, without a folder. */
struct path frozen_file_name(const char *hash);
bool frozen_is_file_name(const char *name);

enum status frozen_write(const char *path, const struct tensor_set *weights, struct error *err);

/* Whether the file is there, and has that hash. */
bool frozen_is_sound(const char *path, const char *hash);

/* If the verified checkpoint at `path` has frozen weights, opens and verifies them as its
 * companion. Where they are missing or damaged, the checkpoint is not to blame, so that is
 * ERR_INCOMPLETE. */
enum status frozen_open(struct tensor_file *checkpoint, const char *path, struct error *err);

/* After that, lists every weight and average that it implies among its own tensors. */
enum status frozen_list_implied(struct tensor_file *checkpoint, struct error *err);
