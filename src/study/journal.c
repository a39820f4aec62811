#include "study/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/durable.h"
#include "base/file.h"
#include "folder/folder.h"

enum { LARGEST_JOURNAL = 1000000000 };

static enum status read_lines(struct study *study, const struct text *lines, struct error *err)
{
    const char *line = text_string(lines), *last = line + lines->length;
    for (const char *end; (end = memchr(line, '\n', (size_t)(last - line))); line = end + 1) {
        struct json *json;
        enum status status = json_parse(line, (size_t)(end - line), JSON_STRICT, &json, err);
        if (status == STATUS_OK)
            status = history_add(study, json, err);
        else if (status != ERR_MEMORY)
            status = STATUS_OK;
        json_free(json);
        TRY(status);
        study->read_bytes += end + 1 - line;
    }
    return STATUS_OK;
}

static struct path path_of(const struct study *study)
{
    return path_join(study->folder.text, FOLDER_STUDY_JOURNAL);
}

static enum status read_rest(struct study *study, int fd, struct error *err)
{
    struct path path = path_of(study);
    struct text lines = {0};
    if (lseek(fd, study->read_bytes, SEEK_SET) < 0)
        return error_system(err, ERR_IO, "%s", path.text);
    enum status status = file_read_open(fd, path.text, LARGEST_JOURNAL, &lines, err);
    if (status == STATUS_OK && read_lines(study, &lines, err) != STATUS_OK)
        status = error_prefix(err, "%s", path.text);
    text_free(&lines);
    return status;
}

/* It is opened anew each time, which is what makes a network's file system show others' writes. */
enum status journal_catch_up(struct study *study, struct error *err)
{
    int fd;
    TRY(file_open(path_of(study).text, &fd, &(uint64_t){0}, err));
    enum status status = read_rest(study, fd, err);
    close(fd);
    return status;
}

/* With the lock, the file's end is known, though appending is not atomic on such a system. */
static enum status append(struct journal_lock *lock, const char *bytes, struct error *err)
{
    if (lseek(lock->fd, 0, SEEK_END) < 0 ||
        durable_write_fully(lock->fd, bytes, strlen(bytes)) < strlen(bytes) || fsync(lock->fd) != 0)
        return error_system(err, ERR_IO, "%s: cannot write", path_of(lock->study).text);
    return read_rest(lock->study, lock->fd, err);
}

enum status journal_lock(struct journal_lock *lock, struct study *study, struct error *err)
{
    struct path path = path_of(study);
    *lock = (struct journal_lock){study, open(path.text, O_RDWR | O_CLOEXEC)};
    if (lock->fd < 0)
        return error_system(err, ERR_IO, "%s: cannot write", path.text);
    while (flock(lock->fd, LOCK_EX) != 0)
        if (errno != EINTR)
            return error_system(err, ERR_IO, "%s: cannot lock", path.text);
    TRY(read_rest(study, lock->fd, err));
    bool is_cut_short = lseek(lock->fd, 0, SEEK_END) > study->read_bytes;
    return is_cut_short ? append(lock, "\n", err) : STATUS_OK;
}

/* A child that has not yet reached exec() shares the descriptor, so closing would not be enough. */
void journal_unlock(struct journal_lock *lock)
{
    if (lock->fd >= 0) {
        flock(lock->fd, LOCK_UN);
        close(lock->fd);
    }
    text_free(&lock->record);
}

struct json_writer *journal_begin(struct journal_lock *lock, enum record_type type)
{
    text_clear(&lock->record);
    lock->writer = (struct json_writer){&lock->record};
    json_begin_object(&lock->writer, NULL);
    json_put_string(&lock->writer, "type", history_type_name(type));
    json_put_number(&lock->writer, "time", round(clock_unix() * 1000) / 1000);
    if (type == RECORD_STUDY)
        json_put_integer(&lock->writer, "format", HISTORY_FORMAT);
    return &lock->writer;
}

enum status journal_commit(struct journal_lock *lock, struct error *err)
{
    json_end_object(&lock->writer);
    text_add(&lock->record, "\n");
    TRY(text_check(&lock->record, err));
    return append(lock, lock->record.data, err);
}

enum status journal_note(struct journal_lock *lock, enum record_type type, int trial,
                         struct error *err)
{
    struct json_writer *writer = journal_begin(lock, type);
    if (trial != UNSET)
        json_put_integer(writer, "trial", trial + 1);
    return journal_commit(lock, err);
}

enum status journal_add_setting(struct journal_lock *lock, const char *const *values, bool by_hand,
                                struct error *err)
{
    const struct space *space = &lock->study->design.space;
    struct json_writer *writer = journal_begin(lock, RECORD_SETTING);
    json_put_integer(writer, "setting", lock->study->setting_count + 1);
    space_write_setting(space, "values", values, writer);
    json_put_flag(writer, "by_hand", by_hand);
    return journal_commit(lock, err);
}

enum status journal_promote(struct journal_lock *lock, int setting, int level, bool by_hand,
                            struct error *err)
{
    struct json_writer *writer = journal_begin(lock, RECORD_PROMOTE);
    json_put_integer(writer, "setting", setting + 1);
    json_put_integer(writer, "level", level);
    json_put_flag(writer, "by_hand", by_hand);
    return journal_commit(lock, err);
}

enum status journal_set_budget(struct journal_lock *lock, int settings, struct error *err)
{
    json_put_integer(journal_begin(lock, RECORD_BUDGET), "settings", settings);
    return journal_commit(lock, err);
}
