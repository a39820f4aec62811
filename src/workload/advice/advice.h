/* A first experiment, chosen to suit the data, the machine and the time: what `stoker init` writes.
 *
 * advice.c gathers the facts, and answers plan.h's questions with the help of stopwatch.c. recipe.c
 * and account.c put the plan in words, and call none of the others. text.c chooses for a text. */
#pragma once

#include "data/doctor.h"
#include "data/mess.h"
#include "ops/backend.h"
#include "workload/advice/plan.h"

struct text_plan {
    const struct text_design *design;
    int streams, epochs;
    int limit;     /* of the tokens that are trained on; or 0 */
    double tokens; /* in all its epochs */
    double tokens_per_second, seconds;
};

struct advice {
    /* The caller sets these, and the user's wishes among the facts. */
    const char *name;
    const char *data_key, *data_value; /* `path`, `dataset` or `text` */
    const struct data_spec *spec;      /* as opening the data left it */
    struct dataset *dataset;           /* whose framing each timing changes */
    const struct diagnosis *diagnosis;
    const struct progress *progress;
    struct plan_facts facts;
    const char *fixes;       /* as data.fixes is to be written, or NULL */
    const struct mess *mess; /* that is offered */

    struct plan plan; /* for a text, only its `seconds` and `fits` */
    struct text_plan text_plan;
    char machine[160]; /* that was timed, in words */
    enum supply {
        SUPPLY_UNKNOWN,
        SUPPLY_NONE,
        SUPPLY_HUB, /* if it is the plan's, it has been downloaded */
        SUPPLY_CACHE,
    } supplies[STOCK_COUNT];
};

/* Makes the plan, and downloads its weights. Doubts are added to `warnings`, a line each. */
enum status advice_make(struct advice *advice, struct text *warnings, struct error *err);

/* The experiment file, with comments; and a member of the object that is being written. */
void advice_write(const struct advice *advice, struct text *text);
void advice_write_json(const struct advice *advice, struct json_writer *writer);

/* stopwatch.c: times a few of the plan's steps on the data, with random weights. */
enum status advice_time(const struct advice *advice, struct plan plan, struct backend *backend,
                        struct pace *pace, struct error *err);

enum status advice_time_recipe(const struct advice *advice, const struct text *recipe,
                               struct backend *backend, double *step_seconds, struct error *err);

/* recipe.c: appends the experiment that follows a plan, with comments. */
void advice_write_recipe(const struct advice *advice, const struct plan *plan, struct text *text);

/* account.c: what was chosen, why, what it downloads and how long it takes. The first is comments
 * to stand before the recipe, and the second a member of the object that is being written. */
void advice_write_comments(const struct advice *advice, struct text *text);
void advice_write_account(const struct advice *advice, struct json_writer *writer);

/* The last part of each, for any medium. */
void advice_write_time(const struct advice *advice, double samples_per_second, struct text *text);
void advice_write_time_json(const struct advice *advice, double samples_per_second,
                            struct json_writer *writer);
