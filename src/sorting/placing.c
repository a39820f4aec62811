#include "sorting/placing.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/durable.h"
#include "base/file.h"
#include "base/strings.h"
#include "data/no_class.h"
#include "sorting/record.h"

struct path placing_home(const struct sorted_image *image)
{
    return sorted_is_unsure(image) ? path_format(SORTED_UNSURE)
                                   : record_folder_of(image->guesses[0].label);
}

static struct path link_in(const struct sorted *sorted, const char *folder, const char *name)
{
    return path_join(path_join(sorted->path.text, folder).text, name);
}

static bool is_link(const char *path)
{
    struct stat info;
    return lstat(path, &info) == 0 && S_ISLNK(info.st_mode);
}

/* Of a link and its copy, the one that is away from home is what the user meant. */
static enum status take_entry(struct sorted *sorted, const char *folder, const char *name,
                              struct error *err)
{
    int number = dictionary_find(&sorted->by_name, name);
    if (number >= 0 && is_link(link_in(sorted, folder, name).text)) {
        struct sorted_image *image = &sorted->images[number];
        if (!image->folder || string_equal(image->folder, placing_home(image).text))
            image->folder = folder;
        return STATUS_OK;
    }
    if (dictionary_find(&sorted->strangers, name) >= 0)
        return STATUS_OK;
    const char *copy = pool_string(&sorted->pool, name);
    return copy ? dictionary_add(&sorted->strangers, copy, 0, err) : error_memory(err);
}

static enum status find_in(struct sorted *sorted, const char *name, struct error *err)
{
    const char *folder = pool_string(&sorted->pool, name);
    struct listing inside;
    if (!folder)
        return error_memory(err);
    enum status status = listing_read(path_join(sorted->path.text, folder).text, &inside, err);
    for (size_t i = 0; status == STATUS_OK && i < inside.count; i++)
        status = take_entry(sorted, folder, inside.entries[i].name, err);
    listing_free(&inside);
    return status;
}

enum status placing_find(struct sorted *sorted, struct error *err)
{
    struct listing top;
    enum status status = listing_read(sorted->path.text, &top, err);
    for (size_t i = 0; status == STATUS_OK && i < top.count; i++)
        if (top.entries[i].is_folder)
            status = find_in(sorted, top.entries[i].name, err);
    listing_free(&top);
    return status;
}

enum status placing_make_no_class(const char *path, struct error *err)
{
    struct path mark = path_join(path, NO_CLASS_MARK);
    if (path_exists(mark.text))
        return STATUS_OK;
    TRY(durable_make_folder(path, err));
    return durable_save(mark.text, &(struct text){0}, err);
}

static enum status make_way(const struct sorted *sorted, const char *folder, const char *link,
                            struct error *err)
{
    struct path path = path_join(sorted->path.text, folder);
    if (lstat(link, &(struct stat){0}) == 0)
        return error_set(err, ERR_INPUT, "%s: something else has that name", link);
    if (string_equal(folder, SORTED_UNSURE))
        return placing_make_no_class(path.text, err);
    return path_is_folder(path.text) ? STATUS_OK : durable_make_folder(path.text, err);
}

/* It syncs nothing. A class that is left with no images loses its folder. */
static enum status put(struct sorted *sorted, struct sorted_image *image, const char *folder,
                       struct error *err)
{
    struct path from = link_in(sorted, image->folder ? image->folder : "", image->name);
    struct path to = link_in(sorted, folder, image->name);
    const char *kept = *folder ? pool_string(&sorted->pool, folder) : NULL;
    if (image->folder && !is_link(from.text))
        return error_set(err, ERR_INPUT, "%s has been moved meanwhile; quit, and start again",
                         from.text);
    if (string_equal(image->folder ? image->folder : "", folder))
        return STATUS_OK;
    if (*folder)
        TRY(kept ? make_way(sorted, folder, to.text, err) : error_memory(err));
    if (!*folder && unlink(from.text) != 0)
        return error_system(err, ERR_IO, "%s: cannot remove the link", from.text);
    if (*folder &&
        (image->folder ? rename(from.text, to.text) : symlink(image->original, to.text)) != 0)
        return error_system(err, ERR_IO, "%s: cannot make the link", to.text);
    if (image->folder)
        rmdir(path_folder(from.text).text);
    image->folder = kept;
    return STATUS_OK;
}

/* One that is gone has changed the folder above. */
static enum status sync_folder(const struct sorted *sorted, const char *folder, struct error *err)
{
    struct path path = path_join(sorted->path.text, folder);
    return durable_sync_name(path_exists(path.text) ? path_join(path.text, ".").text : path.text,
                             err);
}

enum status placing_move(struct sorted *sorted, struct sorted_image *image, const char *folder,
                         struct error *err)
{
    const char *before = image->folder;
    TRY(put(sorted, image, folder, err));
    if (image->folder == before)
        return STATUS_OK;
    if (image->folder)
        TRY(sync_folder(sorted, image->folder, err));
    return before ? sync_folder(sorted, before, err) : STATUS_OK;
}

static enum status sync_all(const struct sorted *sorted, struct error *err)
{
    struct listing top;
    enum status status = listing_read(sorted->path.text, &top, err);
    for (size_t i = 0; status == STATUS_OK && i < top.count; i++)
        if (top.entries[i].is_folder)
            status = sync_folder(sorted, top.entries[i].name, err);
    listing_free(&top);
    return status;
}

enum status placing_finish(struct sorted *sorted, struct error *err)
{
    bool has_placed = false;
    for (size_t i = 0; i < sorted->count; i++) {
        struct sorted_image *image = &sorted->images[i];
        if (!image->is_pending)
            continue;
        TRY(put(sorted, image, placing_home(image).text, err));
        image->is_pending = false;
        has_placed = true;
    }
    if (!has_placed)
        return STATUS_OK;
    TRY(sync_all(sorted, err));
    return record_write(sorted, err);
}
