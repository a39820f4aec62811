/* Writing a study's trials for other programs. */
#include "base/durable.h"
#include "base/file.h"
#include "base/format.h"
#include "cli/study/study.h"
#include "folder/folder.h"
#include "study/optuna.h"
#include "study/table.h"

static const struct trials_format {
    const char *ending, *words;
    void (*write)(const struct study *study, struct text *text);
    bool (*is_ours)(const char *path);
} formats[] = {
    {".log", "an Optuna journal", optuna_write, optuna_is_ours},
    {".csv", "a table", table_write, table_is_ours},
};

static const struct trials_format *format_of(const char *path)
{
    for (int i = 0; path && i < COUNT_OF(formats); i++)
        if (string_ends_with(path, formats[i].ending))
            return &formats[i];
    return NULL;
}

bool cli_exports_trials(const struct arguments *arguments)
{
    return format_of(arguments->given[OPTION_OUTPUT]) != NULL;
}

static enum status write_file(const struct arguments *arguments, struct study *study,
                              struct text *contents, struct error *err)
{
    const char *path = arguments->given[OPTION_OUTPUT];
    const struct trials_format *format = format_of(path);
    if (!folder_is_study(arguments->operand))
        return error_set(err, ERR_INPUT,
                         "-o %s: a %s file holds a study's trials, and %s is no study", path,
                         format->ending, arguments->operand);
    if (arguments->given[OPTION_VARIANT] || arguments->given[OPTION_AUX])
        return error_set(err, ERR_INPUT,
                         "-o %s: it holds no weights for --variant or --aux to choose", path);
    TRY(file_check_replaceable(path, format->is_ours(path), err));
    TRY(study_open(study, arguments->operand, err));
    TRY(study_look(study, err));
    format->write(study, contents);
    TRY(text_check(contents, err));
    return durable_save_shared(path, contents, err);
}

int cli_export_trials(const struct arguments *arguments)
{
    const char *path = arguments->given[OPTION_OUTPUT];
    struct study study = {0};
    struct text contents = {0}, text = {0};
    struct error err;
    enum status status = write_file(arguments, &study, &contents, &err);
    int count = study.trial_count;
    int64_t bytes = (int64_t)contents.length;
    text_free(&contents);
    study_close(&study);
    if (status != STATUS_OK)
        return cli_fail(&err);
    if (!arguments->given[OPTION_JSON]) {
        text_add_line(&text, "%s: %s of %s, from %s", path, format_of(path)->words,
                      format_plural(count, "trial").text, arguments->operand);
        return cli_emit(&text, EXIT_DONE);
    }
    struct json_writer writer = {&text, .pretty = true};
    json_begin_object(&writer, NULL);
    json_put_printable(&writer, "file", path);
    json_put_integer(&writer, "bytes", bytes);
    json_put_integer(&writer, "trials", count);
    json_put_printable(&writer, "source", arguments->operand);
    json_end_object(&writer);
    text_add(&text, "\n");
    return cli_emit(&text, EXIT_DONE);
}
