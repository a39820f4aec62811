#include <string.h>

#include "cli/session/recorded.h"
#include "cli/session/session.h"
#include "experiment/shipped.h"
#include "folder/run_classes.h"
#include "folder/starting_weights.h"

/* A rewind sets later steering aside, so `given` may match the run as it was before one. */
static bool matches_set_aside(const struct experiment *given, struct folder *folder)
{
    bool matches = false;
    for (int number = 1; !matches; number++) {
        struct path aside = folder_aside(folder, number);
        struct experiment *earlier;
        struct text change = {0};
        struct error err;
        if (!path_exists(aside.text))
            break;
        matches = folder_read_experiment(aside.text, &earlier, &err) == STATUS_OK &&
                  experiment_find_change(given, earlier, &change, &err) == STATUS_OK &&
                  change.length == 0;
        text_free(&change);
        experiment_free(earlier);
    }
    return matches;
}

static int go_on(const struct arguments *arguments, const struct experiment *given,
                 struct session *session)
{
    struct recorded recorded;
    struct error err;
    struct text difference = {0};
    const char *out = arguments->given[OPTION_OUT];
    enum status status = folder_open(&session->folder, out, &err);
    if (status != STATUS_OK)
        return cli_fail(&err);

    status = recorded_read(arguments, out, &recorded, &err);
    if (status == STATUS_OK)
        status = experiment_find_change(given, recorded.experiment, &difference, &err);
    if (status == STATUS_OK && difference.length > 0 && matches_set_aside(given, &session->folder))
        text_clear(&difference);
    if (status == STATUS_OK && difference.length == 0)
        status = starting_weights_find_change(given, recorded.experiment, &cli_progress,
                                              &difference, &err);
    if (status == STATUS_OK && difference.length > 0)
        status = error_set(&err, ERR_INPUT,
                           "%s: the experiment has changed since this run began: %s; undo that, or "
                           "choose another --out",
                           out, difference.data);
    text_free(&difference);

    int exit_status;
    if (status != STATUS_OK) {
        exit_status = cli_fail(&err);
    } else if (recorded_is_done(&recorded)) {
        cli_warn_of_fixes(recorded.experiment, "run");
        exit_status = session_report_done(session);
    } else {
        /* What the experiment leaves to the machine stays as the run has it. */
        struct runtime_spec *runtime = &recorded.runtime;
        if (!string_equal(given->runtime.device, "auto"))
            runtime->device = given->runtime.device;
        if (given->runtime.precision != PRECISION_AUTO)
            runtime->precision = given->runtime.precision;
        runtime->cache_mb = given->runtime.cache_mb;
        runtime->cache_features = given->runtime.cache_features;
        runtime->self_check = given->runtime.self_check;
        if (given->runtime.threads > 0)
            runtime->threads = given->runtime.threads;
        exit_status =
            session_train(session, (struct engine_options){recorded.experiment, *runtime});
    }
    recorded_free(&recorded);
    return exit_status;
}

/* A shipped experiment's opening comment says what it needs, and its user cannot see that. */
static void tell_needs(const char *source)
{
    const char *line = shipped_find(source), *words;
    for (; line && (words = string_after(line, "// ")); line = strchr(line, '\n') + 1)
        cli_print_line(stderr, "  %.*s", (int)strcspn(words, "\n"), words);
}

static enum status take_classes(const char *run, struct experiment *experiment, struct error *err)
{
    if (!media[experiment->data.medium].has_pixels)
        return error_set(err, ERR_INPUT, "--classes-of: the data has no classes");
    TRY(run_classes_recall(run, experiment, err));
    return experiment->data.begun.classes.count > 0
               ? STATUS_OK
               : error_set(err, ERR_INPUT, "--classes-of %s: it is not a run that has a checkpoint",
                           run);
}

int cli_train(const struct arguments *arguments, const char *source, const char *remark)
{
    const char *out = arguments->given[OPTION_OUT];
    struct experiment *experiment = NULL;
    struct session session;
    struct error err;
    enum status status = session_begin(&session, arguments, &err);
    if (status == STATUS_OK)
        status = arguments_load_experiment(arguments, source, &experiment, &err);
    if (status == STATUS_OK && arguments->given[OPTION_CLASSES_OF])
        status = take_classes(arguments->given[OPTION_CLASSES_OF], experiment, &err);

    if (status == STATUS_OK && experiment->study.enabled) {
        remark = "this trains the experiment once, and varies nothing; see `stoker study`";
        experiment->study.enabled = false;
    }

    int exit_status;
    if (status == STATUS_OK && arguments->given[OPTION_RESUME] && folder_is_run(out))
        exit_status = go_on(arguments, experiment, &session);
    else if (status != STATUS_OK || (out && folder_expect_free(out, &err) != STATUS_OK))
        exit_status = cli_fail(&err);
    else
        exit_status = session_train(
            &session, (struct engine_options){experiment, experiment->runtime, .remark = remark});
    if (session.outcome.state == STATE_FAILED && !session.outcome.started)
        tell_needs(source);
    experiment_free(experiment);
    session_end(&session);
    return exit_status;
}

static int run(const struct arguments *arguments)
{
    return cli_train(arguments, arguments->operand, NULL);
}

const struct subcommand subcommand_train = {
    .name = "train",
    .operand = "EXP",
    .summary = "Train a model, in the workbench if there is a terminal",
    .details = "In the [workbench](workbench.md), `?` lists the keys. Without a terminal, it "
               "prints a plain log.",
    .options = OPTION_BIT(FINGERPRINT) | OPTION_BIT(CLASSES_OF) | SESSION_OPTIONS |
               OPTION_BIT(OUT) | OPTION_BIT(RESUME),
    .run = run,
    .ranks = RANKS_LED,
};
