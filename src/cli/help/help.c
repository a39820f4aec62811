#include "cli/help/help.h"

#include <string.h>

#include "base/strings.h"
#include "cli/options.h"
#include "experiment/shipped.h"
#include "protocol/command.h"

struct term help_term(const char *name, const char *rest)
{
    struct term term;
    string_format(term.text, sizeof term.text, "`%s%s%s`", name, rest && *rest ? " " : "",
                  rest ? rest : "");
    return term;
}

void help_add_operands(struct page *page)
{
    struct text prose = {0};
    text_add(&prose, "RUN is a [run folder](runs.md). MODEL is a run folder, a checkpoint, an "
                     "exported model or `hf://org/repo`. EXP is an [experiment "
                     "file](experiments.md), which is `" CLI_USUAL_EXPERIMENT
                     "` by default, or one of the [built-in experiments](recipes.md):");
    for (const struct shipped_experiment *shipped = shipped_experiments; shipped->name; shipped++)
        text_printf(&prose, " `%s`%s", shipped->name, shipped[1].name ? "," : ".");
    page_paragraph(page, text_string(&prose));
    page->text.failed |= prose.failed;
    text_free(&prose);
}

void help_add_engine_commands(struct page *page)
{
    page_list(page, "command", "does");
    for (int i = 0; i < COMMAND_SPELLED_COUNT; i++) {
        const struct command_help *command = &command_helps[i];
        page_entry(page, help_term(command->name, command->arguments).text, command->help);
    }
}

int help_print_overview(const struct subcommand *const *subcommands)
{
    struct page page = {0};
    text_add(&page.text, "Stoker: a terminal workbench for training image models.\n\nusage: stoker "
                         "COMMAND [OPTIONS]\n       With no command, it opens the workbench on "
                         "your runs and experiments.\n");
    page_list(&page, "command", "does");
    for (const struct subcommand *const *each = subcommands; *each; each++)
        page_entry(&page, help_term((*each)->name, (*each)->operand).text, (*each)->summary);
    help_add_operands(&page);
    text_add(&page.text,
             "\n`stoker COMMAND --help`, or `stoker help COMMAND`, lists a command's options.\n");
    return cli_emit(&page.text, EXIT_DONE);
}

void help_add_subcommand(struct page *page, const struct subcommand *subcommand)
{
    const char *operand = subcommand->operand ? subcommand->operand : "";
    text_printf(&page->text, "usage: stoker %s%s%s%s[OPTIONS]\n\n%s.\n", subcommand->name,
                *subcommand->name ? " " : "", operand, *operand ? " " : "", subcommand->summary);
    if (subcommand->details)
        page_paragraph(page, subcommand->details);
    if (strstr(operand, "COMMAND"))
        help_add_engine_commands(page);
    page_list(page, "option", "meaning");
    for (int id = 0; id < OPTION_COUNT; id++)
        if (option_applies(subcommand, id))
            page_entry(page, help_term(options[id].name, options[id].value).text, options[id].help);
}

int help_print(const struct subcommand *subcommand)
{
    struct page page = {0};
    help_add_subcommand(&page, subcommand);
    return cli_emit(&page.text, EXIT_DONE);
}
