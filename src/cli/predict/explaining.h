/* `predict --explain`, which takes one image. */
#pragma once

#include "cli/cli.h"
#include "inference/eval_job.h"
#include "inference/explanation.h"

/* Zero it, and free its explanation whatever the result. */
struct explaining {
    struct grad_cam_layer layer;
    int class; /* UNSET until the likeliest is known */
    struct explanation explanation;
};

/* For --from-split: opens the job's model, and one image of its own data. */
enum status explaining_open_own_image(const struct arguments *arguments, struct eval_job *job,
                                      struct error *err);

enum status explaining_prepare(struct explaining *explaining, const struct arguments *arguments,
                               const struct eval_job *job, struct error *err);
enum status explaining_draw(struct explaining *explaining, const struct arguments *arguments,
                            const struct eval_job *job, int likeliest, struct error *err);
void explaining_write_json(const struct explaining *explaining, const struct saved_model *saved,
                           struct json_writer *writer);
