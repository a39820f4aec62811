/* hf://org/repo[@revision][/file]: which of a repository's files make up a model. Shards are kept
 * like any other file, and a folder of links then holds one version's together. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/address.h"
#include "base/durable.h"
#include "base/file.h"
#include "base/json.h"
#include "base/strings.h"
#include "fetch/download.h"
#include "fetch/hub_file.h"
#include "fetch/sha256.h"
#include "fetch/shards.h"

const char *const hub_weight_names[] = {HUB_WEIGHTS, "model.safetensors.index.json",
                                        "pytorch_model.bin", "pytorch_model.bin.index.json", NULL};

/* A name that is at hand goes first, to save a download. A failure names the best. */
static enum status get_weights(struct hub *hub, const char *const *names, struct wanted *wanted,
                               struct error *err)
{
    const char *const *first = names;
    while (*first && !path_exists(hub_at_hand(hub, *first).text))
        first++;
    first = *first ? first : names;
    *wanted = (struct wanted){*first, hub->request.sha256};
    enum status status = hub_get(hub, wanted, err);
    struct error earliest = *err;
    for (const char *const *name = names; *name && wanted->is_absent; name++) {
        if (name == first)
            continue;
        *wanted = (struct wanted){*name, hub->request.sha256};
        status = hub_get(hub, wanted, err);
    }
    if (wanted->is_absent)
        *err = earliest;
    return status;
}

/* `places` has a string for each shard, and then one for the index, which so comes last. */
static enum status link_together(const struct shards *shards, const char *index, const char *places,
                                 const char *folder, struct error *err)
{
    TRY(durable_make_folder(folder, err));
    for (const char *const *name = shards->names;; name++, places += strlen(places) + 1) {
        struct path link = path_join(folder, *name ? *name : index);
        if (symlink(path_resolve(NULL, places).text, link.text) != 0 && errno != EEXIST)
            return error_system(err, ERR_IO, "%s: cannot link", link.text);
        if (!*name)
            return STATUS_OK;
    }
}

static enum status get_each_shard(struct hub *hub, const struct shards *shards,
                                  struct wanted *index, struct text *places, struct error *err)
{
    const struct path commit = hub->commit;
    int folder = (int)(path_name(index->name) - index->name);
    bool is_snapshot =
        string_equal(index->place.text, hub_in_library(hub, "snapshots", index->name).text);
    for (const char *const *name = shards->names; *name; name++) {
        struct path whole = path_format("%.*s%s", folder, index->name, *name);
        struct wanted shard = {whole.text};
        if (hub_get(hub, &shard, err) != STATUS_OK)
            return shard.is_absent ? error_set(err, ERR_INPUT, "its shard %s is missing", *name)
                                   : err->status;
        if (!string_equal(hub->commit.text, commit.text) && !hub->stops_asking &&
            hub_is_commit(commit.text))
            return error_set(err, ERR_IO, "it changed while its shards were fetched; try again");
        is_snapshot &=
            string_equal(shard.place.text, hub_in_library(hub, "snapshots", whole.text).text);
        text_append(places, shard.place.text, strlen(shard.place.text) + 1);
    }
    text_add(places, index->place.text);
    index->is_download = !is_snapshot;
    return text_check(places, err);
}

/* Where the hub cannot say that the shards at hand belong together, the last that did are taken. */
static enum status get_shards(struct hub *hub, struct wanted *index, struct error *err)
{
    struct path set = path_format("%s.shards", index->name),
                last = hub_read_word(hub_own_ref(hub, set.text).text);
    struct path whole =
        path_join(hub_own_place(hub, index->name, last.text).text, path_name(index->name));
    bool is_unasked = hub->settings.offline || hub->stops_asking;
    if (is_unasked && !index->is_download)
        return STATUS_OK;
    struct shards shards = {0};
    struct text places = {0};
    enum status status = STATUS_OK;
    bool has_last = *last.text && path_exists(whole.text);
    if (!is_unasked || !has_last) {
        if ((status = shards_read(index->place.text, &shards, err)) == ERR_INPUT)
            download_discard(index->place.text);
        if (status == STATUS_OK)
            status = get_each_shard(hub, &shards, index, &places, err);
    }
    if (status == STATUS_OK && index->is_download &&
        !(has_last && (is_unasked || hub->stops_asking))) {
        struct hash hash;
        hash_begin(&hash);
        hash_add(&hash, places.data, places.length);
        last = path_format("shards-%.16s", hash_end(&hash).text);
        whole = path_join(hub_own_place(hub, index->name, last.text).text, path_name(index->name));
        status = link_together(&shards, path_name(index->name), text_string(&places),
                               path_folder(whole.text).text, err);
        if (status == STATUS_OK)
            hub_save_ref(hub, set.text, last.text);
    }
    index->place = index->is_download ? whole : index->place;
    text_free(&places);
    shards_free(&shards);
    return status;
}

static struct path find_in_library(struct hub *hub, const char *name, const char *hash)
{
    struct path snapshots = path_join(hub->settings.library.text, "snapshots"), found = {""};
    struct listing commits;
    listing_read(snapshots.text, &commits, &(struct error){0});
    for (size_t i = 0; i < commits.count && !*found.text; i++) {
        struct path candidate =
            path_format("%s/%s/%s", snapshots.text, commits.entries[i].name, name);
        if (download_has_hash(candidate.text, hash)) {
            found = candidate;
            hub->commit = path_format("%s", commits.entries[i].name);
        }
    }
    listing_free(&commits);
    return found;
}

/* The very weights that a run started from, though the revision may have moved since. */
static bool find_pinned(struct hub *hub, const char *const *names, struct wanted *wanted)
{
    const char *hash = hub->request.hash;
    for (; hash && *names && !hub->stops_asking; names++) {
        wanted->place = hub_at_hand(hub, *names);
        if (!download_has_hash(wanted->place.text, hash))
            wanted->place = find_in_library(hub, *names, hash);
        if (!*wanted->place.text)
            wanted->place = download_find(hub_url_of(hub, *names).text, hash);
        wanted->is_download = !hub_is_in_library(hub, wanted->place.text);
        hub->stops_asking = *wanted->place.text;
    }
    return hub->stops_asking;
}

/* An empty one stands for one that the repository lacks, so that it is not missed when offline. */
static enum status note_absence(const struct hub *hub, const char *name, struct error *err)
{
    static const char version[] = "none";
    struct path place = hub_own_place(hub, name, version);
    struct durable_file file;
    if (!path_exists(place.text)) {
        TRY(durable_make_folder(path_folder(place.text).text, err));
        TRY(durable_begin_shared(&file, place.text, err));
        durable_write(&file, "{}", 2);
        TRY(durable_commit(&file, err));
    }
    hub_save_ref(hub, name, version);
    return STATUS_OK;
}

/* The library's cache often has weights alone, and a machine with no network must not be held up.
 */
static enum status get_config(struct hub *hub, const char *name, bool is_optional,
                              struct fetched_config *fetched, struct error *err)
{
    struct wanted config = {name, .is_optional = is_optional};
    if (path_exists(hub_in_library(hub, ".no_exist", name).text))
        return STATUS_OK;
    enum status status = hub_get(hub, &config, err);
    if (status == STATUS_OK) {
        *fetched = (struct fetched_config){config.place, config.is_download};
        return STATUS_OK;
    }
    if (config.is_absent)
        return note_absence(hub, name, err);
    if (!is_optional || status == ERR_CANCELLED)
        return error_prefix(err, "%s", name);
    progress_note(hub->request.progress,
                  "%s: without its %s the mean, std and size are not known: %s",
                  address_for_logs(hub->request.location).text, name, err->message);
    return STATUS_OK;
}

/* timm says all in one file. */
static bool is_of_transformers(const char *path)
{
    struct json *config = NULL;
    json_read_file(path, HUB_LARGEST_CONFIG, JSON_RELAXED, &config, &(struct error){0});
    bool is = json_member(config, "model_type") && !json_member(config, "architecture");
    json_free(config);
    return is;
}

static enum status fetch_both(struct hub *hub, const char *rest, struct fetched *fetched,
                              struct error *err)
{
    TRY(hub_settings_read(rest, &hub->settings, err));
    hub->commit = hub_read_word(hub_library_ref(hub).text);
    if (!*hub->commit.text)
        hub->commit = hub->settings.revision;
    const char *const named[] = {hub->settings.file.text, NULL};
    const char *const *names = **named ? named : hub_weight_names;
    struct wanted weights = {0};
    if (!find_pinned(hub, names, &weights)) {
        TRY(get_weights(hub, names, &weights, err));
        fetched->file = weights.place;
        if (hub->request.only_asks && !path_exists(weights.place.text))
            return STATUS_OK;
        hub->request.only_asks = false;
        if (shards_is_index(weights.name))
            TRY(get_shards(hub, &weights, err));
    } else if (hub->request.sha256) {
        TRY(sha256_check_file(weights.place.text, hub->request.sha256, err));
    }
    *fetched = (struct fetched){weights.place, .is_download = weights.is_download};
    TRY(get_config(hub, HUB_CONFIG, !weights.is_download, &fetched->config, err));
    return is_of_transformers(fetched->config.file.text)
               ? get_config(hub, HUB_PROCESSOR, !weights.is_download, &fetched->processor, err)
               : STATUS_OK;
}

enum status hub_fetch(struct fetch_request request, const char *rest, struct fetched *fetched,
                      struct error *err)
{
    if (fetch_both(&(struct hub){request}, rest, fetched, err) != STATUS_OK)
        return error_prefix(err, "%s", address_for_logs(request.location).text);
    return STATUS_OK;
}
