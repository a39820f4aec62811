#include "engine/journal.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/durable.h"
#include "base/file.h"
#include "protocol/records.h"
#include "protocol/tensorboard.h"

#define SCALARS_PREFIX "events.out.tfevents."
#define SCALARS_SUFFIX ".stoker"

enum { SCALARS_BLOCK = 65536 };

static enum status open_file(struct journal_file *file, struct path path, struct error *err)
{
    file->path = path;
    file->fd = open(path.text, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    file->is_open = file->fd >= 0;
    file->length = file->is_open ? lseek(file->fd, 0, SEEK_END) : 0;
    return file->is_open ? STATUS_OK : error_system(err, ERR_IO, "%s: cannot write", path.text);
}

enum status journal_open(struct journal *journal, struct folder *folder, struct error *err)
{
    journal->folder = folder;
    TRY(open_file(&journal->metrics, folder_file(folder, FOLDER_METRICS), err));
    return open_file(&journal->log, folder_file(folder, FOLDER_LOG), err);
}

static enum status flush(struct journal_file *file, struct error *err)
{
    struct text *text = &file->unwritten;
    if (!file->is_open)
        return STATUS_OK;
    size_t written = durable_write_fully(file->fd, text->data, text->length);
    file->length += (int64_t)written;
    text_consume(text, written);
    if (text->length > 0)
        return error_system(err, ERR_IO, "%s: cannot write", file->path.text);
    return text_check(text, err);
}

static void close_file(struct journal_file *file)
{
    flush(file, &(struct error){0});
    if (file->is_open)
        close(file->fd);
    text_free(&file->unwritten);
    file->is_open = false;
}

/* A reader takes files in the order of their names. An earlier one is emptied and not removed,
 * since a reader that is in it would wait for it to come back. */
enum status journal_open_scalars(struct journal *journal, struct error *err)
{
    struct path folder = path_format("%s", folder_locate(journal->folder));
    struct listing listing;
    double now = clock_unix();
    close_file(&journal->scalars);
    listing_read(folder.text, &listing, &(struct error){0});
    for (const struct listing_entry *entry = listing.entries;
         entry < listing.entries + listing.count; entry++)
        if (entry->size > 0 && string_after(entry->name, SCALARS_PREFIX) &&
            string_ends_with(entry->name, SCALARS_SUFFIX))
            close(open(path_join(folder.text, entry->name).text, O_WRONLY | O_TRUNC | O_CLOEXEC));
    listing_free(&listing);
    tensorboard_begin(now, &journal->scalars.unwritten);
    return open_file(&journal->scalars,
                     path_format("%s/" SCALARS_PREFIX "%.6f" SCALARS_SUFFIX, folder.text, now),
                     err);
}

void journal_close(struct journal *journal)
{
    close_file(&journal->metrics);
    close_file(&journal->log);
    close_file(&journal->scalars);
    plain_log_free(&journal->plain);
    *journal = (struct journal){0};
}

enum status journal_add(struct journal *journal, const struct event *event, struct error *err)
{
    if (event_is_recorded(event->type))
        event_write(event, &journal->metrics.unwritten);
    plain_log_add(&journal->plain, event, &journal->log.unwritten);
    tensorboard_add(event, &journal->scalars.unwritten);
    TRY(flush(&journal->metrics, err));
    TRY(flush(&journal->log, err));
    if (event->type == EVENT_STEP && event->time < journal->scalars_written_at + 1)
        return STATUS_OK;
    TRY(flush(&journal->scalars, err));
    journal->scalars_written_at = event->time;
    return STATUS_OK;
}

/* A file that has been deleted can still be read through its descriptor. */
static enum status restore(struct journal_file *file, struct path path, struct error *err)
{
    if (!file->is_open || path_exists(path.text))
        return STATUS_OK;
    TRY(durable_copy(path_format("/proc/self/fd/%d", file->fd).text, 0, UINT64_MAX, path.text,
                     err));
    close(file->fd);
    return open_file(file, path, err);
}

enum status journal_restore(struct journal *journal, struct error *err)
{
    TRY(restore(&journal->metrics, folder_file(journal->folder, FOLDER_METRICS), err));
    return restore(&journal->log, folder_file(journal->folder, FOLDER_LOG), err);
}

enum status journal_sync(struct journal *journal, struct error *err)
{
    TRY(flush(&journal->metrics, err));
    if (fdatasync(journal->metrics.fd) != 0)
        return error_system(err, ERR_IO, "%s: cannot sync", journal->metrics.path.text);
    return STATUS_OK;
}

struct cutting {
    struct journal *journal;
    const struct journal_cut *cut;
};

static bool keeps(void *context, const struct event *event)
{
    const struct cutting *cutting = context;
    struct journal_file *scalars = &cutting->journal->scalars;
    if (event->step > cutting->cut->last_step ||
        (event->type == EVENT_EVAL &&
         ((event->eval.split == SPLIT_TEST && !event->eval.is_interim) || event->eval.learner > 0)))
        return false;
    if (event_is_recorded(event->type) && cutting->cut->visit)
        cutting->cut->visit(cutting->cut->context, event);
    tensorboard_add(event, &scalars->unwritten);
    if (scalars->unwritten.length >= SCALARS_BLOCK)
        flush(scalars, &(struct error){0});
    return true;
}

static enum status copy_rest(const struct records *records, const char *folder, struct error *err)
{
    return durable_copy(records->path.text, (uint64_t)records->offset, UINT64_MAX,
                        path_join(folder, FOLDER_METRICS).text, err);
}

/* A line that makes no sense stays, since it is not ours to throw away. */
enum status journal_cut(struct journal *journal, const struct journal_cut *cut, struct error *err)
{
    struct records records = {folder_file(journal->folder, FOLDER_METRICS)};
    TRY(flush(&journal->metrics, err));
    TRY(journal_open_scalars(journal, err));
    TRY(records_read(&records, INT64_MAX, keeps, &(struct cutting){journal, cut}, err));
    if (cut->aside)
        TRY(copy_rest(&records, cut->aside, err));
    if (ftruncate(journal->metrics.fd, records.offset) != 0)
        return error_system(err, ERR_IO, "%s: cannot cut", records.path.text);
    journal->metrics.length = records.offset;
    return journal_sync(journal, err);
}
