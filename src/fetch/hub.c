/* hf://org/repo[@revision][/file]. The cache of Hugging Face's own library is read, and never
 * written: what is not there goes into Stoker's.
 *
 * A branch or a tag can move, so the hub is asked which version of the file it stands for. Each
 * version is kept, for the runs that started from it. A small file, its "ref", names the one last
 * seen, which serves when the hub cannot be asked.
 *
 * Shards are kept like any other file. A folder of links then holds one version's together. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/address.h"
#include "base/durable.h"
#include "base/file.h"
#include "base/json.h"
#include "base/strings.h"
#include "fetch/download.h"
#include "fetch/fetch.h"
#include "fetch/hub_settings.h"
#include "fetch/sha256.h"
#include "fetch/shards.h"

const char *const hub_weight_names[] = {HUB_WEIGHTS, HUB_WEIGHTS ".index.json", "pytorch_model.bin",
                                        "pytorch_model.bin.index.json", NULL};

enum { COMMIT_DIGITS = 40, USUAL_ASKING_SECONDS = 10 };

struct hub {
    struct fetch_request request;
    struct hub_settings settings;
    struct path commit; /* as the hub has said, or else as the library last heard */
    bool stops_asking;  /* since the hub has failed to say, or a run's own weights were found */
};

/* One file of the repository. */
struct wanted {
    const char *name, *sha256;
    bool is_optional;
    struct path place; /* these three are set */
    bool is_download, is_absent;
};

static struct path url_of(const struct hub *hub, const char *name)
{
    return path_format("%s/resolve/%s/%s", hub->settings.repository.text,
                       http_escape(hub->settings.revision.text, "%/ #?").text,
                       http_escape(name, " #").text);
}

/* `shelf` is "snapshots", or ".no_exist" for the files that are known to be absent. */
static struct path in_library(const struct hub *hub, const char *shelf, const char *name)
{
    return path_format("%s/%s/%s/%s", hub->settings.library.text, shelf, hub->commit.text, name);
}

static struct path library_ref(const struct hub *hub)
{
    return path_format("%s/refs/%s", hub->settings.library.text, hub->settings.revision.text);
}

/* `version` is empty where the hub has named none. */
static struct path own_place(const struct hub *hub, const char *name, const char *version)
{
    return download_place(
        path_format("%s%s%s", url_of(hub, name).text, *version ? "#" : "", version).text);
}

static struct path own_ref(const struct hub *hub, const char *name)
{
    return path_format("%s.ref", own_place(hub, name, "").text);
}

static bool is_in_library(const struct hub *hub, const char *path)
{
    return string_after(path, path_join(hub->settings.library.text, "").text) != NULL;
}

/* The copy that either cache saw last; it may not exist. */
static struct path at_hand(const struct hub *hub, const char *name)
{
    struct path ref = own_ref(hub, name), theirs = in_library(hub, "snapshots", name);
    struct path ours = own_place(hub, name, hub_read_word(ref.text).text);
    bool ours_is_newer =
        path_exists(ours.text) && file_modified(ref.text) > file_modified(library_ref(hub).text);
    return path_exists(theirs.text) && !ours_is_newer ? theirs : ours;
}

/* Only a hint, so a cache that is read-only need not take it. */
static void save_ref(const struct hub *hub, const char *name, const char *version)
{
    struct path ref = own_ref(hub, name);
    struct durable_file file;
    struct error err;
    if (!*version) {
        unlink(ref.text);
    } else if (durable_begin_shared(&file, ref.text, &err) == STATUS_OK) {
        durable_write(&file, version, strlen(version));
        durable_commit(&file, &err);
    }
}

static bool is_hexadecimal(const char *text)
{
    return *text && text[strspn(text, "0123456789abcdef")] == '\0';
}

static bool is_commit(const char *revision)
{
    return strlen(revision) == COMMIT_DIGITS && is_hexadecimal(revision);
}

/* Puts the hub's own reason, if it gave one, to a failed request. */
static enum status explain(const struct hub *hub, const struct download *download,
                           struct wanted *wanted, struct error *err)
{
    const struct hub_settings *settings = &hub->settings;
    const char *reason = download->hub.error;
    const char *token = *settings->token.text ? "HF_TOKEN does not open it" : settings->no_token;
    if (string_equal(reason, "RevisionNotFound"))
        return error_set(err, ERR_INPUT,
                         "the repository has no branch, tag or commit called \"%s\"",
                         settings->revision.text);
    if (string_equal(reason, "GatedRepo"))
        return error_set(err, ERR_INPUT, "it is gated: ask for access at %s; %s",
                         address_for_logs(settings->repository.text).text, token);
    if (string_equal(reason, "RepoNotFound"))
        return error_set(err, ERR_INPUT, "there is no such repository, or it is private and %s",
                         token);
    if (download->code == 401 || download->code == 403)
        return error_prefix(err, "it is misspelt, private or gated, and %s", token);
    wanted->is_absent = download->code == 404;
    return wanted->is_absent ? error_prefix(err, "%s", wanted->name) : err->status;
}

/* Sets the file's place, and its version. A copy at hand will do if the hub fails to say. */
static enum status ask(struct hub *hub, struct download asking, struct wanted *wanted,
                       struct path *version, struct error *err)
{
    bool has_copy = path_exists(wanted->place.text);
    asking.tries_once |= has_copy;
    asking.patience = http_patience("HF_HUB_ETAG_TIMEOUT", USUAL_ASKING_SECONDS);
    enum status status = download_ask(&asking, err);
    const struct hub_says *says = &asking.hub;
    if (is_hexadecimal(says->commit))
        hub->commit = path_format("%s", says->commit);
    if (status != STATUS_OK) {
        bool is_gone = string_equal(says->error, "EntryNotFound") ||
                       string_equal(says->error, "RevisionNotFound");
        bool only_sends = asking.code == 405 || asking.code == 501; /* a plain mirror may */
        if (status == ERR_CANCELLED || is_gone || !(has_copy || only_sends))
            return explain(hub, &asking, wanted, err);
        if (!only_sends)
            progress_note(hub->request.progress, "%s: taking the copy in the cache: %s",
                          address_for_logs(hub->request.location).text, err->message);
        hub->stops_asking = true;
        return STATUS_OK;
    }
    *version = http_escape(*says->etag ? says->etag : says->commit, " \t");
    struct path snapshot = in_library(hub, "snapshots", wanted->name);
    struct path blob = path_format("%s/blobs/%s", hub->settings.library.text, says->etag);
    if (is_hexadecimal(says->commit) && path_exists(snapshot.text))
        wanted->place = snapshot;
    else if (is_hexadecimal(says->etag) && path_exists(blob.text))
        wanted->place = blob;
    else if (*version->text)
        wanted->place = own_place(hub, wanted->name, version->text);
    return STATUS_OK;
}

static enum status get(struct hub *hub, struct wanted *wanted, struct error *err)
{
    const struct hub_settings *settings = &hub->settings;
    struct path url = url_of(hub, wanted->name), version = {""};
    struct download download = {
        url.text, wanted->sha256, *settings->token.text ? settings->token.text : NULL,
        wanted->is_optional || hub->request.tries_once, hub->request.progress};
    wanted->place = at_hand(hub, wanted->name);
    bool has_copy = path_exists(wanted->place.text);
    if (settings->offline && !has_copy)
        return error_set(err, ERR_INPUT, "%s is not in the cache, and %s is set", wanted->name,
                         settings->offline);
    if (!settings->offline && !string_after(url.text, "http://") &&
        !string_after(url.text, "https://"))
        return error_set(err, ERR_INPUT, "HF_ENDPOINT must begin with https:// or http://");
    bool is_settled =
        has_copy &&
        (wanted->sha256 ? sha256_check_file(wanted->place.text, wanted->sha256, err) == STATUS_OK
                        : is_commit(settings->revision.text));
    if (!settings->offline && !hub->stops_asking && !is_settled)
        TRY(ask(hub, download, wanted, &version, err));

    wanted->is_download = !is_in_library(hub, wanted->place.text);
    download.place = wanted->place.text;
    if (is_settled)
        return STATUS_OK;
    if (wanted->is_download && !settings->offline) {
        if (download_get(&download, err) != STATUS_OK)
            return explain(hub, &download, wanted, err);
    } else if (wanted->sha256) {
        TRY(sha256_check_file(wanted->place.text, wanted->sha256, err));
    }
    if (*version.text)
        save_ref(hub, wanted->name, wanted->is_download ? version.text : "");
    return STATUS_OK;
}

/* A name that is at hand goes first, to save a download. A failure names the best. */
static enum status get_weights(struct hub *hub, const char *const *names, struct wanted *wanted,
                               struct error *err)
{
    const char *const *first = names;
    while (*first && !path_exists(at_hand(hub, *first).text))
        first++;
    first = *first ? first : names;
    *wanted = (struct wanted){*first, hub->request.sha256};
    enum status status = get(hub, wanted, err);
    struct error earliest = *err;
    for (const char *const *name = names; *name && wanted->is_absent; name++) {
        if (name == first)
            continue;
        *wanted = (struct wanted){*name, hub->request.sha256};
        status = get(hub, wanted, err);
    }
    if (wanted->is_absent)
        *err = earliest;
    return status;
}

/* `places` has a line for each shard, and then one for the index, which so comes last. */
static enum status link_together(const struct shards *shards, const char *index, char *places,
                                 const char *folder, struct error *err)
{
    TRY(durable_make_folder(folder, err));
    for (const char *const *name = shards->names; places; name++) {
        struct path link = path_join(folder, *name ? *name : index);
        if (symlink(path_resolve(NULL, strsep(&places, "\n")).text, link.text) != 0 &&
            errno != EEXIST)
            return error_system(err, ERR_IO, "%s: cannot link", link.text);
    }
    return STATUS_OK;
}

static enum status get_each_shard(struct hub *hub, const struct shards *shards,
                                  struct wanted *index, struct text *places, struct error *err)
{
    const struct path commit = hub->commit;
    int folder = (int)(path_name(index->name) - index->name);
    bool is_snapshot =
        string_equal(index->place.text, in_library(hub, "snapshots", index->name).text);
    for (const char *const *name = shards->names; *name; name++) {
        struct path whole = path_format("%.*s%s", folder, index->name, *name);
        struct wanted shard = {whole.text};
        if (get(hub, &shard, err) != STATUS_OK)
            return shard.is_absent ? error_set(err, ERR_INPUT, "its shard %s is missing", *name)
                                   : err->status;
        if (!string_equal(hub->commit.text, commit.text) && !hub->stops_asking &&
            is_commit(commit.text))
            return error_set(err, ERR_IO, "it changed while its shards were fetched; try again");
        is_snapshot &=
            string_equal(shard.place.text, in_library(hub, "snapshots", whole.text).text);
        text_add_item(places, "\n", shard.place.text);
    }
    text_add_item(places, "\n", index->place.text);
    index->is_download = !is_snapshot;
    return text_check(places, err);
}

/* Where the hub cannot say that the shards at hand belong together, the last that did are taken. */
static enum status get_shards(struct hub *hub, struct wanted *index, struct error *err)
{
    struct path set = path_format("%s.shards", index->name),
                last = hub_read_word(own_ref(hub, set.text).text);
    struct path whole =
        path_join(own_place(hub, index->name, last.text).text, path_name(index->name));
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
        last = path_format("shards-%016" PRIx64, hash_of_string(text_string(&places)));
        whole = path_join(own_place(hub, index->name, last.text).text, path_name(index->name));
        status = link_together(&shards, path_name(index->name), places.data,
                               path_folder(whole.text).text, err);
        if (status == STATUS_OK)
            save_ref(hub, set.text, last.text);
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
        wanted->place = at_hand(hub, *names);
        if (!download_has_hash(wanted->place.text, hash))
            wanted->place = find_in_library(hub, *names, hash);
        if (!*wanted->place.text)
            wanted->place = download_find(url_of(hub, *names).text, hash);
        wanted->is_download = !is_in_library(hub, wanted->place.text);
        hub->stops_asking = *wanted->place.text;
    }
    return hub->stops_asking;
}

/* An empty one stands for one that the repository lacks, so that it is not missed when offline. */
static enum status note_absence(const struct hub *hub, const char *name, struct error *err)
{
    static const char version[] = "none";
    struct path place = own_place(hub, name, version);
    struct durable_file file;
    if (!path_exists(place.text)) {
        TRY(durable_make_folder(path_folder(place.text).text, err));
        TRY(durable_begin_shared(&file, place.text, err));
        durable_write(&file, "{}", 2);
        TRY(durable_commit(&file, err));
    }
    save_ref(hub, name, version);
    return STATUS_OK;
}

/* The library's cache often has weights alone, and a machine with no network must not be held up.
 */
static enum status get_config(struct hub *hub, const char *name, bool is_optional,
                              struct fetched_config *fetched, struct error *err)
{
    struct wanted config = {name, .is_optional = is_optional};
    if (path_exists(in_library(hub, ".no_exist", name).text))
        return STATUS_OK;
    enum status status = get(hub, &config, err);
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
    cJSON *config = NULL;
    json_read_file(path, HUB_LARGEST_CONFIG, JSON_RELAXED, &config, &(struct error){0});
    bool is = json_member(config, "model_type") && !json_member(config, "architecture");
    cJSON_Delete(config);
    return is;
}

static enum status fetch_both(struct hub *hub, const char *rest, struct fetched *fetched,
                              struct error *err)
{
    TRY(hub_settings_read(rest, &hub->settings, err));
    hub->commit = hub_read_word(library_ref(hub).text);
    if (!*hub->commit.text)
        hub->commit = hub->settings.revision;
    const char *const named[] = {hub->settings.file.text, NULL};
    const char *const *names = **named ? named : hub_weight_names;
    struct wanted weights = {0};
    if (!find_pinned(hub, names, &weights)) {
        TRY(get_weights(hub, names, &weights, err));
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
