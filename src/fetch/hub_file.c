#include "fetch/hub_file.h"

#include <string.h>
#include <unistd.h>

#include "base/address.h"
#include "base/durable.h"
#include "base/file.h"
#include "base/strings.h"
#include "fetch/download.h"
#include "fetch/sha256.h"

enum { COMMIT_DIGITS = 40, USUAL_ASKING_SECONDS = 10 };

struct path hub_url_of(const struct hub *hub, const char *name)
{
    return path_format("%s/resolve/%s/%s", hub->settings.repository.text,
                       http_escape(hub->settings.revision.text, "%/ #?").text,
                       http_escape(name, " #").text);
}

struct path hub_in_library(const struct hub *hub, const char *shelf, const char *name)
{
    return path_format("%s/%s/%s/%s", hub->settings.library.text, shelf, hub->commit.text, name);
}

struct path hub_library_ref(const struct hub *hub)
{
    return path_format("%s/refs/%s", hub->settings.library.text, hub->settings.revision.text);
}

struct path hub_own_place(const struct hub *hub, const char *name, const char *version)
{
    return download_place(
        path_format("%s%s%s", hub_url_of(hub, name).text, *version ? "#" : "", version).text);
}

struct path hub_own_ref(const struct hub *hub, const char *name)
{
    return path_format("%s.ref", hub_own_place(hub, name, "").text);
}

bool hub_is_in_library(const struct hub *hub, const char *path)
{
    return string_after(path, path_join(hub->settings.library.text, "").text) != NULL;
}

struct path hub_at_hand(const struct hub *hub, const char *name)
{
    struct path ref = hub_own_ref(hub, name), theirs = hub_in_library(hub, "snapshots", name);
    struct path ours = hub_own_place(hub, name, hub_read_word(ref.text).text);
    bool ours_is_newer = path_exists(ours.text) &&
                         file_modified(ref.text) > file_modified(hub_library_ref(hub).text);
    return path_exists(theirs.text) && !ours_is_newer ? theirs : ours;
}

void hub_save_ref(const struct hub *hub, const char *name, const char *version)
{
    struct path ref = hub_own_ref(hub, name);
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

bool hub_is_commit(const char *revision)
{
    return strlen(revision) == COMMIT_DIGITS && is_hexadecimal(revision);
}

/* Puts the hub's own reason, if it gave one, to a failed request. */
static enum status explain(const struct hub *hub, const struct download *download,
                           struct wanted *wanted, struct error *err)
{
    const struct hub_settings *settings = &hub->settings;
    const char *reason = download->hub.error;
    const char *token =
        *settings->token.text ? "HF_TOKEN does not give access to it" : settings->no_token;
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
    struct path snapshot = hub_in_library(hub, "snapshots", wanted->name);
    struct path blob = path_format("%s/blobs/%s", hub->settings.library.text, says->etag);
    if (is_hexadecimal(says->commit) && path_exists(snapshot.text))
        wanted->place = snapshot;
    else if (is_hexadecimal(says->etag) && path_exists(blob.text))
        wanted->place = blob;
    else if (*version->text)
        wanted->place = hub_own_place(hub, wanted->name, version->text);
    return STATUS_OK;
}

enum status hub_get(struct hub *hub, struct wanted *wanted, struct error *err)
{
    const struct hub_settings *settings = &hub->settings;
    struct path url = hub_url_of(hub, wanted->name), version = {""};
    struct download download = {
        url.text, wanted->sha256, *settings->token.text ? settings->token.text : NULL,
        wanted->is_optional || hub->request.tries_once, hub->request.progress};
    wanted->place = hub_at_hand(hub, wanted->name);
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
                        : hub_is_commit(settings->revision.text));
    if (!settings->offline && !hub->stops_asking && !is_settled)
        TRY(ask(hub, download, wanted, &version, err));

    wanted->is_download = !hub_is_in_library(hub, wanted->place.text);
    download.place = wanted->place.text;
    if (is_settled || (hub->request.only_asks && !path_exists(download.place)))
        return STATUS_OK;
    if (wanted->is_download && !settings->offline) {
        if (download_get(&download, err) != STATUS_OK)
            return explain(hub, &download, wanted, err);
    } else if (wanted->sha256) {
        TRY(sha256_check_file(wanted->place.text, wanted->sha256, err));
    }
    if (*version.text)
        hub_save_ref(hub, wanted->name, wanted->is_download ? version.text : "");
    return STATUS_OK;
}
