/* The line after the colon: editing, history, and completion of commands and their keys. A
 * zeroed prompt is an empty one. */
#pragma once

#include "protocol/command.h"
#include "study/space.h"
#include "ui/widgets/choices.h"

enum { PROMPT_HISTORY = 16 };

struct prompt {
    char label[32];            /* empty for a command, which alone has completion and history */
    const char *hint;          /* under a label; may be NULL */
    const struct space *space; /* of the study that takes the command; NULL for an engine */
    struct choices choices;    /* under a label; there may be none */
    int picked;                /* among those that fit the line */
    char line[COMMAND_LONGEST];
    size_t cursor;                                 /* in bytes, at a character's start */
    char history[PROMPT_HISTORY][COMMAND_LONGEST]; /* newest first */
    int history_count, recalled;                   /* the second is 0 on a new line */
};

struct prompt_commands {
    const struct command_help *helps;
    int count;
};

/* Those that a study takes, or else an engine. */
struct prompt_commands prompt_commands(bool of_study);

/* Any key but those that leave the prompt. */
void prompt_edit(struct prompt *prompt, uint32_t key);

void prompt_set(struct prompt *prompt, const char *line);

/* The choice that is picked, or else the line. */
const char *prompt_answer(const struct prompt *prompt);

/* Keeps the line for Up to bring back. */
void prompt_remember(struct prompt *prompt);

/* Returns the cursor's column in the area. */
int prompt_draw(const struct prompt *prompt, struct area area);

/* What could be typed next, or what the command takes. */
void prompt_draw_hint(const struct prompt *prompt, struct area area);
