#include "tasks/tasks.h"

extern const struct task task_text, task_reid, task_multi_label, task_classification;

/* Data is of the first that claims any of its splits. */
const struct task *const tasks[] = {
    &task_text, &task_reid, &task_multi_label, &task_classification, NULL,
};
