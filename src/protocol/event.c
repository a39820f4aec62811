/* The table of event types, and their form in JSON: in metrics.jsonl, and over a run's socket. */
#include "protocol/event.h"

#include <math.h>

#include "base/strings.h"

const char *const state_names[] = {"starting", "training", "paused", "evaluating", "searching",
                                   "diverged", "stopped",  "done",   "failed",     NULL};

static float read_float(const struct json *record, const char *key)
{
    return (float)json_number(record, key, 0);
}

static int read_count(const struct json *record, const char *key, int fallback)
{
    int64_t count = json_integer(record, key, fallback);
    return (int)CLAMP(count, 0, EVENT_LARGEST_COUNT);
}

static void write_update(const struct event *event, struct json_writer *writer)
{
    const struct update_event *update = &event->update;
    json_put_float(writer, "loss", update->loss);
    json_put_float(writer, "accuracy", update->accuracy);
    json_put_number(writer, "lr", update->lr);
    json_put_number(writer, "momentum", update->momentum);
    json_put_float(writer, "gradient_norm", update->gradient_norm);
    json_put_float(writer, "ema_distance", update->ema_distance);
    json_put_float(writer, "epoch_loss", update->epoch_loss);
    json_put_float(writer, "epoch_accuracy", update->epoch_accuracy);
    json_put_number(writer, "step_seconds", round((double)update->seconds * 1e6) / 1e6);
    json_put_number(writer, "data_seconds", round((double)update->data_seconds * 1e6) / 1e6);
    if (update->peers == 0)
        return;
    json_put_float(writer, "mutual_loss", update->mutual_losses[0]);
    json_begin_array(writer, "aux");
    for (int i = 1; i <= update->peers; i++) {
        json_begin_object(writer, NULL);
        json_put_float(writer, "loss", update->losses[i]);
        json_put_float(writer, "mutual_loss", update->mutual_losses[i]);
        json_end_object(writer);
    }
    json_end_array(writer);
}

static void read_update(const struct json *record, struct event *event)
{
    event->update = (struct update_event){
        .loss = read_float(record, "loss"),
        .accuracy = read_float(record, "accuracy"),
        .lr = json_number(record, "lr", 0),
        .momentum = json_number(record, "momentum", 0),
        .gradient_norm = read_float(record, "gradient_norm"),
        .ema_distance = read_float(record, "ema_distance"),
        .epoch_loss = read_float(record, "epoch_loss"),
        .epoch_accuracy = read_float(record, "epoch_accuracy"),
        .seconds = read_float(record, "step_seconds"),
        .data_seconds = read_float(record, "data_seconds"),
        .seconds_left = json_number(record, "seconds_left", (double)NAN),
        .peers = MIN(json_size(json_member(record, "aux")), SPEC_MOST_MODELS - 1),
    };
    for (int i = 0; i <= event->update.peers; i++) {
        const struct json *own = i ? json_item(json_member(record, "aux"), i - 1) : record;
        event->update.losses[i] = (float)json_number(own, "loss", (double)NAN);
        event->update.mutual_losses[i] = (float)json_number(own, "mutual_loss", (double)NAN);
    }
}

/* The better variant's scores stand at the top, and each variant's under its name. */
static void write_eval(const struct event *event, struct json_writer *writer)
{
    const struct eval_event *eval = &event->eval;
    json_put_string(writer, "split", split_names[eval->split]);
    if (eval->learner > 0)
        json_put_integer(writer, "aux", eval->learner);
    json_put_integer(writer, "weights_step", eval->weights_step);
    json_put_string(writer, "variant", variant_names[eval->variant]);
    json_put_string(writer, "metric", metric_table[eval->metric].name);
    json_put_flag(writer, "best", eval->is_best);
    json_put_flag(writer, "by_hand", eval->by_hand);
    if (eval->is_interim)
        json_put_flag(writer, "interim", true);
    if (*eval->samples_hash.text)
        json_put_string(writer, "samples_hash", eval->samples_hash.text);
    scores_write(&eval->scores[eval->variant], writer);
    for (int variant = 0; variant < VARIANT_COUNT; variant++) {
        if (eval->scores[variant].samples == 0)
            continue;
        json_begin_object(writer, variant_names[variant]);
        scores_write(&eval->scores[variant], writer);
        json_end_object(writer);
    }
}

static void read_eval(const struct json *record, struct event *event)
{
    event->eval = (struct eval_event){
        .split = (enum split_kind)json_choice(record, "split", split_names),
        .weights_step = json_integer(record, "weights_step", 0),
        .variant = (enum variant)json_choice(record, "variant", variant_names),
        .metric = metric_read(record),
        .is_best = json_flag(record, "best"),
        .by_hand = json_flag(record, "by_hand"),
        .learner = read_count(record, "aux", 0),
        .is_interim = json_flag(record, "interim"),
    };
    string_copy(event->eval.samples_hash.text, sizeof event->eval.samples_hash.text,
                json_string(record, "samples_hash", ""));
    for (int variant = 0; variant < VARIANT_COUNT; variant++)
        event->eval.scores[variant] = scores_read(json_member(record, variant_names[variant]));
}

static void write_sweep(const struct event *event, struct json_writer *writer)
{
    search_result_write(&event->search, writer);
}

static void read_sweep(const struct json *record, struct event *event)
{
    search_result_read(record, &event->search);
}

static void write_checkpoint(const struct event *event, struct json_writer *writer)
{
    json_put_string(writer, "file", event->checkpoint.file);
    json_put_flag(writer, "best", event->checkpoint.is_best);
    json_put_flag(writer, "by_hand", event->checkpoint.by_hand);
}

static void read_checkpoint(const struct json *record, struct event *event)
{
    struct checkpoint_event *checkpoint = &event->checkpoint;
    *checkpoint = (struct checkpoint_event){.is_best = json_flag(record, "best"),
                                            .by_hand = json_flag(record, "by_hand")};
    string_copy(checkpoint->file, sizeof checkpoint->file, json_string(record, "file", ""));
}

static void write_compression(const struct event *event, struct json_writer *writer)
{
    compression_state_write(&event->compressed, writer);
}

static void read_compression(const struct json *record, struct event *event)
{
    event->compressed = compression_state_read(record);
}

static void write_command(const struct event *event, struct json_writer *writer)
{
    json_put_string(writer, "command", event->command.text);
    json_put_flag(writer, "accepted", event->command.accepted);
    json_put_string(writer, "answer", event->command.answer);
}

static void read_command(const struct json *record, struct event *event)
{
    struct command_event *command = &event->command;
    string_copy(command->text, sizeof command->text, json_string(record, "command", ""));
    string_copy(command->answer, sizeof command->answer, json_string(record, "answer", ""));
    command->accepted = json_flag(record, "accepted");
}

#define READ_STRING(to, record, key) string_copy(to, sizeof(to), json_string(record, key, ""))

static void write_started(const struct event *event, struct json_writer *writer)
{
    const struct started_event *run = &event->started;
    json_put_printable(writer, "name", run->name);
    if (run->has_moved)
        json_put_printable(writer, "moved_to", run->folder.text);
    json_put_string(writer, "model", run->model);
    json_put_string(writer, "device", run->device);
    json_put_string(writer, "precision", run->precision);
    json_put_string(writer, "gpu", run->gpu);
    json_put_integer(writer, "threads", run->threads);
    json_put_integer(writer, "classes", run->classes);
    json_put_integer(writer, "batch_size", run->batch_size);
    json_put_integer(writer, "row_samples", run->row_samples);
    json_put_string(writer, "medium", media[run->medium].name);
    json_put_integer(writer, "parameters", run->parameters);
    json_put_integer(writer, "ranks", run->ranks);
    for (int split = 0; split < SPLIT_COUNT; split++)
        json_put_integer(writer, split_names[split], run->samples[split]);
}

static void read_started(const struct json *record, struct event *event)
{
    struct started_event *run = &event->started;
    *run = (struct started_event){.threads = read_count(record, "threads", 0),
                                  .classes = read_count(record, "classes", 0),
                                  .batch_size = read_count(record, "batch_size", 0),
                                  .row_samples = read_count(record, "row_samples", 1),
                                  .medium = medium_named(json_string(record, "medium", "")),
                                  .parameters = json_integer(record, "parameters", 0),
                                  .ranks = read_count(record, "ranks", 1)};
    READ_STRING(run->name, record, "name");
    READ_STRING(run->folder.text, record, "moved_to");
    run->has_moved = *run->folder.text;
    READ_STRING(run->model, record, "model");
    READ_STRING(run->device, record, "device");
    READ_STRING(run->precision, record, "precision");
    READ_STRING(run->gpu, record, "gpu");
    for (int split = 0; split < SPLIT_COUNT; split++)
        run->samples[split] = (int)CLAMP(json_integer(record, split_names[split], 0), 0, INT_MAX);
}

static void write_plan(const struct event *event, struct json_writer *writer)
{
    const struct plan_event *plan = &event->plan;
    json_put_integer(writer, "epochs", plan->epochs);
    json_put_integer(writer, "steps_per_epoch", plan->steps_per_epoch);
    json_put_number(writer, "base_lr", plan->base_lr);
    json_put_number(writer, "lr_factor", plan->lr_factor);
    json_put_number(writer, "ema_decay", plan->has_ema ? plan->ema_decay : (double)NAN);
    json_put_string(writer, "metric", metric_table[plan->metric].name);
    json_put_string(writer, "methods", plan->methods);
    json_begin_object(writer, "best");
    eval_result_write(&plan->best, writer);
    json_end_object(writer);
    json_begin_array(writer, "lr");
    for (int i = 0; i < PLAN_POINTS; i++)
        json_put_float(writer, NULL, plan->lr[i]);
    json_end_array(writer);
}

static void read_plan(const struct json *record, struct event *event)
{
    struct plan_event *plan = &event->plan;
    *plan = (struct plan_event){read_count(record, "epochs", 0),
                                read_count(record, "steps_per_epoch", 1),
                                .base_lr = json_number(record, "base_lr", 0),
                                json_number(record, "lr_factor", 0),
                                json_number(record, "ema_decay", 0),
                                json_is(json_member(record, "ema_decay"), JSON_NUMBER),
                                eval_result_read(json_member(record, "best")),
                                metric_read(record)};
    plan->total_steps = plan->epochs * plan->steps_per_epoch;
    READ_STRING(plan->methods, record, "methods");
    const struct json *rate = json_item(json_member(record, "lr"), 0);
    for (int i = 0; i < PLAN_POINTS; i++, rate = rate ? rate->next : NULL)
        plan->lr[i] = (float)json_as_number(rate);
}

static void write_state(const struct event *event, struct json_writer *writer)
{
    json_put_string(writer, "state", state_names[event->state]);
}

static void read_state(const struct json *record, struct event *event)
{
    event->state = (enum run_state)json_choice(record, "state", state_names);
}

static void write_progress(const struct event *event, struct json_writer *writer)
{
    json_put_string(writer, "activity", event->progress.activity);
    json_put_integer(writer, "done", event->progress.done);
    json_put_integer(writer, "total", event->progress.total);
}

static void read_progress(const struct json *record, struct event *event)
{
    event->progress =
        (struct progress_event){"", read_count(record, "done", 0), read_count(record, "total", 0)};
    READ_STRING(event->progress.activity, record, "activity");
}

static void write_pass(const struct event *event, struct json_writer *writer)
{
    json_put_integer(writer, "done", event->pass.done);
    json_put_integer(writer, "total", event->pass.total);
    json_put_number(writer, "rate", event->pass.rate);
    json_put_number(writer, "seconds_left", round(event->pass.seconds_left));
}

static void read_pass(const struct json *record, struct event *event)
{
    event->pass = (struct pass_event){read_count(record, "done", 0), read_count(record, "total", 0),
                                      json_number(record, "rate", (double)NAN),
                                      json_number(record, "seconds_left", (double)NAN)};
}

static const char *const level_names[] = {"info", "warning", "error", NULL};

static void write_notice(const struct event *event, struct json_writer *writer)
{
    json_put_string(writer, "level", level_names[event->notice.level]);
    json_put_printable(writer, "text", event->notice.text);
}

static void read_notice(const struct json *record, struct event *event)
{
    event->notice.level = (enum notice_level)json_choice(record, "level", level_names);
    READ_STRING(event->notice.text, record, "text");
}

static void write_usage(const struct event *event, struct json_writer *writer)
{
    const struct usage_event *usage = &event->usage;
    json_put_number(writer, "cores", usage->cores);
    json_put_integer(writer, "resident_bytes", (int64_t)usage->resident_bytes);
    if (!usage->has_gpu)
        return;
    json_begin_object(writer, "gpu");
    json_put_number(writer, "load", usage->gpu.load);
    json_put_number(writer, "used_bytes", usage->gpu.used_bytes);
    json_put_number(writer, "total_bytes", usage->gpu.total_bytes);
    json_put_number(writer, "celsius", usage->gpu.celsius);
    json_put_number(writer, "watts", usage->gpu.watts);
    json_end_object(writer);
}

static void read_usage(const struct json *record, struct event *event)
{
    const struct json *gpu = json_member(record, "gpu");
    const double none = (double)NAN;
    event->usage =
        (struct usage_event){json_number(record, "cores", 0),
                             (size_t)json_integer(record, "resident_bytes", 0),
                             gpu != NULL,
                             {json_number(gpu, "load", none), json_number(gpu, "used_bytes", none),
                              json_number(gpu, "total_bytes", none),
                              json_number(gpu, "celsius", none), json_number(gpu, "watts", none)}};
}

static void write_settled(const struct event *event, struct json_writer *writer)
{
    json_put_flag(writer, "came_true", event->wait_came_true);
}

static void read_settled(const struct json *record, struct event *event)
{
    event->wait_came_true = json_flag(record, "came_true");
}

#define USES(member) (offsetof(struct event, member) + sizeof(((struct event *)NULL)->member))

static const struct {
    const char *name;
    size_t bytes;
    void (*write)(const struct event *event, struct json_writer *writer);
    void (*read)(const struct json *record, struct event *event);
} types[EVENT_TYPE_COUNT] = {
    [EVENT_STEP] = {"step", USES(update), write_update, read_update},
    [EVENT_EVAL] = {"eval", USES(eval), write_eval, read_eval},
    [EVENT_SWEEP_END] = {"lr-find", USES(search), write_sweep, read_sweep},
    [EVENT_CHECKPOINT] = {"checkpoint", USES(checkpoint), write_checkpoint, read_checkpoint},
    [EVENT_COMPRESSION] = {"compression", USES(compressed), write_compression, read_compression},
    [EVENT_COMMAND] = {"command", USES(command), write_command, read_command},
    [EVENT_STARTED] = {"started", USES(started), write_started, read_started},
    [EVENT_PLAN] = {"plan", USES(plan), write_plan, read_plan},
    [EVENT_STATE] = {"state", USES(state), write_state, read_state},
    [EVENT_PROGRESS] = {"progress", USES(progress), write_progress, read_progress},
    [EVENT_PASS] = {"pass", USES(pass), write_pass, read_pass},
    [EVENT_EARLY_EVAL] = {"early-eval", USES(eval), write_eval, read_eval},
    [EVENT_SWEEP_POINT] = {"lr-point", USES(search), write_sweep, read_sweep},
    [EVENT_NOTICE] = {"notice", USES(notice), write_notice, read_notice},
    [EVENT_USAGE] = {"usage", USES(usage), write_usage, read_usage},
    [EVENT_REWOUND] = {"rewound", USES(time)},
    [EVENT_SETTLED] = {"settled", USES(wait_came_true), write_settled, read_settled},
    [EVENT_SERVED] = {"served", USES(command), write_command, read_command},
    [EVENT_FINISHED] = {"finished", USES(time)},
};

const char *event_name(enum event_type type)
{
    return types[type].name;
}

size_t event_bytes(enum event_type type)
{
    return types[type].bytes;
}

bool event_is_recorded(enum event_type type)
{
    return type <= EVENT_COMMAND;
}

static void write_any(const struct event *event, bool is_live, struct text *line)
{
    struct json_writer writer = {line};
    json_begin_object(&writer, NULL);
    json_put_string(&writer, "type", event_name(event->type));
    json_put_integer(&writer, "step", event->step);
    json_put_integer(&writer, "epoch", event->epoch);
    if (types[event->type].write)
        types[event->type].write(event, &writer);
    if (is_live && event->type == EVENT_STEP)
        json_put_number(&writer, "seconds_left", round(event->update.seconds_left));
    json_put_number(&writer, "time", round(event->time * 1e3) / 1e3);
    json_end_object(&writer);
    text_add(line, "\n");
}

void event_write(const struct event *event, struct text *line)
{
    write_any(event, false, line);
}

void event_write_live(const struct event *event, struct text *line)
{
    write_any(event, true, line);
}

bool event_read(const struct json *record, struct event *event)
{
    event->is_past = true;
    event->step = MAX(json_integer(record, "step", 0), 0);
    event->epoch = read_count(record, "epoch", 0);
    event->time = json_number(record, "time", 0);
    for (enum event_type type = 0; type < EVENT_TYPE_COUNT; type++) {
        if (string_equal(types[type].name, json_string(record, "type", ""))) {
            event->type = type;
            if (types[type].read)
                types[type].read(record, event);
            return true;
        }
    }
    return false;
}
