/* `stoker fork`: a branch resumes a copy of its parent, and a sequel goes on with changed data. */
#include "folder/fork.h"

#include "cli/session/going_on.h"
#include "workload/sequel.h"

struct forking {
    const struct arguments *arguments;
    struct recorded recorded;
    struct setting settings[MOST_SETTINGS]; /* other than the runtime's */
    struct sequel sequel;                   /* zeroed without --data */
    struct text lines;
};

static enum status examine(struct forking *forking, struct error *err)
{
    const struct arguments *arguments = forking->arguments;
    struct recorded *recorded = &forking->recorded;
    int count = 0;
    TRY(recorded_read(arguments, arguments->operand, recorded, err));
    if (!arguments->given[OPTION_DATA])
        return STATUS_OK;
    for (int i = 0; i < arguments->setting_count; i++) {
        if (setting_is_runtime(arguments->settings[i]))
            TRY(recorded_set_runtime(recorded, arguments->settings[i], err));
        else
            forking->settings[count++] = arguments->settings[i];
    }
    return sequel_examine(&forking->sequel,
                          (struct sequel_request){arguments->operand, recorded->experiment,
                                                  recorded->summary, arguments->counts[OPTION_STEP],
                                                  forking->settings, count, &cli_progress},
                          err);
}

static void tell(const struct forking *forking)
{
    FILE *stream = forking->arguments->given[OPTION_JSON] ? stderr : stdout;
    fputs(text_string(&forking->lines), stream);
    fflush(stream);
}

static int start_branch(struct forking *forking, struct session *session)
{
    const struct arguments *arguments = forking->arguments;
    struct recorded *recorded = &forking->recorded;
    struct steering steering = {0};
    struct lineage_news news = {0};
    struct error err;
    if (arguments->given[OPTION_DATA]) {
        sequel_describe(&forking->sequel, &forking->lines);
        sequel_close(&forking->sequel);
        news = (struct lineage_news){&forking->sequel.changes, &forking->lines};
        tell(forking);
    }
    if (going_on_sort_settings(arguments, recorded, &steering, &err) != STATUS_OK ||
        fork_create((struct fork_options){arguments->operand, recorded->experiment,
                                          arguments->counts[OPTION_STEP],
                                          arguments->given[OPTION_OUT], news},
                    &session->folder, &err) != STATUS_OK)
        return cli_fail(&err);
    int exit_status = going_on_train(session, recorded, &steering);
    if (!session->outcome.started)
        fork_remove(&session->folder, recorded->experiment);
    return exit_status;
}

static int start_sequel(struct forking *forking, struct session *session)
{
    struct sequel *sequel = &forking->sequel;
    struct error err;
    if (sequel_plan(sequel, &err) != STATUS_OK)
        return cli_fail(&err);
    struct experiment *experiment = sequel->recipe.experiment;
    experiment->runtime = forking->recorded.runtime;
    sequel_describe(sequel, &forking->lines);
    if (sequel_create(sequel, forking->arguments->given[OPTION_OUT], &session->folder, &err) !=
        STATUS_OK)
        return cli_fail(&err);
    tell(forking);
    int exit_status =
        session_train(session, (struct engine_options){experiment, experiment->runtime});
    if (!session->outcome.started)
        fork_remove(&session->folder, experiment);
    return exit_status;
}

static void write_changes(const struct forking *forking, struct text *text)
{
    struct json_writer writer = {text, .pretty = true};
    struct text summary = {0};
    changes_describe(&forking->sequel.changes, &summary);
    json_begin_object(&writer, NULL);
    json_put_printable(&writer, "run", forking->arguments->operand);
    json_put_flag(&writer, "changed", forking->sequel.has_changed);
    json_put_string(&writer, "summary", text_string(&summary));
    json_begin_object(&writer, "changes");
    changes_write(&forking->sequel.changes, &writer);
    json_end_object(&writer);
    json_end_object(&writer);
    text_add(text, "\n");
    text_free(&summary);
}

static int only_tell(struct forking *forking)
{
    const struct arguments *arguments = forking->arguments;
    struct text text = {0};
    struct error err;
    for (int i = 0; i < arguments->setting_count; i++) {
        if (sequel_setting_is_of_data(arguments->settings[i]))
            continue;
        error_format(&err, ERR_INPUT, "--set %s: --dry-run only looks at the data",
                     arguments->settings[i].key);
        return cli_fail(&err);
    }
    if (examine(forking, &err) != STATUS_OK)
        return cli_fail(&err);
    if (arguments->given[OPTION_JSON])
        write_changes(forking, &text);
    else
        sequel_describe(&forking->sequel, &text);
    return cli_emit(&text, EXIT_DONE);
}

static int start(struct forking *forking)
{
    struct session session;
    struct error err;
    bool is_ready = session_begin(&session, forking->arguments, &err) == STATUS_OK &&
                    examine(forking, &err) == STATUS_OK;
    int exit_status = !is_ready                     ? cli_fail(&err)
                      : forking->sequel.has_changed ? start_sequel(forking, &session)
                                                    : start_branch(forking, &session);
    session_end(&session);
    return exit_status;
}

static int run(const struct arguments *arguments)
{
    struct forking forking = {arguments};
    int exit_status = arguments->given[OPTION_DRY_RUN] ? only_tell(&forking) : start(&forking);
    sequel_close(&forking.sequel);
    recorded_free(&forking.recorded);
    text_free(&forking.lines);
    return exit_status;
}

const struct subcommand subcommand_fork = {
    .name = "fork",
    .operand = "RUN",
    .summary = "Start a new run from an existing run's checkpoint",
    .details =
        "If the images at `--data` have changed, the [fork](forks.md) reports the changes, and "
        "fine-tunes the run's best model on the new data for a quarter of the steps of a fresh "
        "run. `--set` can then change any key. Otherwise the fork continues from a checkpoint, and "
        "`--set` takes the same keys as for `resume`. The original run is not changed.",
    .options = SESSION_OPTIONS | OPTION_BIT(OUT) | OPTION_BIT(STEP) | OPTION_BIT(DRY_RUN),
    .run = run,
    .ranks = RANKS_LED,
};
