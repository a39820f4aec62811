#include <math.h>
#include <strings.h>
#include <unistd.h>

#include "base/format.h"
#include "base/strings.h"
#include "cli/clean/stock.h"
#include "cli/cli.h"

static enum status take_stock(const struct arguments *arguments, struct stock *stock,
                              struct error *err)
{
    bool frees_downloads = arguments->given[OPTION_DOWNLOADS] != NULL;
    if (arguments->operand_count > 0 && frees_downloads)
        return error_set(err, ERR_INPUT,
                         "--downloads: the caches are cleaned only if no RUN is named");
    for (int i = 0; i < arguments->operand_count; i++)
        TRY(stock_add_folder(stock, arguments->operands[i], err));
    if (arguments->operand_count == 0) {
        TRY(stock_add_folder(stock, ".", err));
        TRY(stock_add_caches(stock, frees_downloads, err));
    }
    return stock_settle(stock, err);
}

static struct holding total_of(const struct stock *stock)
{
    struct holding total = {.path = {"in all"}, .remark = ""};
    for (size_t i = 0; i < stock->count; i++) {
        total.bytes += stock->items[i].bytes;
        total.spare_bytes += stock->items[i].spare_bytes;
    }
    return total;
}

static void write_row(const struct holding *holding, struct text *text)
{
    struct path name =
        holding->cache ? path_format("cached %s", path_name(holding->path.text)) : holding->path;
    text_add_line(text, "%9s %9s  %s%s%s", format_bytes(holding->bytes).text,
                  holding->spare_bytes > 0 ? format_bytes(holding->spare_bytes).text : "-",
                  name.text, *holding->remark ? ": " : "", holding->remark);
}

static void write_table(const struct stock *stock, struct text *text)
{
    struct holding total = total_of(stock);
    text_add_line(text, "%9s %9s", "size", "can free");
    for (size_t i = 0; i < stock->count; i++)
        write_row(&stock->items[i], text);
    write_row(&total, text);
    text_add(text, "\n");
    text_add(text, total.spare_bytes > 0
                       ? "Runs keep their records, their best and latest checkpoints, and any "
                         "saved by hand.\n"
                       : "There is nothing to free.\n");
}

static void write_json(const struct stock *stock, double freed, struct text *text)
{
    static const char *const kinds[] = {"run", "study", "cache"};
    struct json_writer writer = {text, .pretty = true};
    struct holding total = total_of(stock);
    json_begin_object(&writer, NULL);
    json_begin_array(&writer, "items");
    for (size_t i = 0; i < stock->count; i++) {
        const struct holding *holding = &stock->items[i];
        json_begin_object(&writer, NULL);
        json_flatten(&writer);
        json_put_string(&writer, "kind", kinds[holding->kind]);
        json_put_printable(&writer, "path", holding->path.text);
        json_put_integer(&writer, "bytes", llround(holding->bytes));
        json_put_integer(&writer, "freeable", llround(holding->spare_bytes));
        json_end_object(&writer);
    }
    json_end_array(&writer);
    json_put_integer(&writer, "bytes", llround(total.bytes));
    json_put_integer(&writer, "freeable", llround(total.spare_bytes));
    json_put_integer(&writer, "freed", llround(freed));
    json_end_object(&writer);
    text_add(text, "\n");
}

static bool user_agrees(double bytes)
{
    char line[16] = "";
    fprintf(stderr, "Free %s? [y/N] ", format_bytes(bytes).text);
    bool has_answer = fgets(line, sizeof line, stdin) != NULL;
    if (!has_answer || !isatty(STDIN_FILENO))
        fputc('\n', stderr);
    const char *answer = string_trim(line);
    return has_answer && (strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0);
}

static enum status clean(const struct arguments *arguments, const struct stock *stock,
                         struct text *output, struct text *failures, struct error *err)
{
    bool is_agreed = arguments->given[OPTION_YES] != NULL;
    double spare = total_of(stock).spare_bytes;
    if (arguments->given[OPTION_JSON]) {
        write_json(stock, is_agreed ? stock_shed(stock, failures) : 0, output);
        return STATUS_OK;
    }
    write_table(stock, output);
    TRY(cli_write(output, err));
    if (spare > 0 && (is_agreed || user_agrees(spare)))
        text_add_line(output, "Freed %s.", format_bytes(stock_shed(stock, failures)).text);
    else if (spare > 0)
        text_add(output, "Nothing was deleted. With --yes it does not ask.\n");
    return STATUS_OK;
}

static int run(const struct arguments *arguments)
{
    struct stock stock = {0};
    struct text output = {0}, failures = {0};
    struct error err;
    enum status status = take_stock(arguments, &stock, &err);
    if (status == STATUS_OK)
        status = clean(arguments, &stock, &output, &failures, &err);
    cli_warn(&failures);
    int exit_status = cli_emit(&output, failures.length > 0 ? EXIT_FAILED : EXIT_DONE);
    text_free(&failures);
    stock_free(&stock);
    return status == STATUS_OK ? exit_status : cli_fail(&err);
}

const struct subcommand subcommand_clean = {
    .name = "clean",
    .operand = "[RUN...]",
    .summary = "Show the disk space of runs and caches, and free some",
    .details = "It [asks before it deletes anything](disk.md). If you name runs, studies or "
               "folders of them, it does not clean the caches.",
    .options = OPTION_BIT(YES) | OPTION_BIT(DOWNLOADS) | OPTION_BIT(JSON),
    .run = run,
    .takes_more = true,
};
