/* What the heads of some models read, where their backbones never change: a vector for each view,
 * which is computed once and then cached. It has the same bits wherever it comes from.
 *
 * A vector is computed when it is asked for, if not before. A caller that knows what it will want
 * lists that as a *pass*, which it can advance a little at a time. Only the backend's thread may
 * use a probe, and each rank has its own. */
#pragma once

#include "probe/backbone.h"
#include "probe/feature_cache.h"

/* All borrowed, for the probe's life. */
struct probe_parts {
    const struct dataset *dataset; /* whose census has been taken */
    struct model *const *models;
    int model_count;
    struct backend *backend;
    enum dtype dtype;
};

/* Callers read what they like. */
struct probe {
    struct probe_parts parts;
    size_t memory_bytes; /* for vectors; its owner sets this before the weights */
    struct backbone backbones[SPEC_MOST_MODELS];
    uint64_t keys[SPEC_MOST_MODELS];
    /* For each model, the first that has the same key. Only those run, and have a cache. */
    int twins[SPEC_MOST_MODELS];
    struct feature_cache caches[SPEC_MOST_MODELS];
    struct view_reader reader; /* its views are the batch that is being gathered */
    float **destinations;      /* of those among them that have been asked for */

    struct probe_pass {
        struct probe_need {
            int view;
            int64_t step; /* that should find it ready */
        } * needs;
        int count, done;
        int64_t first_step, last_step; /* that it was listed for; 0 before it has been */
    } pass;

    int64_t computed; /* views that the backbones have run on */
    bool overflows;   /* some vector found no room, and will be computed at each use */
};

/* Plans, but allocates no backend memory until it has weights. The caller frees *out; it is NULL on
 * failure. */
enum status probe_new(struct probe_parts parts, struct probe **out, struct error *err);
void probe_free(struct probe *probe);

/* Of backend memory. */
size_t probe_bytes(const struct probe *probe);

/* Borrows each model's arena. Call it again whenever a backbone's weights may have changed. */
enum status probe_take_weights(struct probe *probe, const struct buffer *const *weights,
                               struct error *err);

bool probe_has(const struct probe *probe, int view);

/* Writes one model's vector for each view, or zeros for NO_VIEW. It allocates nothing. */
enum status probe_fetch(struct probe *probe, int model, const int *views, int count, float *vectors,
                        struct error *err);

/* A pass is listed in the order of its steps, each view once at most. What is cached or corrupt
 * is passed over. Nothing is written to disk before the first list has ended. */
void probe_begin_list(struct probe *probe, int64_t first_step, int64_t last_step);
void probe_list(struct probe *probe, int view, int64_t step);
void probe_end_list(struct probe *probe);

static inline bool probe_is_due(const struct probe *probe, int64_t step)
{
    const struct probe_pass *pass = &probe->pass;
    return pass->done < pass->count && pass->needs[pass->done].step <= step;
}

/* Computes one batch of the pass. */
enum status probe_advance(struct probe *probe, struct error *err);

/* Whether a program that runs only heads is too short to share among threads. */
bool probe_head_is_brief(const struct program *program);

/* Why vectors do not reach the disk, or NULL. */
const struct error *probe_disk_failure(const struct probe *probe);
