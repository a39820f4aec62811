#include "ui/launch.h"

#include "folder/overview.h"

static const char *const verbs[] = {
    [JOB_TRAIN] = "train", [JOB_RESUME] = "resume", [JOB_FORK] = "fork"};

static void start(struct context *context, const char *settings, struct job_request *request)
{
    request->settings = settings;
    context_start_job(context, verbs[request->kind], request);
}

void launch_ask(struct context *context, enum job_kind kind, const char *subject, int64_t step)
{
    struct overview run;
    overview_read(subject, &run);
    bool is_done = run.state == STATE_DONE && (step == UNSET || step == run.step);
    struct path label = path_format("%s with: ", verbs[kind]);
    struct path more_epochs = path_format("train.epochs=%d", 2 * run.plan.epochs);
    struct question question = {
        .label = label.text,
        .line = is_done ? more_epochs.text : "",
        .hint = is_done ? "The run is done, so it needs more epochs; other KEY=VALUEs may follow"
                        : "Press Enter to start, or first type KEY=VALUE such as optimizer.lr=0.01",
        .answer = start,
        .request = {kind, path_format("%s", subject), step},
    };
    context_ask(context, &question);
}

void launch_ask_study(struct context *context, const char *folder)
{
    struct question question = {
        .label = "resume with: ",
        .line = "",
        .hint = "Press Enter to start a worker, or first type KEY=VALUE (study.trials=40)",
        .answer = start,
        .request = {JOB_RESUME, path_format("%s", folder), UNSET},
    };
    context_ask(context, &question);
}
