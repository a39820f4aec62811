#include "ui/catalog.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "experiment/shipped.h"
#include "study/commands.h"
#include "ui/study/scoreboard.h"

enum { LARGEST_EXPERIMENT = 100000 };

/* What an experiment is about is its opening comment's first line. */
static void add_entry(struct catalog *catalog, struct catalog_entry entry, const char *json)
{
    const char *comment = string_after(json, "// ");
    entry.name = pool_string(&catalog->names, entry.name);
    entry.about = pool_string(
        &catalog->names,
        path_format("%.*s", comment ? (int)strcspn(comment, "\r\n") : 0, comment ? comment : "")
            .text);
    if (entry.name && entry.about &&
        memory_reserve(&catalog->entries, &catalog->capacity, catalog->count + 1, sizeof entry))
        catalog->entries[catalog->count++] = entry;
}

static void add_experiments(struct catalog *catalog, const char *folder)
{
    struct listing listing;
    struct text json = {0};
    listing_read(folder, &listing, &(struct error){0});
    for (const struct listing_entry *file = listing.entries; file < listing.entries + listing.count;
         file++) {
        struct path path = path_join(string_equal(folder, ".") ? "" : folder, file->name);
        if (file->is_file && string_ends_with(file->name, ".json") &&
            file_read(path.text, LARGEST_EXPERIMENT, &json, &(struct error){0}) == STATUS_OK &&
            strstr(text_string(&json), "\"data\"") && strstr(text_string(&json), "\"model\""))
            add_entry(catalog, (struct catalog_entry){.name = path.text}, json.data);
    }
    text_free(&json);
    listing_free(&listing);
}

static enum status read_study(struct study *study, struct standings *standings,
                              struct catalog_study *row, struct error *err)
{
    TRY(study_look(study, err));
    TRY(standings_find(standings, study, err));
    const char *word = study_standing_word(study);
    *row = (struct catalog_study){
        scoreboard_state_of(word),
        word,
        forecast_of(study, 0).share,
        standings->count > 0 ? standings->items->scores.mean : (double)NAN,
        file_modified(path_join(study->folder.text, FOLDER_STUDY_JOURNAL).text),
        study->metric,
        study_planned_trials(study)};
    return STATUS_OK;
}

static void add_study(struct catalog *catalog, const char *folder)
{
    for (size_t i = 0; i < catalog->count; i++)
        if (file_is_same(catalog->entries[i].name, folder))
            return;
    struct catalog_study *row = pool_alloc(&catalog->names, 1, sizeof *row);
    struct standings standings = {0};
    struct study study;
    struct error err;
    if (study_open(&study, folder, &err) == STATUS_OK && row &&
        read_study(&study, &standings, row, &err) == STATUS_OK)
        add_entry(catalog, (struct catalog_entry){.study = row, folder}, "");
    standings_free(&standings);
    study_close(&study);
}

static void add_studies(struct catalog *catalog, const char *parent)
{
    struct listing listing;
    listing_read(parent, &listing, &(struct error){0});
    for (size_t i = 0; i < listing.count; i++) {
        struct path path =
            path_join(string_equal(parent, ".") ? "" : parent, listing.entries[i].name);
        if (listing.entries[i].is_folder && folder_is_study(path.text))
            add_study(catalog, path.text);
    }
    listing_free(&listing);
}

static void add_runs(struct catalog *catalog, const char *beside)
{
    struct overviews *runs = &catalog->runs;
    overviews_gather(runs, "runs", &(struct error){0});
    overviews_gather(runs, ".", &(struct error){0});
    if (*beside)
        overviews_gather(runs, beside, &(struct error){0});
    for (size_t i = 0; i < runs->count; i++)
        add_entry(catalog,
                  (struct catalog_entry){&runs->items[i], .name = runs->items[i].run.folder.text},
                  "");
}

static void copy_marks(const struct catalog *from, struct catalog *to)
{
    for (size_t i = 0; i < from->count; i++)
        for (size_t j = 0; from->entries[i].is_marked && j < to->count; j++)
            to->entries[j].is_marked |= string_equal(from->entries[i].name, to->entries[j].name);
}

void catalog_read(struct catalog *catalog, const char *run)
{
    struct catalog fresh = {0};
    struct path beside = *run ? path_folder(path_resolve(NULL, run).text) : (struct path){""};
    add_studies(&fresh, "studies");
    add_studies(&fresh, "runs");
    add_studies(&fresh, ".");
    if (*run && folder_is_study(beside.text))
        add_study(&fresh, beside.text);
    else if (*run)
        add_studies(&fresh, beside.text);
    add_runs(&fresh, beside.text);
    copy_marks(catalog, &fresh);
    add_experiments(&fresh, ".");
    add_experiments(&fresh, "experiments");
    for (const struct shipped_experiment *shipped = shipped_experiments; shipped->name; shipped++)
        add_entry(&fresh, (struct catalog_entry){.name = shipped->name}, shipped->json);
    catalog_free(catalog);
    *catalog = fresh;
}

void catalog_free(struct catalog *catalog)
{
    overviews_free(&catalog->runs);
    free(catalog->entries);
    pool_free(&catalog->names);
}
