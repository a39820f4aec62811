/* Events in words, for the plain log and the UI's message line. */
#include <inttypes.h>

#include "base/format.h"
#include "protocol/event.h"

static const char *variant_word(enum variant variant)
{
    return variant == VARIANT_EMA ? "EMA" : "raw";
}

static void describe_started(const struct event *event, struct text *line)
{
    const struct started_event *run = &event->started;
    if (run->has_moved) {
        text_printf(line, "the run's folder has moved to %s", run->folder.text);
        return;
    }
    text_printf(line, "%s %s: %s with %s parameters, on %s",
                event->step > 0 ? "resumed" : "started", run->folder.text, run->model,
                format_count(run->parameters).text, run->device);
    if (*run->gpu)
        text_printf(line, " (%s)", run->gpu);
    text_printf(line, " in %s with %s", run->precision, format_plural(run->threads, "thread").text);
    if (run->ranks > 1)
        text_printf(line, " on each of %d ranks", run->ranks);
    text_printf(line, "; %d classes", run->classes);
    for (int split = 0; split < SPLIT_COUNT; split++)
        if (run->samples[split] > 0)
            text_printf(line, ", %s %s", format_count(run->samples[split]).text,
                        split_names[split]);
}

static void describe_eval(const struct event *event, struct text *line)
{
    const struct eval_event *eval = &event->eval;
    if (eval->learner > 0)
        text_printf(line, "aux %d, ", eval->learner);
    text_printf(line, "%s at step %" PRId64 ":", split_names[eval->split], eval->weights_step);
    const char *separator = " ";
    for (enum variant variant = 0; variant < VARIANT_COUNT; variant++) {
        const struct scores *scores = &eval->scores[variant];
        if (scores->samples == 0)
            continue;
        text_printf(line, "%s%s %s%s", separator, variant_word(variant),
                    scores_describe(scores, eval->metric).text,
                    eval->is_best && variant == eval->variant ? " (best so far)" : "");
        separator = "; ";
    }
    if (eval->scores[eval->variant].unreadable > 0)
        text_printf(line, "; %s left out",
                    format_plural(eval->scores[eval->variant].unreadable, "corrupt image").text);
}

static void describe_early_eval(const struct event *event, struct text *line)
{
    const struct scores *scores = &event->eval.scores[VARIANT_RAW];
    text_printf(line, "early score at step %" PRId64 ", on %s of %s val images: %s", event->step,
                format_count(scores->samples).text,
                format_count((int64_t)scores->samples + scores->unreadable).text,
                scores_describe(scores, event->eval.metric).text);
}

static void describe_sweep(const struct event *event, struct text *line)
{
    search_result_describe(&event->search, line);
}

static void describe_checkpoint(const struct event *event, struct text *line)
{
    const struct eval_result *best = &event->checkpoint.best;
    text_printf(line, "saved step %" PRId64, event->step);
    if (best->step > 0)
        text_printf(line, " (best: %s, %s at step %" PRId64 ")", variant_word(best->variant),
                    metric_format(event->checkpoint.metric, best->value, 2).text, best->step);
}

/* Masks change too often for each change to be news. */
static void describe_compression(const struct event *event, struct text *line)
{
    const struct compression_state *compressed = &event->compressed;
    if (compressed->scored_at == event->step || !compression_state_is_pending(compressed))
        compression_state_describe(compressed, line);
}

static void describe_command(const struct event *event, struct text *line)
{
    if (!event->command.accepted)
        text_add(line, "refused: ");
    text_add(line, event->command.answer);
}

static void describe_notice(const struct event *event, struct text *line)
{
    static const char *const prefixes[] = {"", "warning: ", "error: "};
    text_printf(line, "%s%s", prefixes[event->notice.level], event->notice.text);
}

void event_describe(const struct event *event, struct text *line)
{
    static void (*const describers[EVENT_TYPE_COUNT])(const struct event *, struct text *) = {
        [EVENT_STARTED] = describe_started,         [EVENT_EVAL] = describe_eval,
        [EVENT_SWEEP_END] = describe_sweep,         [EVENT_CHECKPOINT] = describe_checkpoint,
        [EVENT_COMMAND] = describe_command,         [EVENT_NOTICE] = describe_notice,
        [EVENT_COMPRESSION] = describe_compression, [EVENT_EARLY_EVAL] = describe_early_eval,
    };
    if (describers[event->type])
        describers[event->type](event, line);
}
