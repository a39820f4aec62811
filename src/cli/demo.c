#include "cli/session/session.h"
#include "data/named.h"

static int run(const struct arguments *arguments)
{
    struct path folder;
    struct error err;
    if (arguments->given[OPTION_DATA] ||
        named_get(DATASET_FASHION_MNIST, true, &cli_progress, &folder, &err) == STATUS_OK)
        return cli_train(arguments, "fashion", NULL);
    cli_print_line(stderr, "stoker: %s", err.message);
    return cli_train(
        arguments, "shapes",
        "training on the built-in shapes: Fashion-MNIST is not here, and could not be downloaded");
}

const struct subcommand subcommand_demo = {
    .name = "demo",
    .summary = "Train on Fashion-MNIST, or else on built-in shapes",
    .details = "The data is [downloaded](layouts.md#named-sets) if this machine lacks it.",
    .options = SESSION_OPTIONS | OPTION_BIT(OUT) | OPTION_BIT(RESUME),
    .run = run,
    .ranks = RANKS_LED,
};
