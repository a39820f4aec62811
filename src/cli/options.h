/* The one table of options. Parsing, --help, the manual's page and completion all walk it. */
#pragma once

#include "cli/cli.h"

struct option {
    const char *name;
    const char *value; /* what stands for it in the help; NULL for a flag */
    const char *help;  /* one short line */
    enum status (*take)(struct arguments *arguments, char *value, struct error *err); /* or NULL */
    const char *details;        /* sentences in Markdown, for the manual; or NULL */
    const char *choices;        /* the usual values, with spaces between, for completion; or NULL */
    option_set excludes, needs; /* one of the latter, if there are any */
    const char *key;            /* of the experiment, which it sets */
    enum { NO_COUNT, FROM_ZERO, FROM_ONE } count;
    bool takes_options; /* another program's, so its value may begin with dashes */
};

extern const struct option options[OPTION_COUNT];

bool option_applies(const struct subcommand *subcommand, int id);

enum status arguments_add_setting(struct arguments *arguments, struct setting setting,
                                  struct error *err);
