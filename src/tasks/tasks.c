#include "tasks/tasks.h"

#include <assert.h>

static const struct labeling *choose_labeling(const struct source sources[SPLIT_COUNT])
{
    for (const struct task *const *task = tasks;; task++) {
        assert(*task);
        for (int split = 0; split < SPLIT_COUNT; split++)
            if (!(*task)->labeling.claims || (*task)->labeling.claims(&sources[split]))
                return &(*task)->labeling;
    }
}

enum status tasks_open_data(struct dataset_options options, struct dataset **out, struct error *err)
{
    return dataset_open(options, choose_labeling, out, err);
}

const struct task *task_of(const struct dataset *dataset)
{
    for (const struct task *const *task = tasks;; task++) {
        assert(*task);
        if (dataset->labeling == &(*task)->labeling)
            return *task;
    }
}

enum status task_turn_on(const struct task *task, struct experiment *experiment, struct error *err)
{
    return task->section && !task->is_on(experiment)
               ? experiment_set(experiment, (struct setting){task->section, "true"}, err)
               : STATUS_OK;
}

void tasks_list_metrics(unsigned statistics, struct text *names)
{
    for (const struct metric *metric = metric_table; metric->name; metric++) {
        if (!(metric->from & statistics))
            continue;
        text_add_item(names, ", ", metric->stem ? metric->stem : metric->name);
        text_add(names, metric->stem ? "K" : "");
    }
}

enum status task_check_metric(const struct task *task, int metric, const char *name, int classes,
                              struct error *err)
{
    unsigned from = metric_table[metric].from & task->scorer.statistics;
    if (accumulator_can_keep(from, classes))
        return STATUS_OK;
    if (from)
        return error_set(err, ERR_INPUT,
                         "%s is computed for at most %d classes, and the model has %d", name,
                         ACCUMULATOR_MOST_DETAILED_CLASSES, classes);
    const char *owner = "no task"; /* the last has the plainest name */
    for (const struct task *const *other = tasks; *other; other++)
        owner = (*other)->scorer.statistics & metric_table[metric].from ? (*other)->name : owner;
    struct text known = {0};
    tasks_list_metrics(task->scorer.statistics, &known);
    error_format(err, ERR_INPUT, "\"%s\" is for %s, and not for this kind of data, which has %s",
                 name, owner, text_string(&known));
    text_free(&known);
    return ERR_INPUT;
}
