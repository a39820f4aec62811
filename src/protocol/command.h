/* Commands are the only way into the engine. Keys, the prompt, signals, scripts and an
 * experiment's steering all become these plain values. */
#pragma once

#include "experiment/experiment.h"
#include "protocol/event.h"

enum command_type {
    COMMAND_PAUSE,
    COMMAND_RESUME,
    COMMAND_STEP,
    COMMAND_CHECKPOINT,
    COMMAND_EVAL,
    COMMAND_LR_FIND,
    COMMAND_CANCEL,
    COMMAND_SET,
    COMMAND_STOP,
    COMMAND_STATUS,
    COMMAND_SPELLED_COUNT,
    /* These have no spelling; only the program's own parts send them. */
    COMMAND_WAIT = COMMAND_SPELLED_COUNT,
    COMMAND_MODEL_VIEW, /* bring views/model.json up to date */
    COMMAND_ARRIVE,     /* a watcher has come */
    COMMAND_LEAVE,      /* and gone */
    COMMAND_TYPE_COUNT
};

/* Lets a held engine work until something is true. It answers with EVENT_SETTLED once that is so,
 * or once it has nothing left that it may do. */
struct wait {
    enum wait_kind { WAIT_NOTHING, WAIT_STEP, WAIT_STATE, WAIT_EVENT } kind;
    int64_t target; /* the step, the enum run_state, or the enum event_type */
};

struct command {
    enum command_type type;
    int64_t number;        /* of `step` and `resume`, or UNSET */
    enum search_mode mode; /* of `lr-find` */
    int signal;            /* that asked for it, or 0 */
    int ticket;            /* of the socket's client that gave it, or 0 */
    bool is_unattended;    /* that client does not stay to watch */
    struct wait wait;
    char text[COMMAND_LONGEST]; /* in its usual spelling */
    char key[128];              /* of `set` */
    size_t value_at;            /* in `text` */
};

struct command_help {
    const char *name, *arguments, *help;
};

extern const struct command_help command_helps[COMMAND_SPELLED_COUNT];

enum status command_parse(const char *line, struct command *command, struct error *err);

/* As a line from a watcher in another process, who may also wait and ask for the model view. Others
 * are not written. */
void command_write(const struct command *command, struct text *line);
bool command_parse_any(const char *line, struct command *command);

/* One that takes no arguments. */
struct command command_of(enum command_type type);

/* Points into the command. */
struct setting command_setting(const struct command *command);

/* Cuts the first KEY=VALUE off *rest, in place. A value may have spaces, so it ends only before the
 * next KEY=. */
char *setting_cut(char **rest);
