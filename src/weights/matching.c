#include "weights/matching.h"

#include <string.h>

#include "base/strings.h"
#include "weights/verdict.h"

static void note_shapes(struct matching *matching, const struct match *match,
                        const struct shape *theirs)
{
    if (++matching->reshaped_count > SHAPES_SHOWN)
        return;
    text_add_item(&matching->reshaped, ", ", match->name);
    text_printf(&matching->reshaped, " (%s in the file, %s here)", shape_format(theirs).text,
                shape_format(&match->shape).text);
}

static struct shape without_ones(const struct shape *shape)
{
    struct shape rest = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] != 1)
            rest.dims[rest.rank++] = shape->dims[axis];
    return rest;
}

/* A library may keep a linear layer as a 1x1 convolution, or a vector as a pixel. */
static bool fits(const struct matching *matching, const struct match *match, int pieces,
                 const struct stored_tensor *tensor)
{
    const struct shape *theirs = &tensor->desc.shape;
    struct shape ours = match_file_shape(match);
    ours.dims[0] /= pieces;
    if (match->is_positions &&
        positions_side(theirs, match->first_patch) > 0) /* and no mere view */
        return theirs->dims[2] == ours.dims[2] &&
               stored_tensor_span(tensor) >= (double)shape_count(theirs);
    if (theirs->rank == ours.rank || !matching->spelling.naming)
        return shape_equal(theirs, &ours);
    struct shape first = without_ones(theirs), second = without_ones(&ours);
    return shape_equal(&first, &second);
}

static enum status check_readable(const char *file, const struct offer *offer, struct error *err)
{
    if (offer->tensor->desc.dtype != DTYPE_NONE)
        return STATUS_OK;
    return error_set(err, ERR_INPUT,
                     "%s: tensor %s is of a type or rank that Stoker does not read; save it as "
                     "f32, with at most %d dimensions",
                     file, offer->name, SHAPE_MAX_RANK);
}

static enum status take(const char *file, struct offer *offer, const struct match *match,
                        const struct stored_tensor **source, struct error *err)
{
    if (offer->taker)
        return error_set(err, ERR_INPUT,
                         "%s: its tensor %s is ambiguous: it matches both %s and %s", file,
                         offer->name, offer->taker, match->name);
    if (!dtype_is_float(offer->tensor->desc.dtype))
        return error_set(err, ERR_INPUT, "%s: tensor %s is %s, not floating point", file,
                         offer->name, dtype_name(offer->tensor->desc.dtype));
    offer->taker = match->name;
    offer->is_wanted = true;
    *source = offer->tensor;
    return STATUS_OK;
}

/* Where the file says what its adapters count by, they go into the weights that they adapt. */
static enum status merge_adapters(struct matching *matching, const struct offer *weight,
                                  struct match *match, struct error *err)
{
    const char *file = matching->pretrained->file.name;
    struct offer *down = offers_find_adapter(matching, weight->name, 'A');
    struct offer *up = offers_find_adapter(matching, weight->name, 'B');
    if (!(matching->pretrained->card.lora_scale > 0) || (!down && !up))
        return STATUS_OK;
    size_t rows = (size_t)match->shape.dims[0], columns = shape_count(&match->shape) / rows;
    size_t rank =
        down && down->tensor->desc.shape.rank ? (size_t)down->tensor->desc.shape.dims[0] : 0;
    if (!down || !up || tensor_count(&down->tensor->desc) != rank * columns ||
        tensor_count(&up->tensor->desc) != rows * rank)
        return error_set(err, ERR_INPUT, "%s: the adapters of %s do not fit it", file,
                         weight->name);
    matching->merged_count++;
    TRY(take(file, down, match, &match->down, err));
    return take(file, up, match, &match->up, err);
}

static bool is_adapter(const char *name)
{
    return string_ends_with(name, ".lora_A.weight") || string_ends_with(name, ".lora_B.weight");
}

static enum status place(struct matching *matching, struct match *match, bool is_stem,
                         struct error *err)
{
    const struct pretrained *pretrained = matching->pretrained;
    struct spelt spelt = spelling_apply(matching->spelling, match->name);
    struct offer *offers[NAMING_MOST_PIECES] = {NULL};
    const struct shape *misfit = NULL;
    const char *missing = NULL;
    if (is_adapter(match->name) && pretrained->card.lora_scale > 0)
        return STATUS_OK;
    for (int i = 0; i < spelt.count; i++) {
        if (!(offers[i] = offers_find(matching, spelt.pieces[i], pretrained->uses_heuristics))) {
            missing = spelt.pieces[i];
            continue;
        }
        offers[i]->is_wanted = true;
        TRY(check_readable(pretrained->file.name, offers[i], err));
        if (!fits(matching, match, spelt.count, offers[i]->tensor))
            misfit = &offers[i]->tensor->desc.shape;
    }
    if (missing && !match->is_optional) {
        matching->missing.names[matching->missing.count++] = match->name;
        if (!match->is_classifier && !match->is_neck &&
            !(matching->lacked.names[matching->lacked.count++] =
                  pool_string(&matching->pool, missing)))
            return error_memory(err);
    } else if (misfit) {
        note_shapes(matching, match, misfit);
        if (!is_stem && !match->is_classifier && !matching->misfit)
            matching->misfit = match->name;
    }
    if (missing || misfit || !offers[0])
        return STATUS_OK;
    for (int i = 0; i < spelt.count; i++)
        TRY(take(pretrained->file.name, offers[i], match, &match->sources[i], err));
    matching->loaded.names[matching->loaded.count++] = match->name;
    const struct shape *theirs = &offers[0]->tensor->desc.shape;
    if (match->is_positions && shape_count(theirs) != shape_count(&match->shape))
        text_printf(&matching->resized, "resized %s, from %d patches a side to %d\n", match->name,
                    positions_side(theirs, match->first_patch),
                    positions_side(&match->shape, match->first_patch));
    return merge_adapters(matching, offers[0], match, err);
}

static enum status match_all(struct matching *matching, struct match *matches, size_t count,
                             struct text *report, struct error *err)
{
    TRY(offers_gather(matching, count, err));
    for (size_t i = 0; i < count; i++)
        TRY(place(matching, &matches[i], i == 0, err));
    for (size_t i = 0; i < matching->offer_count; i++)
        if (!matching->offers[i].is_wanted)
            matching->unexpected.names[matching->unexpected.count++] = matching->offers[i].name;
    return verdict_give(matching, matches, count, report, err);
}

enum status matching_find(const struct pretrained *pretrained, struct spelling spelling,
                          struct match *matches, size_t count, enum matching_demand demand,
                          struct text *report, struct error *err)
{
    struct matching matching = {pretrained, spelling, demand};
    enum status status = match_all(&matching, matches, count, report, err);
    text_free(&matching.reshaped);
    text_free(&matching.resized);
    pool_free(&matching.pool);
    return status;
}
