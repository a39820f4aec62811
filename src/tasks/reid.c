/* Re-identification: training is on some identities, as classes, and the score is of others, each
 * query of which ranks a gallery by the distance between embeddings. */
#include <stdlib.h>
#include <string.h>

#include "base/durable.h"
#include "data/identities.h"
#include "eval/visrank.h"
#include "tasks/task.h"

enum { USUAL_SHOWN = 10 };

static bool claims(const struct source *source)
{
    return source->sightings != NULL;
}

static enum status settle(struct data_spec *spec, struct error *err)
{
    if (spec->group)
        return error_set(err, ERR_INPUT,
                         "data.group: re-identification holds out whole identities");
    if (spec->resize == UNSET)
        spec->resize = RESIZE_STRETCH;
    return STATUS_OK;
}

static int instances(const struct experiment *experiment)
{
    return experiment->reid.instances;
}

static bool is_on(const struct experiment *experiment)
{
    return experiment->reid.enabled;
}

static enum status check(const struct experiment *experiment, const struct dataset *dataset,
                         struct error *err)
{
    (void)dataset;
    const struct train_spec *train = &experiment->train;
    if (experiment->data.sampler != SAMPLER_SHUFFLE)
        return error_set(err, ERR_INPUT, "data.sampler: re-identification draws by reid.instances");
    if (train->batch_size / train->accumulate % experiment->reid.instances != 0)
        return error_set(
            err, ERR_INPUT, "reid.instances: %d does not divide train.batch_size%s, %d",
            experiment->reid.instances, train->accumulate > 1 ? " over train.accumulate" : "",
            train->batch_size / train->accumulate);
    return STATUS_OK;
}

/* An embedding for each image or tracklet. Queries fill the rows from the first, and the gallery
 * from `gallery_row`. */
struct embeddings {
    struct matrix features;
    struct reid_item *items;
    int gallery_row;
    int queries, gallery; /* rows filled so far */
    int track, frames;    /* that is being pooled */
    struct visrank visrank;
};

static struct embeddings plan_embeddings(const struct split *split, const struct model *model)
{
    struct embeddings plan = {{.columns = model->feature_count}};
    for (int i = 0; i < split->count; i++) {
        struct sighting sighting = dataset_sighting(split, i);
        bool is_new = i == 0 || sighting.track != dataset_sighting(split, i - 1).track;
        plan.features.rows += is_new;
        plan.gallery_row += is_new && sighting.is_query;
    }
    return plan;
}

static size_t bytes(const struct split *split, const struct model *model)
{
    struct matrix features = plan_embeddings(split, model).features;
    return (size_t)features.rows * (size_t)features.columns * sizeof(float) +
           distances_bytes(features.rows, features.columns);
}

static enum status begin(struct scoring *scoring, struct error *err)
{
    const char *folder = scoring->options.predictions;
    struct embeddings *own = scoring->state;
    *own = plan_embeddings(scoring->split, evaluator_model(scoring->evaluator));
    size_t rows = (size_t)own->features.rows + 1;
    own->features.values = calloc(rows * (size_t)own->features.columns, sizeof(float));
    own->items = calloc(rows, sizeof *own->items);
    own->visrank = (struct visrank){folder, scoring->dataset, scoring->split};
    if (!own->features.values || !own->items)
        return error_memory(err);
    return folder ? durable_make_folder(folder, err) : STATUS_OK;
}

static enum status add(struct scoring *scoring, int sample, const struct answer *answer,
                       struct error *err)
{
    (void)err;
    struct embeddings *own = scoring->state;
    struct sighting sighting = dataset_sighting(scoring->split, sample);
    bool is_new = own->frames == 0 || sighting.track != own->track;
    own->track = sighting.track;
    own->frames = is_new ? 1 : own->frames + 1;
    int *filled = sighting.is_query ? &own->queries : &own->gallery;
    *filled += is_new;
    int row = (sighting.is_query ? 0 : own->gallery_row) + *filled - 1;
    if (is_new)
        own->items[row] =
            (struct reid_item){scoring->split->samples[sample].label, sighting.camera, sample};
    float *pooled = matrix_row(own->features, row);
    bool takes_most = scoring->options.experiment->reid.pool == POOL_MAX && !is_new;
    for (int i = 0; i < own->features.columns; i++)
        pooled[i] = takes_most
                        ? MAX(pooled[i], answer->embedding[i])
                        : pooled[i] + (answer->embedding[i] - pooled[i]) / (float)own->frames;
    return STATUS_OK;
}

static enum status review_query(struct review *review, struct ranked_query ranked,
                                struct error *err)
{
    int identity = ranked.query->identity;
    struct review_query query = {ranked.first_match, MIN(ranked.count, REVIEW_NEAREST)};
    for (int i = 0; i < query.nearest_count; i++) {
        query.nearest[i] = ranked.nearest[i].position;
        query.matches |= (uint32_t)(ranked.nearest[i].identity == identity) << i;
    }
    int nearest = ranked.count > 0 ? ranked.nearest[0].identity : UNSET;
    /* Among equal distances, the ranking may have put a miss before the match that is shown. */
    struct review_case found = {ranked.query->position, identity,
                                nearest == identity ? UNSET : nearest, NAN};
    return review_add_query(review, found, query, err);
}

static enum status see_query(void *context, struct ranked_query ranked, struct error *err)
{
    const struct scoring *scoring = context;
    struct embeddings *own = scoring->state;
    if (scoring->options.review && ranked.first_match > 1)
        TRY(review_query(scoring->options.review, ranked, err));
    return own->visrank.folder ? visrank_draw(&own->visrank, ranked, err) : STATUS_OK;
}

static enum status rank_queries(struct scoring *scoring, struct error *err)
{
    const struct scoring_options *options = &scoring->options;
    struct embeddings *own = scoring->state;
    struct reid_set set = {own->features, own->items, own->queries,
                           (int)scoring->split->source->class_count};
    set.features.rows = own->queries + own->gallery;
    /* Corrupt queries have left a gap. */
    memmove(matrix_row(set.features, own->queries), matrix_row(set.features, own->gallery_row),
            (size_t)own->gallery * (size_t)set.features.columns * sizeof(float));
    memmove(own->items + own->queries, own->items + own->gallery_row,
            (size_t)own->gallery * sizeof *own->items);
    struct ranking_watcher watcher = {options->shown ? options->shown : USUAL_SHOWN,
                                      options->review || options->predictions ? see_query : NULL,
                                      scoring};
    return ranking_score(&set,
                         (struct ranking_options){evaluator_backend(scoring->evaluator),
                                                  &options->experiment->reid,
                                                  options->evaluation.progress, watcher},
                         scoring->accumulator, err);
}

static enum status end(struct scoring *scoring, bool is_whole, struct error *err)
{
    struct embeddings *own = scoring->state;
    enum status status = is_whole ? rank_queries(scoring, err) : STATUS_OK;
    free(own->features.values);
    free(own->items);
    visrank_free(&own->visrank);
    return status;
}

const struct task task_reid = {
    .name = "re-identification",
    .labeling =
        {
            .claims = claims,
            .noun = "identities",
            .description = "identities to train on",
            .is_open_set = true,
            .describe_target = labels_describe_class,
            .write_target = labels_write_class,
            .settle = settle,
            .instances = instances,
            .hold_out = identities_hold_out,
            .after_hold_out = identities_part,
            .check_scored = identities_check_matches,
        },
    .scorer =
        {
            .statistics = STATISTIC_CMC | STATISTIC_QUERY_AP,
            .needs_embedding = true,
            .state_bytes = sizeof(struct embeddings),
            .bytes = bytes,
            .begin = begin,
            .add = add,
            .end = end,
            .cases = REVIEW_QUERIES,
        },
    .check = check,
    .metric = "map",
    .headline = {"rank1", "map"},
    .eval_options = "--features --visrank " IMAGES_EVAL_OPTIONS,
    .section = "reid",
    .is_on = is_on,
    .layout = "a folder with bounding_box_train, query and bounding_box_test; or train.txt, "
              "query.txt and gallery.txt",
    .predict_warning = "this model is for re-identification, so these labels are only its training "
                       "identities; see --features, and `stoker eval --visrank`",
    .recipe = {"\"loss\": {\"type\": \"softmax\", \"label_smoothing\": 0.1, \"triplet\": true},",
               .keeps_aspect = true, .must_learn_features = true, .shows_test = true},
};
