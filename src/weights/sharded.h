/* Shards, opened as one file of tensors. */
#pragma once

#include "weights/tensor_file.h"

/* `path` is their index, with which they must agree. With `are_downloads`, a shard that is damaged
 * is taken out of the cache. Call tensor_file_close() whatever the result. */
enum status sharded_open(struct tensor_file *file, const char *path, const char *name,
                         bool are_downloads, struct error *err);
