/* The command line: what was asked for, and the subcommands that carry it out. This is the only
 * part that prints or chooses an exit status. */
#pragma once

#include <stdio.h>

#include "base/progress.h"
#include "experiment/experiment.h"
#include "protocol/exit.h"
#include "state/tpe.h"

enum option_id {
    OPTION_SET,
    OPTION_DATA,
    OPTION_DEVICE,
    OPTION_BUDGET,
    OPTION_FROM_SCRATCH,
    OPTION_TIDY,
    OPTION_WEIGHTS,
    OPTION_FIX,
    OPTION_ADD_TO,
    OPTION_OUT,
    OPTION_RESUME,
    OPTION_NOTE,
    OPTION_STEP,
    OPTION_DRY_RUN,
    OPTION_STOP_AT,
    OPTION_FINGERPRINT,
    OPTION_CLASSES_OF,
    OPTION_TIME_LIMIT,
    OPTION_HEADLESS,
    OPTION_DETACH,
    OPTION_SCRIPT,
    OPTION_VARY,
    OPTION_SEARCH,
    OPTION_TRIALS,
    OPTION_SEEDS,
    OPTION_PRUNE,
    OPTION_JOBS,
    OPTION_SLURM,
    OPTION_SBATCH,
    OPTION_MODE,
    OPTION_STEPS,
    OPTION_SYNTHETIC,
    OPTION_LOADER,
    OPTION_EVAL,
    OPTION_PROFILE,
    OPTION_ONLY,
    OPTION_PREVIEW,
    OPTION_VARIANT,
    OPTION_AUX,
    OPTION_BATCH_SIZE,
    OPTION_PROMPT,
    OPTION_LENGTH,
    OPTION_TEMPERATURE,
    OPTION_SEED,
    OPTION_LIKELIEST,
    OPTION_SORT_INTO,
    OPTION_UNSURE,
    OPTION_LOGITS,
    OPTION_EXPLAIN,
    OPTION_CLASS,
    OPTION_FROM_SPLIT,
    OPTION_FEATURES,
    OPTION_OUTPUT,
    OPTION_SPLIT,
    OPTION_LIMIT,
    OPTION_METRICS,
    OPTION_TOPK,
    OPTION_THRESHOLDS,
    OPTION_SUB_BATCHES,
    OPTION_MOST_IN_RAM,
    OPTION_LOG_FIRST,
    OPTION_LOG_EVERY,
    OPTION_LIST,
    OPTION_ALL,
    OPTION_WATCH,
    OPTION_FROM_STEP,
    OPTION_STRIDE,
    OPTION_TIMEOUT,
    OPTION_MISTAKES,
    OPTION_AS_VIEW,
    OPTION_PREDICTIONS,
    OPTION_DISTANCE,
    OPTION_NORMALIZE,
    OPTION_PROTOCOL,
    OPTION_RERANK,
    OPTION_FRAMES,
    OPTION_POOL,
    OPTION_VISRANK,
    OPTION_VISRANK_TOPK,
    OPTION_RESCORE,
    OPTION_CHARTS,
    OPTION_LOG_SCALE,
    OPTION_YES,
    OPTION_DOWNLOADS,
    OPTION_JSON,
    OPTION_MARKDOWN,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_COUNT
};

__extension__ typedef unsigned __int128 option_set;
#define OPTION_OF(id) ((option_set)1 << (id))
#define OPTION_BIT(name) OPTION_OF(OPTION_##name)

/* Those from --split to --visrank-topk. */
#define EVAL_OPTIONS (2 * OPTION_BIT(VISRANK_TOPK) - OPTION_BIT(SPLIT))

#define EXPERIMENT_OPTIONS \
    (OPTION_BIT(SET) | OPTION_BIT(DATA) | OPTION_BIT(DEVICE) | OPTION_BIT(JSON))

/* What `init` writes, and what EXP means if it is left out. */
#define CLI_USUAL_EXPERIMENT "experiment.json"

enum { MOST_SETTINGS = 256, CLI_KEY_BYTES = 32 };

/* Its strings are the program's own arguments. */
struct arguments {
    const char *command; /* the subcommand's name */
    char **operands;
    int operand_count;
    const char *operand;                    /* the first, or what stands in for it; or NULL */
    const char *given[OPTION_COUNT];        /* each option's value, "" for a flag, or NULL */
    struct setting settings[MOST_SETTINGS]; /* from --set and --device, in order */
    int setting_count;
    struct setting varied[TPE_MOST_AXES];
    int varied_count;
    int stop_percent;             /* or 0 */
    int64_t counts[OPTION_COUNT]; /* of the options that take a whole number; or UNSET */
    char topk[128];               /* which a setting points to */
    double timeout;               /* in seconds, or INFINITY */
    double budget;                /* in seconds, if it is given */
    double temperature;           /* if it is given */
    double unsure;                /* likewise */
    int variant;                  /* an enum variant, or UNSET */
    int mode;                     /* an enum search_mode */
    double deadline;              /* by clock_seconds(), or INFINITY */
};

struct subcommand {
    const char *name;
    const char *operand; /* NULL if it takes none, and in brackets if it need not */
    const char *summary; /* one short line */
    const char *details; /* sentences in Markdown, or NULL */
    option_set options;
    int (*run)(const struct arguments *arguments); /* returns the exit status */
    bool takes_more;                               /* further operands */
    enum {
        RANKS_APART,    /* under mpirun, each process runs on its own */
        RANKS_LED,      /* rank 0 alone does, and the others serve it */
        RANKS_TOGETHER, /* all do, as one */
    } ranks;
};

/* arguments.c: `words` are those after the subcommand's name, ending in NULL. They may be cut and
 * reordered. */
enum status arguments_parse(const struct subcommand *subcommand, char **words,
                            struct arguments *arguments, struct error *err);

/* operands.c: loads an experiment file or a shipped one, with --set, --device and --data applied.
 */
enum status arguments_load_experiment(const struct arguments *arguments, const char *source,
                                      struct experiment **out, struct error *err);

/* An experiment that has only its data, which the operand names as `key` of it, and the settings.
 */
enum status arguments_wrap_data(const struct arguments *arguments, const char *key,
                                struct experiment **out, struct error *err);

/* `dataset` if the operand is a public set's name, and otherwise `path`. */
const char *arguments_data_key(const struct arguments *arguments);

/* The last value that --set gives this key, or NULL. */
const char *arguments_setting(const struct arguments *arguments, const char *key);

/* Whether it is one of the keys that say how to read a data set. */
bool cli_is_reading_key(const char *key);

/* For the MODEL operand, with --variant, --aux, --set and --device. The request points into `key`.
 */
struct saved_model_request;
enum status arguments_request_model(const struct arguments *arguments, char key[CLI_KEY_BYTES],
                                    struct saved_model_request *request, struct error *err);

/* Opens that. Call saved_model_close() whatever the result. */
struct saved_model;
enum status arguments_open_model(const struct arguments *arguments, struct saved_model *saved,
                                 struct error *err);

int arguments_batch_size(const struct arguments *arguments);

/* Whether --features and -o can be obeyed, at no cost to any file. */
enum status arguments_check_features(const struct arguments *arguments, struct error *err);

/* check.c: doctor_examine(), adding to `warnings`. Fails if a run would. */
struct dataset;
struct diagnosis;
enum status cli_examine(const struct dataset *dataset, bool is_balanced,
                        struct diagnosis *diagnosis, struct text *warnings, struct error *err);

/* Warns of the corrupt images that have been met since the last time. */
void cli_tell_corrupt(const struct dataset *dataset);

/* operands.c: fixes_copy_warn(), on the terminal. */
void cli_warn_of_fixes(const struct experiment *experiment, const char *owner);

/* train.c: trains `source` as `stoker train` would. `remark` may be NULL. */
int cli_train(const struct arguments *arguments, const char *source, const char *remark);

/* output.c: each makes names that users chose safe for a terminal. */
void cli_print_line(FILE *stream, const char *format, ...) PRINTF_LIKE(2, 3);
void cli_tell(const struct text *lines);
void cli_warn(const struct text *lines);

/* Puts notes and percentages on standard error; unless that is a terminal, few of the latter. */
extern const struct progress cli_progress;

/* The same, for work that goes image by image: it gives their count, and the time that is left. */
extern const struct progress cli_counting;

/* Prints the error, and returns the exit status for its kind. */
int cli_fail(const struct error *err);

/* Writes the text to standard output, and empties it. */
enum status cli_write(struct text *text, struct error *err);

/* The same, and frees it. Returns `status`, unless that went wrong. */
int cli_emit(struct text *text, int status);
