/* Path handlers: from where a user says that weights are, to a file on this machine. */
#pragma once

#include "base/path.h"
#include "base/progress.h"

struct fetch_request {
    const char *location; /* a path, or a URL */
    const char *sha256;   /* that the file must have; may be NULL */
    const struct progress *progress;
    bool tries_once;
    /* Of a file that the location once led to; may be NULL. The caches are searched for it where
     * the location has lost its secrets, or may have moved on. */
    const char *hash;
    /* If no cache has a hub's weights, it is only asked for them, and the file does not exist. */
    bool only_asks;
};

/* A small file that a hub keeps beside the weights. */
struct fetched_config {
    struct path file; /* empty if there is none */
    bool is_download; /* it lies in Stoker's own cache, and may be deleted */
};

struct fetched {
    struct path file; /* if it is an index, its shards lie beside it */
    bool is_download;
    struct fetched_config config, processor;
};

/* Errors name the location. */
enum status fetch(struct fetch_request request, struct fetched *fetched, struct error *err);

/* Whether a web address has been downloaded. */
bool fetch_is_cached(const char *url);

/* For fetch(): the handler of hf://, which is given what follows that. */
enum status hub_fetch(struct fetch_request request, const char *rest, struct fetched *fetched,
                      struct error *err);

/* What a hub's repository calls its weights, best first, and then NULL. */
extern const char *const hub_weight_names[];
#define HUB_WEIGHTS "model.safetensors"
#define HUB_CONFIG "config.json"
#define HUB_PROCESSOR "preprocessor_config.json"
enum { HUB_LARGEST_CONFIG = 32000000 };
