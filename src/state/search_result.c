#include "state/search_result.h"

#include <math.h>

#include "base/strings.h"

const char *const search_mode_names[] = {"range", "grid", "tpe", NULL};

static const char *const mark_keys[MARK_COUNT] = {"steepest", "minimum_over_10", "valley"};

double search_result_suggestion(const struct search_result *result)
{
    int best = trials_best(&result->trials);
    return best == UNSET ? result->sweep.marks[result->sweep.recommended]
                         : result->trials.items[best].lr;
}

void search_result_describe(const struct search_result *result, struct text *line)
{
    const struct trials *trials = &result->trials;
    int best = trials_best(trials);
    double rate = search_result_suggestion(result);
    if (best != UNSET)
        text_printf(
            line, "the trials suggest a learning rate of %.1e (%s %s)", rate,
            metric_table[trials->metric].name,
            metric_format(trials->metric, trial_score(trials, &trials->items[best]), 2).text);
    else if (rate > 0)
        text_printf(line, "the sweep suggests a learning rate of %.1e (%s)", rate,
                    sweep_mark_names[result->sweep.recommended]);
    else
        text_printf(line, "the %s nothing: %s",
                    result->mode == SEARCH_RANGE ? "sweep suggests" : "trials suggest",
                    result->sweep.reason);
}

static void write_sweep(const struct sweep *sweep, struct json_writer *writer)
{
    json_put_integer(writer, "steps", sweep->range.steps);
    for (int mark = 0; mark < MARK_COUNT; mark++)
        json_put_number(writer, mark_keys[mark],
                        sweep->marks[mark] > 0 ? sweep->marks[mark] : (double)NAN);
    json_begin_array(writer, "points");
    for (int i = 0; i < sweep->count; i++) {
        json_begin_object(writer, NULL);
        json_flatten(writer);
        json_put_float(writer, "lr", (float)sweep_rate(sweep, i));
        json_put_float(writer, "loss", sweep->loss[i]);
        json_put_float(writer, "smoothed", sweep->smoothed[i]);
        json_end_object(writer);
    }
    json_end_array(writer);
}

static void write_trials(const struct trials *trials, struct json_writer *writer)
{
    json_put_integer(writer, "planned", trials->planned);
    json_put_integer(writer, "looks", trials->looks);
    json_begin_array(writer, "trials");
    for (const struct trial *trial = trials->items; trial < trials->items + trials->count;
         trial++) {
        json_begin_object(writer, NULL);
        json_flatten(writer);
        json_put_number(writer, "lr", trial->lr);
        json_put_string(writer, "state", trial_state_names[trial->state]);
        json_put_float(writer, "score", (float)trial_score(trials, trial));
        json_put_float(writer, "loss", trial->looks > 0 ? trial->loss : NAN);
        json_begin_array(writer, "scores");
        for (int look = 0; look < trial->looks; look++)
            json_put_float(writer, NULL, trial->scores[look]);
        json_end_array(writer);
        json_end_object(writer);
    }
    json_end_array(writer);
}

void search_result_write(const struct search_result *result, struct json_writer *writer)
{
    double rate = search_result_suggestion(result);
    json_put_string(writer, "mode", search_mode_names[result->mode]);
    json_put_number(writer, "min", result->sweep.range.min);
    json_put_number(writer, "max", result->sweep.range.max);
    json_put_flag(writer, "cancelled", result->cancelled);
    json_put_number(writer, "suggestion", rate > 0 ? rate : (double)NAN);
    json_put_string(writer, "reason", rate > 0 ? NULL : result->sweep.reason);
    if (result->mode == SEARCH_RANGE) {
        write_sweep(&result->sweep, writer);
        return;
    }
    json_put_string(writer, "metric", metric_table[result->trials.metric].name);
    write_trials(&result->trials, writer);
}

static const struct json *first_of(const struct json *object, const char *key)
{
    const struct json *list = json_member(object, key);
    return list ? list->child : NULL;
}

static void read_sweep(const struct json *object, struct sweep *sweep)
{
    int64_t steps = CLAMP(json_integer(object, "steps", 0), 2, SPEC_MOST_SWEEP_STEPS);
    sweep->range = (struct lr_search_spec){json_number(object, "min", 1),
                                           json_number(object, "max", 2), .steps = (int)steps};
    string_copy(sweep->reason, sizeof sweep->reason, json_string(object, "reason", ""));
    for (enum sweep_mark mark = 0; mark < MARK_COUNT; mark++) {
        sweep->marks[mark] = json_number(object, mark_keys[mark], 0);
        if (sweep->marks[mark] == json_number(object, "suggestion", 0))
            sweep->recommended = mark;
    }
    for (const struct json *point = first_of(object, "points"); point && sweep->count < steps;
         point = point->next) {
        sweep->loss[sweep->count] = (float)json_number(point, "loss", 0);
        sweep->smoothed[sweep->count++] = (float)json_number(point, "smoothed", 0);
    }
}

static void read_trials(const struct json *object, struct trials *trials)
{
    trials->metric = metric_read(object);
    trials->planned = (int)json_integer(object, "planned", 0);
    trials->looks = (int)CLAMP(json_integer(object, "looks", 1), 1, TRIAL_MOST_LOOKS);
    for (const struct json *item = first_of(object, "trials");
         item && trials->count < SPEC_MOST_TRIALS; item = item->next) {
        struct trial *trial = &trials->items[trials->count++];
        trial->lr = json_number(item, "lr", 0);
        trial->loss = (float)json_number(item, "loss", (double)INFINITY);
        trial->state = (enum trial_state)json_choice(item, "state", trial_state_names);
        for (const struct json *score = first_of(item, "scores");
             score && trial->looks < trials->looks; score = score->next)
            trial->scores[trial->looks++] = (float)score->number;
    }
}

void search_result_read(const struct json *object, struct search_result *result)
{
    *result =
        (struct search_result){(enum search_mode)json_choice(object, "mode", search_mode_names),
                               json_flag(object, "cancelled")};
    read_sweep(object, &result->sweep);
    read_trials(object, &result->trials);
}
