/* The one table of subcommands. Each is defined beside the code that carries it out, but for
 * the two that print the table itself. */
#pragma once

#include "cli/cli.h"

/* In the order of the help. Ends in NULL. */
extern const struct subcommand *const subcommands[];

/* What `stoker` alone does. It has no name, and is not in the table. */
extern const struct subcommand subcommand_workbench;

/* Fails with the nearest spelling. */
enum status subcommands_find(const char *name, const struct subcommand **subcommand,
                             struct error *err);
