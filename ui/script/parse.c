#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "ui/key.h"
#include "ui/script/script.h"

enum { LARGEST_SCRIPT = 4000000, LARGEST_SIDE = 1000 };

/* Takes the rest of the line as one argument, in place: in quotes, with \" and \\ for those
 * characters, or else bare. A comment may follow. */
static enum status take_text(char *rest, const char **text, struct error *err)
{
    *text = rest;
    if (*rest != '"' || !rest[1]) {
        for (char *mark = rest; (mark = strchr(mark, '#')); mark++)
            if (mark > rest && strchr(" \t", mark[-1]))
                mark[-1] = '\0';
        string_trim(rest);
        return *rest ? STATUS_OK : error_set(err, ERR_INPUT, "something must follow it");
    }
    char *to = rest++;
    for (; *rest && *rest != '"'; rest++) {
        rest += *rest == '\\' && (rest[1] == '"' || rest[1] == '\\');
        *to++ = *rest;
    }
    if (!*rest)
        return error_set(err, ERR_INPUT, "the quotation is not closed");
    rest += 1 + strspn(rest + 1, " \t");
    *to = '\0';
    if (*rest && *rest != '#')
        return error_set(err, ERR_INPUT, "only a comment may follow the quotation");
    return STATUS_OK;
}

static enum status parse_text(char *rest, struct instruction *instruction, struct error *err)
{
    return take_text(rest, &instruction->text, err);
}

static enum status parse_size(char *rest, struct instruction *instruction, struct error *err)
{
    int64_t width, height;
    const char *first = strsep(&rest, "x"), *second;
    if (!rest || take_text(rest, &second, err) != STATUS_OK || !string_to_integer(first, &width) ||
        !string_to_integer(second, &height) || MIN(width, height) < 1 ||
        MAX(width, height) > LARGEST_SIDE)
        return error_set(err, ERR_INPUT, "a size is like 120x36, with sides from 1 to %d",
                         LARGEST_SIDE);
    instruction->size.width = (int)width;
    instruction->size.height = (int)height;
    return STATUS_OK;
}

static enum status find_name(const char *name, const char *const *names, int64_t *index,
                             struct error *err)
{
    if ((*index = string_index(names, name)) >= 0)
        return STATUS_OK;
    struct text known = {0};
    for (; *names; names++)
        text_add_item(&known, ", ", *names);
    error_format(err, ERR_INPUT, "\"%s\" is not one of: %s", name, text_string(&known));
    text_free(&known);
    return ERR_INPUT;
}

static enum status parse_wait(char *rest, struct instruction *instruction, struct error *err)
{
    struct wait *wait = &instruction->wait;
    int64_t kind;
    const char *target;
    TRY(find_name(string_take_word(&rest), (const char *const[]){"step", "state", "event", NULL},
                  &kind, err));
    TRY(take_text(rest, &target, err));
    wait->kind = WAIT_STEP + (unsigned)kind;
    if (wait->kind == WAIT_STATE) /* a study that trains is said to be running */
        return find_name(string_equal(target, "running") ? state_names[STATE_TRAINING] : target,
                         state_names, &wait->target, err);
    if (wait->kind == WAIT_EVENT) {
        const char *recorded[EVENT_TYPE_COUNT + 1] = {NULL};
        for (enum event_type type = 0; event_is_recorded(type); type++)
            recorded[type] = event_name(type);
        return find_name(target, recorded, &wait->target, err);
    }
    if (!string_to_integer(target, &wait->target) || wait->target < 0)
        return error_set(err, ERR_INPUT, "\"%s\" is not a step", target);
    return STATUS_OK;
}

static enum status parse_key(char *rest, struct instruction *instruction, struct error *err)
{
    TRY(parse_text(rest, instruction, err));
    if ((instruction->key = key_from_name(instruction->text)) == PRESS_NONE)
        return error_set(
            err, ERR_INPUT,
            "\"%s\" is not one character, nor a key such as Enter, Esc, Tab, Up, F1 or Ctrl-C",
            instruction->text);
    return STATUS_OK;
}

static enum status parse_expect(char *rest, struct instruction *instruction, struct error *err)
{
    instruction->negated = string_after(rest, "not ") || string_after(rest, "not\t");
    if (instruction->negated)
        string_take_word(&rest);
    TRY(parse_text(rest, instruction, err));
    return *instruction->text ? STATUS_OK : error_set(err, ERR_INPUT, "the text is empty");
}

static enum status parse_clock(char *rest, struct instruction *instruction, struct error *err)
{
    TRY(parse_text(rest, instruction, err));
    return find_name(instruction->text, (const char *const[]){"fixed", NULL}, &(int64_t){0}, err);
}

static enum status parse_timeout(char *rest, struct instruction *instruction, struct error *err)
{
    TRY(parse_text(rest, instruction, err));
    if (!string_to_number(instruction->text, &instruction->seconds) || instruction->seconds <= 0)
        return error_set(err, ERR_INPUT, "\"%s\" is not a number of seconds", instruction->text);
    return STATUS_OK;
}

static const char *const verb_names[VERB_COUNT + 1] = {"size",   "wait",   "key",   "type",
                                                       "expect", "screen", "clock", "timeout"};
static enum status (*const parsers[VERB_COUNT])(char *rest, struct instruction *instruction,
                                                struct error *err) = {
    parse_size,   parse_wait, parse_key,   parse_text,
    parse_expect, parse_text, parse_clock, parse_timeout,
};

static enum status parse_line(struct script *script, const char *line, int number,
                              struct error *err)
{
    uint32_t point;
    for (const char *at = line; *at; at += utf8_decode(at, &point))
        if (utf8_decode(at, &point) == 0)
            return error_set(err, ERR_INPUT, "this is not UTF-8 text");
    struct instruction instruction = {.line_number = number, pool_string(&script->pool, line)};
    char *rest = pool_string(&script->pool, line);
    if (!instruction.line || !rest ||
        !memory_reserve(&script->instructions, &script->capacity, script->count + 1,
                        sizeof instruction))
        return error_memory(err);

    int64_t verb;
    TRY(find_name(string_take_word(&rest), verb_names, &verb, err));
    instruction.verb = (enum verb)verb;
    if (parsers[verb](rest, &instruction, err) != STATUS_OK)
        return error_prefix(err, "%s", verb_names[verb]);
    script->instructions[script->count++] = instruction;
    return STATUS_OK;
}

/* Lines end in LF, CRLF or CR. */
static enum status parse(struct script *script, struct text *contents, struct error *err)
{
    if (strlen(text_string(contents)) != contents->length)
        return error_set(err, ERR_INPUT, "%s: not UTF-8 text; it may be UTF-16", script->name);
    if (string_after(text_string(contents), "\xef\xbb\xbf"))
        text_consume(contents, 3);
    char *rest = contents->data;
    for (int number = 1; rest; number++) {
        bool two_bytes = string_after(rest + strcspn(rest, "\r\n"), "\r\n");
        const char *line = string_trim(strsep(&rest, "\r\n"));
        if (two_bytes)
            rest++;
        if (*line && *line != '#' && parse_line(script, line, number, err) != STATUS_OK)
            return error_prefix(err, "%s: line %d", script->name, number);
    }
    return STATUS_OK;
}

enum status script_load(const char *path, struct script **out, struct error *err)
{
    bool is_input = string_equal(path, "-");
    struct text contents = {0};
    *out = calloc(1, sizeof **out);
    if (!*out)
        return error_memory(err);
    (*out)->name = is_input ? "standard input" : path;
    enum status status =
        is_input ? file_read_open(fileno(stdin), (*out)->name, LARGEST_SCRIPT, &contents, err)
                 : file_read(path, LARGEST_SCRIPT, &contents, err);
    if (status == STATUS_OK)
        status = parse(*out, &contents, err);
    text_free(&contents);
    if (status != STATUS_OK) {
        script_free(*out);
        *out = NULL;
    }
    return status;
}

void script_free(struct script *script)
{
    if (!script)
        return;
    free(script->instructions);
    pool_free(&script->pool);
    free(script);
}
