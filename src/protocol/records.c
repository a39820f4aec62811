#include "protocol/records.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"

#define STEP_OPENING "{\"type\":\"step\",\"step\":"

enum { LONGEST_LINE = 1000000, BLOCK_BYTES = 65536 };

struct lines {
    FILE *file;
    char *bytes; /* terminated, with room for the longest line */
    size_t taken, filled;
};

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

/* To within a rounding of a double, so every float comes back exactly. NULL for anything unusual.
 */
static const char *scan_number(const char *at, double *number)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    const char *start = at;
    uint64_t digits = 0;
    int places = 0;
    for (; is_digit(*at) && digits < UINT64_MAX / 100; at++)
        digits = 10 * digits + (uint64_t)(*at - '0');
    if (*at == '.')
        for (at++; is_digit(*at) && digits < UINT64_MAX / 100; at++, places++)
            digits = 10 * digits + (uint64_t)(*at - '0');
    if (at > start && (*at == ',' || *at == '}') && places < COUNT_OF(powers)) {
        *number = (double)digits / powers[places];
        return at;
    }
    char *end;
    *number = strtod(start, &end);
    return end > start ? end : NULL;
}

/* Nearly every line is a step just as event_write() gives it, and a tree for each would make a long
 * run slow to open (docs/performance.md). Any other line is refused here, and parsed.
 * test_records.c fails if the writer drifts from these keys, or event_read() from these values. */
static bool scan_step(const char *line, size_t length, struct event *event)
{
#define KEY(text) \
    { \
        text, sizeof(text) - 1 \
    }
    static const struct {
        const char *text;
        size_t length;
    } keys[] = {KEY(STEP_OPENING),
                KEY(",\"epoch\":"),
                KEY(",\"loss\":"),
                KEY(",\"accuracy\":"),
                KEY(",\"lr\":"),
                KEY(",\"momentum\":"),
                KEY(",\"gradient_norm\":"),
                KEY(",\"ema_distance\":"),
                KEY(",\"epoch_loss\":"),
                KEY(",\"epoch_accuracy\":"),
                KEY(",\"step_seconds\":"),
                KEY(",\"data_seconds\":"),
                KEY(",\"time\":")};
#undef KEY
    double values[COUNT_OF(keys)];
    const char *at = line;
    for (int i = 0; i < COUNT_OF(keys); i++)
        if (line + length - at <= (ptrdiff_t)keys[i].length ||
            memcmp(at, keys[i].text, keys[i].length) != 0 ||
            !(at = scan_number(at + keys[i].length, &values[i])))
            return false;
    if (at >= line + length || *at != '}' ||
        !(values[0] >= 0 && values[0] < 0x1p53 && values[1] >= 0 &&
          values[1] <= EVENT_LARGEST_COUNT))
        return false;
    event->type = EVENT_STEP;
    event->step = (int64_t)values[0];
    event->epoch = (int)values[1];
    event->update = (struct update_event){.loss = (float)values[2],
                                          .accuracy = (float)values[3],
                                          .lr = values[4],
                                          .momentum = values[5],
                                          .gradient_norm = (float)values[6],
                                          .ema_distance = (float)values[7],
                                          .epoch_loss = (float)values[8],
                                          .epoch_accuracy = (float)values[9],
                                          .seconds = (float)values[10],
                                          .data_seconds = (float)values[11],
                                          .seconds_left = (double)NAN,
                                          .losses = {(float)values[2]},
                                          .mutual_losses = {NAN}};
    event->time = values[12];
    return true;
}

bool records_parse(const char *line, size_t length, struct event *event)
{
    struct json *record;
    memset(event, 0, offsetof(struct event, update));
    event->is_past = true;
    if (scan_step(line, length, event))
        return true;
    if (json_parse(line, length, JSON_STRICT, &record, &(struct error){0}) != STATUS_OK)
        return false;
    if (!event_read(record, event))
        event->type = EVENT_TYPE_COUNT;
    json_free(record);
    return true;
}

/* Gives the length of the next line, or 0 if it is not whole. Of one that is longer than the limit
 * it keeps nothing. */
static size_t read_line(struct lines *lines, const char **line)
{
    size_t dropped = 0;
    for (;;) {
        char *start = lines->bytes + lines->taken;
        const char *end = memchr(start, '\n', lines->filled - lines->taken);
        if (end) {
            size_t length = (size_t)(end + 1 - start);
            lines->taken += length;
            *line = dropped ? NULL : start;
            return dropped + length;
        }
        lines->filled -= lines->taken;
        if (lines->filled == LONGEST_LINE) {
            dropped += lines->filled;
            lines->filled = 0;
        }
        memmove(lines->bytes, start, lines->filled);
        lines->taken = 0;
        size_t count = fread(lines->bytes + lines->filled, 1,
                             MIN(LONGEST_LINE - lines->filled, BLOCK_BYTES), lines->file);
        lines->bytes[lines->filled += count] = '\0';
        if (count == 0)
            return 0;
    }
}

enum status records_read(struct records *records, int64_t end, records_visitor *visit,
                         void *context, struct error *err)
{
    struct lines lines = {fopen(records->path.text, "re")};
    if (!lines.file)
        return errno == ENOENT ? STATUS_OK
                               : error_system(err, ERR_IO, "%s: cannot read", records->path.text);
    enum status status =
        (lines.bytes = calloc(LONGEST_LINE + 1, 1)) ? STATUS_OK : error_memory(err);
    const char *line;
    struct event event;
    fseeko(lines.file, records->offset, SEEK_SET);
    for (size_t length;
         lines.bytes && records->offset < end && (length = read_line(&lines, &line)) > 0;
         records->offset += (int64_t)length)
        if (line && records_parse(line, length, &event) && !visit(context, &event))
            break;
    if (ferror(lines.file))
        status = error_system(err, ERR_IO, "%s: cannot read", records->path.text);
    free(lines.bytes);
    fclose(lines.file);
    return status;
}

/* Up to `size` bytes that end at `end`, or at the file's own end if that is UNSET. */
static size_t read_before(const char *path, int64_t end, char *bytes, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    end = end == UNSET ? lseek(fd, 0, SEEK_END) : end;
    size = MIN(size, (size_t)MAX(end, 0));
    ssize_t count = pread(fd, bytes, size, end - (int64_t)size);
    close(fd);
    return (size_t)MAX(count, 0);
}

uint64_t records_mark(const struct records *records)
{
    char bytes[64];
    return hash_of_bytes(bytes,
                         read_before(records->path.text, records->offset, bytes, sizeof bytes));
}

int64_t records_last_step(const char *path)
{
    char bytes[16384];
    int64_t step = UNSET;
    bytes[read_before(path, UNSET, bytes, sizeof bytes - 1)] = '\0';
    for (char *at = bytes; (at = strstr(at, STEP_OPENING)) && strchr(at, '\n');)
        step = strtoll(at + strlen(STEP_OPENING), &at, 10);
    return step;
}
