/* `stoker eval --mistakes`: every mistake of one model, as a list, as JSON or in the workbench. */
#pragma once

#include "cli/reviewing.h"
#include "inference/eval_job.h"
#include "review/casebook.h"

/* Set `arguments`, and leave the rest zero. Only the leader uses it. */
struct eval_mistakes {
    const struct arguments *arguments;
    struct reviewing reviewing; /* which is wanted if they are to be browsed */
    struct review review;
    struct text bytes; /* of the casebook */
    struct casebook book;
    struct case_list list;
};

/* Whether the options ask for them, in any form. */
bool eval_mistakes_are_wanted(const struct arguments *arguments);

/* Call it while there is one thread, and eval_mistakes_free() whatever the result. */
enum status eval_mistakes_begin(struct eval_mistakes *mistakes, struct error *err);
void eval_mistakes_free(struct eval_mistakes *mistakes);

/* Before the pass: fails if the model's task has none to list. */
enum status eval_mistakes_check(const struct eval_mistakes *mistakes, const struct eval_job *job,
                                struct error *err);

/* After a pass that has filled the review. */
enum status eval_mistakes_gather(struct eval_mistakes *mistakes, const struct eval_job *job,
                                 const struct accumulator *accumulator, struct error *err);

/* The member `mistakes`. */
void eval_mistakes_write(const struct eval_mistakes *mistakes, struct json_writer *writer);

/* The casebook itself, for a workbench that has asked for it. */
enum status eval_mistakes_print_view(const struct eval_mistakes *mistakes, struct error *err);

/* Opens the browser until the user leaves it, or else prints the list. */
enum status eval_mistakes_show(struct eval_mistakes *mistakes, const struct eval_job *job,
                               struct error *err);

/* After a plain evaluation on a terminal, says how to see them. */
void eval_mistakes_hint(const struct eval_job *job, const struct accumulator *accumulator);
