#include "ui/widgets/prompt.h"

#include <string.h>

#include "experiment/schema.h"
#include "study/commands.h"
#include "ui/key.h"

enum { MOST_COMPLETIONS = 32, LONGEST_WORD = 64 };

/* The words that begin as the line's last word does. */
struct completions {
    const char *typed;
    char words[MOST_COMPLETIONS][LONGEST_WORD];
    int count;
};

static void offer(void *context, const char *word)
{
    struct completions *found = context;
    if (string_after(word, found->typed) && found->count < MOST_COMPLETIONS)
        string_copy(found->words[found->count++], LONGEST_WORD, word);
}

struct prompt_commands prompt_commands(bool of_study)
{
    int count = 0;
    while (study_command_helps[count].name)
        count++;
    return of_study ? (struct prompt_commands){study_command_helps, count}
                    : (struct prompt_commands){command_helps, COMMAND_SPELLED_COUNT};
}

static void find_completions(const struct prompt *prompt, struct completions *found)
{
    const struct space *space = prompt->space;
    struct prompt_commands commands = prompt_commands(space);
    const char *line = prompt->line + strspn(prompt->line, " ");
    const char *key = space ? NULL : string_after(line, "set ");
    const char *mode = space ? NULL : string_after(line, "lr-find ");
    const char *varied = space && string_after(line, "queue ") ? strrchr(line, ' ') : NULL;
    const char *rest = key ? key : mode ? mode : varied;
    found->typed = rest ? rest + strspn(rest, " ") : line;
    found->count = 0;
    if (key)
        schema_each_steerable(offer, found);
    for (int i = 0; mode && search_mode_names[i]; i++)
        offer(found, search_mode_names[i]);
    for (int i = 0; varied && i < space->count; i++)
        offer(found, path_format("%s=", space->dimensions[i].key).text);
    for (int i = 0; !rest && i < commands.count; i++)
        offer(found, commands.helps[i].name);
}

/* Puts `text` in place of the bytes from `begin` to `end`, and the cursor after it. */
static void replace(struct prompt *prompt, size_t begin, size_t end, const char *text)
{
    size_t length = strlen(text), rest = strlen(prompt->line + end) + 1;
    if (begin + length + rest > sizeof prompt->line)
        return;
    prompt->picked = 0;
    memmove(prompt->line + begin + length, prompt->line + end, rest);
    prompt->cursor = (size_t)((char *)mempcpy(prompt->line + begin, text, length) - prompt->line);
}

static void complete(struct prompt *prompt)
{
    struct completions found;
    find_completions(prompt, &found);
    if (found.count == 0 || *prompt->label)
        return;
    char *common = found.words[0], completion[LONGEST_WORD + 1];
    for (int i = 1; i < found.count; i++)
        while (!string_after(found.words[i], common))
            common[strlen(common) - 1] = '\0';
    string_format(completion, sizeof completion, "%s%s", common,
                  found.count == 1 && !string_ends_with(common, "=") ? " " : "");
    replace(prompt, (size_t)(found.typed - prompt->line), strlen(prompt->line), completion);
}

/* The start of the next or the previous character, or the cursor itself at that end. */
static size_t neighbour(const struct prompt *prompt, bool forwards)
{
    size_t at = prompt->cursor;
    if (forwards ? !prompt->line[at] : at == 0)
        return at;
    do
        at = forwards ? at + 1 : at - 1;
    while (at > 0 && utf8_is_continuation(prompt->line[at]));
    return at;
}

static size_t word_start(const struct prompt *prompt)
{
    size_t at = prompt->cursor;
    while (at > 0 && prompt->line[at - 1] == ' ')
        at--;
    while (at > 0 && prompt->line[at - 1] != ' ')
        at--;
    return at;
}

void prompt_set(struct prompt *prompt, const char *line)
{
    replace(prompt, 0, strlen(prompt->line), line);
    prompt->recalled = 0;
    prompt->hint = NULL;
}

static void recall(struct prompt *prompt, int entry)
{
    if (*prompt->label || entry < 0 || entry > prompt->history_count)
        return;
    prompt_set(prompt, entry ? prompt->history[entry - 1] : "");
    prompt->recalled = entry;
}

const char *prompt_answer(const struct prompt *prompt)
{
    const char *choice = choices_at(&prompt->choices, prompt->line, prompt->picked);
    return choice ? choice : prompt->line;
}

void prompt_edit(struct prompt *prompt, uint32_t key)
{
    char character[5];
    if (choices_move(&prompt->choices, prompt->line, key, &prompt->picked))
        return;
    if (key == PRESS_LEFT || key == PRESS_RIGHT) {
        prompt->cursor = neighbour(prompt, key == PRESS_RIGHT);
    } else if (key == PRESS_HOME || key == PRESS_CTRL('A')) {
        prompt->cursor = 0;
    } else if (key == PRESS_END || key == PRESS_CTRL('E')) {
        prompt->cursor = strlen(prompt->line);
    } else if (key == PRESS_UP || key == PRESS_DOWN) {
        recall(prompt, prompt->recalled + (key == PRESS_UP ? 1 : -1));
    } else if (key == PRESS_BACKSPACE) {
        replace(prompt, neighbour(prompt, false), prompt->cursor, "");
    } else if (key == PRESS_DELETE) {
        replace(prompt, prompt->cursor, neighbour(prompt, true), "");
    } else if (key == PRESS_CTRL('W') || key == PRESS_CTRL('U')) {
        replace(prompt, key == PRESS_CTRL('W') ? word_start(prompt) : 0, prompt->cursor, "");
    } else if (key == PRESS_TAB) {
        complete(prompt);
    } else if (key < PRESS_UP && !utf8_is_control(key)) {
        utf8_encode(key, character);
        replace(prompt, prompt->cursor, prompt->cursor, character);
    }
}

void prompt_remember(struct prompt *prompt)
{
    if (string_equal(prompt->history[0], prompt->line))
        return;
    memmove(prompt->history + 1, prompt->history, (PROMPT_HISTORY - 1) * sizeof *prompt->history);
    memcpy(prompt->history[0], prompt->line, sizeof prompt->line);
    prompt->history_count = MIN(prompt->history_count + 1, PROMPT_HISTORY);
}

int prompt_draw(const struct prompt *prompt, struct area area)
{
    const char *label = *prompt->label ? prompt->label : ":";
    int cursor = paint_width(area.theme, label) + paint_width(area.theme, prompt->line) -
                 paint_width(area.theme, prompt->line + prompt->cursor);
    int scroll = MAX(cursor + 2 - area.rect.width, 0);
    struct pen pen = {area, -scroll};
    pen_write(&pen, STYLE_KEY, label);
    pen_write(&pen, STYLE_PLAIN, prompt->line);
    return cursor - scroll;
}

void prompt_draw_hint(const struct prompt *prompt, struct area area)
{
    struct completions found;
    struct prompt_commands commands = prompt_commands(prompt->space);
    struct text hint = {0};
    if (prompt->choices.count > 0) {
        choices_draw(&prompt->choices, prompt->line, prompt->picked, area);
        return;
    }
    if (*prompt->label) {
        pen_write_fitted(&(struct pen){area}, STYLE_FAINT, prompt->hint ? prompt->hint : "");
        return;
    }
    find_completions(prompt, &found);
    for (int i = 0; i < found.count; i++)
        text_add_item(&hint, "  ", found.words[i]);
    for (int i = 0; found.count == 0 && i < commands.count; i++) {
        const struct command_help *help = &commands.helps[i];
        const char *rest = string_after(prompt->line, help->name);
        if (rest && *rest == ' ')
            text_printf(&hint, "%s%s%s: %s", help->name, *help->arguments ? " " : "",
                        help->arguments, help->help);
    }
    pen_write_fitted(&(struct pen){area}, STYLE_FAINT, text_string(&hint));
    text_free(&hint);
}
