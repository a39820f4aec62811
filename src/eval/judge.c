#include "eval/judge.h"

#include <stdlib.h>
#include <string.h>

#include "comm/comm.h"

/* What is kept of the answers as they come. */
struct collector {
    const struct judgement *judgement;
    const struct split *split;
    struct tally **tally;
    uint8_t *hot; /* one sample's labels */
    int scored, unreadable;

    /* For re-identification. Queries fill the rows from the first, and the gallery from
     * `query_room`. */
    struct matrix features;
    struct reid_item *items;
    int query_room;
    int queries, gallery; /* rows filled so far */
    int track, frames;    /* that is being pooled */
};

static enum status pass_on(const struct collector *collector, int sample,
                           const struct answer *answer, struct error *err)
{
    struct listener listener = collector->judgement->listener;
    return listener.hear ? listener.hear(listener.context, sample, answer, err) : STATUS_OK;
}

static enum status hear_class(void *context, int sample, const struct answer *answer,
                              struct error *err)
{
    struct collector *collector = context;
    const struct dataset *dataset = collector->judgement->evaluation.dataset;
    int label = collector->split->samples[sample].label;
    if (!answer || label == UNSET) {
        tally_leave_out(*collector->tally, !answer);
        collector->unreadable += !answer;
    } else if (dataset->is_multi_label) {
        dataset_write_hot(dataset, collector->split, sample, collector->hot);
        tally_add_hot(*collector->tally, collector->scored++, answer->logits, collector->hot);
    } else {
        tally_add(*collector->tally, collector->scored++, answer->logits, label);
    }
    return pass_on(collector, sample, answer, err);
}

static enum status hear_identity(void *context, int sample, const struct answer *answer,
                                 struct error *err)
{
    struct collector *collector = context;
    struct sighting sighting = dataset_sighting(collector->split, sample);
    collector->unreadable += !answer;
    if (!answer)
        return pass_on(collector, sample, answer, err);
    bool is_new = collector->frames == 0 || sighting.track != collector->track;
    collector->track = sighting.track;
    collector->frames = is_new ? 1 : collector->frames + 1;
    int *filled = sighting.is_query ? &collector->queries : &collector->gallery;
    *filled += is_new;
    int row = (sighting.is_query ? 0 : collector->query_room) + *filled - 1;
    if (is_new)
        collector->items[row] =
            (struct reid_item){collector->split->samples[sample].label, sighting.camera, sample};
    float *pooled = matrix_row(collector->features, row);
    bool takes_most = collector->judgement->reid->pool == POOL_MAX && !is_new;
    for (int i = 0; i < collector->features.columns; i++)
        pooled[i] = takes_most
                        ? MAX(pooled[i], answer->embedding[i])
                        : pooled[i] + (answer->embedding[i] - pooled[i]) / (float)collector->frames;
    return pass_on(collector, sample, answer, err);
}

static enum status prepare_ranking(struct collector *collector, const struct model *model,
                                   struct error *err)
{
    collector->features.columns = model->feature_count;
    for (int i = 0; i < collector->split->count; i++) {
        struct sighting sighting = dataset_sighting(collector->split, i);
        bool is_new = i == 0 || sighting.track != dataset_sighting(collector->split, i - 1).track;
        collector->features.rows += is_new;
        collector->query_room += is_new && sighting.is_query;
    }
    size_t rows = (size_t)collector->features.rows + 1;
    collector->features.values = calloc(rows * (size_t)model->feature_count, sizeof(float));
    collector->items = calloc(rows, sizeof *collector->items);
    return collector->features.values && collector->items ? STATUS_OK : error_memory(err);
}

static enum status prepare_tally(struct collector *collector, const struct model *model,
                                 struct error *err)
{
    TRY(tally_new(collector->split->count, model->classes, collector->judgement->spec,
                  collector->tally, err));
    tally_use_thresholds(*collector->tally, collector->judgement->thresholds);
    return (collector->hot = calloc((size_t)model->classes, 1)) ? STATUS_OK : error_memory(err);
}

static enum status rank_queries(struct collector *collector, struct backend *backend,
                                struct error *err)
{
    const struct judgement *judgement = collector->judgement;
    int queries = collector->queries, gallery = collector->gallery;
    struct reid_set set = {collector->features, collector->items, queries,
                           (int)collector->split->source->class_count};
    set.features.rows = queries + gallery;
    /* Corrupt queries have left a gap. */
    memmove(matrix_row(set.features, queries), matrix_row(set.features, collector->query_room),
            (size_t)gallery * (size_t)set.features.columns * sizeof(float));
    memmove(collector->items + queries, collector->items + collector->query_room,
            (size_t)gallery * sizeof *collector->items);
    struct scores scores;
    TRY(ranking_score(&set,
                      (struct ranking_options){backend, judgement->reid,
                                               judgement->evaluation.progress, judgement->watcher},
                      &scores, err));
    scores.unreadable = collector->unreadable;
    return tally_of_scores(scores, collector->tally, err);
}

static enum status judge(struct evaluator *evaluator, struct collector *collector,
                         struct error *err)
{
    const struct evaluation *evaluation = &collector->judgement->evaluation;
    bool is_reid = evaluation->dataset->is_reid;
    TRY(comm_agree(comm_leads() ? (is_reid ? prepare_ranking : prepare_tally)(
                                      collector, evaluator_model(evaluator), err)
                                : STATUS_OK,
                   err));
    TRY(evaluator_answer(evaluator, evaluation,
                         (struct listener){is_reid ? hear_identity : hear_class, collector}, err));
    if (!comm_leads())
        return STATUS_OK;
    if (collector->unreadable == collector->split->count)
        return error_set(err, ERR_INPUT, "%s: every %s image is corrupt",
                         collector->split->source->path, split_names[evaluation->split]);
    return is_reid ? rank_queries(collector, evaluator_backend(evaluator), err) : STATUS_OK;
}

enum status judge_split(struct evaluator *evaluator, const struct judgement *judgement,
                        struct tally **out, struct error *err)
{
    struct collector collector = {
        judgement, &judgement->evaluation.dataset->splits[judgement->evaluation.split], out};
    *out = NULL;
    enum status status = judge(evaluator, &collector, err);
    free(collector.hot);
    free(collector.features.values);
    free(collector.items);
    if (status != STATUS_OK) {
        tally_free(*out);
        *out = NULL;
    }
    return status;
}
