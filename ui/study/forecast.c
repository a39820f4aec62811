#include "ui/study/forecast.h"

#include <math.h>
#include <stdlib.h>

#include "study/schedule.h"

static double work_to(const struct study *study, int level)
{
    return level < study->design.rung_count ? study->design.rungs[level] / 100.0 : 1;
}

static double work_of(const struct study_trial *trial)
{
    const struct trial_report *report = &trial->report;
    if (trial->state == STUDY_DONE)
        return 1;
    return report->total_steps > 0 ? fmin((double)report->step / (double)report->total_steps, 1)
                                   : 0;
}

/* Of the settings that are still to be chosen, and of the promotions that pruning has to give. */
static double work_unassigned(const struct study *study)
{
    double work = MAX(study->budget - study->chosen, 0) * work_to(study, 0);
    for (int rung = 0, places = study->budget; rung < study->design.rung_count; rung++) {
        int free = places = MAX(places / SCHEDULE_REDUCTION, 1);
        for (const struct study_setting *own = study->settings;
             own < study->settings + study->setting_count; own++)
            free -= !own->is_queued && !own->is_promoted && own->level > rung;
        work += MAX(free, 0) * (work_to(study, rung + 1) - work_to(study, rung));
    }
    return work * study->design.seeds;
}

double forecast_seconds_of(const struct study_trial *trial, double unix_time)
{
    return trial->seconds +
           (trial->state == STUDY_RUNNING ? fmax(unix_time - trial->resumed_at, 0) : 0);
}

struct pace {
    double seconds_a_run, work;
};

static int by_pace(const void *a, const void *b)
{
    double first = ((const struct pace *)a)->seconds_a_run,
           second = ((const struct pace *)b)->seconds_a_run;
    return (first > second) - (first < second);
}

/* The median over the work done. A mean would count the night for which a killed trial lay. */
static double seconds_a_run(const struct study *study, double work, double unix_time)
{
    struct pace *paces = calloc((size_t)study->trial_count + 1, sizeof *paces);
    double median = (double)NAN, passed = 0;
    int count = 0;
    if (!paces)
        return median;
    for (const struct study_trial *own = study->trials; own < study->trials + study->trial_count;
         own++)
        if (work_of(own) > 0)
            paces[count++] =
                (struct pace){forecast_seconds_of(own, unix_time) / work_of(own), work_of(own)};
    qsort(paces, (size_t)count, sizeof *paces, by_pace);
    for (int i = 0; i < count && passed < work / 2; passed += paces[i++].work)
        median = paces[i].seconds_a_run;
    free(paces);
    return median;
}

struct forecast forecast_of(const struct study *study, double unix_time)
{
    if (schedule_is_over(study))
        return (struct forecast){1};
    double done = 0, left = work_unassigned(study), longest = 0;
    for (int i = 0; i < study->trial_count; i++) {
        const struct study_trial *trial = &study->trials[i];
        double own = fmax(work_to(study, study_setting_of(study, i)->level) - work_of(trial), 0);
        done += work_of(trial);
        left += trial->state <= STUDY_WAITING ? own : 0;
        longest = fmax(longest, trial->state <= STUDY_WAITING ? own : 0);
    }
    double runs = fmax(left / MAX(study_count_trials(study, STUDY_RUNNING), 1), longest);
    return (struct forecast){done > 0 ? done / (done + left) : 0, runs,
                             runs * seconds_a_run(study, done, unix_time)};
}
