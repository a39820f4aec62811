#include "folder/note.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/durable.h"
#include "base/file.h"
#include "base/format.h"
#include "base/strings.h"

struct note note_read(const char *run)
{
    struct path path = path_join(run, FOLDER_NOTE);
    struct note note = {""};
    char bytes[NOTE_MOST_BYTES + sizeof "\r\n" + 1] = "";
    struct error err;
    uint64_t size;
    int fd;
    if (file_open(path.text, &fd, &size, &err) != STATUS_OK)
        return note;
    if (file_read_at(fd, path.text, 0, bytes, MIN(size, sizeof bytes - 1), &err) == STATUS_OK) {
        const char *words = string_trim(bytes);
        string_copy(note.text, sizeof note.text, words);
        note.is_cut = size >= sizeof bytes || strlen(words) > NOTE_MOST_BYTES;
    }
    close(fd);
    return note;
}

enum status note_check(const char *words, struct error *err)
{
    if (strlen(words) <= NOTE_MOST_BYTES)
        return STATUS_OK;
    return error_set(err, ERR_INPUT, "the note has %s bytes, and the limit is %s",
                     format_count((int64_t)strlen(words)).text, format_count(NOTE_MOST_BYTES).text);
}

enum status note_write(const char *run, const char *words, struct error *err)
{
    TRY(note_check(words, err));
    struct path path = path_join(run, FOLDER_NOTE), copy = path_format("%s", words);
    const char *trimmed = string_trim(copy.text);
    if (!*trimmed)
        return unlink(path.text) == 0 || errno == ENOENT
                   ? durable_sync_name(path.text, err)
                   : error_system(err, ERR_IO, "%s: cannot remove", path.text);
    struct text line = {0};
    text_printf(&line, "%s\n", trimmed);
    enum status status = durable_save_shared(path.text, &line, err);
    text_free(&line);
    return status;
}
