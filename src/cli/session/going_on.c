#include "cli/session/going_on.h"

static enum status check_steerable(const struct experiment *experiment, const char *run,
                                   struct setting setting, struct error *err)
{
    if (experiment_is_steerable(setting.key))
        return STATUS_OK;
    struct experiment copy = *experiment;
    if (experiment_set(&copy, setting, err) != STATUS_OK)
        return error_prefix(err, "--set");
    return error_set(
        err, ERR_INPUT,
        "--set %s: that cannot change during a run; start a new one from these "
        "weights, with --set model.weights=%s",
        setting.key,
        path_for_shell(path_join(run, FOLDER_CHECKPOINTS "/latest.safetensors").text).text);
}

enum status going_on_sort_settings(const struct arguments *arguments, struct recorded *recorded,
                                   struct steering *steering, struct error *err)
{
    for (int i = 0; i < arguments->setting_count; i++) {
        struct setting setting = arguments->settings[i];
        if (setting_is_runtime(setting)) {
            TRY(recorded_set_runtime(recorded, setting, err));
            continue;
        }
        TRY(check_steerable(recorded->experiment, arguments->operand, setting, err));
        steering->settings[steering->count++] = setting;
        steering->lengthens |= string_equal(setting.key, "train.epochs");
    }
    int64_t step = arguments->counts[OPTION_STEP];
    bool is_at_end = recorded_is_done(recorded) &&
                     (step == UNSET || step == json_integer(recorded->summary, "step", 0));
    if (is_at_end && steering->count > 0 && !steering->lengthens)
        return error_set(err, ERR_INPUT,
                         "%s: the run is done; to continue, also raise train.epochs",
                         arguments->operand);
    return STATUS_OK;
}

int going_on_train(struct session *session, const struct recorded *recorded,
                   const struct steering *steering)
{
    return session_train(session, (struct engine_options){recorded->experiment, recorded->runtime,
                                                          .settings = steering->settings,
                                                          .setting_count = steering->count});
}
