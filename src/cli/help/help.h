/* What the program says of itself. It all comes from the tables of subcommands and options, so it
 * cannot disagree with what is accepted. */
#pragma once

#include "cli/cli.h"
#include "cli/help/page.h"

/* Each returns the exit status. `subcommands` ends in NULL, and `bare` is `stoker` alone. */
int help_print_overview(const struct subcommand *const *subcommands);
int help_print(const struct subcommand *subcommand);
int help_print_manual(const struct subcommand *const *subcommands, const struct subcommand *bare,
                      enum markup markup);
int help_print_completion(const struct subcommand *const *subcommands, const char *shell);

/* The parts that --help and the manual share. */
void help_add_subcommand(struct page *page, const struct subcommand *subcommand);
void help_add_operands(struct page *page);
void help_add_engine_commands(struct page *page);

/* A name and what follows it, as Markdown's code. `rest` may be NULL. */
struct term {
    char text[64];
};
struct term help_term(const char *name, const char *rest);
