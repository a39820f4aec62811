#include "train/pruning.h"

#include <math.h>
#include <stdlib.h>

#include "base/path.h"
#include "base/strings.h"

struct ranked_channel {
    double norm;
    int channel;
};

static double kept_share(const struct pruner *pruner, struct channel_axis axis)
{
    return axis.spread
               ? (double)pruner->widths[axis.bundle] / pruner->channels.bundles[axis.bundle].width
               : 1;
}

static struct removed measure(const struct pruner *pruner)
{
    const struct model *model = pruner->channels.model;
    struct removed all = {0}, gone = {0};
    for (size_t t = 0; t < model->tensor_count; t++) {
        const struct model_tensor *tensor = &model->tensors[t];
        const struct tensor_channels *axes = &pruner->channels.tensors[t];
        double count = model_traits(tensor)->is_buffer ? 0 : (double)shape_count(&tensor->shape);
        double filters = model_traits(tensor)->makes_channels ? tensor->shape.dims[0] : 0;
        double rows = kept_share(pruner, axes->rows);
        double lost = 1 - rows * kept_share(pruner, axes->columns);
        all = (struct removed){all.filters + filters, all.parameters + count,
                               all.flops + count * axes->flops};
        gone = (struct removed){gone.filters + (1 - rows) * filters, gone.parameters + lost * count,
                                gone.flops + lost * count * axes->flops};
    }
    return (struct removed){gone.filters / all.filters, gone.parameters / all.parameters,
                            gone.flops / all.flops};
}

static double level_of(const struct pruner *pruner, struct removed removed)
{
    return pruner->spec->of == PRUNE_FLOPS ? removed.flops : removed.filters;
}

static int narrower(int width)
{
    return (width - 1) / CHANNELS_GRAIN * CHANNELS_GRAIN;
}

/* Each cut is made where it leaves the largest share, so the bundles narrow together. */
static struct removed plan(struct pruner *pruner, double level)
{
    const struct channels *channels = &pruner->channels;
    for (int b = 0; b < channels->bundle_count; b++)
        pruner->widths[b] = channels->bundles[b].width;
    for (;;) {
        struct removed removed = measure(pruner);
        int next = UNSET;
        double most = 0;
        for (int b = 0; b < channels->bundle_count; b++) {
            double share = (double)narrower(pruner->widths[b]) / channels->bundles[b].width;
            if (!channels->bundles[b].why_whole && share > most) {
                next = b;
                most = share;
            }
        }
        if (next == UNSET || level_of(pruner, removed) >= level - 1e-9)
            return removed;
        pruner->widths[next] = narrower(pruner->widths[next]);
    }
}

/* Names the layers whose channels are kept whole for this reason, and then gives it. */
static void describe_reason(const struct channels *channels, const char *why, const char *opening,
                            struct text *text)
{
    enum { MOST_NAMED = 6 };
    struct path layer = {""}; /* a recurrent one has several matrices */
    int count = 0;
    for (size_t t = 0; t < channels->model->tensor_count; t++) {
        const struct model_tensor *tensor = &channels->model->tensors[t];
        if (!model_traits(tensor)->makes_channels ||
            string_equal(path_stem(tensor->name).text, layer.text) ||
            channels->bundles[channels->tensors[t].rows.bundle].why_whole != why)
            continue;
        layer = path_stem(tensor->name);
        if (count++ < MOST_NAMED)
            text_printf(text, "%s%s", count > 1 ? ", " : opening, layer.text);
    }
    if (count > MOST_NAMED)
        text_printf(text, " and %d more", count - MOST_NAMED);
    if (count > 0)
        text_printf(text, ": %s", why);
}

/* Each reason once, after `opening`. */
static void describe_whole(const struct pruner *pruner, const char *opening, struct text *text)
{
    const struct bundle *bundles = pruner->channels.bundles;
    for (int b = 0; b < pruner->channels.bundle_count; b++) {
        int first = 0;
        while (bundles[first].why_whole != bundles[b].why_whole)
            first++;
        if (first == b && bundles[b].why_whole)
            describe_reason(&pruner->channels, bundles[b].why_whole, opening, text);
    }
}

static enum status check_reach(struct pruner *pruner, struct error *err)
{
    double most = level_of(pruner, plan(pruner, 1));
    if (most >= pruner->spec->target - 1e-9)
        return STATUS_OK;
    struct text whole = {0};
    describe_whole(pruner, ". It cannot prune ", &whole);
    error_format(err, ERR_INPUT,
                 "target: %g cannot be reached: with %d filters left in each layer, the most is %g "
                 "of the %s%s",
                 pruner->spec->target, CHANNELS_GRAIN, floor(1000 * most) / 1000,
                 pruner->spec->of == PRUNE_FLOPS ? "FLOPs" : "filters", text_string(&whole));
    text_free(&whole);
    return ERR_INPUT;
}

enum status pruner_open(struct pruner *pruner, const struct model *model,
                        const struct compression_spec *spec, struct error *err)
{
    struct channels *channels = &pruner->channels;
    struct trace trace;
    *pruner = (struct pruner){spec};
    enum status status = trace_model(&trace, model, err);
    if (status == STATUS_OK)
        status = channels_find(channels, &trace, err);
    trace_free(&trace);
    TRY(status);

    pruner->widths =
        pool_alloc(&channels->pool, (size_t)channels->bundle_count, sizeof *pruner->widths);
    pruner->kept = pool_alloc(&channels->pool, (size_t)channels->count, sizeof *pruner->kept);
    pruner->ranking = pool_alloc(&channels->pool, (size_t)channels->count, sizeof *pruner->ranking);
    if (!pruner->widths || !pruner->kept || !pruner->ranking)
        return error_memory(err);
    for (size_t t = 0; t < model->tensor_count; t++) {
        struct bundle *bundle = &channels->bundles[channels->tensors[t].rows.bundle];
        const struct tensor_traits *traits = model_traits(&model->tensors[t]);
        if (traits->follows_channels && !traits->is_buffer && !bundle->why_whole &&
            model_names_match(spec->exclude, model->tensors[t].name))
            bundle->why_whole = "it is excluded, or shares its channels with a layer that is";
    }
    return check_reach(pruner, err);
}

void pruner_close(struct pruner *pruner)
{
    channels_free(&pruner->channels);
    *pruner = (struct pruner){0};
}

void pruner_explain(struct pruner *pruner, struct text *lines)
{
    struct removed removed = plan(pruner, pruner->spec->target);
    text_printf(lines,
                "pruning will remove %.1f%% of the filters, %.1f%% of the parameters and %.1f%% of "
                "the FLOPs",
                100 * removed.filters, 100 * removed.parameters, 100 * removed.flops);
    describe_whole(pruner, "\npruning leaves out ", lines);
    text_add(lines, "\n");
}

static int strongest_first(const void *a, const void *b)
{
    const struct ranked_channel *first = a, *second = b;
    return first->norm != second->norm ? (first->norm < second->norm ? 1 : -1)
                                       : first->channel - second->channel;
}

/* A channel that has gone stays behind one that sparsity has only emptied. */
static void rank_channels(struct pruner *pruner, const float *weights, const float *mask)
{
    const struct channels *channels = &pruner->channels;
    channels_find_read(channels, mask, pruner->kept);
    for (int c = 0; c < channels->count; c++)
        pruner->ranking[c] = (struct ranked_channel){pruner->kept[c] ? 0 : -(double)INFINITY, c};
    for (size_t t = 0; t < channels->model->tensor_count; t++) {
        const struct model_tensor *tensor = &channels->model->tensors[t];
        for (size_t row = 0;
             model_traits(tensor)->makes_channels && row < (size_t)tensor->shape.dims[0]; row++)
            pruner->ranking[channels_at(channels, channels->tensors[t].rows, row)].norm +=
                model_norm(weights + tensor->offset + row * model_row_floats(tensor),
                           model_row_floats(tensor));
    }
}

struct removed pruner_prune(struct pruner *pruner, double level, const float *weights, float *mask)
{
    const struct channels *channels = &pruner->channels;
    struct removed removed = plan(pruner, level);
    rank_channels(pruner, weights, mask);
    for (int b = 0; b < channels->bundle_count; b++) {
        const struct bundle *bundle = &channels->bundles[b];
        struct ranked_channel *ranking = pruner->ranking + bundle->first;
        qsort(ranking, (size_t)bundle->width, sizeof *ranking, strongest_first);
        for (int i = 0; i < bundle->width; i++)
            pruner->kept[ranking[i].channel] = i < pruner->widths[b];
    }
    for (size_t t = 0; t < channels->model->tensor_count; t++) {
        const struct model_tensor *tensor = &channels->model->tensors[t];
        for (size_t i = 0,
                    count = model_traits(tensor)->is_buffer ? 0 : shape_count(&tensor->shape);
             i < count; i++)
            if (!channels_keep_element(channels, pruner->kept, t, i))
                mask[tensor->offset + i] = 0;
    }
    return removed;
}
