#include "fetch/fetch.h"

#include <unistd.h>

#include <string.h>

#include "base/address.h"
#include "base/file.h"
#include "base/strings.h"
#include "fetch/download.h"
#include "fetch/sha256.h"
#include "fetch/shards.h"

/* Some ways of copying a run leave its links behind. */
static enum status find_last_step(const char *checkpoints, struct path *found, struct error *err)
{
    struct listing listing;
    enum status status = listing_read(checkpoints, &listing, err);
    for (size_t i = 0; i < listing.count; i++)
        if (string_after(listing.entries[i].name, "step-"))
            *found = path_join(checkpoints, listing.entries[i].name);
    listing_free(&listing);
    return status;
}

static const char *why_no_weights(const char *folder)
{
    if (path_exists(path_join(folder, "adapter_config.json").text))
        return "it holds only PEFT's adapters; merge them into their model, and save that";
    if (path_exists(path_join(folder, HUB_CONFIG).text))
        return "it has a config.json, but neither model.safetensors nor an index of shards, "
               "model.safetensors.index.json";
    return "a folder, but neither a run nor one that holds model.safetensors";
}

/* A run's folder means its best checkpoint, else its latest; a study's, its best run; and a hub's,
 * the weights in it. */
static enum status look_inside(const char *folder, struct path *found, struct error *err)
{
    static const char *const links[] = {"best.safetensors", "latest.safetensors", NULL};
    bool is_study = path_exists(path_join(folder, "journal.jsonl").text);
    struct path best = {""};
    if (is_study && readlink(path_join(folder, "best").text, best.text, sizeof best.text - 1) < 0)
        best = path_format("best"); /* a copy may have a folder in place of the link */
    struct path checkpoints = path_join(path_join(folder, best.text).text, "checkpoints");
    bool is_run = path_is_folder(checkpoints.text);
    if (is_study && !is_run && !string_equal(best.text, "best"))
        return error_set(err, ERR_INPUT, "%s: its best run, %s, is missing", folder, best.text);
    if (is_study && !is_run)
        return error_set(err, ERR_INPUT, "%s: this study has no best run yet", folder);
    for (const char *const *name = is_run ? links : hub_weight_names; *name; name++) {
        *found = path_join(is_run ? checkpoints.text : folder, *name);
        if (path_exists(found->text))
            return STATUS_OK;
    }
    *found = (struct path){""};
    if (is_run)
        TRY(find_last_step(checkpoints.text, found, err));
    if (*found->text)
        return STATUS_OK;
    return error_set(err, ERR_INPUT, "%s: %s", folder,
                     is_run ? "this run has no checkpoint yet" : why_no_weights(folder));
}

static struct fetched_config find_beside(const char *weights, const char *name)
{
    struct path path = path_join(path_folder(weights).text, name);
    bool is_its = string_index(hub_weight_names, path_name(weights)) >= 0 && path_exists(path.text);
    return (struct fetched_config){is_its ? path : (struct path){""}};
}

static enum status fetch_local(struct fetch_request request, const char *path,
                               struct fetched *fetched, struct error *err)
{
    fetched->file = path_format("%s", path);
    if (path_is_folder(path))
        TRY(look_inside(path, &fetched->file, err));
    fetched->config = find_beside(fetched->file.text, HUB_CONFIG);
    fetched->processor = find_beside(fetched->file.text, HUB_PROCESSOR);
    return request.sha256 ? sha256_check_file(fetched->file.text, request.sha256, err) : STATUS_OK;
}

static enum status fetch_file_url(struct fetch_request request, const char *rest,
                                  struct fetched *fetched, struct error *err)
{
    return fetch_local(request, address_local_path(rest).text, fetched, err);
}

static enum status find_again(struct fetch_request request, struct fetched *fetched,
                              struct error *err)
{
    if (!request.hash)
        return error_set(err, ERR_INPUT,
                         "*** stands for a password or a signature that was not recorded; give the "
                         "whole address");
    fetched->file = download_find(request.location, request.hash);
    if (!*fetched->file.text)
        return error_set(err, ERR_INPUT,
                         "its password or signature was not recorded, and the file, of hash %s, is "
                         "not in this machine's cache; put it there with `stoker inspect "
                         "'ADDRESS'`, giving the whole address, and try again",
                         request.hash);
    return request.sha256 ? sha256_check_file(fetched->file.text, request.sha256, err) : STATUS_OK;
}

static enum status fetch_web(struct fetch_request request, const char *rest,
                             struct fetched *fetched, struct error *err)
{
    (void)rest;
    if (shards_is_index(address_for_logs(request.location).text))
        return error_set(err, ERR_INPUT, "%s: shards are taken only from hf:// or from a folder",
                         address_for_logs(request.location).text);
    struct download download = {request.location, request.sha256, .tries_once = request.tries_once,
                                request.progress};
    *fetched = (struct fetched){download_place(request.location), .is_download = true};
    enum status status = address_lacks_secrets(request.location) ? find_again(request, fetched, err)
                                                                 : download_get(&download, err);
    return status == STATUS_OK ? STATUS_OK
                               : error_prefix(err, "%s", address_for_logs(request.location).text);
}

/* The longest prefix wins. An experiment has put its own `paths` in place before this. */
static const struct handler {
    const char *prefix;
    enum status (*fetch)(struct fetch_request request, const char *rest, struct fetched *fetched,
                         struct error *err);
} handlers[] = {
    {"", fetch_local},       {"file://", fetch_file_url}, {"http://", fetch_web},
    {"https://", fetch_web}, {"hf://", hub_fetch},
};

static const struct handler *handler_of(const char *location)
{
    const struct handler *best = handlers;
    for (const struct handler *handler = handlers; handler < handlers + COUNT_OF(handlers);
         handler++)
        if (string_after(location, handler->prefix) &&
            strlen(handler->prefix) > strlen(best->prefix))
            best = handler;
    return best;
}

bool fetch_is_cached(const char *url)
{
    return path_exists(download_place(url).text);
}

enum status fetch(struct fetch_request request, struct fetched *fetched, struct error *err)
{
    const struct handler *handler = handler_of(request.location);
    *fetched = (struct fetched){0};
    if (!*handler->prefix && path_is_url(request.location))
        return error_set(err, ERR_INPUT,
                         "%s: its prefix is not file://, http://, https:// or hf://, nor one of "
                         "the experiment's `paths`",
                         address_for_logs(request.location).text);
    TRY(handler->fetch(request, request.location + strlen(handler->prefix), fetched, err));
    if (request.sha256 && shards_is_index(fetched->file.text))
        return error_set(err, ERR_INPUT,
                         "%s: sha256= checks only one file, and these weights are in several; on a "
                         "hub, name a commit instead",
                         address_for_logs(request.location).text);
    return STATUS_OK;
}
