/* `stoker plot`. */
#include <string.h>

#include "cli/cli.h"
#include "ui/picture/plot.h"

static enum status refuse_chart(const char *name, const struct quantities *known, struct error *err)
{
    struct text names = {0};
    for (int i = 0; i < known->count; i++)
        text_add_item(&names, ", ", quantity_name(known->items[i]).text);
    error_format(err, ERR_INPUT, "--charts: the records have no \"%s\"; they have %s", name,
                 text_string(&names));
    text_free(&names);
    return ERR_INPUT;
}

static enum status choose_charts(const char *given, const struct comparison *runs,
                                 struct quantities *charts, struct error *err)
{
    struct quantities known = comparison_quantities(runs);
    struct path names = path_format("%s", given ? given : "loss,accuracy");
    for (char *rest = names.text; rest;) {
        const char *name = string_trim(strsep(&rest, ","));
        const struct quantity *quantity = quantities_find(&known, name);
        if (!quantity)
            return refuse_chart(name, &known, err);
        if (!quantities_find(charts, name))
            charts->items[charts->count++] = *quantity;
    }
    return STATUS_OK;
}

static enum status draw(const struct arguments *arguments, struct comparison *runs,
                        struct error *err)
{
    const char *const *given = arguments->given;
    struct plot_options options = {.logarithmic = given[OPTION_LOG_SCALE]};
    if (!given[OPTION_OUTPUT] || !string_ends_with(given[OPTION_OUTPUT], ".png"))
        return error_set(err, ERR_INPUT, "plot needs -o FILE.png");
    TRY(comparison_open(runs, (const char *const *)arguments->operands, arguments->operand_count,
                        err));
    TRY(choose_charts(given[OPTION_CHARTS], runs, &options.charts, err));
    return plot_write(runs, &options, given[OPTION_OUTPUT], err);
}

static int run(const struct arguments *arguments)
{
    struct comparison runs = {0};
    struct error err;
    enum status status = draw(arguments, &runs, &err);
    comparison_free(&runs);
    return status == STATUS_OK ? EXIT_DONE : cli_fail(&err);
}

const struct subcommand subcommand_plot = {
    .name = "plot",
    .operand = "RUN...",
    .summary = "Plot training curves to -o FILE.png",
    .details =
        "It can [plot any metric](comparing.md#plotting-training-curves) that the runs recorded.",
    .options = OPTION_BIT(OUTPUT) | OPTION_BIT(CHARTS) | OPTION_BIT(LOG_SCALE),
    .run = run,
    .takes_more = true,
};
