#include "experiment/experiment.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "experiment/migrate.h"
#include "experiment/rules.h"
#include "experiment/schema.h"
#include "experiment/shipped.h"

enum { LARGEST_FILE = 4000000 };

static const char *const peer_keys[] = {"model", "loss", "optimizer", "schedule"};

/* Leaves open each section of a peer that is the main model's, so that it follows a change. */
static void reopen_peers(struct json *document)
{
    for (struct json *peer = json_member(document, "aux_models")->child; peer; peer = peer->next)
        for (int i = 0; i < COUNT_OF(peer_keys); i++)
            if (json_equal(json_member(peer, peer_keys[i]), json_member(document, peer_keys[i])))
                json_remove(peer, peer_keys[i]);
}

/* Gives each peer the main model's sections for those that it leaves open. */
static enum status complete_peers(struct json *document, struct error *err)
{
    const char *const *keys = peer_keys;
    const struct json *peers = json_member(document, "aux_models");
    for (struct json *peer = json_is(peers, JSON_ARRAY) ? peers->child : NULL;
         json_is(peer, JSON_OBJECT); peer = peer->next) {
        for (int i = 0; i < COUNT_OF(peer_keys); i++) {
            const struct field *field;
            const struct json *own = json_member(peer, keys[i]),
                              *given = json_member(document, keys[i]);
            TRY(schema_find_field(&experiment_section, NULL, keys[i], &field, err));
            if ((own && !json_is(own, JSON_NULL)) || (!given && !field->fallback))
                continue;
            struct json *copy = given ? json_copy(given) : json_from(field->fallback);
            json_remove(peer, keys[i]);
            if (!json_attach(peer, keys[i], copy)) {
                json_free(copy);
                return error_memory(err);
            }
        }
    }
    return STATUS_OK;
}

enum status experiment_patch(struct json *document, struct setting setting,
                             const struct field **field, const struct json **stored,
                             struct error *err)
{
    if (string_after(setting.key, "aux_models."))
        TRY(complete_peers(document, err));
    return schema_patch_typed(document, setting.key, setting.value, field, stored, err);
}

/* `experiment` is zeroed but for its origin and pool. */
static enum status decode(const struct json *document, const char *folder,
                          struct experiment *experiment, struct error *err)
{
    TRY(schema_read(document, folder, experiment, err));
    return rules_apply(experiment, err);
}

static enum status decode_with(struct json *document, const char *folder,
                               const struct setting *settings, int setting_count,
                               struct experiment *experiment, struct error *err)
{
    if (!json_is(document, JSON_OBJECT))
        return error_set(err, ERR_INPUT, "an experiment is a JSON object, { ... }");
    double version = json_number(document, "version", EXPERIMENT_VERSION);
    if (version > EXPERIMENT_VERSION)
        return error_set(err, ERR_VERSION, "version: format %g needs a newer Stoker; this reads %d",
                         version, EXPERIMENT_VERSION);
    for (int i = 0; i < setting_count; i++)
        TRY(experiment_patch(document, settings[i], &(const struct field *){0},
                             &(const struct json *){0}, err));
    TRY(complete_peers(document, err));
    return decode(document, folder, experiment, err);
}

static enum status parse(const char *json, size_t length, bool is_stored, const char *origin,
                         const char *folder, const struct setting *settings, int setting_count,
                         struct experiment **out, struct error *err)
{
    struct experiment *experiment = calloc(1, sizeof *experiment);
    struct json *document = NULL;
    enum status status = STATUS_OK;
    if (!experiment || !(experiment->pool = calloc(1, sizeof *experiment->pool)) ||
        !(experiment->origin = pool_string(experiment->pool, origin)))
        status = error_memory(err);
    else if (json_parse(json, length, JSON_RELAXED, &document, err) != STATUS_OK ||
             (is_stored && migrate_stored(document, err) != STATUS_OK))
        status = error_prefix(err, "%s", origin);
    else if (decode_with(document, folder, settings, setting_count, experiment, err) != STATUS_OK)
        status = error_prefix(err, "%s%s", origin, setting_count ? " (with --set)" : "");
    json_free(document);
    if (status != STATUS_OK)
        experiment_free(experiment);
    *out = status == STATUS_OK ? experiment : NULL;
    return status;
}

enum status experiment_parse(const char *json, size_t length, const char *origin,
                             const char *folder, const struct setting *settings, int setting_count,
                             struct experiment **out, struct error *err)
{
    return parse(json, length, false, origin, folder, settings, setting_count, out, err);
}

enum status experiment_parse_stored(const char *json, size_t length, const char *origin,
                                    const char *folder, const struct setting *settings,
                                    int setting_count, struct experiment **out, struct error *err)
{
    return parse(json, length, true, origin, folder, settings, setting_count, out, err);
}

static bool is_bare_name(const char *source)
{
    return !strpbrk(source, "/.") && (!path_exists(source) || path_is_folder(source));
}

const char *shipped_find(const char *name)
{
    const struct shipped_experiment *shipped = shipped_experiments;
    while (shipped->name && !string_equal(shipped->name, name))
        shipped++;
    return is_bare_name(name) ? shipped->json : NULL;
}

static enum status refuse_name(const char *name, struct error *err)
{
    struct text names = {0};
    for (const struct shipped_experiment *shipped = shipped_experiments; shipped->name; shipped++)
        text_add_item(&names, ", ", shipped->name);
    error_format(err, ERR_INPUT, "%s: not an experiment file, nor a shipped experiment (%s)", name,
                 text_string(&names));
    text_free(&names);
    return ERR_INPUT;
}

static enum status load(const char *path, bool is_stored, const struct setting *settings,
                        int setting_count, struct experiment **out, struct error *err)
{
    struct text contents = {0};
    *out = NULL;
    enum status status = file_read(path, LARGEST_FILE, &contents, err);
    if (status == STATUS_OK)
        status = parse(text_string(&contents), contents.length, is_stored, path,
                       path_folder(path).text, settings, setting_count, out, err);
    text_free(&contents);
    return status;
}

enum status experiment_load_with(const char *source, const struct setting *settings,
                                 int setting_count, struct experiment **out, struct error *err)
{
    *out = NULL;
    const char *json = shipped_find(source);
    if (json)
        return experiment_parse(json, strlen(json), source, NULL, settings, setting_count, out,
                                err);
    if (is_bare_name(source))
        return refuse_name(source, err);
    return load(source, migrate_is_stored(source), settings, setting_count, out, err);
}

enum status experiment_load_document(const char *source, const struct setting *settings,
                                     int setting_count, struct json **out, struct error *err)
{
    const char *json = shipped_find(source);
    TRY(json ? json_parse(json, strlen(json), JSON_RELAXED, out, err)
             : json_read_file(source, LARGEST_FILE, JSON_RELAXED, out, err));
    if (!json && migrate_is_stored(source))
        TRY(migrate_stored(*out, err));
    for (int i = 0; i < setting_count; i++)
        TRY(experiment_patch(*out, settings[i], &(const struct field *){0},
                             &(const struct json *){0}, err));
    return schema_resolve_paths(*out, json ? NULL : path_folder(source).text, err);
}

enum status experiment_load(const char *path, struct experiment **out, struct error *err)
{
    return load(path, true, NULL, 0, out, err);
}

void experiment_free(struct experiment *experiment)
{
    if (!experiment)
        return;
    if (experiment->pool)
        pool_free(experiment->pool);
    free(experiment->pool);
    free(experiment);
}

void experiment_write(const struct experiment *experiment, bool pretty, struct text *text)
{
    schema_write(experiment, &(struct json_writer){text, pretty});
    if (pretty)
        text_add(text, "\n");
}

static enum status to_document(const struct experiment *experiment, bool keeps_secrets,
                               struct json **out, struct error *err)
{
    struct text text = {0};
    (keeps_secrets ? schema_write_with_secrets : schema_write)(experiment,
                                                               &(struct json_writer){&text});
    *out = NULL;
    enum status status = text_check(&text, err);
    if (status == STATUS_OK)
        status = json_parse(text.data, text.length, JSON_STRICT, out, err);
    text_free(&text);
    return status;
}

enum status experiment_to_document(const struct experiment *experiment, struct json **out,
                                   struct error *err)
{
    return to_document(experiment, false, out, err);
}

static void add_key(void *list, const char *key)
{
    text_add_item(list, ", ", key);
}

struct key_search {
    const char *key;
    bool found;
};

static void match_key(void *context, const char *steerable)
{
    struct key_search *search = context;
    const char *rest = string_after(search->key, steerable);
    search->found |= rest && (*rest == '\0' || *rest == '.');
}

bool experiment_is_steerable(const char *key)
{
    const char *of_peer = string_after(key, "aux_models.");
    struct key_search search = {of_peer && strchr(of_peer, '.') ? strchr(of_peer, '.') + 1 : key};
    schema_each_steerable(match_key, &search);
    return search.found;
}

static enum status refuse_steering(const char *key, struct error *err)
{
    struct text keys = {0};
    schema_each_steerable(add_key, &keys);
    error_format(err, ERR_INPUT, "%s cannot change during a run; these can: %s", key,
                 text_string(&keys));
    text_free(&keys);
    return ERR_INPUT;
}

/* By way of a document, so that a change is judged exactly as a file is. The steering stays out of
 * it, or a long list would be copied again for each of its own entries. */
static enum status change(struct experiment *experiment, struct setting setting,
                          bool only_steerable, struct error *err)
{
    struct experiment before = *experiment;
    struct experiment after = {
        .steered_at = before.steered_at, .origin = before.origin, .pool = before.pool};
    before.steering.count = 0;
    struct json *document;

    TRY(to_document(&before, true, &document, err));
    if (!string_after(setting.key, "aux_models."))
        reopen_peers(document);
    enum status status = schema_patch(document, setting.key, setting.value, err);
    if (status == STATUS_OK)
        status = complete_peers(document, err);
    if (status == STATUS_OK && only_steerable && !experiment_is_steerable(setting.key))
        status = refuse_steering(setting.key, err);
    if (status == STATUS_OK)
        status = decode(document, NULL, &after, err);
    json_free(document);
    TRY(status);
    if (after.ema.enabled && !before.ema.enabled && only_steerable)
        return error_set(err, ERR_INPUT, "%s: this run has no EMA", setting.key);
    after.steering = experiment->steering;
    after.data.begun = experiment->data.begun;
    after.runtime.engines = experiment->runtime.engines;
    if (!string_equal(setting.key, "data.fixes") && !string_equal(setting.key, "data"))
        after.data.fixes_text = before.data.fixes_text;
    *experiment = after;
    return STATUS_OK;
}

enum status experiment_set(struct experiment *experiment, struct setting setting, struct error *err)
{
    return change(experiment, setting, false, err);
}

enum status experiment_steer(struct experiment *experiment, struct setting setting,
                             struct error *err)
{
    return change(experiment, setting, true, err);
}

enum status experiment_add_steering(struct experiment *experiment, int64_t step,
                                    const char *command, struct pool *pool, struct error *err)
{
    const struct field *field;
    TRY(schema_find_field(&experiment_section, NULL, "steering", &field, err));
    int count = experiment->steering.count;
    if (count >= field->most_items)
        return error_set(err, ERR_INPUT, "a run's settings can be changed at most %d times", count);

    struct steering_spec entry = {step, pool_string(experiment->pool, command)};
    struct steering_spec *entries = pool_alloc(pool, (size_t)count + 1, sizeof entry);
    if (!entry.command || !entries)
        return error_memory(err);
    int before = 0;
    for (int i = 0; i < count; i++) {
        bool later = experiment->steering.items[i].step > step;
        entries[i + later] = experiment->steering.items[i];
        before += !later;
    }
    entries[before] = entry;
    experiment->steering.items = entries;
    experiment->steering.count = count + 1;
    return STATUS_OK;
}

/* The deepest folder that holds every split. */
static struct path common_parent(const struct data_spec *data)
{
    struct path parent = path_folder(data->splits[SPLIT_TRAIN]);
    for (int split = 0; split < SPLIT_COUNT; split++)
        while (data->splits[split] && !string_equal(parent.text, path_folder(parent.text).text) &&
               !string_after(data->splits[split], path_join(parent.text, "").text))
            parent = path_folder(parent.text);
    return path_join(parent.text, "");
}

struct path experiment_data_folder(const struct data_spec *data)
{
    const char *whole = data->path ? data->path : data->root;
    if (!whole)
        return data->splits[SPLIT_TRAIN] ? path_folder(common_parent(data).text)
                                         : (struct path){""};
    return path_is_folder(whole) ? path_format("%s", whole) : path_folder(whole);
}

enum status experiment_move_data(struct experiment *experiment, const char *path, struct error *err)
{
    struct data_spec *data = &experiment->data;
    const char *key = data->path || data->dataset == DATASET_SHAPES ? "data.path" : "data.root";
    if (!data->splits[SPLIT_TRAIN])
        return experiment_set(experiment, (struct setting){key, path}, err);
    if (!data->splits[SPLIT_VAL] && !data->splits[SPLIT_TEST])
        return experiment_set(
            experiment,
            (struct setting){path_format("data.%s", media[data->medium].train_key).text, path},
            err);
    size_t old_length = strlen(common_parent(data).text);
    TRY(rules_expand_data_path(experiment, &path, err));
    for (int split = 0; split < SPLIT_COUNT; split++) {
        if (!data->splits[split])
            continue;
        struct path moved = path_join(path, data->splits[split] + old_length);
        data->splits[split] = pool_string(experiment->pool, path_resolve(NULL, moved.text).text);
        if (!data->splits[split])
            return error_memory(err);
    }
    return STATUS_OK;
}
