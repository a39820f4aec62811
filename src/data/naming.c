/* What images are called in an audit and in a table of fixes, and which row is about which. */
#include <string.h>

#include "base/format.h"
#include "base/strings.h"
#include "base/unicode.h"
#include "data/formats/formats.h"
#include "data/opening.h"
#include "experiment/experiment.h"

static struct path locate(const struct source *source, const struct sample *sample)
{
    return path_resolve(NULL, source_locate(source, sample).text);
}

/* A file that a table gives by its whole path does not move with the data, unless it is in it. */
struct path dataset_image_name(const struct dataset *dataset, const struct source *source,
                               const struct sample *sample)
{
    if (!sample->name)
        return path_format("%s/%d", split_names[source->kind], sample_number(sample));
    struct path whole = locate(source, sample);
    if (!dataset->home || *whole.text != '/')
        return whole;
    struct path name = source_relate(dataset->home, whole.text);
    return *sample->name == '/' && string_after(name.text, "../")
               ? whole
               : path_join(dataset->home_name, name.text);
}

static bool is_ascii(const char *name)
{
    while (*name && !(*name & 0x80))
        name++;
    return !*name;
}

enum { SPELLING_TRACKLET = 4, SPELLINGS };

/* A row may give a file's whole path, as predictions do, or spell its accents as another system
 * does. One for a tracklet is for each frame that has none of its own. */
static void find_rows(const struct dataset *dataset, const struct fixes *fixes,
                      const struct source *source, const struct sample *sample,
                      const struct fix *rows[SPELLINGS])
{
    struct path name = dataset_image_name(dataset, source, sample);
    rows[0] = fixes_find(fixes, name.text);
    bool has_accents = !rows[0] && !is_ascii(name.text);
    rows[1] =
        has_accents ? fixes_find(fixes, unicode_normalise(name.text, UNICODE_COMPOSED).text) : NULL;
    rows[2] = has_accents ? fixes_find(fixes, unicode_normalise(name.text, UNICODE_DECOMPOSED).text)
                          : NULL;
    rows[3] = sample->name ? fixes_find(fixes, source_locate(source, sample).text) : NULL;
    rows[SPELLING_TRACKLET] =
        source->sightings ? fixes_find(fixes, path_folder(name.text).text) : NULL;
}

const struct fix *dataset_find_fix(const struct dataset *dataset, const struct fixes *fixes,
                                   const struct source *source, const struct sample *sample)
{
    const struct fix *rows[SPELLINGS];
    find_rows(dataset, fixes, source, sample, rows);
    for (int i = 0; i < SPELLINGS; i++)
        if (rows[i])
            return rows[i];
    return NULL;
}

struct path dataset_row_name(const struct dataset *dataset, const struct fixes *fixes,
                             const struct source *source, const struct sample *sample)
{
    const struct fix *rows[SPELLINGS];
    find_rows(dataset, fixes, source, sample, rows);
    for (int i = 0; i < SPELLING_TRACKLET; i++)
        if (rows[i])
            return path_format("%s", rows[i]->file);
    return dataset_image_name(dataset, source, sample);
}

struct matching {
    struct dataset *dataset;
    const struct fixes *fixes;
    const struct fix ***rows; /* or NULL */
    bool *is_used;            /* by row */
    int used, unused, gone;
    const struct fix *first_gone;
};

static enum status choose_row(struct matching *work, const struct source *source,
                              const struct sample *sample, const struct fix **chosen,
                              struct error *err)
{
    const struct fix *rows[SPELLINGS];
    find_rows(work->dataset, work->fixes, source, sample, rows);
    *chosen = NULL;
    for (int i = 0; i < SPELLINGS; i++) {
        if (!rows[i])
            continue;
        if (*chosen && i != SPELLING_TRACKLET && !fixes_agree(*chosen, rows[i]))
            return error_set(err, ERR_INPUT,
                             "line %zu: it disagrees with line %zu about %s; delete one of them",
                             rows[i]->line, (*chosen)->line, rows[i]->file);
        work->used += !work->is_used[rows[i] - work->fixes->items];
        work->is_used[rows[i] - work->fixes->items] = true;
        *chosen = *chosen ? *chosen : rows[i];
    }
    return STATUS_OK;
}

static void count_strays(struct matching *work)
{
    const struct dataset *dataset = work->dataset;
    work->unused = work->gone = 0;
    for (size_t i = 0; i < work->fixes->count; i++) {
        const struct fix *row = &work->fixes->items[i];
        if (work->is_used[i])
            continue;
        struct path path =
            path_join(*row->file == '/' || !dataset->home ? "" : dataset->home, row->file);
        if (dataset->home && path_exists(path.text) && !path_is_folder(path.text))
            work->unused++;
        else if (work->gone++ == 0)
            work->first_gone = row;
    }
}

static enum status match_from(struct matching *work, const char *home, const char *home_name,
                              struct error *err)
{
    struct dataset *dataset = work->dataset;
    dataset->home = *home ? pool_string(&dataset->pool, home) : NULL;
    dataset->home_name = pool_string(&dataset->pool, home_name);
    if ((*home && !dataset->home) || !dataset->home_name)
        return error_memory(err);
    for (int kind = 0; kind < SPLIT_COUNT && work->fixes->count > 0; kind++) {
        const struct source *source = &dataset->sources[kind];
        for (size_t i = 0; i < source->sample_count; i++)
            TRY(choose_row(work, source, &source->samples[i],
                           work->rows ? &work->rows[kind][i] : &(const struct fix *){NULL}, err));
    }
    count_strays(work);
    return STATUS_OK;
}

/* The folder with which every row begins, unless that is another split's; or else empty. */
static struct path find_shared_folder(const struct fixes *fixes)
{
    const char *first = fixes->items[0].file;
    struct path folder = path_format("%.*s", (int)strcspn(first, "/"), first);
    bool is_shared = !names_resemble_split(folder.text, SPLIT_VAL) &&
                     !names_resemble_split(folder.text, SPLIT_TEST);
    for (size_t i = 0; is_shared && i < fixes->count; i++)
        is_shared = string_after(fixes->items[i].file, path_format("%s/", folder.text).text);
    return is_shared ? folder : (struct path){""};
}

/* A table that does not fit may have been made for the folder around the data, or for its training
 * split alone; or that split, where it is the only one, may have had another name. */
static enum status match(struct matching *work, const struct data_spec *spec, struct error *err)
{
    const char *train = spec->splits[SPLIT_TRAIN];
    struct path home = experiment_data_folder(spec);
    TRY(match_from(work, home.text, "", err));
    if (work->fixes->count == 0 || work->used > 0 || !*home.text ||
        (work->unused > 0 && work->gone == 0))
        return STATUS_OK;
    TRY(match_from(work, path_folder(home.text).text, "", err));
    bool has_folder = train && path_is_folder(train);
    if (work->used == 0 && has_folder)
        TRY(match_from(work, train, "", err));
    if (work->used == 0 && has_folder && !spec->splits[SPLIT_VAL] && !spec->splits[SPLIT_TEST] &&
        !path_exists(path_join(home.text, find_shared_folder(work->fixes).text).text))
        TRY(match_from(work, train, find_shared_folder(work->fixes).text, err));
    return work->used > 0 ? STATUS_OK : match_from(work, home.text, "", err);
}

struct path dataset_name_any(const struct dataset *dataset)
{
    for (const struct source *source = dataset->sources; source < dataset->sources + SPLIT_COUNT;
         source++)
        if (source->sample_count > 0)
            return dataset_image_name(dataset, source, source->samples);
    return (struct path){""};
}

/* A run that has begun cannot change its table, and a model may be scored on a part of its data. */
enum status dataset_match_fixes(struct dataset *dataset, struct dataset_options options,
                                struct pool *pool, const struct fix **rows[SPLIT_COUNT],
                                struct error *err)
{
    struct matching work = {dataset, &dataset->fixes, rows,
                            pool_alloc(pool, dataset->fixes.count, sizeof *work.is_used)};
    for (int kind = 0; kind < SPLIT_COUNT && dataset->fixes.count > 0; kind++) {
        rows[kind] = pool_alloc(pool, dataset->sources[kind].sample_count, sizeof(void *));
        if (!rows[kind] || !work.is_used)
            return error_memory(err);
    }
    TRY(match(&work, options.spec, err));
    struct mending *mending = &dataset->mending;
    mending->unused = work.unused;
    mending->gone = work.gone;
    if (mending->gone == 0)
        return STATUS_OK;
    if (work.used == 0 && mending->unused == 0 && !options.has_begun && !options.saved_split &&
        !options.purpose)
        return error_set(err, ERR_INPUT,
                         "no row names an image of this data, so it is another data set's table: "
                         "line %zu has %.300s, and the images have such names as %.300s",
                         work.first_gone->line, work.first_gone->file,
                         dataset_name_any(dataset).text);
    text_add_line(&dataset->warnings, "%s: %s no image that is there, such as line %zu: %s",
                  mending->table, format_phrase(mending->gone, "row names", "rows name").text,
                  work.first_gone->line, work.first_gone->file);
    return STATUS_OK;
}

/* A table that is applied has settled the names, and has taken out the images that it drops. */
static enum status check_fit(struct matching *work, const struct data_spec *spec, struct error *err)
{
    const struct dataset *dataset = work->dataset;
    const struct fixes *fixes = work->fixes;
    for (size_t i = 0; i < fixes->count; i++)
        work->is_used[i] = fixes_find(&dataset->fixes, fixes->items[i].file) != NULL;
    TRY(dataset->fixes.count > 0
            ? match_from(work, dataset->home ? dataset->home : "", dataset->home_name, err)
            : match(work, spec, err));
    if (!fixes_are_foreign(fixes, work->gone))
        return STATUS_OK;
    return error_set(err, ERR_INPUT,
                     "most of its rows name no image of this data, so it may be another data set's "
                     "table: line %zu has %.300s, and the images have such names as %.300s",
                     work->first_gone->line, work->first_gone->file,
                     dataset_name_any(dataset).text);
}

/* As applying it would, so that a slip does not pass for a decision. */
static enum status check_labels(const struct matching *work, struct error *err)
{
    const struct dataset *dataset = work->dataset;
    struct known_classes known = {dataset->classes, dataset->class_count};
    for (size_t i = 0; dataset->labeling->is_exclusive && i < work->fixes->count; i++) {
        const struct fix *fix = &work->fixes->items[i];
        bool is_known = !work->is_used[i] || !fix->label;
        for (int c = 0; !is_known && c < known.count; c++)
            is_known = string_equal(known.names[c], fix->label);
        if (!is_known && classes_find_alike(known, fix->label) == UNSET)
            return error_set(err, ERR_INPUT, "line %zu: there is no class \"%s\"", fix->line,
                             fix->label);
    }
    return STATUS_OK;
}

enum status dataset_fit_table(struct dataset *dataset, const struct data_spec *spec,
                              const char *path, struct error *err)
{
    struct fixes fixes = {0};
    enum status status = fixes_read(path, &fixes, err);
    struct matching work = {dataset, &fixes, NULL,
                            pool_alloc(&fixes.pool, fixes.count + 1, sizeof(bool))};
    if (status == STATUS_OK && !work.is_used)
        status = error_memory(err);
    if (status == STATUS_OK &&
        (check_fit(&work, spec, err) != STATUS_OK || check_labels(&work, err) != STATUS_OK))
        status = error_prefix(err, "%s", path);
    fixes_free(&fixes);
    return status;
}
