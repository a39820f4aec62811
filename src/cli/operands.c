/* Opens what the operands name, with the options that bear on it. */
#include <string.h>

#include "base/strings.h"
#include "cli/cli.h"
#include "data/source.h"
#include "eval/features.h"
#include "experiment/shipped.h"
#include "folder/fixes_copy.h"
#include "folder/folder.h"
#include "folder/run_engines.h"
#include "inference/saved_model.h"
#include "weights/sealed.h"

/* A recipe for a named set may be given that set's folder, or other data in its place. */
static enum status give_data(struct experiment *experiment, const char *path, struct error *err)
{
    TRY(experiment_move_data(experiment, path, err));
    return sources_are_misnamed(&experiment->data, &cli_progress)
               ? experiment_set(experiment, (struct setting){"data.path", experiment->data.root},
                                err)
               : STATUS_OK;
}

static enum status complete(const struct arguments *arguments, const char *source,
                            struct experiment *experiment, struct error *err)
{
    const char *data = arguments->given[OPTION_DATA];
    if (fixes_copy_is_beside(source) && !arguments_setting(arguments, "data.fixes") &&
        !arguments_setting(arguments, "data"))
        TRY(fixes_copy_read(path_folder(source).text, experiment, err));
    if (string_equal(path_name(source), FOLDER_EXPERIMENT) &&
        folder_has_begun(path_folder(source).text))
        TRY(run_engines_read(path_folder(source).text, experiment, err));
    return !data || give_data(experiment, data, err) == STATUS_OK ? STATUS_OK
                                                                  : error_prefix(err, "--data");
}

void cli_warn_of_fixes(const struct experiment *experiment, const char *owner)
{
    struct text warning = {0};
    fixes_copy_warn(&experiment->data, owner, &warning);
    cli_warn(&warning);
    text_free(&warning);
}

enum status arguments_load_experiment(const struct arguments *arguments, const char *source,
                                      struct experiment **out, struct error *err)
{
    *out = NULL;
    if (path_is_folder(source) && !shipped_find(source))
        return error_set(err, ERR_INPUT, "%s: that is a folder; %s%s%s", source,
                         folder_is_run(source) ? "`stoker resume " : "`stoker init ",
                         path_for_shell(source).text,
                         folder_is_run(source) ? "` goes on with its run"
                                               : "` writes an experiment for its images");
    TRY(experiment_load_with(source, arguments->settings, arguments->setting_count, out, err));
    enum status status = complete(arguments, source, *out, err);
    if (status != STATUS_OK) {
        experiment_free(*out);
        *out = NULL;
    }
    return status;
}

bool cli_is_reading_key(const char *key)
{
    static const char *const keys[] = {
        "data.file",      "data.label",   "data.encoding", "data.separator",
        "data.prefer",    "data.layout",  "data.split_by", "data.na",
        "data.spellings", "data.repeats", "data.formats",  "data.levels",
        "data.fixes",     "data.merge",   "data.exclude",  NULL};
    return string_index(keys, key) >= 0 || string_after(key, "data.merge.");
}

enum status arguments_wrap_data(const struct arguments *arguments, const char *key,
                                struct experiment **out, struct error *err)
{
    static const char bare[] = "{\"data\": {}, \"model\": {\"layers\": [{\"type\": \"linear\"}]}}";
    struct path whole_key = path_format("data.%s", key);
    struct setting settings[MOST_SETTINGS + 1] = {{whole_key.text, arguments->operand}};
    memcpy(settings + 1, arguments->settings, sizeof arguments->settings);
    return experiment_parse(bare, strlen(bare), arguments->command, NULL, settings,
                            arguments->setting_count + 1, out, err);
}

const char *arguments_data_key(const struct arguments *arguments)
{
    const char *operand = arguments->operand;
    return !path_exists(operand) && string_index(dataset_names, operand) >= 0 ? "dataset" : "path";
}

const char *arguments_setting(const struct arguments *arguments, const char *key)
{
    for (int i = arguments->setting_count; i-- > 0;)
        if (string_equal(arguments->settings[i].key, key))
            return arguments->settings[i].value;
    return NULL;
}

enum status arguments_request_model(const struct arguments *arguments, char key[CLI_KEY_BYTES],
                                    struct saved_model_request *request, struct error *err)
{
    int64_t peer = arguments->counts[OPTION_AUX];
    *key = '\0';
    if (peer > 0 && arguments->variant == VARIANT_EMA)
        return error_set(
            err, ERR_INPUT,
            "--aux and --variant ema cannot both be given: an auxiliary model has no EMA");
    if (peer > 0)
        string_format(key, CLI_KEY_BYTES, "aux%lld", (long long)peer);
    else if (arguments->variant != UNSET)
        string_copy(key, CLI_KEY_BYTES, arguments->variant == VARIANT_EMA ? "ema" : "model");
    *request =
        (struct saved_model_request){arguments->operand, *key ? key : NULL, arguments->settings,
                                     arguments->setting_count, &cli_progress};
    return STATUS_OK;
}

enum status arguments_open_model(const struct arguments *arguments, struct saved_model *saved,
                                 struct error *err)
{
    char key[CLI_KEY_BYTES];
    struct saved_model_request request;
    *saved = (struct saved_model){0};
    TRY(arguments_request_model(arguments, key, &request, err));
    request.takes_headless = arguments->given[OPTION_FEATURES] != NULL;
    return saved_model_open(saved, request, err);
}

int arguments_batch_size(const struct arguments *arguments)
{
    enum { USUAL = 32 };
    return arguments->given[OPTION_BATCH_SIZE] ? (int)arguments->counts[OPTION_BATCH_SIZE] : USUAL;
}

/* A slip, such as leaving the name out before a list of images, must cost nothing. */
enum status arguments_check_features(const struct arguments *arguments, struct error *err)
{
    const char *path = arguments->given[OPTION_OUTPUT];
    if (!arguments->given[OPTION_FEATURES] != !path)
        return error_set(err, ERR_INPUT, "--features LAYER and -o FILE.npy go together");
    return path ? features_check_output(path, err) : STATUS_OK;
}
