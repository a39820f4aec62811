/* Every rank goes through this together. The leader says which model is next, and alone prints and
 * writes. */
#include <string.h>

#include "cli/eval/mistakes.h"
#include "cli/eval/queue.h"
#include "cli/eval/report.h"
#include "cli/options.h"
#include "comm/comm.h"
#include "eval/features.h"
#include "eval/ranking.h"
#include "tasks/tasks.h"

struct eval_command {
    const struct arguments *arguments;
    struct setting settings[MOST_SETTINGS + 3];
    char key[CLI_KEY_BYTES];
    struct eval_job_request request;
    int batch_size; /* as the lines count them; the device may take less at a time */
    struct eval_queue queue;
    struct eval_report report;
    struct eval_mistakes mistakes;
    struct eval_job job;

    /* Of the model in hand. */
    struct accumulator accumulator;
    struct features features;
    bool has_features;
    int heard;         /* of its answers */
    struct path model; /* that is being scored */
};

static const struct split *split_of(const struct eval_command *command)
{
    const struct dataset *dataset = command->job.data.dataset;
    return &dataset->splits[dataset->scored];
}

/* As the lines count them. */
static int count_batches(const struct eval_command *command, int samples)
{
    return (int)howmany(samples, (int64_t)command->batch_size *
                                     dataset_row_samples(command->job.data.dataset));
}

static enum status hear(void *context, int sample, const struct answer *answer, struct error *err)
{
    struct eval_command *command = context;
    const struct split *split = split_of(command);
    if (answer && command->has_features)
        TRY(features_add(&command->features, dataset_sample_name(split, sample).text, answer, err));
    int heard = ++command->heard, batch = count_batches(command, heard);
    if (command->accumulator.kept & STATISTIC_LOSS &&
        (heard == split->count || count_batches(command, heard + 1) > batch))
        eval_report_batch(&command->report, &command->accumulator, batch, heard == split->count);
    return STATUS_OK;
}

static bool takes(const struct task *task, const char *option)
{
    return strstr(path_format("%s ", task->eval_options).text, path_format("%s ", option).text);
}

static enum status check_options(const struct eval_command *command, struct error *err)
{
    const char *const *given = command->arguments->given;
    const struct task *task = command->job.task;
    for (int id = 0; id < OPTION_COUNT; id++) {
        const char *name = options[id].name, *owner = NULL;
        for (const struct task *const *other = tasks; given[id] && *other; other++)
            owner = takes(*other, name) ? (*other)->name : owner;
        if (owner && !takes(task, name))
            return error_set(err, ERR_INPUT, "%s is for %s, and this data is for %s, which has %s",
                             name, owner, task->name, task->eval_options);
    }
    if (!dataset_has_labels(command->job.data.dataset, split_of(command)) &&
        !given[OPTION_PREDICTIONS] && !given[OPTION_FEATURES])
        return error_set(err, ERR_INPUT,
                         "%s: its images have no labels, so there is nothing to score; "
                         "--predictions DIR writes what the model predicts for them",
                         split_of(command)->source->path);
    return STATUS_OK;
}

static enum status begin_outputs(struct eval_command *command, struct error *err)
{
    const char *const *given = command->arguments->given;
    const struct eval_job *job = &command->job;
    const struct dataset *dataset = job->data.dataset;
    if (job->has_new_data)
        cli_warn(&dataset->warnings);
    TRY(eval_mistakes_check(&command->mistakes, job, err));
    TRY(check_options(command, err));
    TRY(eval_report_prepare(&command->report, job, err));
    if (given[OPTION_FEATURES])
        TRY(features_begin(&command->features, given[OPTION_OUTPUT], err));
    command->has_features = given[OPTION_FEATURES];
    return STATUS_OK;
}

static enum status end_outputs(struct eval_command *command, enum status status, struct error *err)
{
    if (command->has_features && status == STATUS_OK)
        status = features_commit(&command->features, err);
    else if (command->has_features)
        features_abandon(&command->features);
    return status;
}

static enum status conclude(struct eval_command *command, struct error *err)
{
    const struct arguments *arguments = command->arguments;
    const struct eval_job *job = &command->job;
    struct eval_mistakes *mistakes = &command->mistakes;
    bool has_mistakes = eval_mistakes_are_wanted(arguments);
    if (has_mistakes)
        TRY(eval_mistakes_gather(mistakes, job, &command->accumulator, err));
    if (arguments->given[OPTION_AS_VIEW])
        return eval_mistakes_print_view(mistakes, err);
    command->report.mistakes = has_mistakes ? mistakes : NULL;
    TRY(eval_report_result(&command->report, job, &command->accumulator,
                           count_batches(command, split_of(command)->count), err));
    if (arguments->given[OPTION_JSON] || eval_is_of_many(arguments))
        return STATUS_OK;
    if (has_mistakes)
        return eval_mistakes_show(mistakes, job, err);
    eval_mistakes_hint(job, &command->accumulator);
    return STATUS_OK;
}

static enum status score(struct eval_command *command, const char *model, struct error *err)
{
    const struct arguments *arguments = command->arguments;
    const struct progress *progress = command->request.model.progress;
    const char *const *given = arguments->given;
    struct scoring_options asked = {
        .omitted = eval_report_omitted(&command->report),
        .review = eval_mistakes_are_wanted(arguments) ? &command->mistakes.review : NULL,
        .predictions = given[given[OPTION_VISRANK] ? OPTION_VISRANK : OPTION_PREDICTIONS],
        .shown = (int)MAX(arguments->counts[OPTION_VISRANK_TOPK], 0),
        .listener = {hear, command},
    };
    command->request.model.location = model;
    command->heard = 0;
    TRY(comm_agree(eval_job_open(&command->job, &command->request, err), err));
    if (eval_is_of_many(arguments))
        eval_job_keep_decoded(&command->job);
    enum status status = comm_agree(comm_leads() ? begin_outputs(command, err) : STATUS_OK, err);
    asked.ledger = command->report.ledger;
    if (status == STATUS_OK)
        status = eval_job_tune(&command->job, progress, err);
    if (status == STATUS_OK)
        status = eval_job_run(&command->job, asked, progress, &command->accumulator, err);
    cli_tell_corrupt(command->job.data.dataset);
    status = end_outputs(command, status, err);
    if (status == STATUS_OK && comm_leads())
        status = conclude(command, err);
    accumulator_close(&command->accumulator);
    return status;
}

static enum status find_split(const char *option, const char *name, int *split, struct error *err)
{
    if ((*split = name ? string_index(split_names, name) : UNSET) == UNSET && name)
        return error_set(err, ERR_INPUT, "%s: \"%s\" is not train, val or test", option, name);
    return STATUS_OK;
}

static enum status make_request(struct eval_command *command, struct error *err)
{
    const struct arguments *arguments = command->arguments;
    const int64_t *counts = arguments->counts;
    struct eval_job_request *request = &command->request;
    TRY(arguments_request_model(arguments, command->key, &request->model, err));
    /* --rerank comes first, so that it does not undo a --set reid.rerank.k1. */
    int first = arguments->given[OPTION_RERANK] != NULL;
    command->settings[0] = (struct setting){"reid.rerank", "true"};
    memcpy(command->settings + first, arguments->settings, sizeof arguments->settings);
    request->model.settings = command->settings;
    request->model.setting_count += first;
    request->model.progress = comm_leads() ? &cli_progress : NULL;
    if (*command->report.tops.text)
        command->settings[request->model.setting_count++] =
            (struct setting){"eval.topk", command->report.tops.text};
    if (*command->report.ranks.text)
        command->settings[request->model.setting_count++] =
            (struct setting){"reid.ranks", command->report.ranks.text};
    request->data = arguments->given[OPTION_DATA];
    request->features = arguments->given[OPTION_FEATURES];
    command->batch_size = arguments_batch_size(arguments);
    request->batch_size = (int)howmany(command->batch_size,
                                       CLAMP(counts[OPTION_SUB_BATCHES], 1, command->batch_size));
    if (arguments->given[OPTION_MOST_IN_RAM])
        request->batch_size = (int)MIN(request->batch_size, counts[OPTION_MOST_IN_RAM]);
    TRY(find_split("--split", arguments->given[OPTION_SPLIT], &request->split, err));
    return find_split("--thresholds", arguments->given[OPTION_THRESHOLDS], &request->tuning_split,
                      err);
}

static enum status begin(struct eval_command *command, struct error *err)
{
    const struct arguments *arguments = command->arguments;
    const char *const *given = arguments->given;
    if (eval_is_of_many(arguments) &&
        (given[OPTION_PREDICTIONS] || given[OPTION_FEATURES] || given[OPTION_VISRANK]))
        return error_set(err, ERR_INPUT,
                         "--predictions, --features and --visrank take one model at a time");
    if (arguments->counts[OPTION_VISRANK_TOPK] > RANKING_MOST_SHOWN)
        return error_set(err, ERR_INPUT, "--visrank-topk: at most %d", RANKING_MOST_SHOWN);
    TRY(eval_report_begin(&command->report, err));
    TRY(make_request(command, err));
    if (!comm_leads())
        return STATUS_OK;
    TRY(arguments_check_features(arguments, err));
    TRY(eval_mistakes_begin(&command->mistakes, err));
    return eval_queue_begin(&command->queue, err);
}

/* One model's failure does not keep the others from being scored. */
static int score_all(struct eval_command *command)
{
    struct error err;
    int exit_status = EXIT_DONE;
    struct path *model = &command->model;
    for (;;) {
        if (comm_leads() && eval_queue_next(&command->queue, model, &err) != STATUS_OK) {
            exit_status = cli_fail(&err);
            *model = (struct path){""};
        }
        comm_broadcast(&(char){0}, 1); /* the wait for a small message takes no processor time */
        comm_broadcast(model, sizeof *model);
        if (!*model->text)
            return exit_status;
        if (score(command, model->text, &err) == STATUS_OK || !comm_leads())
            continue;
        if (command->queue.run && !path_exists(model->text))
            cli_print_line(stderr,
                           "stoker: %s was deleted as an old checkpoint before it could be read",
                           model->text);
        else
            exit_status = cli_fail(&err);
        if (ferror(stdout))
            command->queue.deadline = 0;
    }
}

static int run(const struct arguments *arguments)
{
    struct eval_command command = {arguments, .queue = {arguments}, .report = {arguments},
                                   .mistakes = {arguments}};
    struct error err;
    bool has_begun = comm_agree(begin(&command, &err), &err) == STATUS_OK;
    int exit_status = has_begun ? score_all(&command) : comm_leads() ? cli_fail(&err) : EXIT_DONE;
    eval_job_close(&command.job);
    eval_mistakes_free(&command.mistakes);
    eval_report_free(&command.report);
    eval_queue_free(&command.queue);
    return exit_status;
}

const struct subcommand subcommand_eval = {
    .name = "eval",
    .operand = "MODEL...",
    .summary = "Evaluate models on labelled data",
    .details = "By default it [evaluates](evaluation.md) on the run's test set, or on its "
               "validation set if there is no test set. `--mistakes` [shows](mistakes.md) every "
               "image that the model gets wrong.",
    .options = EXPERIMENT_OPTIONS | OPTION_BIT(VARIANT) | OPTION_BIT(AUX) | OPTION_BIT(BATCH_SIZE) |
               OPTION_BIT(FEATURES) | OPTION_BIT(OUTPUT) | OPTION_BIT(HEADLESS) |
               OPTION_BIT(SCRIPT) | EVAL_OPTIONS,
    .run = run,
    .takes_more = true,
    .ranks = RANKS_TOGETHER,
};
