/* The envelope of a checkpoint: a safetensors file whose metadata also holds a format version and
 * a checksum of all its other metadata and all its tensors. */
#pragma once

#include "tensor/variant.h"
#include "weights/safetensors.h"
#include "weights/tensor_file.h"

/* A file is of format 2 only if its metadata has SEALED_UNLEARNED_KEY: see weights/frozen.h. */
enum { SEALED_FORMAT = 2, SEALED_MOST_ENTRIES = 16 };

#define SEALED_UNLEARNED_KEY "unlearned"

enum status sealed_write(const char *path, const struct tensor_set *set,
                         const struct safetensors_entry *metadata, int metadata_count,
                         struct error *err);

/* A verified file's tensors, under its metadata as that now stands in memory. */
enum status sealed_write_again(const struct tensor_file *file, const char *path, struct error *err);

bool sealed_is_checkpoint(const struct tensor_file *file);

/* Of a safetensors file, what tensor_set_hash() would of its tensors. */
enum status sealed_hash_tensors(const struct tensor_file *file, struct hash *hash,
                                struct error *err);

/* Reads the whole file. A newer format is ERR_VERSION. */
enum status sealed_verify(const struct tensor_file *file, struct error *err);
