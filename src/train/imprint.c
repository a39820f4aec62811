#include "train/imprint.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "probe/views.h"

/* The images that are looked at: of one new class, of all of those, and of the old ones. */
enum { MOST_OF_CLASS = 64, MOST_NEW = 1024, MOST_OLD = 256, FEWEST_OF_CLASS = 2 };

struct imprint {
    struct trainer *trainer;
    const struct dataset *dataset;
    const struct split *train;
    const struct model *model;
    int learner;
    const bool *is_new;
    size_t width; /* of a vector, and of a row */

    const struct model_tensor *matrix, *bias; /* the second may be NULL */
    float *rows, *biases;
    int *sizes; /* of each class, in the training split */

    int count, *positions, *views;
    float *vectors;
    struct point {
        double rivals;     /* what a logit must pass for the answer to be its class */
        double projection; /* on the direction of the class that is being fitted */
        double weight;     /* how many training images it stands for */
        bool is_member;
    } * points;
    double *usual, usual_bias, usual_norm; /* the mean of the old rows, and of their lengths */
    double *own_mean, *others_mean;
    struct pool pool;
};

static bool find_classifier(struct imprint *work)
{
    const struct model *model = work->model;
    for (const struct model_tensor *tensor = model->tensors;
         tensor < model->tensors + model->tensor_count; tensor++) {
        if (tensor->role == ROLE_CLASSIFIER && tensor->kind != TENSOR_RANGE)
            *(tensor->kind == TENSOR_MATRIX ? &work->matrix : &work->bias) = tensor;
    }
    return work->matrix && !model->spec.neck && model_row_floats(work->matrix) == work->width;
}

static bool allocate(struct imprint *work, int most)
{
    struct pool *pool = &work->pool;
    size_t classes = (size_t)work->model->classes;
    return (work->rows = pool_alloc(pool, classes * work->width, sizeof(float))) &&
           (work->biases = pool_alloc(pool, classes, sizeof(float))) &&
           (work->sizes = pool_alloc(pool, 2 * classes, sizeof(int))) &&
           (work->positions = pool_alloc(pool, (size_t)most, sizeof(int))) &&
           (work->views = pool_alloc(pool, (size_t)most, sizeof(int))) &&
           (work->vectors = pool_alloc(pool, (size_t)most * work->width, sizeof(float))) &&
           (work->points = pool_alloc(pool, (size_t)most, sizeof *work->points)) &&
           (work->usual = pool_alloc(pool, work->width, sizeof(double))) &&
           (work->own_mean = pool_alloc(pool, work->width, sizeof(double))) &&
           (work->others_mean = pool_alloc(pool, work->width, sizeof(double)));
}

/* The first new class that an image has, or UNSET. */
static int new_class_of(const struct imprint *work, int position)
{
    int c;
    for (int n = 0; (c = dataset_class_of(work->dataset, work->train, position, n)) != UNSET; n++)
        if (work->is_new[c])
            break;
    return c;
}

static void choose_images(struct imprint *work, int new_count)
{
    int *taken = work->sizes + work->model->classes, old_size = 0, old_taken = 0;
    int most_of_class = CLAMP(MOST_NEW / new_count, FEWEST_OF_CLASS, MOST_OF_CLASS);
    for (int i = 0; i < work->train->count; i++) {
        int position = random_permute(0, 0, work->train->count, i),
            c = new_class_of(work, position);
        int view = view_at(work->dataset, SPLIT_TRAIN, position, false);
        if (!view_is_sound(work->dataset, view))
            continue;
        ++*(c == UNSET ? &old_size : &work->sizes[c]);
        if (c == UNSET ? old_taken == MOST_OLD
                       : taken[c] == most_of_class || work->count - old_taken == MOST_NEW)
            continue;
        ++*(c == UNSET ? &old_taken : &taken[c]);
        work->positions[work->count] = position;
        work->views[work->count++] = view;
    }
    for (int i = 0; i < work->count; i++) {
        int c = new_class_of(work, work->positions[i]);
        work->points[i].weight =
            c == UNSET ? (double)old_size / old_taken : (double)work->sizes[c] / taken[c];
    }
}

/* As a pass of their own, so that they reach the cache on disk. */
static enum status fetch_vectors(const struct imprint *work, const struct progress *progress,
                                 struct error *err)
{
    struct probe *probe = work->trainer->probe;
    probe_begin_list(probe, 0, 0);
    for (int i = 0; i < work->count; i++)
        probe_list(probe, work->views[i], 0);
    probe_end_list(probe);
    while (probe_is_due(probe, 0)) {
        TRY(progress_report(progress, "meeting new classes", probe->pass.done, probe->pass.count,
                            err));
        TRY(probe_advance(probe, err));
    }
    return probe_fetch(probe, work->learner, work->views, work->count, work->vectors, err);
}

static enum status run_backbone(const struct imprint *work, struct backbone *backbone,
                                struct view_reader *reader, const struct progress *progress,
                                struct error *err)
{
    const struct trainer_parts *parts = &work->trainer->parts;
    int size = backbone_batch_size(parts->backend, work->dataset->framing.shape);
    TRY(backbone_plan(backbone, parts->backend, work->model, parts->dtype, size, err));
    backbone_take_weights(backbone,
                          &work->trainer->store.learners[work->learner].buffers[LEARNER_WEIGHTS]);
    TRY(view_reader_open(reader, work->dataset, size, parts->backend->threads, err));
    for (int first = 0; first < work->count; first += size) {
        const void *pixels;
        reader->count = MIN(size, work->count - first);
        memcpy(reader->views, work->views + first, (size_t)reader->count * sizeof(int));
        TRY(progress_report(progress, "meeting new classes", first, work->count, err));
        TRY(view_reader_read(reader, &pixels, err));
        TRY(backbone_run(backbone, pixels, err));
        memcpy(work->vectors + (size_t)first * work->width, backbone->vectors,
               (size_t)reader->count * work->width * sizeof(float));
    }
    return STATUS_OK;
}

static enum status compute_vectors(const struct imprint *work, const struct progress *progress,
                                   struct error *err)
{
    struct backbone backbone = {0};
    struct view_reader reader = {0};
    enum status status = run_backbone(work, &backbone, &reader, progress, err);
    view_reader_close(&reader);
    backbone_close(&backbone);
    return status;
}

static double dot(const float *vector, const double *other, size_t width)
{
    double sum = 0;
    for (size_t k = 0; k < width; k++)
        sum += (double)vector[k] * other[k];
    return sum;
}

/* Under a softmax, only a logit's lead over the others counts. So a new row is the old rows' mean
 * plus its own part, which has the others' lead over that mean to pass. */
static void size_up_rivals(struct imprint *work, bool is_softmax)
{
    int old_count = 0;
    for (int c = 0; c < work->dataset->class_count; c++)
        old_count += !work->is_new[c];
    for (int c = 0; c < work->dataset->class_count; c++) {
        const float *row = work->rows + (size_t)c * work->width;
        if (work->is_new[c])
            continue;
        work->usual_norm += model_norm(row, work->width) / old_count;
        if (!is_softmax)
            continue;
        work->usual_bias += (double)work->biases[c] / old_count;
        for (size_t k = 0; k < work->width; k++)
            work->usual[k] += (double)row[k] / old_count;
    }
    for (int i = 0; is_softmax && i < work->count; i++) {
        const float *vector = work->vectors + (size_t)i * work->width;
        double total = -(double)INFINITY; /* the logarithm of a sum of exponentials */
        for (int c = 0; c < work->dataset->class_count; c++) {
            double logit = (double)work->biases[c];
            if (work->is_new[c])
                continue;
            for (size_t k = 0; k < work->width; k++)
                logit += (double)work->rows[(size_t)c * work->width + k] * (double)vector[k];
            total = fmax(total, logit) + log1p(exp(-fabs(total - logit)));
        }
        work->points[i].rivals = total - dot(vector, work->usual, work->width) - work->usual_bias;
    }
}

/* Leaves the direction in `own_mean`. An image is projected as if it had had no part in the mean of
 * its own class, which it would otherwise flatter. False if there are too few on either side. */
static bool project(struct imprint *work, int class)
{
    int members = 0;
    memset(work->own_mean, 0, work->width * sizeof(double));
    memset(work->others_mean, 0, work->width * sizeof(double));
    for (int i = 0; i < work->count; i++)
        members += work->points[i].is_member =
            dataset_has_class(work->dataset, work->train, work->positions[i], class);
    if (members < FEWEST_OF_CLASS || members == work->count)
        return false;
    for (int i = 0; i < work->count; i++) {
        bool is_member = work->points[i].is_member;
        double *mean = is_member ? work->own_mean : work->others_mean;
        for (size_t k = 0; k < work->width; k++)
            mean[k] += (double)work->vectors[(size_t)i * work->width + k] /
                       (is_member ? members : work->count - members);
    }
    for (int i = 0; i < work->count; i++) {
        const float *vector = work->vectors + (size_t)i * work->width;
        double own_share = work->points[i].is_member ? 1.0 / (members - 1) : 0, sum = 0;
        for (size_t k = 0; k < work->width; k++) {
            double mean = work->own_mean[k] + own_share * (work->own_mean[k] - (double)vector[k]);
            sum += (mean - work->others_mean[k]) * ((double)vector[k] - work->others_mean[k]);
        }
        work->points[i].projection = sum;
    }
    for (size_t k = 0; k < work->width; k++)
        work->own_mean[k] -= work->others_mean[k];
    return true;
}

struct line {
    double slope, intercept;
};

/* Logistic regression of membership on the projection, in units of `gap`, the distance between the
 * two means. Newton's steps are bounded, and a little doubt in the targets keeps the slope finite
 * where the two sides do not overlap. */
static struct line fit(const struct imprint *work, double gap)
{
    enum { ROUNDS = 100 };
    const double doubt = 0.002, longest_step = 1, least_curvature = 1e-9;
    struct line line = {0};
    for (int round = 0; round < ROUNDS; round++) {
        double by_slope = 0, by_intercept = 0, xx = least_curvature, x1 = 0, ones = least_curvature;
        for (const struct point *point = work->points; point < work->points + work->count;
             point++) {
            double x = point->projection / gap;
            double chance = 1 / (1 + exp(point->rivals - line.slope * x - line.intercept));
            double error = point->weight * (chance - (point->is_member ? 1 - doubt : doubt));
            double curvature = point->weight * chance * (1 - chance);
            by_slope += error * x;
            by_intercept += error;
            xx += curvature * x * x;
            x1 += curvature * x;
            ones += curvature;
        }
        double determinant = xx * ones - x1 * x1;
        struct line step = {(ones * by_slope - x1 * by_intercept) / determinant,
                            (xx * by_intercept - x1 * by_slope) / determinant};
        double brake = fmax(1, hypot(step.slope, step.intercept) / longest_step);
        line.slope -= step.slope / brake;
        line.intercept -= step.intercept / brake;
    }
    return line;
}

/* Without a bias there is nothing to fit, and the row is made as long as the others. A class whose
 * features say nothing of it keeps the row that was drawn. */
static void imprint_class(struct imprint *work, int class)
{
    float *row = work->rows + (size_t) class * work->width;
    const double *direction = work->own_mean;
    double gap = 0, origin = 0;
    if (!project(work, class))
        return;
    for (size_t k = 0; k < work->width; k++) {
        gap += direction[k] * direction[k];
        origin += direction[k] * work->others_mean[k];
    }
    struct line line = work->bias ? fit(work, gap) : (struct line){work->usual_norm * sqrt(gap)};
    if (!(line.slope > 0 && gap > 0 && isfinite(line.slope / gap * origin + line.intercept)))
        return;
    for (size_t k = 0; k < work->width; k++)
        row[k] = (float)(work->usual[k] + line.slope / gap * direction[k]);
    work->biases[class] = (float)(work->usual_bias + line.intercept - line.slope / gap * origin);
}

static struct buffer part_of(const struct buffer *arena, const struct model_tensor *tensor)
{
    return buffer_part(arena, tensor->offset * sizeof(float),
                       shape_count(&tensor->shape) * sizeof(float));
}

static enum status download(const struct imprint *work, const struct model_tensor *tensor,
                            float *values, struct error *err)
{
    const struct learner *learner = &work->trainer->store.learners[work->learner];
    struct buffer part = part_of(&learner->buffers[LEARNER_WEIGHTS], tensor);
    return buffer_download(work->trainer->parts.backend, &part, values, err);
}

/* The average starts as the weights, where it has that tensor. */
static enum status upload(const struct imprint *work, const struct model_tensor *tensor,
                          const float *values, struct error *err)
{
    const struct learner *learner = &work->trainer->store.learners[work->learner];
    const struct buffer *average = &learner->buffers[LEARNER_AVERAGE];
    struct buffer part = part_of(&learner->buffers[LEARNER_WEIGHTS], tensor);
    size_t first = tensor->offset * sizeof *values;
    TRY(buffer_upload(work->trainer->parts.backend, &part, values, err));
    if (!learner->uses[LEARNER_AVERAGE] || first < average->first ||
        first >= average->first + average->bytes)
        return STATUS_OK;
    part = part_of(average, tensor);
    return buffer_upload(work->trainer->parts.backend, &part, values, err);
}

static enum status imprint(struct imprint *work, int new_count, const struct progress *progress,
                           struct error *err)
{
    struct trainer *trainer = work->trainer;
    if (!allocate(work, MIN(work->train->count, MOST_NEW + MOST_OLD)))
        return error_memory(err);
    choose_images(work, new_count);
    TRY((trainer->probe ? fetch_vectors : compute_vectors)(work, progress, err));
    TRY(download(work, work->matrix, work->rows, err));
    if (work->bias)
        TRY(download(work, work->bias, work->biases, err));
    size_up_rivals(work, work->bias && new_count < work->dataset->class_count &&
                             !loss_is_binary(&trainer->store.learners[work->learner].spec.loss));
    for (int c = 0; c < work->dataset->class_count; c++)
        if (work->is_new[c])
            imprint_class(work, c);
    TRY(upload(work, work->matrix, work->rows, err));
    if (work->bias)
        TRY(upload(work, work->bias, work->biases, err));
    return trainer_enter_state(trainer, trainer->state, err);
}

enum status imprint_classes(struct trainer *trainer, int learner, const bool *is_new,
                            const struct progress *progress, struct error *err)
{
    const struct dataset *dataset = trainer->parts.dataset;
    const struct model *model = trainer->parts.models[learner];
    struct imprint work = {trainer, dataset, &dataset->splits[SPLIT_TRAIN], model,
                           learner, is_new,  (size_t)model->feature_count};
    int new_count = 0;
    for (int c = 0; c < dataset->class_count; c++)
        new_count += is_new[c];
    if (new_count == 0 || !find_classifier(&work))
        return STATUS_OK;
    enum status status = imprint(&work, new_count, progress, err);
    pool_free(&work.pool);
    return status;
}
