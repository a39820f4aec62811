#include "cli/study/capacity.h"

#include <math.h>
#include <stdlib.h>

#include "base/format.h"
#include "base/system.h"
#include "cli/cli.h"
#include "workload/gpu.h"

/* What a trial's process takes beside its plan, and the share of the memory that all may take. */
static const double process_bytes = 100e6, memory_share = 0.75;

/* A search that learns from its results must have some before it has chosen most settings. */
enum { FEWEST_ROUNDS_OF_TPE = 4 };

/* A cluster is other people's too. */
enum { USUAL_WORKERS = 8 };

/* Slurm may give a job fewer cores than it keeps it to. */
static int count_cores(void)
{
    const char *allotted = getenv("SLURM_CPUS_PER_TASK");
    int64_t count;
    if (!allotted)
        allotted = getenv("SLURM_CPUS_ON_NODE");
    return allotted && string_to_integer(allotted, &count)
               ? (int)CLAMP(count, 1, system_usable_cores())
               : system_usable_cores();
}

static int count_useful_jobs(const struct study *study)
{
    int left = study_planned_trials(study) - study_count_trials(study, STUDY_DONE);
    if (study->design.experiment->study.search == STUDY_TPE)
        left = MIN(left, study->budget * study->design.seeds / FEWEST_ROUNDS_OF_TPE);
    return MAX(left, 1);
}

int capacity_count_workers(const struct study *study, const struct experiment *given)
{
    return given->study.jobs != UNSET ? given->study.jobs
                                      : MIN(count_useful_jobs(study), USUAL_WORKERS);
}

struct worker_capacity capacity_find(const struct study *study, const struct experiment *given)
{
    const struct runtime_spec *runtime = &given->runtime;
    bool takes_any = string_equal(runtime->device, "auto") || string_equal(runtime->device, "cuda");
    struct worker_capacity capacity = {given->study.jobs, count_cores(), runtime->threads,
                                       takes_any ? gpu_count() : 0, (double)NAN};
    bool has_one_gpu = string_after(runtime->device, "cuda:") != NULL;
    double memory = (double)system_usable_bytes(), each = study->trial_bytes + process_bytes;
    int by_cores = MAX(capacity.cores / MAX(runtime->threads, 1), 1);
    int by_memory = (int)CLAMP(memory_share * memory / each, 1, by_cores);

    if (capacity.jobs == UNSET)
        capacity.jobs = MIN(count_useful_jobs(study), has_one_gpu         ? 1
                                                      : capacity.gpus > 0 ? capacity.gpus
                                                                          : by_memory);
    if (capacity.jobs > by_cores && capacity.gpus == 0) {
        cli_print_line(stderr, "stoker: warning: %s enough for %s, not %d",
                       format_phrase(capacity.cores, "core is", "cores are").text,
                       format_plural(by_cores, "job").text, capacity.jobs);
        capacity.jobs = by_cores;
    }
    if (capacity.threads == 0)
        capacity.threads = MAX(capacity.cores / capacity.jobs, 1);
    if (capacity.jobs > 1 && isnan(runtime->cache_mb))
        capacity.cache_mb =
            fmax(memory / capacity.jobs - (capacity.gpus > 0 ? process_bytes : each), 0) / 4 / 1e6;
    return capacity;
}
