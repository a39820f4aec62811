#include "folder/public_copy.h"

#include <string.h>
#include <unistd.h>

#include "base/address.h"
#include "base/durable.h"
#include "base/file.h"
#include "experiment/secrets.h"
#include "weights/sealed.h"

enum status public_copy_checkpoint(const char *from, const char *to, struct error *err)
{
    struct tensor_file file;
    bool changed = false;
    enum status status = tensor_file_open(&file, from, from, err);
    if (status == STATUS_OK)
        status = sealed_verify(&file, err);
    if (status == STATUS_OK)
        status = secrets_hide_in_member(file.metadata, "experiment", &changed, err);
    if (status == STATUS_OK)
        status = changed ? sealed_write_again(&file, to, err)
                         : durable_copy(from, 0, UINT64_MAX, to, err);
    tensor_file_close(&file);
    return status == ERR_INPUT ? STATUS_OK : status;
}

struct lines {
    struct durable_file file;
    struct text pending; /* the start of a line */
};

static void write_lines(struct lines *lines, char *whole)
{
    for (char *mark; (mark = strstr(whole, "://"));) {
        char *end = strchrnul(mark, '\n'), *start = memrchr(whole, '\n', (size_t)(mark - whole));
        start = start ? start + 1 : whole;
        struct path line = path_format("%.*s", (int)(end - start), start);
        bool is_command = end - start < PATH_MAX && strstr(line.text, "\"type\":\"command\"");
        durable_write(&lines->file, whole, (size_t)((is_command ? start : end) - whole));
        if (is_command) {
            address_hide_secrets(line.text, sizeof line.text);
            durable_write(&lines->file, line.text, strlen(line.text));
        }
        whole = end;
    }
    durable_write(&lines->file, whole, strlen(whole));
}

static void take_block(void *context, const void *bytes, size_t count)
{
    struct lines *lines = context;
    text_append(&lines->pending, bytes, count);
    char *last = lines->pending.failed ? NULL : strrchr(lines->pending.data, '\n');
    if (!last)
        return;
    *last = '\0';
    write_lines(lines, lines->pending.data);
    durable_write(&lines->file, "\n", 1);
    text_consume(&lines->pending, (size_t)(last + 1 - lines->pending.data));
}

enum status public_copy_records(const char *from, uint64_t bytes, const char *to, struct error *err)
{
    struct lines lines = {0};
    uint64_t size;
    int fd;
    TRY(file_open(from, &fd, &size, err));
    enum status status = durable_begin(&lines.file, to, err);
    if (status == STATUS_OK) {
        status = file_stream(fd, from, 0, MIN(size, bytes), take_block, &lines, err);
        if (status == STATUS_OK)
            status = text_check(&lines.pending, err);
        if (status != STATUS_OK)
            durable_abandon(&lines.file);
    }
    close(fd);
    text_free(&lines.pending);
    return status == STATUS_OK ? durable_commit(&lines.file, err) : status;
}
