#include "study/report.h"

#include <math.h>
#include <sys/stat.h>

#include "folder/folder.h"
#include "protocol/records.h"

struct trial_report report_none(void)
{
    const double none = (double)NAN;
    return (struct trial_report){
        .score = none, none, .reading = {.stride = 1, .score = none, none, none, none}};
}

/* The newest is always there, though the next may take its place. */
static void add_point(struct trial_report *report, struct report_point point)
{
    struct report_reading *reading = &report->reading;
    if (report->point_count > 0 && report->points[report->point_count - 1].step == point.step)
        return;
    if (reading->validations++ % reading->stride != 0)
        report->point_count--;
    if (report->point_count == REPORT_MOST_POINTS) {
        report->point_count /= 2;
        reading->stride *= 2;
        for (int i = 0; i < report->point_count; i++)
            report->points[i] = report->points[2 * i + 1];
    }
    report->points[report->point_count++] = point;
}

static void take_better(int metric, double score, double loss, double *best, double *best_loss)
{
    if (isnan(*best) || metric_lead(metric, score, *best) > 0 ||
        (score == *best && loss < *best_loss)) {
        *best = score;
        *best_loss = loss;
    }
}

/* A score that somebody asked for in passing has no part in the best, so looking changes nothing.
 */
static bool take_record(void *context, const struct event *event)
{
    struct trial_report *report = context;
    struct report_reading *reading = &report->reading;
    const struct eval_event *eval = &event->eval;
    if (event->type == EVENT_STEP)
        report->step = event->step;
    if (event->type != EVENT_EVAL || eval->split != SPLIT_VAL || eval->learner > 0)
        return true;
    reading->latest_step = event->step;
    reading->latest_score = scores_metric(&eval->scores[eval->variant], eval->metric);
    reading->latest_loss = scores_tie_breaker(&eval->scores[eval->variant]);
    if (isfinite(reading->latest_score))
        add_point(report, (struct report_point){event->step, reading->latest_score});
    if (!eval->by_hand)
        take_better(eval->metric, reading->latest_score, reading->latest_loss, &reading->score,
                    &reading->loss);
    return true;
}

static void read_records(const char *run, int metric, struct trial_report *report)
{
    struct records records = {path_join(run, FOLDER_METRICS), report->records_bytes};
    struct report_reading *reading = &report->reading;
    if (records_mark(&records) != reading->mark) {
        *report = report_none();
        records.offset = 0;
    }
    records_read(&records, INT64_MAX, take_record, report, &(struct error){0});
    report->records_bytes = records.offset;
    reading->mark = records_mark(&records);
    report->score = reading->score;
    report->loss = reading->loss;
    if (reading->latest_step == report->step)
        take_better(metric, reading->latest_score, reading->latest_loss, &report->score,
                    &report->loss);
}

int report_count_changes(const struct experiment *experiment)
{
    int count = 0;
    for (int i = 0; i < experiment->steering.count; i++)
        count += string_after(experiment->steering.items[i].command, "set ") != NULL;
    return count;
}

static int read_changes(const char *run)
{
    struct experiment *experiment;
    if (folder_read_experiment(run, &experiment, &(struct error){0}) != STATUS_OK)
        return 0;
    int count = report_count_changes(experiment);
    experiment_free(experiment);
    return count;
}

/* The summary comes first, so that the records are at least as new. */
void report_read(const char *run, int metric, struct trial_report *report)
{
    struct json *summary;
    if (!folder_is_run(run))
        return;
    folder_read_summary(run, &summary, &(struct error){0});
    read_records(run, metric, report);
    report->state = (enum run_state)json_choice(summary, "state", state_names);
    report->saved_step = json_integer(summary, "step", 0);
    report->total_steps = json_integer(summary, "total_steps", 0);
    report->threads = (int)json_integer(summary, "threads", 0);
    report->changes = read_changes(run);
    report->samples = (int)json_integer(json_member(summary, "samples"), "val", 0);
    string_copy(report->fingerprint, sizeof report->fingerprint,
                json_string(summary, "data_fingerprint", ""));
    string_copy(report->error, sizeof report->error, json_string(summary, "error", ""));
    struct eval_result best = eval_result_read(json_member(summary, "best"));
    if (report->state == STATE_DONE && best.step > 0) {
        report->score = best.value;
        report->loss = scores_tie_breaker(&best.scores);
    }
    json_free(summary);
}

bool report_is_behind(const char *run, const struct trial_report *report)
{
    struct stat info;
    return stat(path_join(run, FOLDER_METRICS).text, &info) == 0 &&
           info.st_size != report->records_bytes;
}

void report_write(const struct trial_report *report, struct json_writer *writer)
{
    json_put_integer(writer, "step", report->step);
    json_put_integer(writer, "total_steps", report->total_steps);
    json_put_integer(writer, "saved_step", report->saved_step);
    json_put_integer(writer, "threads", report->threads);
    json_put_integer(writer, "changes", report->changes);
    json_put_integer(writer, "samples", report->samples);
    json_put_string(writer, "data_fingerprint", report->fingerprint);
    json_put_number(writer, "score", report->score);
    json_put_number(writer, "loss", report->loss);
    json_put_integer(writer, "records_bytes", report->records_bytes);
    json_begin_array(writer, "curve");
    for (int i = 0; i < report->point_count; i++)
        json_put_numbers(writer, NULL,
                         (const double[]){(double)report->points[i].step, report->points[i].score},
                         2);
    json_end_array(writer);
}

struct trial_report report_parse(const struct json *record)
{
    struct trial_report report = report_none();
    const struct json *curve = json_member(record, "curve");
    report.step = MAX(json_integer(record, "step", 0), 0);
    report.total_steps = MAX(json_integer(record, "total_steps", 0), 0);
    report.saved_step = json_integer(record, "saved_step", 0);
    report.threads = (int)CLAMP(json_integer(record, "threads", 0), 0, INT16_MAX);
    report.changes = (int)CLAMP(json_integer(record, "changes", 0), 0, INT16_MAX);
    report.samples = (int)CLAMP(json_integer(record, "samples", 0), 0, INT32_MAX);
    string_copy(report.fingerprint, sizeof report.fingerprint,
                json_string(record, "data_fingerprint", ""));
    report.score = json_number(record, "score", (double)NAN);
    report.loss = json_number(record, "loss", (double)NAN);
    report.records_bytes = MAX(json_integer(record, "records_bytes", 0), 0);
    for (const struct json *pair = curve ? curve->child : NULL;
         pair && report.point_count < REPORT_MOST_POINTS; pair = pair->next)
        if (pair->child && json_is_integer(pair->child) && json_is(pair->child->next, JSON_NUMBER))
            report.points[report.point_count++] =
                (struct report_point){(int64_t)pair->child->number, pair->child->next->number};
    return report;
}
