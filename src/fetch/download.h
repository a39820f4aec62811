/* Files from the web, kept in the user's cache by their URL. A file is there whole or not at all,
 * so several processes may ask for one at once. Messages leave the URL to the caller. */
#pragma once

#include "base/path.h"
#include "base/progress.h"
#include "fetch/http.h"

struct download {
    const char *url;
    const char *sha256; /* that the file must have; may be NULL */
    const char *token;  /* goes to the URL's own host and port, and no other; may be NULL */
    bool tries_once;
    const struct progress *progress;
    const char *place; /* to keep it in, if not download_place() */
    int patience;      /* the seconds of silence that end a try, if not the usual */

    /* These are set, from the last try. */
    long code;           /* of the last answer, or 0 */
    struct hub_says hub; /* in any answer along the redirects */
};

/* Where the URL's file is kept, whether or not it is there. */
struct path download_place(const char *url);

/* Makes sure that it is there, asking the network only if it is not. */
enum status download_get(struct download *download, struct error *err);

/* Only asks a hub about the file, to set `hub`. */
enum status download_ask(struct download *download, struct error *err);

/* The download that has the URL's file name and this XXH3, wherever it came from; or empty. An
 * index is found in a folder of that name, with its shards. */
struct path download_find(const char *url, const char *hash);

/* Deletes the file, or what a link leads to, if that is a download. */
void download_discard(const char *path);

/* False too if it cannot be read. That of an index covers its shards. */
bool download_has_hash(const char *path, const char *hash);
