/* The way from an audit into the workbench's review of its findings. */
#pragma once

#include "cli/cli.h"
#include "cli/session/viewer.h"
#include "findings/findings.h"

struct reviewing {
    bool is_wanted; /* there is a script, or a terminal and no wish for anything else */
    struct script *script;
    struct viewer viewer;
};

/* Call it while there is one thread, and reviewing_end() whatever the result. */
enum status reviewing_begin(struct reviewing *reviewing, const struct arguments *arguments,
                            struct error *err);
void reviewing_end(struct reviewing *reviewing);

struct reviewed {
    const struct findings *findings;
    const char *name; /* of the data or the experiment, as the user gave it */
    bool is_experiment;
    const char *table;     /* that takes the decisions */
    bool is_named_in_file; /* that table is, in the experiment's */
};

/* Adds a line on how to train with the table. */
void reviewing_advise(struct reviewed reviewed, struct text *lines);

/* Shows the findings until the user leaves. `lines` gets what is decided, and how to use it. */
enum status reviewing_run(struct reviewing *reviewing, struct reviewed reviewed, struct text *lines,
                          struct error *err);
