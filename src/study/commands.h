/* What a user can tell a study. Each command is a record in its journal, so it can be given from
 * any machine, and stands whether or not there is a worker just now. */
#pragma once

#include "protocol/command.h"
#include "study/study.h"

/* It ends in a row with no name. */
extern const struct command_help study_command_helps[];

/* Carries out a line such as "promote 7". `answer` says what was done, and is not yet safe to
 * print. */
enum status study_command(struct study *study, const char *line, struct path *answer,
                          struct error *err);

/* Takes in what has been done to its trials by hand. */
enum status study_settle(struct study *study, struct error *err);

/* What the command that joins a study may change. */
struct study_amendment {
    const char *data; /* where the trials find it from now on, as by `--data`; or NULL */
    int settings;     /* to try, if that is more than were planned */
    bool revives;     /* lifts a pause, and lets the trials that failed try again */
};

enum status study_amend(struct study *study, struct study_amendment amendment, struct error *err);

/* "running", "paused", "done" or "stopped", as of the last look. */
const char *study_standing_word(const struct study *study);
