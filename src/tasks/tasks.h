/* The one table of tasks, and what is asked of any of them. */
#pragma once

#include "experiment/experiment.h"
#include "tasks/task.h"

/* It ends in NULL. */
extern const struct task *const tasks[];

/* dataset_open(), for whichever task the data turns out to be of. */
enum status tasks_open_data(struct dataset_options options, struct dataset **out,
                            struct error *err);

/* Of a data set that was opened so. */
const struct task *task_of(const struct dataset *dataset);

/* Turns its section on, if it has one. */
enum status task_turn_on(const struct task *task, struct experiment *experiment, struct error *err);

/* Fails unless the task has the metric, and it can be taken for so many classes. `name` is how the
 * user spelled it. */
enum status task_check_metric(const struct task *task, int metric, const char *name, int classes,
                              struct error *err);

/* Appends the names of the metrics that these statistics give: "loss, perplexity, topK". */
void tasks_list_metrics(unsigned statistics, struct text *names);
