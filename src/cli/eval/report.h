/* What `stoker eval` prints: lines as it goes, and then words, a row of a table, or JSON. */
#pragma once

#include "base/path.h"
#include "cli/cli.h"
#include "inference/eval_job.h"

enum { EVAL_MOST_METRICS = 32 };

/* Set `arguments`, and leave the rest zero. */
struct eval_report {
    const struct arguments *arguments;
    struct path words;                        /* which `picks` point into */
    const char *picks[EVAL_MOST_METRICS + 1]; /* of --metrics, and then NULL */
    struct path tops, ranks;                  /* JSON lists of the ks among those, or empty */
    struct text header;                       /* of the table, as last printed */

    /* Of the model in hand. */
    const struct task *task;
    struct score headline;   /* its metric and k */
    struct ledger *ledger;   /* for the interval of that; or NULL if none is shown */
    struct sample_sums told; /* at the last line */
    int told_batches;
    const struct eval_mistakes *mistakes; /* for the JSON, or NULL */
};

/* Reads --metrics. */
enum status eval_report_begin(struct eval_report *report, struct error *err);
void eval_report_free(struct eval_report *report);

/* The statistics that nothing which it prints comes from. */
unsigned eval_report_omitted(const struct eval_report *report);

/* Before each model. It makes the ledger, and fails if a metric that was picked cannot be given. */
enum status eval_report_prepare(struct eval_report *report, const struct eval_job *job,
                                struct error *err);

/* After each batch, counted from 1. */
void eval_report_batch(struct eval_report *report, const struct accumulator *accumulator, int batch,
                       bool is_last);

enum status eval_report_result(struct eval_report *report, const struct eval_job *job,
                               const struct accumulator *accumulator, int batches,
                               struct error *err);
