#include "ui/evaluation/shelf.h"

#include <string.h>

#include "base/file.h"
#include "fetch/fetch.h"
#include "folder/checkpoint.h"
#include "folder/checkpoint_folder.h"

/* Whether the volume is to be read again from that file. It then counts as a new edition. */
static bool is_outdated(struct shelf *shelf, struct volume *volume, const char *path)
{
    double modified = file_modified(path);
    if (modified == volume->modified)
        return false;
    volume->modified = modified;
    volume->edition = ++shelf->editions;
    return true;
}

/* The run may have been told since that its data has moved. */
static void follow_data(struct casebook *book, const char *run)
{
    struct experiment *experiment = NULL;
    if (book->image_count == 0 || !*book->home.text || path_exists(book->home.text) ||
        folder_read_experiment(run, &experiment, &(struct error){0}) != STATUS_OK)
        return;
    struct path home = experiment_data_folder(&experiment->data);
    if (path_exists(path_join(home.text, book->images[0]).text))
        book->home = home;
    experiment_free(experiment);
}

static void read_view(struct shelf *shelf, struct volume *volume, const char *run, const char *name)
{
    struct path path = path_join(run, name);
    if (is_outdated(shelf, volume, path.text) &&
        casebook_read(&volume->book, path.text, &(struct error){0}) == STATUS_OK)
        follow_data(&volume->book, run);
}

/* It may be of an evaluation that was asked for by hand, which no summary has. */
static void read_old_view(struct shelf *shelf, struct volume *volume, const char *run)
{
    enum { LARGEST = 1000000000 };
    struct path path = path_join(run, FOLDER_VIEW_OF_1_0);
    struct json *view = NULL;
    if (!is_outdated(shelf, volume, path.text))
        return;
    json_read_file(path.text, LARGEST, JSON_STRICT, &view, &(struct error){0});
    bool is_val = string_equal(json_string(view, "split", ""), split_names[SPLIT_VAL]);
    json_remove(view, "cases");
    casebook_of_scores(&volume->book, is_val ? view : NULL, SPLIT_VAL, &(struct error){0});
    json_free(view);
}

static void read_summary(struct shelf *shelf, struct volume *volume, const char *run,
                         enum split_kind split)
{
    struct json *summary = NULL;
    if (!is_outdated(shelf, volume, path_join(run, FOLDER_SUMMARY).text))
        return;
    folder_read_summary(run, &summary, &(struct error){0});
    casebook_of_scores(&volume->book, json_member(summary, split_names[split]), split,
                       &(struct error){0});
    json_free(summary);
}

/* The checkpoint is found as `export` finds it. Its header has its last validation. */
static void read_exported(struct shelf *shelf, const char *run)
{
    struct volume *volume = &shelf->volumes[SHELF_CHECKPOINT];
    struct fetched found = {0};
    struct error err;
    bool is_found = fetch((struct fetch_request){run}, &found, &err) == STATUS_OK;
    shelf->exported.is_best = string_equal(path_name(found.file.text), CHECKPOINT_BEST);
    if (!is_outdated(shelf, volume, is_found ? found.file.text : ""))
        return;
    struct tensor_file file = {0};
    struct train_state state = {0};
    shelf->exported.exists =
        is_found && tensor_file_open(&file, found.file.text, found.file.text, &err) == STATUS_OK &&
        checkpoint_peek_state(&file, &state);
    shelf->exported.step = state.step;
    shelf->exported.variant = (enum variant)json_choice(file.metadata, "variant", variant_names);
    const char *validation = json_string(file.metadata, "validation", "");
    struct json *scores = NULL;
    json_parse(validation, strlen(validation), JSON_STRICT, &scores, &err);
    casebook_of_scores(&volume->book, scores, SPLIT_VAL, &err);
    json_free(scores);
    tensor_file_close(&file);
}

/* What was scored for this viewer holds only as long as its checkpoint is the same file. */
static void check_scored(struct shelf *shelf, struct volume *volume, const char *run)
{
    struct path checkpoint = checkpoint_folder_path(run, volume->book.key.step);
    double modified = volume->book.head ? file_modified(checkpoint.text) : 0;
    if (modified == 0)
        return;
    if (volume->modified == 0)
        volume->modified = modified;
    if (is_outdated(shelf, volume, checkpoint.text))
        casebook_free(&volume->book);
}

/* A summary may be large, so it is read only for what the run's views lack. */
void shelf_refresh(struct shelf *shelf, const char *run, const struct volume *spared)
{
    static const char *const names[] = {[SHELF_BEST] = FOLDER_VIEW_BEST,
                                        [SHELF_TEST] = FOLDER_VIEW_TEST,
                                        [SHELF_LATEST] = FOLDER_VIEW_LATEST};
    struct volume *volumes = shelf->volumes;
    read_exported(shelf, run);
    for (int place = 0; place < SHELF_CHECKPOINT; place++) {
        if (&volumes[place] == spared)
            continue;
        if (place >= SHELF_BEST)
            read_view(shelf, &volumes[place], run, names[place]);
        else
            check_scored(shelf, &volumes[place], run);
    }
    if (!volumes[SHELF_TEST].book.head)
        read_summary(shelf, &volumes[SHELF_SUMMARY_TEST], run, SPLIT_TEST);
    if (volumes[SHELF_LATEST].book.head)
        return;
    read_summary(shelf, &volumes[SHELF_SUMMARY_VAL], run, SPLIT_VAL);
    read_old_view(shelf, &volumes[SHELF_OLD_VIEW], run);
}

void shelf_clear(struct shelf *shelf)
{
    for (int place = 0; place < SHELF_PLACES; place++)
        casebook_free(&shelf->volumes[place].book);
    memset(shelf, 0, sizeof *shelf);
}

enum status shelf_add(struct shelf *shelf, const struct text *bytes, const struct volume **added,
                      struct error *err)
{
    struct casebook book = {0};
    TRY(casebook_parse(&book, bytes, err));
    struct volume *oldest = &shelf->volumes[SHELF_SCORED];
    for (struct volume *volume = oldest; volume < shelf->volumes + SHELF_BEST; volume++)
        oldest = volume->edition < oldest->edition ? volume : oldest;
    casebook_free(&oldest->book);
    *oldest = (struct volume){book, ++shelf->editions};
    *added = oldest;
    return STATUS_OK;
}

const struct volume *shelf_find(const struct shelf *shelf, struct casebook_key key)
{
    for (const struct volume *volume = shelf->volumes; volume < shelf->volumes + SHELF_PLACES;
         volume++)
        if (volume->book.head && casebook_key_equal(volume->book.key, key))
            return volume;
    return NULL;
}

const struct volume *shelf_latest(const struct shelf *shelf)
{
    const struct volume *own = &shelf->volumes[SHELF_LATEST];
    const struct casebook *summary = &shelf->volumes[SHELF_SUMMARY_VAL].book;
    const struct casebook *old = &shelf->volumes[SHELF_OLD_VIEW].book;
    const struct casebook *later =
        old->head && (!summary->head || old->key.step > summary->key.step) ? old : summary;
    return own->book.head ? own : later->head ? shelf_find(shelf, later->key) : NULL;
}
