#include "study/design.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/format.h"
#include "experiment/schema.h"
#include "experiment/secrets.h"
#include "study/report.h"

enum { USUAL_TRIALS = 30 };

/* Half of the settings pass each, so a study takes 31% of the steps that it would without. */
static const int rungs[DESIGN_MOST_RUNGS] = {12, 25, 50};

static enum status put_string(struct json *document, const char *key, const char *string,
                              struct error *err)
{
    struct text json = {0};
    json_put_string(&(struct json_writer){&json}, NULL, string);
    enum status status =
        json.failed ? error_memory(err) : schema_patch(document, key, json.data, err);
    text_free(&json);
    return status;
}

/* The name may have come from the file's, and --data may have moved the data. */
static enum status take_loaded(struct json *document, const struct experiment *loaded,
                               struct error *err)
{
    const struct data_spec *data = &loaded->data;
    const char *const keys[] = {"root", "path", media[data->medium].train_key, "val", "test"};
    const char *const paths[] = {data->root, data->path, data->splits[SPLIT_TRAIN],
                                 data->splits[SPLIT_VAL], data->splits[SPLIT_TEST]};
    for (int i = 0; i < COUNT_OF(keys); i++)
        if (paths[i])
            TRY(put_string(document, path_format("data.%s", keys[i]).text, paths[i], err));
    return put_string(document, "name", loaded->name, err);
}

static enum status read_space(struct space *space, struct json *scratch,
                              struct design_request request, struct error *err)
{
    const char *json = request.loaded->study.vary;
    struct json *vary = json_from(json ? json : "{}");
    enum status status =
        vary ? space_read(space, scratch, vary, path_folder(request.source).text, err)
             : error_memory(err);
    json_free(vary);
    if (status != STATUS_OK)
        return error_prefix(err, "%s: study.vary", request.source);
    for (int i = 0; i < request.varied_count; i++) {
        for (int earlier = 0; earlier < i; earlier++)
            if (string_equal(request.varied[earlier].key, request.varied[i].key))
                return error_set(err, ERR_INPUT, "--vary %s: it is given twice",
                                 request.varied[i].key);
        if (space_add(space, scratch, request.varied[i], err) != STATUS_OK)
            return error_prefix(err, "--vary");
    }
    return STATUS_OK;
}

static const char *find_range(const struct space *space)
{
    for (int i = 0; i < space->count; i++)
        if (!space->dimensions[i].choices)
            return space->dimensions[i].key;
    return NULL;
}

static enum status settle_search(const struct space *space, struct study_spec *spec,
                                 struct error *err)
{
    if (space->count == 0 && spec->seeds == 1)
        return error_set(err, ERR_INPUT,
                         "a study needs something to vary: give --vary KEY=A,B or --seeds N");
    if (spec->seeds > 1 && space_find(space, "seed") != UNSET)
        return error_set(err, ERR_INPUT, "vary the seed or give --seeds, but not both");
    if (spec->search == UNSET)
        spec->search = find_range(space) || spec->trials != UNSET ? STUDY_TPE : STUDY_GRID;
    if (spec->search == STUDY_GRID && find_range(space))
        return error_set(err, ERR_INPUT, "%s: a grid needs a list of values, not a range",
                         find_range(space));
    double wanted = spec->trials != UNSET        ? spec->trials
                    : spec->search == STUDY_GRID ? (double)INFINITY
                                                 : USUAL_TRIALS;
    wanted = fmin(wanted, space_size(space));
    if (wanted * spec->seeds > SPEC_MOST_STUDY_TRIALS)
        return error_set(err, ERR_INPUT, "that is %.15g trials, and a study may have at most %s",
                         wanted * spec->seeds, format_count(SPEC_MOST_STUDY_TRIALS).text);
    spec->trials = (int)wanted;
    return STATUS_OK;
}

static enum status put_study(struct json *document, const struct space *space,
                             struct study_spec spec, struct error *err)
{
    struct text vary = {0};
    TRY(settle_search(space, &spec, err));
    TRY(schema_patch(document, "study.search", study_search_names[spec.search], err));
    TRY(schema_patch(document, "study.trials", path_format("%d", spec.trials).text, err));
    space_write(space, &(struct json_writer){&vary});
    enum status status =
        vary.failed ? error_memory(err) : schema_patch(document, "study.vary", vary.data, err);
    text_free(&vary);
    return status;
}

static enum status write_document(struct study_design *design, struct json *document,
                                  struct design_request request, struct error *err)
{
    bool has_secrets = false;
    TRY(take_loaded(document, request.loaded, err));
    struct json *scratch = json_copy(document);
    enum status status =
        scratch ? read_space(&design->space, scratch, request, err) : error_memory(err);
    json_free(scratch);
    TRY(status);
    TRY(put_study(document, &design->space, request.loaded->study, err));
    TRY(secrets_hide_in_tree(document, &has_secrets, err));
    if (has_secrets)
        return error_set(err, ERR_INPUT,
                         "%s: an address in it has a password or a signature, which a study would "
                         "have to store for its trials; download that file, and give its path",
                         request.source);
    json_put_tree(&(struct json_writer){&design->json, .pretty = true}, NULL, document);
    text_add(&design->json, "\n");
    return text_check(&design->json, err);
}

enum status design_compose(struct study_design *design, struct design_request request,
                           struct error *err)
{
    struct json *document = NULL;
    *design = (struct study_design){0};
    enum status status = experiment_load_document(request.source, request.settings,
                                                  request.setting_count, &document, err);
    if (status == STATUS_OK)
        status = write_document(design, document, request, err);
    json_free(document);
    TRY(status);
    TRY(experiment_parse(design->json.data, design->json.length, request.source, NULL, NULL, 0,
                         &design->experiment, err));
    const char *fixes = request.loaded->data.fixes_text;
    if (fixes &&
        !(design->experiment->data.fixes_text = pool_string(design->experiment->pool, fixes)))
        return error_memory(err);
    const struct study_spec *spec = &design->experiment->study;
    design->seeds = spec->seeds;
    design->changes = report_count_changes(design->experiment);
    design->rung_count = spec->prune == STUDY_PRUNE_ASHA ? COUNT_OF(rungs) : 0;
    memcpy(design->rungs, rungs, sizeof rungs);
    return STATUS_OK;
}

enum status design_read(struct study_design *design, const char *path, struct error *err)
{
    struct experiment *loaded;
    *design = (struct study_design){0};
    TRY(experiment_load_with(path, NULL, 0, &loaded, err));
    enum status status = design_compose(design, (struct design_request){path, loaded}, err);
    experiment_free(loaded);
    return status;
}

void design_free(struct study_design *design)
{
    text_free(&design->json);
    experiment_free(design->experiment);
    space_free(&design->space);
    *design = (struct study_design){0};
}

int64_t design_seed_of(const struct study_design *design, const char *const *values, int repeat)
{
    int place = space_find(&design->space, "seed");
    int64_t seed = design->experiment->seed + repeat;
    if (place != UNSET)
        string_to_integer(values[place], &seed);
    return seed;
}

void design_settings_of(const struct study_design *design, const char *const *values, int repeat,
                        struct design_settings *settings)
{
    *settings = (struct design_settings){{{"study", "false"}}, 1};
    for (int i = 0; i < design->space.count; i++)
        settings->items[settings->count++] =
            (struct setting){design->space.dimensions[i].key, values[i]};
    string_format(settings->seed, sizeof settings->seed, "%" PRId64,
                  design_seed_of(design, values, repeat));
    if (repeat > 0)
        settings->items[settings->count++] = (struct setting){"seed", settings->seed};
}

enum status design_try(const struct study_design *design, const char *const *values,
                       struct experiment **out, struct error *err)
{
    struct design_settings settings;
    design_settings_of(design, values, design->seeds - 1, &settings);
    struct path origin = path_format("%s with %.300s", design->experiment->origin,
                                     space_setting_words(&design->space, values).text);
    TRY(experiment_parse(design->json.data, design->json.length,
                         design->space.count ? origin.text : design->experiment->origin, NULL,
                         settings.items, settings.count, out, err));
    if (space_find(&design->space, "data.fixes") == UNSET)
        (*out)->data.fixes_text = design->experiment->data.fixes_text;
    return STATUS_OK;
}

enum status design_check_same(const struct study_design *design, const struct study_design *begun,
                              struct error *err)
{
    struct experiment given = *design->experiment;
    struct text change = {0};
    given.study.jobs = begun->experiment->study.jobs;
    given.study.trials = MIN(given.study.trials, begun->experiment->study.trials);
    enum status status = experiment_find_change(&given, begun->experiment, &change, err);
    if (status == STATUS_OK && change.length > 0)
        status = error_set(err, ERR_INPUT,
                           "it holds another study: %.600s; undo that, or choose another --out",
                           change.data);
    text_free(&change);
    return status;
}
