#include "weights/pretrained.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/address.h"
#include "base/strings.h"
#include "fetch/fetch.h"
#include "fetch/shards.h"
#include "weights/frozen.h"
#include "weights/location.h"
#include "weights/sharded.h"

static size_t count_under(const struct tensor_file *file, const char *prefix)
{
    size_t count = 0;
    for (size_t i = 0; i < file->count; i++)
        count += string_after(file->tensors[i].name, prefix) != NULL;
    return count;
}

static bool has_entry(const struct tensor_file *file, const char *key)
{
    return count_under(file, path_format("%s.", key).text) > 0;
}

/* In timm's order, which has the averaged weights first. A flat file's layer that happens to be
 * called "model" is no entry. */
static const char *usual_key(const struct tensor_file *file)
{
    static const char *const keys[] = {"state_dict_ema", "model_ema", "state_dict", "model",
                                       "model_state_dict"};
    if (sealed_is_checkpoint(file))
        return string_equal(json_string(file->metadata, "variant", ""), "ema") ? "ema" : "model";
    for (int k = 0; k < COUNT_OF(keys); k++)
        for (size_t i = 0; i < file->count; i++)
            if (file->tensors[i].entry_length == strlen(keys[k]) &&
                string_after(file->tensors[i].name, keys[k]))
                return keys[k];
    return "";
}

static enum status refuse_key(const struct tensor_file *file, const char *key, struct error *err)
{
    struct text entries = {0};
    for (size_t i = 0; i < MIN(file->count, 5000) && entries.length < 300; i++) {
        const char *name = file->tensors[i].name;
        size_t length = strcspn(name, ".");
        size_t first = 0;
        while (strncmp(name, file->tensors[first].name, length + 1) != 0)
            first++;
        if (first == i)
            text_printf(&entries, "%s%.*s", i ? ", " : "", (int)length, name);
    }
    error_format(err, ERR_INPUT, "%s: it has no tensors under %s, only under %s", file->name, key,
                 text_string(&entries));
    text_free(&entries);
    return ERR_INPUT;
}

/* Beside the model that it wraps, torch's AveragedModel keeps a count. */
static size_t count_weights(const struct pretrained *pretrained)
{
    const struct tensor_file *file = &pretrained->file;
    size_t all = count_under(file, pretrained->prefix);
    size_t counts = count_under(file, path_format("%sn_averaged", pretrained->prefix).text);
    return all > counts ? all - counts : all;
}

/* DataParallel, torch.compile and the averagers each put a name of their own before every key. */
static bool strip_wrapper(struct pretrained *pretrained)
{
    static const char *const wrappers[] = {"module.", "_orig_mod."};
    for (int i = 0; i < COUNT_OF(wrappers); i++) {
        struct path longer = path_format("%s%s", pretrained->prefix, wrappers[i]);
        if (strlen(longer.text) < sizeof pretrained->prefix &&
            count_under(&pretrained->file, longer.text) == count_weights(pretrained)) {
            string_copy(pretrained->prefix, sizeof pretrained->prefix, longer.text);
            return true;
        }
    }
    return false;
}

static enum status choose_prefix(struct pretrained *pretrained, const char *key, struct error *err)
{
    const struct tensor_file *file = &pretrained->file;
    if (file->count == 0)
        return error_set(err, ERR_INPUT, "%s: it holds no tensors", file->name);
    string_format(pretrained->prefix, sizeof pretrained->prefix, "%s%s", key, *key ? "." : "");
    if (count_under(file, pretrained->prefix) == 0)
        return refuse_key(file, path_format("\"%s\"", key).text, err);
    for (bool stripped = true; stripped;)
        stripped = strip_wrapper(pretrained);
    return STATUS_OK;
}

static enum status open_checkpoint(struct tensor_file *file, const char *path, struct error *err)
{
    TRY(sealed_verify(file, err));
    TRY(frozen_open(file, path, err));
    return frozen_list_implied(file, err);
}

/* What proves to be no weights at all, such as an error page, must not stay in the cache. */
static enum status open_file(struct tensor_file *file, const struct fetched *fetched,
                             const char *location, struct error *err)
{
    struct path name = path_is_url(location) ? address_for_logs(location) : fetched->file;
    if (shards_is_index(fetched->file.text))
        return sharded_open(file, fetched->file.text, name.text, fetched->is_download, err);
    enum status status = tensor_file_open(file, fetched->file.text, name.text, err);
    if (status == STATUS_OK && sealed_is_checkpoint(file))
        status = open_checkpoint(file, fetched->file.text, err);
    if (status == STATUS_OK && fetched->is_download)
        status = tensor_file_check_members(file, err);
    if (status == ERR_INPUT && fetched->is_download)
        unlink(fetched->file.text);
    return status;
}

/* `*out` stays NULL if there is no such file. */
static enum status read_config(const struct fetched_config *config, struct json **out,
                               struct error *err)
{
    enum status status = *config->file.text ? json_read_file(config->file.text, HUB_LARGEST_CONFIG,
                                                             JSON_RELAXED, out, err)
                                            : STATUS_OK;
    if (status == ERR_INPUT && config->is_download)
        unlink(config->file.text);
    return status;
}

static enum status read_card(struct pretrained *pretrained, const struct fetched *fetched,
                             struct error *err)
{
    const char *peer = string_after(pretrained->prefix, "aux");
    int learner = peer && sealed_is_checkpoint(&pretrained->file) ? (int)strtol(peer, NULL, 10) : 0;
    TRY(card_from_file(&pretrained->card, &pretrained->file, learner, err));
    if (pretrained->card.experiment)
        return STATUS_OK;
    struct json *config = NULL, *processor = NULL;
    enum status status = read_config(&fetched->config, &config, err);
    if (status == STATUS_OK && json_member(config, "model_type"))
        status = read_config(&fetched->processor, &processor, err);
    if (status == STATUS_OK)
        status = card_from_config(&pretrained->card, config, processor, err);
    json_free(config);
    json_free(processor);
    return status;
}

/* The file that is being opened, and where it came from. */
struct opening {
    struct tensor_file *file;
    const struct location *location;
    struct fetch_request request;
    struct fetched fetched;
};

static enum status open_from(struct opening *opening, const char *where, struct error *err)
{
    tensor_file_close(opening->file);
    opening->request.location = where;
    TRY(fetch(opening->request, &opening->fetched, err));
    return open_file(opening->file, &opening->fetched, where, err);
}

/* The key is an entry's name if the file has such an entry, and the server's if that wants it. The
 * likelier reading is tried first. */
static enum status open_doubtful(struct opening *opening, struct error *err)
{
    const struct location *location = opening->location;
    const char *key = location->doubtful_key, *keyed = location->keyed_file.text;
    bool is_wordlike = location_key_is_wordlike(location);
    bool withholds_first =
        !fetch_is_cached(keyed) && (is_wordlike || fetch_is_cached(location->file.text));
    if (withholds_first) {
        enum status status = open_from(opening, location->file.text, err);
        if (status == ERR_CANCELLED || (status == STATUS_OK && has_entry(opening->file, key)))
            return status;
        if (status == STATUS_OK && is_wordlike) {
            refuse_key(opening->file, "the name that key= gives", err);
            return error_set(err, ERR_INPUT,
                             "%s; if that key is meant for the server, end the address with #key=",
                             path_format("%s", err->message).text);
        }
    }
    enum status status = open_from(opening, keyed, err);
    if (status != ERR_INPUT || withholds_first)
        return status;
    /* A pair that a signature does not cover may spoil it. */
    bool is_entry = open_from(opening, location->file.text, &(struct error){0}) == STATUS_OK &&
                    has_entry(opening->file, key);
    return is_entry ? STATUS_OK : status;
}

/* `*key` is what the location names, or NULL. */
static enum status open_located(struct opening *opening, const char **key, struct error *err)
{
    const struct location *location = opening->location;
    const char *doubtful = location->doubtful_key;
    *key = location->key;
    if (!doubtful || address_lacks_secrets(location->keyed_file.text))
        TRY(open_from(opening, location->keyed_file.text, err));
    else
        TRY(open_doubtful(opening, err));
    if (doubtful && has_entry(opening->file, doubtful))
        *key = doubtful;
    return STATUS_OK;
}

static enum status hash_whole(const struct tensor_file *file, const char *path,
                              struct hash_text *out, struct error *err)
{
    if (file->shard_count > 0)
        return shards_hash(path, out, err);
    struct hash hash;
    hash_begin(&hash);
    TRY(tensor_file_hash(file, 0, file->bytes, &hash, err));
    *out = hash_end(&hash);
    return STATUS_OK;
}

enum status pretrained_open(struct pretrained *pretrained, const char *address, const char *key,
                            const struct progress *progress, struct error *err)
{
    struct tensor_file *file = &pretrained->file;
    struct location location;
    *pretrained = (struct pretrained){0};
    if (location_parse(address, &location, err) != STATUS_OK)
        return error_prefix(err, "%s", address_for_logs(location.file.text).text);
    struct opening opening = {
        file, &location, {NULL, location.sha256, progress, .hash = location.address.hash}};
    const char *named;
    TRY(open_located(&opening, &named, err));
    pretrained->uses_heuristics = location.uses_heuristics;
    pretrained->is_partial = location.is_partial;
    TRY(choose_prefix(pretrained, key ? key : named ? named : usual_key(file), err));
    TRY(read_card(pretrained, &opening.fetched, err));
    if (pretrained->card.guesses_data)
        progress_note(progress,
                      "%s has no " HUB_PROCESSOR
                      ", so its images are taken to be prepared as is usual for its type",
                      file->name);

    TRY(hash_whole(file, opening.fetched.file.text, &pretrained->hash, err));
    const char *entry = named && named == location.doubtful_key ? named : location.address.key;
    pretrained->pinned =
        pool_string(&file->pool, address_pinned(address, entry, pretrained->hash.text).text);
    return pretrained->pinned ? STATUS_OK : error_memory(err);
}

void pretrained_close(struct pretrained *pretrained)
{
    tensor_file_close(&pretrained->file);
    card_free(&pretrained->card);
    *pretrained = (struct pretrained){0};
}
