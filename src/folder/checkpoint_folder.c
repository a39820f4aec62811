#include "folder/checkpoint_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/durable.h"
#include "base/file.h"
#include "base/strings.h"
#include "folder/checkpoint.h"
#include "folder/starting_weights.h"

struct path checkpoint_folder_file_name(int64_t step)
{
    return path_format("step-%09" PRId64 ".safetensors", step);
}

static struct path in_folder(const char *run, const char *name)
{
    return path_join(path_join(run, FOLDER_CHECKPOINTS).text, name);
}

struct path checkpoint_folder_path(const char *run, int64_t step)
{
    return in_folder(run, checkpoint_folder_file_name(step).text);
}

struct path checkpoint_folder_frozen_path(const char *run, const char *hash)
{
    return in_folder(run, frozen_file_name(hash).text);
}

struct path checkpoint_folder_find_run(const char *checkpoint)
{
    struct path folder = path_folder(checkpoint), run = path_join(folder.text, "..");
    return folder_is_run(run.text) &&
                   file_is_same(folder.text, path_join(run.text, FOLDER_CHECKPOINTS).text)
               ? run
               : (struct path){""};
}

static int newest_first(const void *a, const void *b)
{
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first < second) - (first > second);
}

/* Negative if it is no checkpoint's name. */
static int64_t step_named(const char *name)
{
    const char *digits = string_after(name, "step-");
    int64_t step = digits ? strtoll(digits, NULL, 10) : -1;
    return string_equal(name, checkpoint_folder_file_name(step).text) ? step : -1;
}

enum status checkpoint_folder_list(const char *run, struct saved_steps *list, struct error *err)
{
    struct listing listing;
    *list = (struct saved_steps){0};
    enum status status = listing_read(path_join(run, FOLDER_CHECKPOINTS).text, &listing, err);
    for (size_t i = 0; status == STATUS_OK && i < listing.count; i++) {
        int64_t step = step_named(listing.entries[i].name);
        if (step < 0)
            continue;
        if (memory_reserve(&list->steps, &list->capacity, list->count + 1, sizeof step))
            list->steps[list->count++] = step;
        else
            status = error_memory(err);
    }
    listing_free(&listing);
    if (list->count > 0)
        qsort(list->steps, list->count, sizeof *list->steps, newest_first);
    return status;
}

enum status checkpoint_folder_read(const char *run, int64_t step, struct checkpoint *checkpoint,
                                   struct error *err)
{
    struct path path = checkpoint_folder_path(run, step);
    TRY(checkpoint_read(path.text, checkpoint, err));
    if (checkpoint->snapshot.state.step != step)
        return error_set(err, ERR_INPUT, "%s: it holds step %" PRId64, path.text,
                         checkpoint->snapshot.state.step);
    return STATUS_OK;
}

static enum status remove_file(const char *path, struct error *err)
{
    if (unlink(path) != 0 && errno != ENOENT)
        return error_system(err, ERR_IO, "%s: cannot remove", path);
    return STATUS_OK;
}

static enum status set_link(const char *run, const char *name, int64_t step, struct error *err)
{
    struct path link = in_folder(run, name);
    if (step == UNSET || !path_exists(checkpoint_folder_path(run, step).text))
        return remove_file(link.text, err);
    return durable_link(link.text, checkpoint_folder_file_name(step).text, err);
}

enum status checkpoint_folder_link(const char *run, int64_t latest, int64_t best, struct error *err)
{
    TRY(set_link(run, CHECKPOINT_LATEST, latest, err));
    return set_link(run, CHECKPOINT_BEST, best, err);
}

enum status checkpoint_folder_prune(const char *run, int keep, int64_t best, struct error *err)
{
    struct saved_steps list;
    enum status status = checkpoint_folder_list(run, &list, err);
    for (size_t i = 0; status == STATUS_OK && i < list.count; i++) {
        struct path path = checkpoint_folder_path(run, list.steps[i]);
        bool by_hand;
        if (checkpoint_is_by_hand(path.text, &by_hand, &(struct error){0}) != STATUS_OK || by_hand)
            continue;
        if (keep-- <= 0 && list.steps[i] != best)
            status = remove_file(path.text, err);
    }
    free(list.steps);
    return status;
}

enum status checkpoint_folder_share(const char *file, const char *folder, struct error *err)
{
    struct path to = path_join(folder, path_name(file));
    return linkat(AT_FDCWD, file, AT_FDCWD, to.text, AT_SYMLINK_FOLLOW) == 0
               ? durable_sync_name(to.text, err)
               : durable_copy(file, 0, UINT64_MAX, to.text, err);
}

static enum status share_those(bool (*is_wanted)(const char *name), const char *run,
                               const char *folder, struct error *err)
{
    struct listing listing;
    enum status status = listing_read(path_join(run, FOLDER_CHECKPOINTS).text, &listing, err);
    for (size_t i = 0; status == STATUS_OK && i < listing.count; i++)
        if (is_wanted(listing.entries[i].name))
            status =
                checkpoint_folder_share(in_folder(run, listing.entries[i].name).text, folder, err);
    listing_free(&listing);
    return status;
}

enum status checkpoint_folder_share_frozen(const char *run, const char *folder, struct error *err)
{
    return share_those(frozen_is_file_name, run, folder, err);
}

enum status checkpoint_folder_share_start(const char *run, const char *folder, struct error *err)
{
    return share_those(starting_weights_are_own, run, folder, err);
}

void checkpoint_folder_empty(const char *run)
{
    struct listing listing;
    listing_read(path_join(run, FOLDER_CHECKPOINTS).text, &listing, &(struct error){0});
    for (size_t i = 0; i < listing.count; i++)
        if (step_named(listing.entries[i].name) >= 0 ||
            frozen_is_file_name(listing.entries[i].name) ||
            starting_weights_are_own(listing.entries[i].name))
            unlink(in_folder(run, listing.entries[i].name).text);
    listing_free(&listing);
}

enum status checkpoint_folder_set_aside(const char *run, int64_t step, const char *aside,
                                        struct error *err)
{
    struct saved_steps list;
    enum status status = checkpoint_folder_list(run, &list, err);
    if (status == STATUS_OK && list.count > 0 && list.steps[0] > step)
        status = checkpoint_folder_share_frozen(run, aside, err);
    for (size_t i = 0; status == STATUS_OK && i < list.count && list.steps[i] > step; i++)
        status = durable_move(
            checkpoint_folder_path(run, list.steps[i]).text,
            path_join(aside, checkpoint_folder_file_name(list.steps[i]).text).text, err);
    free(list.steps);
    return status;
}
