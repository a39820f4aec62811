#include <inttypes.h>

#include "cli/session/recorded.h"
#include "cli/session/session.h"

struct comparison {
    const char *run, *hash; /* the original's */
    int64_t step;
    const struct session *replay;
    struct text differences; /* between the two environments */
};

static const struct result {
    const char *word;
    enum exit_status status;
} identical = {"identical", EXIT_DONE}, different = {"different", EXIT_FAILED},
  not_comparable = {"not comparable", EXIT_NOT_COMPARABLE};

static void write_json(const struct comparison *comparison, const struct result *result,
                       struct text *text)
{
    const struct outcome *outcome = &comparison->replay->outcome;
    struct json_writer writer = {text, .pretty = true};
    json_begin_object(&writer, NULL);
    json_put_string(&writer, "result", result->word);
    json_put_string(&writer, "run", comparison->run);
    json_put_integer(&writer, "step", comparison->step);
    json_put_string(&writer, "weights_hash", comparison->hash);
    json_put_string(&writer, "replay", comparison->replay->folder.path.text);
    json_put_integer(&writer, "replay_step", outcome->step);
    json_put_string(&writer, "replay_weights_hash", outcome->weights_hash.text);
    json_put_string(&writer, "environment_differences", comparison->differences.data);
    json_end_object(&writer);
    text_add(text, "\n");
}

static void print_side(const char *run, int64_t step, const char *hash, int metric, double best)
{
    char score[48] = "";
    if (!isnan(best))
        string_format(score, sizeof score, ", best val %s", metric_format(metric, best, 2).text);
    cli_print_line(stdout, "  %s: weights %s at step %" PRId64 "%s", run, hash, step, score);
}

/* Equal weights are the same result, whatever else differs. */
static int compare(struct comparison *comparison, const struct json *summary, bool as_json)
{
    const struct outcome *outcome = &comparison->replay->outcome;
    struct text *differences = &comparison->differences, text = {0};
    struct environment was;
    environment_read(summary, &was);
    environment_compare(&was, &outcome->environment, differences);
    if (*was.changes) {
        text_add_item(differences, "; ", "the run's own environment changed ");
        text_add(differences, was.changes);
    }
    bool same = outcome->step == comparison->step &&
                string_equal(outcome->weights_hash.text, comparison->hash);
    const struct result *result = same                  ? &identical
                                  : differences->length ? &not_comparable
                                                        : &different;
    if (as_json) {
        write_json(comparison, result, &text);
    } else {
        cli_print_line(stdout, "%s%s%s", result->word,
                       differences->length ? (same ? ", although " : ": ") : "",
                       text_string(differences));
        print_side(comparison->run, comparison->step, comparison->hash, outcome->metric,
                   json_number(json_member(summary, "best"), "value", (double)NAN));
        print_side(comparison->replay->folder.path.text, outcome->step, outcome->weights_hash.text,
                   outcome->metric, outcome->best.step ? outcome->best.value : (double)NAN);
    }
    text_free(differences);
    return cli_emit(&text, (int)result->status);
}

static enum status prepare(const struct arguments *arguments, struct recorded *recorded,
                           struct comparison *comparison, struct error *err)
{
    const char *run = arguments->operand, *out = arguments->given[OPTION_OUT];
    TRY(recorded_read(arguments, run, recorded, err));
    if (!recorded->summary)
        return error_set(err, ERR_INPUT, "nothing to compare with: %s",
                         recorded->no_summary.message);
    comparison->step = json_integer(recorded->summary, "step", UNSET);
    comparison->hash = json_string(recorded->summary, "weights_hash", NULL);
    if (comparison->step < 0 || !comparison->hash)
        return error_set(err, ERR_INPUT, "%s: it has no step and weights_hash",
                         path_join(run, FOLDER_SUMMARY).text);

    for (int i = 0; i < arguments->setting_count; i++) {
        if (!setting_is_runtime(arguments->settings[i]))
            return error_set(err, ERR_INPUT,
                             "--set %s: a replay may change only runtime.*; for a new run, use "
                             "`stoker train %s`",
                             arguments->settings[i].key, path_join(run, FOLDER_EXPERIMENT).text);
        TRY(recorded_set_runtime(recorded, arguments->settings[i], err));
    }
    return out ? folder_expect_free(out, err) : STATUS_OK;
}

static int run(const struct arguments *arguments)
{
    struct recorded recorded = {0};
    struct session session = {arguments};
    struct comparison comparison = {arguments->operand, .replay = &session};
    struct error err;
    enum status status = prepare(arguments, &recorded, &comparison, &err);
    if (status == STATUS_OK)
        status = session_run(&session,
                             (struct engine_options){recorded.experiment, recorded.runtime,
                                                     .stop_at = comparison.step, .replaying = true},
                             &err);
    int exit_status;
    if (status != STATUS_OK)
        exit_status = cli_fail(&err);
    else if (session.outcome.signal || session.outcome.state == STATE_FAILED)
        exit_status = session_report(&session);
    else
        exit_status = compare(&comparison, recorded.summary, arguments->given[OPTION_JSON]);
    recorded_free(&recorded);
    session_end(&session);
    return exit_status;
}

const struct subcommand subcommand_replay = {
    .name = "replay",
    .operand = "RUN",
    .summary = "Repeat a run, and check that the weights are identical",
    .details = "It trains in a new folder, up to the step that the run reached, with the recorded "
               "device, precision and threads. Then it [reports whether the weights "
               "match](runs.md#exact-resume-and-replay).",
    .options = EXPERIMENT_OPTIONS | OPTION_BIT(OUT) | OPTION_BIT(HEADLESS),
    .run = run,
    .ranks = RANKS_LED,
};
