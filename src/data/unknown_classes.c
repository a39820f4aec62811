/* Classes that the data has gained or lost since a run began, or that a model never had. */
#include <string.h>

#include "base/format.h"
#include "base/strings.h"
#include "data/formats/formats.h"
#include "data/opening.h"
#include "experiment/experiment.h"

enum { MOST_NAMED = 5, LETTERS_PER_SLIP = 4 };

struct known_classes dataset_known_classes(struct dataset_options options)
{
    const struct dataset_purpose *purpose = options.purpose;
    return purpose ? (struct known_classes){purpose->classes, purpose->class_count}
                   : (struct known_classes){options.spec->begun.classes.items,
                                            options.spec->begun.classes.count};
}

struct passage {
    struct dataset *dataset;
    struct dataset_options options;
    struct sieve *sieve;
    struct known_classes known;
    struct dictionary exact, unknown; /* to the known classes, and to those in `result` */
    struct unknown_classes result;
    struct pool pool;
};

static enum status learn_classes(struct passage *work, struct error *err)
{
    struct sieve *sieve = work->sieve;
    size_t most = 0;
    for (int i = 0; i < work->known.count; i++) {
        const char *name = work->known.names[i];
        const char *key = pool_string(&sieve->pool, spelling_key(sieve->spec, name).text);
        if (!key)
            return error_memory(err);
        if (dictionary_find(&sieve->known, key) < 0)
            TRY(dictionary_add(&sieve->known, key, i, err));
        if (dictionary_find(&work->exact, name) < 0)
            TRY(dictionary_add(&work->exact, name, i, err));
    }
    for (int kind = 0; kind < SPLIT_COUNT; kind++)
        most += work->dataset->sources[kind].class_count;
    work->result.items = pool_alloc(&work->dataset->pool, most, sizeof *work->result.items);
    return work->result.items ? STATUS_OK : error_memory(err);
}

static int find_known(const struct passage *work, const char *class)
{
    int known = dictionary_find(&work->exact, class);
    return known >= 0
               ? known
               : dictionary_find(&work->sieve->known, spelling_key(work->sieve->spec, class).text);
}

static enum status count_image(struct passage *work, const char *class, struct error *err)
{
    struct unknown_classes *result = &work->result;
    int place = dictionary_find(&work->unknown, class);
    if (place < 0) {
        place = result->count++;
        if (!(result->items[place].name = pool_string(&work->dataset->pool, class)))
            return error_memory(err);
        TRY(dictionary_add(&work->unknown, result->items[place].name, place, err));
    }
    result->items[place].images++;
    return STATUS_OK;
}

static enum status note_stranger(struct sieve *sieve, const char *path, struct error *err)
{
    if (dictionary_find(&sieve->strangers, path) >= 0)
        return STATUS_OK;
    path = pool_string(&sieve->pool, path);
    return path ? dictionary_add(&sieve->strangers, path, 0, err) : error_memory(err);
}

/* An image of several classes loses only the labels that are unknown, unless those are all. */
static enum status sift(struct passage *work, struct source *source, struct error *err)
{
    int *places = pool_alloc(&work->pool, source->class_count, sizeof *places);
    if (!places)
        return error_memory(err);
    for (int c = 0; c < (int)source->class_count; c++) {
        int known = find_known(work, source->classes[c]);
        places[c] = known < 0 ? UNSET : c;
        if (known >= 0 &&
            !(source->classes[c] = pool_string(&source->pool, work->known.names[known])))
            return error_memory(err);
    }
    size_t kept = 0;
    for (size_t i = 0; i < source->sample_count; i++) {
        struct sample *sample = &source->samples[i];
        int labels = 0, unknown = 0;
        for (int label; (label = sample_label(sample, labels)) != UNSET; labels++) {
            if (places[label] != UNSET)
                continue;
            unknown++;
            TRY(count_image(work, source->classes[label], err));
        }
        if (unknown > 0 && sample->name && !work->options.purpose)
            TRY(note_stranger(work->sieve, source_locate(source, sample).text, err));
        if (unknown > 0)
            sample_relabel(sample, places);
        if (unknown > 0 && unknown == labels)
            work->result.images++;
        else
            source_keep(source, i, &kept);
    }
    source->sample_count = kept;
    return STATUS_OK;
}

/* The known class that an unknown one is likely another name of, or NULL. */
static const char *find_meant(struct known_classes known, const char *name)
{
    struct path folded = spelling_fold(name);
    struct nearest nearest = {name};
    for (int i = 0; i < known.count; i++) {
        struct path other = spelling_fold(known.names[i]);
        if (string_equal(folded.text, other.text) || spelling_is_plural(folded.text, other.text) ||
            spelling_is_plural(other.text, folded.text))
            return known.names[i];
        nearest_offer(&nearest, known.names[i]);
    }
    /* Short names are near each other by chance, as frog and dog are; and so are numbered ones. */
    bool is_slip =
        LETTERS_PER_SLIP * (size_t)nearest.distance <= strlen(name) && !strpbrk(name, "0123456789");
    return is_slip ? nearest.best : NULL;
}

static struct path advise_merge(const char *from, const char *to)
{
    return path_format("--set %s",
                       path_for_shell(path_format("data.merge.%s=%s", from, to).text).text);
}

static struct path advise_fork(const struct data_spec *spec)
{
    bool has_one =
        spec->splits[SPLIT_TRAIN] && !spec->splits[SPLIT_VAL] && !spec->splits[SPLIT_TEST];
    struct path data = spec->path ? path_format("%s", spec->path)
                       : has_one  ? path_format("%s", spec->splits[SPLIT_TRAIN])
                                  : experiment_data_folder(spec);
    return path_format("stoker fork %s --data %s",
                       path_for_shell(spec->begun.run ? spec->begun.run : "RUN").text,
                       path_for_shell(path_from_here(data.text).text).text);
}

/* To go on would be to unlearn it, and to pick a best model by a score that leaves it out. */
static enum status refuse_gone(const struct passage *work, const char *class, struct error *err)
{
    struct nearest nearest = {class};
    for (int i = 0; i < work->result.count; i++)
        nearest_offer(&nearest, work->result.items[i].name);
    struct path renamed = nearest.best
                              ? path_format("; if it is now called \"%s\", add %s", nearest.best,
                                            advise_merge(nearest.best, class).text)
                              : (struct path){""};
    return error_set(
        err, ERR_INPUT,
        "the data's classes have changed: \"%s\" is gone. Put it back, or continue with "
        "`%s`%s",
        class, advise_fork(work->options.spec).text, renamed.text);
}

static enum status check_none_gone(struct passage *work, struct error *err)
{
    const struct source *train = &work->dataset->sources[SPLIT_TRAIN];
    bool *is_there = pool_alloc(&work->pool, (size_t)work->known.count, sizeof *is_there);
    if (!is_there)
        return error_memory(err);
    for (size_t c = 0; c < train->class_count; c++) {
        int known = find_known(work, train->classes[c]);
        if (known >= 0)
            is_there[known] = true;
    }
    for (int i = 0; i < work->known.count; i++)
        if (!is_there[find_known(work, work->known.names[i])])
            return refuse_gone(work, work->known.names[i], err);
    return STATUS_OK;
}

static enum status refuse_all(const struct passage *work, const struct source *source,
                              struct error *err)
{
    const char *name = work->result.items[0].name;
    struct nearest nearest = {name};
    for (int i = 0; i < work->known.count; i++)
        nearest_offer(&nearest, work->known.names[i]);
    return error_set(err, ERR_INPUT,
                     "%s: the model knows none of its classes, such as \"%s\", whose nearest is "
                     "\"%s\"; if those two are one, add %s",
                     source->path, name, nearest.best, advise_merge(name, nearest.best).text);
}

static enum status pass_over(struct passage *work, struct error *err)
{
    struct source *sources = work->dataset->sources;
    TRY(learn_classes(work, err));
    for (struct source *source = sources; source < sources + SPLIT_COUNT; source++) {
        TRY(sift(work, source, err));
        if (work->options.purpose && source->path && work->result.count > 0 &&
            !source_has_labels(source))
            return refuse_all(work, source, err);
        if (source->sample_count == 0 && source->kind != SPLIT_TRAIN)
            source_free(source);
    }
    return work->options.purpose ? STATUS_OK : check_none_gone(work, err);
}

enum status dataset_pass_over_unknown(struct dataset *dataset, struct dataset_options options,
                                      struct sieve *sieve, struct error *err)
{
    struct passage work = {dataset, options, sieve, dataset_known_classes(options)};
    if (work.known.count == 0 || dataset->labeling->is_open_set)
        return STATUS_OK;
    enum status status = pass_over(&work, err);
    if (work.result.count > dataset->unknown.count) /* a second reading finds few or none */
        dataset->unknown = work.result;
    dictionary_free(&work.exact);
    dictionary_free(&work.unknown);
    pool_free(&work.pool);
    return status;
}

void dataset_warn_of_unknown(struct dataset *dataset, struct dataset_options options)
{
    const struct unknown_classes *unknown = &dataset->unknown;
    const char *owner = options.purpose ? "model" : "run";
    for (int i = 0; i < MIN(unknown->count, MOST_NAMED); i++) {
        const char *name = unknown->items[i].name;
        const char *meant = find_meant(dataset_known_classes(options), name);
        text_add_line(
            &dataset->warnings, "the %s does not know the class \"%s\", so %s %s", owner, name,
            dataset->labeling->is_exclusive ? "it leaves out its" : "it ignores that label on",
            format_plural(unknown->items[i].images, "image").text);
        if (meant)
            text_add_line(&dataset->warnings, "  if that is \"%s\", %s %s", meant,
                          options.purpose ? "add" : "give the fork",
                          advise_merge(name, meant).text);
    }
    if (unknown->count > MOST_NAMED)
        text_add_line(
            &dataset->warnings, "nor does it know %s",
            format_phrase(unknown->count - MOST_NAMED, "more class", "more classes").text);
    if (unknown->count > 0 && !options.purpose)
        text_add_line(&dataset->warnings, "to learn the new %s too: %s",
                      unknown->count == 1 ? "class" : "classes", advise_fork(options.spec).text);
}

void dataset_write_unknown(const struct dataset *dataset, struct json_writer *writer)
{
    if (dataset->unknown.count == 0)
        return;
    json_put_integer(writer, "left_out", dataset->unknown.images);
    json_begin_object(writer, "unknown_classes");
    for (int i = 0; i < dataset->unknown.count; i++)
        json_put_integer(writer, dataset->unknown.items[i].name, dataset->unknown.items[i].images);
    json_end_object(writer);
}
