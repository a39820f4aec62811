#include "ui/panels/sample.h"

#include <string.h>

#include "base/path.h"
#include "base/strings.h"
#include "ui/widgets/panel.h"

/* It scrolls by lines, and by pieces of those that are longer than this. */
enum { LONGEST_PIECE = 60 };

static const char *skip_piece(const char *text)
{
    size_t length = strcspn(text, "\n");
    if (length > LONGEST_PIECE)
        length = LONGEST_PIECE + MIN(strcspn(text + LONGEST_PIECE, " \n"), LONGEST_PIECE);
    while (utf8_is_continuation(text[length]))
        length++;
    return text + length + (text[length] == '\n' || text[length] == ' ');
}

static int count_pieces(const char *text)
{
    int count = 0;
    for (; *text; text = skip_piece(text))
        count++;
    return count;
}

int sample_count_lines(const struct json *evaluation)
{
    return count_pieces(json_string(evaluation, "prompt", "")) +
           count_pieces(json_string(evaluation, "sample", ""));
}

static void make_room(struct pen *pen, const char *text)
{
    if (pen->column > 0 && paint_width(pen->area.theme, text) > pen_room(pen))
        *pen = (struct pen){pen->area, 0, pen->row + 1};
}

/* A line breaks before a word that will not fit, and inside one that never could. */
static void write_prose(struct pen *pen, enum style style, const char *text, int *skipped)
{
    for (; *text && *skipped > 0; --*skipped)
        text = skip_piece(text);
    for (bool begins_word = false; *text;) {
        uint32_t point;
        int length = MAX(utf8_decode(text, &point), 1);
        struct path character = path_format("%.*s", length, *text == '\t' ? " " : text);
        if (*text == '\n') {
            *pen = (struct pen){pen->area, 0, pen->row + 1};
        } else {
            make_room(pen, begins_word ? path_format("%.*s", (int)strcspn(text, " \t\n"), text).text
                           : *text == ' ' ? ""
                                          : character.text);
            pen_write(pen, style, character.text);
        }
        begins_word = *character.text == ' ';
        text += length;
    }
}

void sample_draw(const struct json *evaluation, int first, struct area area)
{
    if (!json_member(evaluation, "sample")) {
        panel_draw_empty(area, "Sample", "There is none from this evaluation.");
        return;
    }
    struct panel panel = panel_begin(area, "Sample");
    struct pen pen = {panel.inside};
    write_prose(&pen, STYLE_VALIDATION, json_string(evaluation, "prompt", ""), &first);
    write_prose(&pen, STYLE_PLAIN, json_string(evaluation, "sample", ""), &first);
    panel_end(&panel, "the model goes on from the split's first words");
}
