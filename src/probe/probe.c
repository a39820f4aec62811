#include "probe/probe.h"

#include <stdlib.h>
#include <string.h>

#include "comm/comm.h"

enum status probe_new(struct probe_parts parts, struct probe **out, struct error *err)
{
    struct probe *probe = calloc(1, sizeof *probe);
    int batch_size = backbone_batch_size(parts.backend, parts.dataset->framing.shape);
    enum status status = probe ? feature_folder_limit(&(double){0}, err) : error_memory(err);
    for (int i = 0; i < parts.model_count && status == STATUS_OK; i++)
        status = backbone_plan(&probe->backbones[i], parts.backend, parts.models[i], parts.dtype,
                               batch_size, err);
    if (status == STATUS_OK)
        probe->parts = parts;
    else
        probe_free(probe);
    *out = status == STATUS_OK ? probe : NULL;
    return status;
}

static void close_caches(struct probe *probe)
{
    for (int i = 0; i < SPEC_MOST_MODELS; i++)
        feature_cache_close(&probe->caches[i]);
    view_reader_close(&probe->reader);
    free(probe->destinations);
    free(probe->pass.needs);
    probe->destinations = NULL;
    probe->pass = (struct probe_pass){0};
    memset(probe->keys, 0, sizeof probe->keys);
}

void probe_free(struct probe *probe)
{
    if (!probe)
        return;
    close_caches(probe);
    for (int i = 0; i < SPEC_MOST_MODELS; i++)
        backbone_close(&probe->backbones[i]);
    free(probe);
}

size_t probe_bytes(const struct probe *probe)
{
    size_t bytes = 0;
    for (int i = 0; i < probe->parts.model_count; i++)
        bytes += backbone_bytes(&probe->backbones[i]);
    return bytes;
}

/* Goes through the models that have a cache: the first, 0, is always one. */
static int next_distinct(const struct probe *probe, int model)
{
    while (++model < probe->parts.model_count)
        if (probe->twins[model] == model)
            return model;
    return UNSET;
}

static enum status open_caches(struct probe *probe, const uint64_t *keys, struct error *err)
{
    const struct probe_parts *parts = &probe->parts;
    int batch_size = probe->backbones->batch_size;
    size_t distinct = 0;
    for (int i = 0; i < parts->model_count; i++) {
        for (probe->twins[i] = 0; keys[probe->twins[i]] != keys[i];)
            probe->twins[i]++;
        distinct += probe->twins[i] == i;
    }
    for (int i = 0; i != UNSET; i = next_distinct(probe, i)) {
        TRY(feature_cache_open(&probe->caches[i], parts->dataset, keys[i],
                               parts->models[i]->feature_count,
                               probe->memory_bytes / MAX(distinct, 1), err));
    }
    probe->destinations = calloc((size_t)batch_size, sizeof *probe->destinations);
    probe->pass.needs = calloc((size_t)view_count(parts->dataset), sizeof *probe->pass.needs);
    if (!probe->destinations || !probe->pass.needs)
        return error_memory(err);
    return view_reader_open(&probe->reader, parts->dataset, batch_size, parts->backend->threads,
                            err);
}

enum status probe_take_weights(struct probe *probe, const struct buffer *const *weights,
                               struct error *err)
{
    uint64_t keys[SPEC_MOST_MODELS] = {0};
    for (int i = 0; i < probe->parts.model_count; i++) {
        backbone_take_weights(&probe->backbones[i], weights[i]);
        TRY(backbone_find_key(&probe->backbones[i], &probe->parts.dataset->framing, &keys[i], err));
    }
    if (memcmp(keys, probe->keys, sizeof keys) == 0)
        return STATUS_OK;
    close_caches(probe);
    TRY(open_caches(probe, keys, err));
    memcpy(probe->keys, keys, sizeof keys);
    return STATUS_OK;
}

bool probe_has(const struct probe *probe, int view)
{
    for (int i = 0; i != UNSET; i = next_distinct(probe, i))
        if (!feature_cache_has(&probe->caches[i], view))
            return false;
    return true;
}

/* A pass whose vectors cannot be kept is of no use. */
static void refresh(struct probe *probe)
{
    struct probe_pass *pass = &probe->pass;
    for (int i = 0; i != UNSET; i = next_distinct(probe, i))
        feature_cache_refresh(&probe->caches[i]);
    while (pass->done < pass->count &&
           (probe->overflows || probe_has(probe, pass->needs[pass->done].view)))
        pass->done++;
}

/* Of several backbones, the first that lacks the view speaks for all. */
static bool claim(const struct probe *probe, int view)
{
    for (int i = 0; i != UNSET; i = next_distinct(probe, i))
        if (!feature_cache_has(&probe->caches[i], view))
            return feature_cache_claim(&probe->caches[i], view);
    return false;
}

static bool is_gathered(const struct probe *probe, int view)
{
    for (int i = 0; i < probe->reader.count; i++)
        if (probe->caches->entry_of[probe->reader.views[i]] == probe->caches->entry_of[view])
            return true;
    return false;
}

static void gather(struct probe *probe, int view, float *destination)
{
    probe->destinations[probe->reader.count] = destination;
    probe->reader.views[probe->reader.count++] = view;
}

/* A batch costs the same however empty it is, so it is filled with what the pass needs next. Views
 * that another process has claimed are left to it, unless that leaves nothing. */
static void fill_batch(struct probe *probe)
{
    const struct probe_pass *pass = &probe->pass;
    int size = probe->backbones->batch_size;
    for (int i = pass->done; i < pass->count && probe->reader.count < size; i++)
        if (!is_gathered(probe, pass->needs[i].view) && claim(probe, pass->needs[i].view))
            gather(probe, pass->needs[i].view, NULL);
    if (probe->reader.count == 0 && pass->done < pass->count)
        gather(probe, pass->needs[pass->done].view, NULL);
}

/* What has been asked for is model `asker`'s. */
static enum status run_backbone(struct probe *probe, int model, int asker, const void *pixels,
                                struct error *err)
{
    const struct view_reader *reader = &probe->reader;
    struct backbone *backbone = &probe->backbones[model];
    struct feature_cache *cache = &probe->caches[model];
    bool is_needed = model == asker;
    for (int i = 0; i < reader->count; i++)
        is_needed |= !feature_cache_has(cache, reader->views[i]);
    if (!is_needed)
        return STATUS_OK;
    TRY(backbone_run(backbone, pixels, err));
    for (int i = 0; i < reader->count; i++) {
        const float *vector =
            backbone->vectors + (size_t)i * (size_t)backbone->model->feature_count;
        feature_cache_put(cache, reader->views[i], vector, !reader->has_changed[i]);
        if (model == asker && probe->destinations[i])
            memcpy(probe->destinations[i], vector, cache->file.vector_bytes);
    }
    feature_cache_refresh(cache);
    for (int i = 0; i < reader->count; i++)
        probe->overflows |= !feature_cache_has(cache, reader->views[i]);
    probe->computed += reader->count;
    return STATUS_OK;
}

static enum status compute_batch(struct probe *probe, int asker, struct error *err)
{
    const void *pixels;
    fill_batch(probe);
    enum status status = view_reader_read(&probe->reader, &pixels, err);
    for (int i = 0; i != UNSET && status == STATUS_OK; i = next_distinct(probe, i))
        status = run_backbone(probe, i, asker, pixels, err);
    for (int i = 0; i != UNSET; i = next_distinct(probe, i))
        feature_file_release_claims(&probe->caches[i].file);
    probe->reader.count = 0;
    refresh(probe);
    return status;
}

enum status probe_fetch(struct probe *probe, int model, const int *views, int count, float *vectors,
                        struct error *err)
{
    int twin = probe->twins[model];
    struct feature_cache *cache = &probe->caches[twin];
    for (int i = 0; i < count; i++)
        if (views[i] != NO_VIEW)
            feature_cache_prefetch(cache, views[i]);
    for (int i = 0; i < count; i++) {
        float *vector = vectors + (size_t)i * (size_t)probe->parts.models[model]->feature_count;
        if (views[i] == NO_VIEW) {
            memset(vector, 0, cache->file.vector_bytes);
            continue;
        }
        if (!feature_cache_has(cache, views[i]))
            refresh(probe);
        if (!feature_cache_get(cache, views[i], vector))
            gather(probe, views[i], vector);
        if (probe->reader.count == probe->backbones->batch_size)
            TRY(compute_batch(probe, twin, err));
    }
    return probe->reader.count > 0 ? compute_batch(probe, twin, err) : STATUS_OK;
}

void probe_begin_list(struct probe *probe, int64_t first_step, int64_t last_step)
{
    probe->pass = (struct probe_pass){probe->pass.needs, .first_step = first_step, last_step};
    for (int i = 0; i != UNSET; i = next_distinct(probe, i))
        feature_file_create(&probe->caches[i].file);
    refresh(probe);
}

void probe_list(struct probe *probe, int view, int64_t step)
{
    if (!probe_has(probe, view) && view_is_sound(probe->parts.dataset, view))
        probe->pass.needs[probe->pass.count++] = (struct probe_need){view, step};
}

/* The other ranks have about as many to add. */
void probe_end_list(struct probe *probe)
{
    for (int i = 0; i != UNSET; i = next_distinct(probe, i))
        feature_cache_make_room(&probe->caches[i], probe->pass.count * comm_ranks().count);
}

enum status probe_advance(struct probe *probe, struct error *err)
{
    refresh(probe);
    return probe->pass.done < probe->pass.count ? compute_batch(probe, UNSET, err) : STATUS_OK;
}

bool probe_head_is_brief(const struct program *program)
{
    return graph_flops(program_graph(program)) < 16e6;
}

const struct error *probe_disk_failure(const struct probe *probe)
{
    for (int i = 0; i != UNSET; i = next_distinct(probe, i))
        if (probe->caches[i].file.failure.status != STATUS_OK)
            return &probe->caches[i].file.failure;
    return NULL;
}
