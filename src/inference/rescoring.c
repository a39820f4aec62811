#include "inference/rescoring.h"

#include <stdlib.h>

#include "data/sample_key.h"
#include "metrics/ledger.h"

/* A picture that has a copy in the split is there as often as every run has it. */
struct shared_image {
    struct sample_key key;
    uint64_t unit; /* that the bootstrap draws it in, which is the same for every run */
    bool is_met;   /* in the split that is being matched */
};

struct work {
    const struct rescoring_request *request;
    struct rescoring *result;
    struct eval_job job;
    struct shared_image *images; /* by key */
    size_t image_count;
    struct hash_text whole; /* of the first run's split, if that cannot be taken in part */
    int most_classes;
    bool has_groups;
    struct accumulator *sums; /* for each run: only what its ledger needs, which it owns */
};

static int by_key(const void *a, const void *b)
{
    const struct sample_key *first = a, *second = b;
    int order = hash_compare(&first->input, &second->input);
    return order ? order : hash_compare(&first->labels, &second->labels);
}

static struct split *split_of(const struct work *work)
{
    struct dataset *dataset = work->job.data.dataset;
    return &dataset->splits[dataset->scored];
}

/* A token's score depends on those before it, and a query's on the whole gallery. */
static bool is_divisible(const struct dataset *dataset)
{
    return dataset->medium->has_pixels && !dataset->labeling->is_open_set;
}

static size_t first_from(const struct work *work, struct sample_key key)
{
    size_t low = 0, high = work->image_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (by_key(&work->images[middle].key, &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Marks a shared image with this key that has not been met yet; NULL if there is none. */
static struct shared_image *meet(struct work *work, struct sample_key key)
{
    for (struct shared_image *image = work->images + first_from(work, key);
         image < work->images + work->image_count && by_key(&image->key, &key) == 0; image++) {
        if (!image->is_met) {
            image->is_met = true;
            return image;
        }
    }
    return NULL;
}

static bool has_unmet_picture(const struct work *work, uint64_t picture)
{
    for (size_t i = first_from(work, (struct sample_key){picture});
         i < work->image_count && work->images[i].key.input == picture; i++)
        if (!work->images[i].is_met)
            return true;
    return false;
}

static enum status list_images(struct work *work, struct error *err)
{
    const struct split *split = split_of(work);
    if (!(work->images = calloc((size_t)split->count + 1, sizeof *work->images)))
        return error_memory(err);
    for (int i = 0; i < split->count; i++) {
        struct sample_key key;
        if (sample_key_find(work->job.data.dataset, split, i, &key))
            work->images[work->image_count++] = (struct shared_image){key, key.input};
    }
    qsort(work->images, work->image_count, sizeof *work->images, by_key);
    return STATUS_OK;
}

/* Leaves the split and the list with only what both have. */
static void intersect(struct work *work)
{
    struct split *split = split_of(work);
    struct sample_key key;
    int count = 0;
    for (int i = 0; i < split->count; i++) {
        struct sample sample = split->samples[i];
        struct shared_image *image =
            sample_key_find(work->job.data.dataset, split, i, &key) ? meet(work, key) : NULL;
        if (!image)
            continue;
        if (sample.group && image->unit == image->key.input)
            image->unit = sample.group;
        sample.group = image->unit;
        split->samples[i] = split->samples[count];
        split->samples[count++] = sample;
    }
    for (int i = count; i < split->count; i++)
        work->result->relabelled += sample_key_find(work->job.data.dataset, split, i, &key) &&
                                    has_unmet_picture(work, key.input);
    *split = (struct split){split->source, split->samples, count};

    size_t kept = 0;
    for (size_t i = 0; i < work->image_count; i++)
        if (work->images[i].is_met)
            work->images[kept++] = (struct shared_image){work->images[i].key, work->images[i].unit};
    work->image_count = kept;
}

static enum status narrow(struct work *work, struct error *err)
{
    const struct dataset *dataset = work->job.data.dataset;
    const char *split = split_names[dataset->scored];
    if (!work->images && !*work->whole.text && is_divisible(dataset))
        TRY(list_images(work, err));
    if (work->images && is_divisible(dataset)) {
        intersect(work);
        if (work->image_count > 0)
            return STATUS_OK;
        return error_set(err, ERR_INPUT,
                         "it shares no %s image with the earlier runs; score them all on images "
                         "that none has trained on, with `stoker eval RUN... --data PATH`",
                         split);
    }
    struct hash_text own = sample_keys_hash(dataset, split_of(work));
    if (!work->images && !*work->whole.text)
        work->whole = own;
    if (string_equal(own.text, work->whole.text))
        return STATUS_OK;
    return error_set(err, ERR_INPUT,
                     "its %s split is not the first run's, and neither a text nor a ranking can be "
                     "scored in part; score them on other data, with `stoker eval RUN... --data "
                     "PATH`",
                     split);
}

static enum status check(const struct work *work, struct error *err)
{
    const struct eval_job *job = &work->job;
    const struct dataset *dataset = job->data.dataset;
    const struct metric *metric = &metric_table[work->request->metric];
    if (!(metric->from &
          accumulator_can_keep(job->task->scorer.statistics, job->saved.model->classes)))
        return error_set(err, ERR_INPUT, "its %s has no %s; name another with --metrics",
                         job->task->name, metric->name);
    if (dataset->medium->has_pixels &&
        !dataset->censuses[split_of(work)->source - dataset->sources].digests)
        return error_set(err, ERR_INPUT, "which images it was trained on is not known");
    return STATUS_OK;
}

/* Each time from the start, since narrowing changes the data. */
static enum status open_run(struct work *work, int index, struct error *err)
{
    struct eval_job_request request = work->request->eval;
    request.model.location = work->request->runs[index];
    eval_job_close(&work->job);
    TRY(eval_job_open_data(&work->job, &request, err));
    if (index == 0 && work->job.data.dataset->labeling->is_open_set)
        work->result->protocol = work->job.plan->reid.protocol;
    work->job.plan->reid.protocol = work->result->protocol;
    work->most_classes = MAX(work->most_classes, work->job.saved.model->classes);
    work->has_groups |= work->job.plan->data.group != NULL;
    TRY(check(work, err));
    return narrow(work, err);
}

static enum status score_run(struct work *work, int index, struct error *err)
{
    struct eval_job *job = &work->job;
    struct accumulator *sums = &work->sums[index], accumulator = {0};
    int metric = work->request->metric;
    TRY(open_run(work, index, err));
    TRY(eval_job_open_predictor(job, &work->request->eval, err));
    struct ledger *ledger = sums->options.ledger =
        ledger_new(metric, 1,
                   (struct accumulator_options){split_of(work)->count, work->most_classes,
                                                job->task->scorer.statistics});
    if (!ledger)
        return error_memory(err);
    struct scoring_options options = {.omitted = STATISTICS_LARGE & ~metric_table[metric].from,
                                      .ledger = ledger};
    enum status status =
        eval_job_run(job, options, work->request->eval.model.progress, &accumulator, err);
    if (status == STATUS_OK) {
        accumulator.options.skips_absent = true;
        *sums = (struct accumulator){accumulator.options, accumulator.kept, accumulator.sums};
        work->result->runs[index] = (struct rescored){job->step, job->saved.model->classes,
                                                      metric_compute(metric, 1, &accumulator)};
        if (index == 0)
            work->result->counted = scores_of(&accumulator);
    }
    accumulator_close(&accumulator);
    return status;
}

/* Where every resample is the same, as with no mistake, the bootstrap says nothing. A share of
 * independent images then has an interval in closed form. */
static enum status find_interval(struct work *work, int index, struct error *err)
{
    struct rescored *run = &work->result->runs[index];
    TRY(ledger_interval(&work->sums[index], &run->interval, err));
    if (run->interval.low < run->interval.high)
        return STATUS_OK;
    bool is_share = metric_table[work->request->metric].stem && isfinite(run->value) &&
                    work->job.data.dataset->medium->has_pixels && !work->has_groups;
    run->interval = is_share ? interval_of_share(run->value, work->result->counted.samples)
                             : (struct interval){(double)NAN, (double)NAN};
    return STATUS_OK;
}

static enum status take(struct work *work, struct error *err)
{
    const struct rescoring_request *request = work->request;
    struct rescoring *result = work->result;
    for (int i = 0; i < request->count; i++)
        if (open_run(work, i, err) != STATUS_OK)
            return error_prefix(err, "%s", request->runs[i]);
    size_t shared = work->image_count;
    for (int i = 0; i < request->count; i++) {
        if (score_run(work, i, err) != STATUS_OK)
            return error_prefix(err, "%s", request->runs[i]);
        double best = result->runs[result->leader].value;
        if (isnan(best) || metric_lead(request->metric, result->runs[i].value, best) > 0)
            result->leader = i;
    }
    if (work->image_count != shared)
        return error_set(err, ERR_INPUT, "the data changed while it was being scored; try again");
    for (int i = 0; i < request->count; i++) {
        TRY(find_interval(work, i, err));
        result->runs[i].telling = ledger_count_telling(work->sums[i].options.ledger,
                                                       work->sums[result->leader].options.ledger);
        TRY(ledger_interval_of_difference(&work->sums[i], &work->sums[result->leader],
                                          &result->runs[i].gap, err));
    }
    return STATUS_OK;
}

enum status rescoring_take(const struct rescoring_request *request, struct rescoring *rescoring,
                           struct error *err)
{
    *rescoring = (struct rescoring){calloc((size_t)request->count, sizeof *rescoring->runs)};
    struct work work = {request, rescoring,
                        .sums = calloc((size_t)request->count, sizeof *work.sums)};
    enum status status = rescoring->runs && work.sums ? take(&work, err) : error_memory(err);
    for (int i = 0; work.sums && i < request->count; i++)
        ledger_free(work.sums[i].options.ledger);
    free(work.sums);
    free(work.images);
    eval_job_close(&work.job);
    return status;
}

void rescoring_free(struct rescoring *rescoring)
{
    free(rescoring->runs);
    *rescoring = (struct rescoring){0};
}
