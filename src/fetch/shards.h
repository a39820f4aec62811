/* Weights that lie in several files. Their index is a JSON file, which says in which of those
 * beside it each tensor is. */
#pragma once

#include "base/hash.h"
#include "base/json.h"

enum { SHARDS_MOST = 256, SHARDS_LARGEST_INDEX = 32000000 };

struct shards {
    struct json *index;
    const struct json *places;          /* each member is a tensor's name, and its file's */
    const char *names[SHARDS_MOST + 1]; /* of the files, in order of first mention; then NULL */
};

bool shards_is_index(const char *path);

/* Call shards_free() whatever the result. */
enum status shards_read(const char *path, struct shards *shards, struct error *err);
void shards_free(struct shards *shards);

/* Of any file's bytes; and if it is an index, of its shards' after those. */
enum status shards_hash(const char *path, struct hash_text *out, struct error *err);
