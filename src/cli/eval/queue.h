/* The models that `stoker eval` is to score, one after another. */
#pragma once

#include "base/path.h"
#include "cli/cli.h"
#include "folder/checkpoint_folder.h"

/* Set `arguments`, and leave the rest zero. */
struct eval_queue {
    const struct arguments *arguments;
    int next_operand;
    struct text list;
    char *rest;              /* of the list */
    const char *run;         /* its folder, for --all and --watch */
    struct saved_steps seen; /* in the order of their turns */
    int64_t
        eligible; /* how many of those were from --from-step on; or how many models were named */
    double deadline;
};

/* Call eval_queue_free() whatever the result. */
enum status eval_queue_begin(struct eval_queue *queue, struct error *err);
void eval_queue_free(struct eval_queue *queue);

/* With --watch it waits. `model` is left empty after the last. */
enum status eval_queue_next(struct eval_queue *queue, struct path *model, struct error *err);

bool eval_is_of_many(const struct arguments *arguments);
