/* A study as its folder has it: study.json, a journal, and a run folder for each trial.
 *
 * The journal is only ever added to, under its lock, and all that is here follows from it. So any
 * number of processes can each have a study open: they catch up, decide, and add a record, which
 * takes effect as it is read back. One thread uses each.
 *
 * Settings, trials and workers count from 0 here, and from 1 wherever people see them. A setting's
 * trials lie together, one for each seed.
 *
 * study.c opens one, and stands on journal.c, history.c and presence.c. */
#pragma once

#include "base/dictionary.h"
#include "study/design.h"
#include "study/report.h"

/* Of a trial, or of a setting, which has the first of these that any of its trials has. */
enum study_state {
    STUDY_RUNNING,
    STUDY_WAITING,
    STUDY_DIVERGED,
    STUDY_FAILED,
    STUDY_STOPPED, /* by hand */
    STUDY_PRUNED,  /* it rests at a rung, and may yet be promoted */
    STUDY_DONE,
};

extern const char *const study_state_names[];

struct study_trial {
    enum study_state state;
    bool is_told_to_stop; /* while it runs */
    int worker;           /* that last started it, or UNSET */
    int aim;              /* the level that it was then to reach */
    /* Rungs; one more than there are at the end. One that has stopped early passes each only as
     * its setting is promoted, so it is held against others that have gone as far. */
    int passed;
    int deaths; /* in a row, with no checkpoint between them */
    struct study_result {
        double score, loss;
    } results[DESIGN_MOST_RUNGS + 1]; /* at each rung that it has passed, and at its end */
    struct trial_report report;
    const char *error;         /* why it failed or diverged; or NULL */
    double began_at, ended_at; /* Unix; its first start, and its last end */
    double resumed_at;         /* its last start */
    double seconds;            /* from each start to its end */
};

struct study_setting {
    const char **values; /* one for each of the space's keys */
    int level;           /* the rung that it is to reach; or their count, for the end */
    bool is_queued;      /* by hand, and so is not of the budget */
    bool is_promoted;    /* by hand; pruning takes no account of either */
};

struct study_worker {
    const char *host;
    int process;
    bool is_alive; /* as of the last study_look() */
};

/* A zeroed one is closed. */
struct study {
    struct path folder;
    struct study_design design;
    int metric;
    double trial_bytes; /* of memory, that the largest trial was found to need */
    int budget, chosen; /* of settings, other than queued ones */
    const char *data;   /* where it has moved to; or NULL */
    bool is_paused;
    int halts; /* each sends away the workers that there were */

    struct study_setting *settings;
    struct study_trial *trials;
    struct study_worker *workers;
    int setting_count, trial_count, worker_count;
    struct text *news;  /* may be set, to get a line for each record that is read from then on */
    int64_t read_bytes; /* of the journal; it grows with every change */

    size_t setting_capacity, trial_capacity, worker_capacity;
    struct dictionary known; /* the settings, by their values */
    struct pool pool;
};

/* What the check before the first trial has found. */
struct study_findings {
    int metric;
    double trial_bytes;
};

/* Makes one in a folder that need not exist, unless another process has just done so. */
enum status study_create(const char *folder, const struct study_design *design,
                         struct study_findings findings, struct error *err);

/* Fails if a new study there would replace something. */
enum status study_expect_free(const char *folder, struct error *err);

/* It needs only to read the folder. Call study_close() whatever the result. */
enum status study_open(struct study *study, const char *folder, struct error *err);
void study_close(struct study *study);

/* For a viewer: catches up with the journal, and then with the folders of the trials that run or
 * have been trained further by hand. One whose worker has died then shows as waiting. */
enum status study_look(struct study *study, struct error *err);

/* Of the last look. */
int study_count_workers(const struct study *study);

static inline struct path study_trial_folder(const struct study *study, int trial)
{
    return path_join(study->folder.text, path_format("trial-%d", trial + 1).text);
}

static inline struct study_trial *study_trials_of(const struct study *study, int setting)
{
    return study->trials + (size_t)setting * (size_t)study->design.seeds;
}

static inline struct study_setting *study_setting_of(const struct study *study, int trial)
{
    return &study->settings[trial / study->design.seeds];
}

static inline int64_t study_seed_of(const struct study *study, int trial)
{
    return design_seed_of(&study->design, study_setting_of(study, trial)->values,
                          trial % study->design.seeds);
}

/* With those of the settings that are still to be chosen. */
static inline int study_planned_trials(const struct study *study)
{
    return study->trial_count + MAX(study->budget - study->chosen, 0) * study->design.seeds;
}

static inline int study_count_trials(const struct study *study, enum study_state state)
{
    int count = 0;
    for (int i = 0; i < study->trial_count; i++)
        count += study->trials[i].state == state;
    return count;
}
