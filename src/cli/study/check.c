#include "cli/study/check.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/format.h"
#include "base/hash.h"
#include "cli/cli.h"
#include "study/search.h"
#include "workload/lint.h"
#include "workload/steering.h"
#include "workload/workload.h"

/* Beyond so many corners of a space, each value is checked with only the others' first. */
enum { MOST_CORNERS = 256, FEW_INTEGERS = 16 };

struct checker {
    const struct study_design *design;
    struct study_findings *findings;
    bool runs_elsewhere;
    struct dictionary opened; /* the settings' hashes, less their light keys */
    struct pool pool;
    int val_samples;
    struct hash_text val;
    bool has_other_val, is_too_large;
};

/* A text has no list of samples, and is known by their count. */
static struct hash_text identify_val(const struct dataset *dataset)
{
    const struct split *val = &dataset->splits[SPLIT_VAL];
    struct hash hash;
    hash_begin(&hash);
    hash_add_integer(&hash, val->count);
    for (int i = 0; val->samples && i < val->count; i++) {
        hash_add_string(&hash, val->samples[i].name ? val->samples[i].name : "");
        hash_add_integer(&hash, val->samples[i].index);
    }
    return hash_end(&hash);
}

static enum status check_workload(struct checker *checker, struct workload *workload,
                                  struct error *err)
{
    const struct experiment *experiment = workload->experiment;
    struct study_findings *findings = checker->findings;
    int val_samples = workload->dataset->splits[SPLIT_VAL].count;
    bool is_first = checker->val_samples == 0;
    if (val_samples == 0)
        return error_set(err, ERR_INPUT,
                         "%s: trials are ranked on validation data, and there is none; raise "
                         "data.val_fraction",
                         experiment->origin);
    if (!is_first && experiment->eval.metric != findings->metric)
        return error_set(err, ERR_INPUT, "%s: it would be ranked by %s, and the others by %s",
                         experiment->origin, metric_table[experiment->eval.metric].name,
                         metric_table[findings->metric].name);
    TRY(steering_check(experiment, workload->trainer, err));
    bool fits = workload_check_memory(workload, err) == STATUS_OK;
    if (!fits && !checker->runs_elsewhere)
        return err->status;
    checker->is_too_large |= !fits;
    struct text lines = {0};
    enum status status =
        experiment->model.weights && fits ? workload_initialise(workload, &lines, err) : STATUS_OK;
    text_clear(&lines);
    lint_experiment(workload, experiment, &lines);
    text_add(&lines, text_string(&workload->dataset->warnings));
    if (is_first && status == STATUS_OK)
        cli_warn(&lines);
    text_free(&lines);
    struct hash_text val = identify_val(workload->dataset);
    checker->has_other_val |= !is_first && !string_equal(val.text, checker->val.text);
    checker->val = val;
    checker->val_samples = val_samples;
    findings->metric = experiment->eval.metric;
    findings->trial_bytes = fmax(findings->trial_bytes, (double)trainer_bytes(workload->trainer));
    return status;
}

static enum status is_first_of_kind(struct checker *checker, const char *const *values,
                                    bool *is_first, struct error *err)
{
    const struct space *space = &checker->design->space;
    struct hash hash;
    hash_begin(&hash);
    for (int i = 0; i < space->count; i++)
        hash_add_string(&hash, space->dimensions[i].is_light ? "" : values[i]);
    if (!(*is_first = dictionary_find(&checker->opened, hash_end(&hash).text) < 0))
        return STATUS_OK;
    const char *key = pool_string(&checker->pool, hash_end(&hash).text);
    return key ? dictionary_add(&checker->opened, key, 0, err) : error_memory(err);
}

/* The CPU stands in for any GPU. A name that is no device's is left, to be refused. */
static void stand_in(struct runtime_spec *runtime)
{
    const char *digits = string_after(runtime->device, "cuda:");
    int64_t number;
    if (string_equal(runtime->device, "auto") || string_equal(runtime->device, "cuda") ||
        (digits && string_to_integer(digits, &number) && number >= 0))
        runtime->device = "cpu";
    runtime->precision = PRECISION_AUTO;
}

static enum status check_setting(struct checker *checker, const char *const *values, bool opens,
                                 struct error *err)
{
    struct experiment *experiment;
    struct workload workload = {0};
    if (opens)
        TRY(is_first_of_kind(checker, values, &opens, err));
    TRY(design_try(checker->design, values, &experiment, err));
    if (checker->runs_elsewhere)
        stand_in(&experiment->runtime);
    enum status status = opens ? workload_open(&workload, experiment,
                                               checker->val_samples ? NULL : &cli_progress, err)
                               : STATUS_OK;
    if (opens && status == STATUS_OK)
        status = check_workload(checker, &workload, err);
    workload_close(&workload);
    experiment_free(experiment);
    return status;
}

/* Gives a range some values that stand for it. */
static enum status list_ends(struct dimension *dimension, struct pool *pool, struct error *err)
{
    double width = dimension->high - dimension->low;
    int count = dimension->is_integer && width < FEW_INTEGERS ? (int)width + 1 : 2;
    const char **choices = pool_alloc(pool, (size_t)count + 1, sizeof *choices);
    for (int i = 0; i < count; i++) {
        double value = i + 1 < count ? dimension->low + i : dimension->high;
        if (!choices || !(choices[i] = pool_string(pool, space_number(value).text)))
            return error_memory(err);
    }
    dimension->choices = choices;
    dimension->choice_count = count;
    return STATUS_OK;
}

static enum status check_corners(struct checker *checker, const struct space *corners, bool opens,
                                 struct error *err)
{
    const struct study_spec *spec = &checker->design->experiment->study;
    const char *values[SPACE_MOST_KEYS];
    double count = spec->search == STUDY_GRID ? spec->trials : space_size(corners);
    if (spec->search == STUDY_GRID || count <= MOST_CORNERS) {
        for (int number = 0; number < count; number++) {
            search_grid_setting(corners, number, values);
            TRY(check_setting(checker, values, opens, err));
        }
        return STATUS_OK;
    }
    for (int key = 0; key < corners->count; key++) {
        search_grid_setting(corners, 0, values);
        for (int i = 0; i < corners->dimensions[key].choice_count; i++) {
            values[key] = corners->dimensions[key].choices[i];
            TRY(check_setting(checker, values, opens, err));
        }
    }
    return STATUS_OK;
}

/* All are read before any is opened, so that a slip is found at once. */
static enum status check_all(struct checker *checker, struct error *err)
{
    struct space corners = checker->design->space;
    for (int i = 0; i < corners.count; i++)
        if (!corners.dimensions[i].choices)
            TRY(list_ends(&corners.dimensions[i], &checker->pool, err));
    TRY(check_corners(checker, &corners, false, err));
    TRY(check_corners(checker, &corners, true, err));
    if (checker->has_other_val)
        cli_print_line(stderr, "stoker: warning: the settings are scored on different validation "
                               "samples, so their scores are not comparable");
    if (checker->is_too_large)
        cli_print_line(stderr,
                       "stoker: warning: a trial needs about %s of memory, which this machine "
                       "lacks; see that the nodes have it",
                       format_bytes(checker->findings->trial_bytes).text);
    return STATUS_OK;
}

/* What the child leaves for its parent. */
struct verdict_page {
    struct study_findings findings;
    struct error err;
    bool is_whole;
};

enum status study_check(const struct study_design *design, bool runs_elsewhere,
                        struct study_findings *findings, struct error *err)
{
    struct verdict_page *page =
        mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return error_memory(err);
    int status = 0;
    signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        page->err.status =
            check_all(&(struct checker){design, &page->findings, runs_elsewhere}, &page->err);
        page->is_whole = true;
        _exit(EXIT_DONE);
    }
    if (child < 0 || waitpid(child, &status, 0) != child)
        error_system(&page->err, ERR_IO, "cannot start a process");
    else if (!page->is_whole)
        error_format(&page->err, ERR_IO, "the check of the settings was cut short%s%s",
                     WIFSIGNALED(status) ? ": " : "",
                     WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "");
    *findings = page->findings;
    *err = page->err;
    munmap(page, sizeof *page);
    return err->status;
}
