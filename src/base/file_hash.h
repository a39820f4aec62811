/* Hashing what a file holds. */
#pragma once

#include "base/error.h"
#include "base/hash.h"

/* These add to a running hash: a part of a file that is open, and a whole file. */
enum status file_hash_add_part(int fd, const char *path, uint64_t offset, uint64_t count,
                               struct hash *hash, struct error *err);
enum status file_hash_add(const char *path, struct hash *hash, struct error *err);

enum status file_hash(const char *path, uint64_t *contents, struct error *err);
