#include "proof/verdicts.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/caches.h"
#include "base/durable.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/json_writer.h"
#include "base/strings.h"

enum { MOST_BYTES = 100000000 };

void verdicts_open(struct verdicts *verdicts, const struct backend *backend)
{
    struct hash hash;
    hash_begin(&hash);
    hash_add_string(&hash, backend->processor);
    hash_add_string(&hash, backend->driver);
    hash_add_string(&hash, backend->libraries);
    *verdicts = (struct verdicts){
        path_in_cache(path_format(CACHE_GPUS "/%s", hash_end(&hash).text).text), backend->card};
}

void verdicts_close(struct verdicts *verdicts)
{
    free(verdicts->items);
    pool_free(&verdicts->pool);
}

static void pardon(struct verdicts *verdicts, const struct verdict *pardoned)
{
    size_t kept = 0;
    for (size_t i = 0; i < verdicts->count; i++) {
        const struct verdict *it = &verdicts->items[i];
        if (!it->fault || !string_equal(it->op, pardoned->op) ||
            !string_equal(it->card, pardoned->card))
            verdicts->items[kept++] = *it;
    }
    verdicts->count = kept;
}

static enum status keep(struct verdicts *verdicts, struct verdict verdict, struct error *err)
{
    if (!verdict.engine) {
        pardon(verdicts, &verdict);
        return STATUS_OK;
    }
    const char **strings[] = {&verdict.op, &verdict.engine, &verdict.card, &verdict.fault,
                              &verdict.remark};
    for (int i = 0; i < COUNT_OF(strings); i++)
        if (*strings[i] && !(*strings[i] = pool_string(&verdicts->pool, *strings[i])))
            return error_memory(err);
    if (!memory_reserve(&verdicts->items, &verdicts->capacity, verdicts->count + 1, sizeof verdict))
        return error_memory(err);
    verdicts->items[verdicts->count++] = verdict;
    return STATUS_OK;
}

static enum status read_line(struct verdicts *verdicts, const char *line, size_t length,
                             struct error *err)
{
    struct json *object;
    if (json_parse(line, length, JSON_STRICT, &object, err) != STATUS_OK)
        return err->status == ERR_MEMORY ? ERR_MEMORY : STATUS_OK;
    struct verdict verdict = {
        json_string(object, "op", NULL), json_string(object, "engine", NULL),
        json_string(object, "card", NULL),
        json_flag(object, "passed") ? NULL : json_string(object, "fault", "it failed"),
        json_string(object, "remark", NULL)};
    enum status status = verdict.op && verdict.card ? keep(verdicts, verdict, err) : STATUS_OK;
    json_free(object);
    return status;
}

enum status verdicts_catch_up(struct verdicts *verdicts, struct error *err)
{
    struct text lines = {0};
    int fd;
    if (file_open(verdicts->path.text, &fd, &(uint64_t){0}, err) != STATUS_OK)
        return STATUS_OK;
    lseek(fd, (off_t)verdicts->read_bytes, SEEK_SET);
    file_read_open(fd, verdicts->path.text, MOST_BYTES, &lines, err);
    close(fd);
    enum status status = text_check(&lines, err);
    for (size_t first = 0; status == STATUS_OK && first < lines.length;) {
        const char *line = lines.data + first, *end = memchr(line, '\n', lines.length - first);
        if (!end)
            break;
        size_t length = (size_t)(end - line);
        status = read_line(verdicts, line, length, err);
        first += length + 1;
        verdicts->read_bytes += length + 1;
    }
    text_free(&lines);
    return status;
}

/* In one write. It begins with a line's end too, lest it be joined to one that was cut short. */
static bool append(const char *path, const struct verdict *verdict)
{
    struct text line = {0};
    struct json_writer writer = {&line};
    text_add(&line, "\n");
    json_begin_object(&writer, NULL);
    json_put_string(&writer, "op", verdict->op);
    json_put_string(&writer, "engine", verdict->engine);
    json_put_string(&writer, "card", verdict->card);
    json_put_flag(&writer, "passed", !verdict->fault);
    if (verdict->fault)
        json_put_printable(&writer, "fault", verdict->fault);
    if (verdict->remark)
        json_put_printable(&writer, "remark", verdict->remark);
    json_end_object(&writer);
    text_add(&line, "\n");
    int fd =
        line.failed || durable_make_folder(path_folder(path).text, &(struct error){0}) != STATUS_OK
            ? -1
            : open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    bool is_written = fd >= 0 && durable_write_fully(fd, line.data, line.length) == line.length;
    if (fd >= 0)
        close(fd);
    text_free(&line);
    return is_written;
}

/* It takes its place among the others' as it is read back. The file may have been deleted. */
enum status verdicts_add(struct verdicts *verdicts, struct verdict verdict, bool *is_kept,
                         struct error *err)
{
    verdict.card = verdicts->card;
    *is_kept = append(verdicts->path.text, &verdict);
    TRY(verdicts_catch_up(verdicts, err));
    const struct verdict *found =
        !verdict.engine ? NULL : verdicts_find(verdicts, verdict.op, verdict.engine);
    return found && !found->fault == !verdict.fault ? STATUS_OK : keep(verdicts, verdict, err);
}

const struct verdict *verdicts_find(const struct verdicts *verdicts, const char *op,
                                    const char *engine)
{
    for (size_t i = verdicts->count; i-- > 0;) {
        const struct verdict *it = &verdicts->items[i];
        if (string_equal(it->op, op) && string_equal(it->engine, engine) &&
            string_equal(it->card, verdicts->card))
            return it;
    }
    return NULL;
}

/* Whether two names are the same but for what follows so many spaces and a word. */
static bool begin_alike(const char *a, const char *b, int spaces)
{
    for (; *a == *b && *a; a++, b++)
        if (*a == ' ' && spaces-- == 0)
            return true;
    return *a == *b;
}

bool verdicts_has_hung(const struct verdicts *verdicts, const char *op, const char *engine)
{
    for (size_t i = 0; i < verdicts->count; i++) {
        const struct verdict *it = &verdicts->items[i];
        if (it->fault && string_equal(it->fault, VERDICT_OF_A_HANG) &&
            string_equal(it->card, verdicts->card) && begin_alike(it->op, op, 0) &&
            begin_alike(it->engine, engine, 2))
            return true;
    }
    return false;
}

const struct verdict *verdicts_favourite(const struct verdicts *verdicts, const char *op)
{
    for (size_t i = 0; i < verdicts->count; i++) {
        const struct verdict *it = &verdicts->items[i];
        if (it->fault || !string_equal(it->op, op))
            continue;
        const struct verdict *here = verdicts_find(verdicts, op, it->engine);
        if (!here || !here->fault)
            return it;
    }
    return NULL;
}
