/* The table of speeds. Each row is a `stoker bench`, which on a GPU begins with its self-check. */
#include <string.h>

#include "base/format.h"
#include "base/strings.h"
#include "base/system.h"
#include "cli/selftest/selftest.h"
#include "remote/tool.h"

static const struct row {
    const char *recipe, *arch;
} rows[] = {
    {"resnet20", "resnet20"},
    {"resnet18", "resnet18"},
    {"resnet18", "resnet50"},
    {"resnet18", "mobilenet_v3_large"},
    {"resnet18", "vit_tiny_patch16_224"},
    {"resnet18", "convnextv2_atto"},
};

struct command {
    char *words[2 * MOST_SETTINGS + 16];
    int count;
    struct pool pool;
    bool has_failed;
};

static void add(struct command *command, const char *word)
{
    command->has_failed |= !(command->words[command->count++] = pool_string(&command->pool, word));
}

static void add_setting(struct command *command, const char *key, const char *value)
{
    add(command, "--set");
    add(command, path_format("%s=%s", key, value).text);
}

static const char *batch_size_for(const struct backend *backend, const struct row *row)
{
    const size_t large_gpu_bytes = 30000000000;
    if (row == rows)
        return "128";
    return !backend->is_gpu ? "32" : backend->available_bytes >= large_gpu_bytes ? "256" : "64";
}

/* Under a launcher too it is one process. */
static void make_command(const struct selftest *selftest, const struct row *row,
                         struct command *command)
{
    const struct arguments *arguments = selftest->arguments;
    const struct path program = system_program();
    const char *const first[] = {"env",   "STOKER_MPI=0", program.text,
                                 "bench", "--synthetic",  "--json"};
    for (int i = 0; i < COUNT_OF(first); i++)
        add(command, first[i]);
    if (row->arch) {
        add_setting(command, "model.arch", row->arch);
        add_setting(command, "train.batch_size", batch_size_for(&selftest->facts, row));
    }
    for (int i = 0; i < arguments->setting_count; i++)
        add_setting(command, arguments->settings[i].key, arguments->settings[i].value);
    add(command, "--");
    add(command, row->recipe);
}

static void tell_speed(struct selftest *selftest, const char *name, const struct json *figures)
{
    bool has_tokens = json_member(figures, "tokens_per_second");
    double rate = json_number(figures, has_tokens ? "tokens_per_second" : "images_per_second", 0);
    selftest_tell(
        selftest, name, SELFTEST_PASSED,
        path_format("%s %s/s at batch %d in %s, %s", format_count((int64_t)(rate + 0.5)).text,
                    has_tokens ? "tokens" : "images", (int)json_integer(figures, "batch_size", 0),
                    json_string(figures, "precision", ""),
                    format_bytes(json_number(figures, "peak_memory_bytes", 0)).text)
            .text);
}

/* What it has said includes the self-check's findings; and progress, which ends in a percentage. */
static void pass_on(struct selftest *selftest, struct text *said)
{
    for (char *rest = said->data; rest && *rest;) {
        const char *line = strsep(&rest, "\n");
        const char *words = string_after(line, "stoker: ");
        if (!string_ends_with(line, "%"))
            selftest_say(selftest, "    %s", words ? words : line);
    }
}

static void measure(struct selftest *selftest, const struct row *row)
{
    const char *name = row->arch ? row->arch : row->recipe;
    struct command command = {0};
    struct tool_result result = {0};
    struct error err;
    struct json *figures = NULL;
    make_command(selftest, row, &command);
    enum status status =
        command.has_failed ? error_memory(&err) : tool_run(command.words, &result, &err);
    if (status == STATUS_OK && result.has_succeeded)
        status = json_parse(text_string(&result.output), result.output.length, JSON_STRICT,
                            &figures, &err);
    if (figures)
        tell_speed(selftest, name, figures);
    else
        selftest_tell(selftest, name, SELFTEST_FAILED, status == STATUS_OK ? "" : err.message);
    pass_on(selftest, &result.errors);
    json_free(figures);
    text_free(&result.output);
    text_free(&result.errors);
    pool_free(&command.pool);
}

void selftest_speed(struct selftest *selftest)
{
    const char *own = selftest->arguments->operand;
    selftest_say(selftest, "Training speed, without the loader:");
    for (int i = 0; !own && i < COUNT_OF(rows); i++)
        measure(selftest, &rows[i]);
    if (own)
        measure(selftest, &(struct row){own});
}
