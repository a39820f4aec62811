#include "sorting/sorted.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/durable.h"
#include "base/file.h"
#include "base/strings.h"
#include "data/formats/formats.h"
#include "sorting/placing.h"
#include "sorting/record.h"

bool sorted_recognise(const char *path)
{
    return path_is_folder(path_join(path, SORTED_OWN).text);
}

struct path sorted_table(const struct sorted *sorted)
{
    return path_join(sorted->path.text, SORTED_OWN "/decisions.csv");
}

/* A file system that has no locks goes without. */
static enum status lock(struct sorted *sorted, struct error *err)
{
    const char *path = sorted->path.text;
    sorted->lock =
        open(path_join(path, SORTED_OWN "/lock").text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (sorted->lock < 0)
        return error_system(err, ERR_INPUT, "%s: cannot write", path);
    sorted->is_open = true;
    if (flock(sorted->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return error_set(err, ERR_INPUT, "%s: another stoker is sorting or reviewing it", path);
    return STATUS_OK;
}

/* Only a sure guess lies in the same place whether or not it is accepted. */
static enum status read_decision(struct sorted *sorted, struct sorted_image *image,
                                 const struct fix *row, struct error *err)
{
    if (!image->folder) {
        image->action = FIX_DROP;
    } else if (string_equal(image->folder, SORTED_UNSURE)) {
        image->is_doubted = !image->is_unsure;
    } else {
        TRY(record_class(sorted, record_class_of(image->folder).text, &image->label, err));
        if (image->label != image->guesses[0].label)
            image->action = FIX_RELABEL;
        else if (image->is_unsure || (row && row->action == FIX_KEEP))
            image->action = FIX_KEEP;
    }
    return STATUS_OK;
}

static enum status read_decisions(struct sorted *sorted, struct error *err)
{
    struct fixes table;
    enum status status = fixes_read(sorted_table(sorted).text, &table, err);
    for (size_t i = 0; status == STATUS_OK && i < sorted->count; i++)
        status = read_decision(sorted, &sorted->images[i],
                               fixes_find(&table, sorted->images[i].name), err);
    fixes_free(&table);
    return status;
}

enum status sorted_write_table(const struct sorted *sorted, struct error *err)
{
    struct fixes table;
    struct fix *changes = calloc(sorted->count + 1, sizeof *changes);
    int count = 0;
    if (!changes)
        return error_memory(err);
    enum status status = fixes_read(sorted_table(sorted).text, &table, err);
    for (size_t i = 0; status == STATUS_OK && i < sorted->count; i++) {
        const struct sorted_image *image = &sorted->images[i];
        const struct fix *row = fixes_find(&table, image->name);
        struct fix fix = {image->name, image->action, image->label};
        if (row ? !fixes_agree(row, &fix) : fix.action != FIX_NONE)
            changes[count++] = fix;
    }
    if (count > 0)
        status = fixes_record(sorted_table(sorted).text, changes, count, err);
    fixes_free(&table);
    free(changes);
    return status;
}

static enum status load(struct sorted *sorted, struct error *err)
{
    TRY(record_read(sorted, err));
    TRY(placing_find(sorted, err));
    TRY(placing_finish(sorted, err));
    TRY(read_decisions(sorted, err));
    return sorted_write_table(sorted, err);
}

enum status sorted_open(struct sorted *sorted, const char *path, struct error *err)
{
    *sorted = (struct sorted){path_format("%s", path)};
    TRY(lock(sorted, err));
    return load(sorted, err);
}

/* The name of something in it that is not hidden; or empty. */
static enum status find_example(const char *path, struct path *example, struct error *err)
{
    struct listing inside = {0};
    enum status status = path_exists(path) ? listing_read(path, &inside, err) : STATUS_OK;
    *example = path_format("%s", inside.count > 0 ? inside.entries[0].name : "");
    listing_free(&inside);
    return status;
}

/* Whoever has emptied it, with the unsure, means to start again, and not to drop every image. The
 * whole is marked as no class too, in case it lies among the user's. */
enum status sorted_create(struct sorted *sorted, const char *path, struct error *err)
{
    struct path example;
    *sorted = (struct sorted){path_format("%s", path)};
    TRY(find_example(path, &example, err));
    if (*example.text && !sorted_recognise(path))
        return error_set(err, ERR_INPUT,
                         "%s: it holds other things, such as %s; name a new folder, or one that "
                         "has been sorted into before",
                         path, example.text);
    TRY(durable_make_folder(path_join(path, SORTED_OWN).text, err));
    TRY(lock(sorted, err));
    if (!*example.text) {
        unlink(sorted_table(sorted).text);
        unlink(record_file(sorted).text);
    }
    TRY(load(sorted, err));
    TRY(placing_make_no_class(path, err));
    return placing_make_no_class(path_join(path, SORTED_UNSURE).text, err);
}

void sorted_close(struct sorted *sorted)
{
    if (sorted->is_open)
        close(sorted->lock);
    free((void *)sorted->classes);
    free(sorted->images);
    dictionary_free(&sorted->by_class);
    dictionary_free(&sorted->by_name);
    dictionary_free(&sorted->by_original);
    dictionary_free(&sorted->strangers);
    pool_free(&sorted->pool);
    *sorted = (struct sorted){0};
}

const char *sorted_label(const struct sorted_image *image)
{
    if (image->action == FIX_DROP || (image->action == FIX_NONE && sorted_is_unsure(image)))
        return NULL;
    return image->action == FIX_RELABEL ? image->label : image->guesses[0].label;
}

const char *sorted_spell_class(const struct sorted *sorted, const char *name)
{
    int known =
        classes_find_alike((struct known_classes){sorted->classes, (int)sorted->class_count}, name);
    return known == UNSET ? name : sorted->classes[known];
}

enum status sorted_decide(struct sorted *sorted, struct fix fix, struct error *err)
{
    int number = dictionary_find(&sorted->by_name, fix.file);
    if (number < 0)
        return error_set(err, ERR_INPUT, "%s has no image %s", sorted->path.text, fix.file);
    struct sorted_image decided = sorted->images[number];
    decided.action = fix.action;
    if (fix.action == FIX_RELABEL)
        TRY(record_class(sorted, fix.label, &decided.label, err));
    const char *label = sorted_label(&decided);
    struct path folder = label ? record_folder_of(label)
                               : path_format("%s", fix.action == FIX_DROP ? "" : SORTED_UNSURE);
    TRY(placing_move(sorted, &decided, folder.text, err));
    sorted->images[number] = decided;
    return STATUS_OK;
}

static int by_doubt(const void *a, const void *b, void *images)
{
    const struct sorted_image *first = (const struct sorted_image *)images + *(const int *)a;
    const struct sorted_image *second = (const struct sorted_image *)images + *(const int *)b;
    double one = first->guesses[0].probability, other = second->guesses[0].probability;
    if (sorted_is_unsure(first) != sorted_is_unsure(second))
        return sorted_is_unsure(first) ? -1 : 1;
    int order = (one > other) - (one < other);
    return order ? order : *(const int *)a - *(const int *)b;
}

void sorted_rank(const struct sorted *sorted, int *order)
{
    for (size_t i = 0; i < sorted->count; i++)
        order[i] = (int)i;
    qsort_r(order, sorted->count, sizeof *order, by_doubt, sorted->images);
}

struct sorted_tally sorted_count(const struct sorted *sorted)
{
    struct sorted_tally tally = {0};
    for (size_t i = 0; i < sorted->count; i++) {
        const struct sorted_image *image = &sorted->images[i];
        int *const counts[] = {
            [FIX_RELABEL] = &tally.corrected,
            [FIX_DROP] = &tally.dropped,
            [FIX_KEEP] = &tally.accepted,
            [FIX_NONE] = sorted_is_unsure(image) ? &tally.unsure : &tally.unchecked,
        };
        ++*counts[image->action];
    }
    return tally;
}
