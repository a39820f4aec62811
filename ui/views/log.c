/* The Log view. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "folder/folder.h"
#include "ui/views/views.h"
#include "ui/widgets/list.h"
#include "ui/widgets/panel.h"

enum { DATE_LENGTH = 11, STAMP_LENGTH = 21, DATED_FROM_WIDTH = 130, MOST_WRAPS = 8 };
enum { MOST_LOG_BYTES = 4000000 };

struct log {
    struct text text; /* the file's end, cut into lines */
    double modified;
    const char **lines;
    size_t capacity;
    int count;
    int row; /* counts back from the last line, so that at 0 it follows the end */
    char query[COMMAND_LONGEST];
};

static void append_block(void *text, const void *bytes, size_t count)
{
    text_append(text, bytes, count);
}

static void read_lines(struct log *log, const char *run)
{
    struct path path = path_join(run, FOLDER_LOG);
    double modified = file_modified(path.text);
    uint64_t size;
    int fd;
    if (modified == log->modified ||
        file_open(path.text, &fd, &size, &(struct error){0}) != STATUS_OK)
        return;
    uint64_t first = size - MIN(size, MOST_LOG_BYTES);
    log->modified = modified;
    log->count = 0;
    text_clear(&log->text);
    file_stream(fd, path.text, first, size - first, append_block, &log->text, &(struct error){0});
    close(fd);
    char *rest = log->text.data;
    if (first > 0)
        strsep(&rest, "\n");
    while (rest && *rest &&
           memory_reserve(&log->lines, &log->capacity, (size_t)log->count + 1, sizeof *log->lines))
        log->lines[log->count++] = strsep(&rest, "\n");
}

static int selected_of(const struct log *log)
{
    return MAX(log->count - 1 - log->row, 0);
}

static void refresh(struct context *context)
{
    struct log *log = context->state;
    int before = log->count;
    read_lines(log, context->board->run.folder.text);
    if (log->row > 0)
        log->row = MAX(log->row + log->count - before, 0);
}

static void scroll(struct context *context, uint32_t key)
{
    struct log *log = context->state;
    log->row = MAX(log->count - 1 - list_move(selected_of(log), log->count, key), 0);
}

/* From this line on, and round again. */
static void seek(struct context *context, int from, int by)
{
    struct log *log = context->state;
    for (int i = 0, count = log->count; *log->query && i < count; i++) {
        int line = (from + by * i + 2 * count) % count;
        if (strcasestr(log->lines[line], log->query)) {
            log->row = count - 1 - line;
            return;
        }
    }
    board_notify(context->board, NOTICE_INFO, *log->query ? "no line has \"%s\"" : "/ searches%s",
                 log->query);
}

static void search_for(struct context *context, const char *words, struct job_request *request)
{
    (void)request;
    struct log *log = context->state;
    string_copy(log->query, sizeof log->query, words);
    seek(context, selected_of(log), -1);
}

static void search(struct context *context, uint32_t key)
{
    struct log *log = context->state;
    int by = key == 'n' ? -1 : 1;
    if (key == '/')
        context_ask(context, &(struct question){"/", "", .answer = search_for});
    else
        seek(context, selected_of(log) + by, by);
}

/* Gives the rows that it needs. A long line wraps, so that no advice is cut off. */
static int draw_line(const struct context *context, int index, struct area area, int row)
{
    const struct log *log = context->state;
    const char *line = log->lines[index];
    bool is_stamped =
        strnlen(line, STAMP_LENGTH) == STAMP_LENGTH && line[4] == '-' && line[13] == ':';
    int skipped = area.rect.width < DATED_FROM_WIDTH ? DATE_LENGTH : 0;
    const char *words = line + (is_stamped ? STAMP_LENGTH : 0);
    struct pen pen = list_pen(area, row, index == selected_of(log));
    if (is_stamped)
        pen_printf(&pen, STYLE_FAINT, "%.*s", STAMP_LENGTH - 1 - skipped,
                   (context->board->fixed_clock ? "2000-01-01 12:00:00 " : line) + skipped);
    enum style style = *log->query && strcasestr(line, log->query) ? STYLE_KEY
                       : string_after(words, "error: ")            ? STYLE_BAD
                       : string_after(words, "warning: ")          ? STYLE_WARNING
                                                                   : STYLE_PLAIN;
    int rows = 0;
    do {
        int bytes = paint_row_bytes(area.theme, words, pen_room(&pen));
        pen_printf(&(struct pen){area, pen.column, row + rows}, style, "%.*s", bytes, words);
        words += bytes;
    } while (++rows < MOST_WRAPS && *words);
    return rows;
}

static void draw(const struct context *context, struct area area)
{
    const struct log *log = context->state;
    struct panel panel = panel_begin(area, "Log");
    struct area nowhere = {area.theme, {0, 0, panel.inside.rect.width, 0}};
    int height = panel.inside.rect.height, first = MIN(selected_of(log) + 1, log->count), used = 0;
    for (int line = first; line < log->count && used < height / 2; line++)
        used += draw_line(context, line, nowhere, 0);
    used = MIN(used, height / 2);
    while (first > 0 && ((used += draw_line(context, first - 1, nowhere, 0)) <= height ||
                         first > selected_of(log)))
        first--;
    for (int row = 0; first < log->count && row < height;)
        row += draw_line(context, first++, panel.inside, row);
    if (*log->query)
        pen_field(&panel.title, "  /", STYLE_KEY, "%s", log->query);
    panel_end(&panel, list_position(selected_of(log), log->count).text);
}

/* The query stays, for the next run's log. */
static void end_run(void *state)
{
    struct log *log = state;
    text_free(&log->text);
    log->modified = 0;
    log->count = log->row = 0;
}

static void end(void *state)
{
    struct log *log = state;
    free(log->lines);
}

/* clang-format off */
static const struct action actions[] = {
    SCROLL_ACTION(scroll),
    {{'/'}, "/", "search", "Search backwards", search},
    {{'n', 'N'}, "n N", "next", "The match before, or after", search},
    {{PRESS_NONE}},
};
/* clang-format on */

const struct view log_view = {
    .title = "Log",
    .state_size = sizeof(struct log),
    .actions = actions,
    .draw = draw,
    .refresh = refresh,
    .end_run = end_run,
    .end = end,
};
