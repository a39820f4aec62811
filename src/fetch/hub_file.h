/* One file of a hub's repository. The cache of Hugging Face's own library is read, and never
 * written: what is not there goes into Stoker's.
 *
 * A branch or a tag can move, so the hub is asked which version of the file it stands for. Each
 * version is kept, for the runs that started from it. A small file, its "ref", names the one last
 * seen, which serves when the hub cannot be asked. */
#pragma once

#include "fetch/fetch.h"
#include "fetch/hub_settings.h"

struct hub {
    struct fetch_request request;
    struct hub_settings settings;
    struct path commit; /* as the hub has said, or else as the library last heard */
    bool stops_asking;  /* since the hub has failed to say, or a run's own weights were found */
};

struct wanted {
    const char *name, *sha256;
    bool is_optional;
    struct path place; /* these three are set */
    bool is_download, is_absent;
};

struct path hub_url_of(const struct hub *hub, const char *name);

/* `shelf` is "snapshots", or ".no_exist" for the files that are known to be absent. */
struct path hub_in_library(const struct hub *hub, const char *shelf, const char *name);

struct path hub_library_ref(const struct hub *hub);

/* `version` is empty where the hub has named none. */
struct path hub_own_place(const struct hub *hub, const char *name, const char *version);

struct path hub_own_ref(const struct hub *hub, const char *name);
bool hub_is_in_library(const struct hub *hub, const char *path);

/* The copy that either cache saw last; it may not exist. */
struct path hub_at_hand(const struct hub *hub, const char *name);

/* Only a hint, so a cache that is read-only need not take it. */
void hub_save_ref(const struct hub *hub, const char *name, const char *version);

bool hub_is_commit(const char *revision);

/* Puts it in one of the caches, and sets its place. */
enum status hub_get(struct hub *hub, struct wanted *wanted, struct error *err);
