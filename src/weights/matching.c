#include "weights/matching.h"

#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "weights/names.h"

enum { SHAPES_SHOWN = 6, KEYS_WEIGHED = 256 };

/* One of the file's tensors, by its name less the prefix. */
struct offer {
    const char *name;
    const struct stored_tensor *tensor;
    const char *taker; /* the model's tensor that it goes to */
    bool is_wanted;    /* by name, if not by shape */
};

struct name_set {
    const char **names;
    size_t count;
};

struct matching {
    const struct pretrained *pretrained;
    struct spelling spelling;
    enum matching_demand demand;
    struct offer *offers; /* in order of name */
    size_t offer_count, reshaped_count, merged_count;
    const char
        *misfit; /* the first tensor of another shape, past the stem and before the classifier */
    struct name_set loaded, missing, unexpected;
    struct name_set lacked; /* what is missing of the backbone, by the file's own names */
    struct text reshaped, resized;
    struct pool pool;
};

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct offer *)a)->name, ((const struct offer *)b)->name);
}

static enum status gather_offers(struct matching *matching, size_t wanted, struct error *err)
{
    const struct tensor_file *file = &matching->pretrained->file;
    matching->offers = pool_alloc(&matching->pool, file->count, sizeof *matching->offers);
    matching->loaded.names = pool_alloc(&matching->pool, wanted, sizeof(char *));
    matching->missing.names = pool_alloc(&matching->pool, wanted, sizeof(char *));
    matching->lacked.names = pool_alloc(&matching->pool, wanted, sizeof(char *));
    matching->unexpected.names = pool_alloc(&matching->pool, file->count, sizeof(char *));
    if (!matching->offers || !matching->loaded.names || !matching->missing.names ||
        !matching->lacked.names || !matching->unexpected.names)
        return error_memory(err);
    for (size_t i = 0; i < file->count; i++) {
        const char *name = string_after(file->tensors[i].name, matching->pretrained->prefix);
        /* PyTorch's batch norm counts its batches, but does not use the count. */
        if (name && !string_ends_with(name, "num_batches_tracked") &&
            !spelling_is_spare(matching->spelling, name))
            matching->offers[matching->offer_count++] = (struct offer){name, &file->tensors[i]};
    }
    qsort(matching->offers, matching->offer_count, sizeof *matching->offers, by_name);
    return STATUS_OK;
}

/* With heuristics, the longest ending of `name` that the file has, cut at a dot. */
static struct offer *find_offer(const struct matching *matching, const char *name, bool heuristics)
{
    for (;; name = strchr(name, '.') + 1) {
        struct offer *offer = bsearch(&(struct offer){name}, matching->offers,
                                      matching->offer_count, sizeof *offer, by_name);
        if (offer || !heuristics || !strchr(name, '.'))
            return offer;
    }
}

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

static struct offer *find_adapter(const struct matching *matching, const char *weight, char which)
{
    int length = (int)(strlen(weight) - strlen("weight"));
    return string_ends_with(weight, ".weight")
               ? find_offer(matching, path_format("%.*slora_%c.weight", length, weight, which).text,
                            false)
               : NULL;
}

/* Where the file says what its adapters count by, they go into the weights that they adapt. */
static enum status merge_adapters(struct matching *matching, const struct offer *weight,
                                  struct match *match, struct error *err)
{
    const char *file = matching->pretrained->file.name;
    struct offer *down = find_adapter(matching, weight->name, 'A');
    struct offer *up = find_adapter(matching, weight->name, 'B');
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
        if (!(offers[i] = find_offer(matching, spelt.pieces[i], pretrained->uses_heuristics))) {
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
        if (!match->is_classifier && !string_after(match->name, "neck.") &&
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

/* The length of what stands before the model's name in the tensor's, or 0 if it would not fit. */
static size_t key_length(const struct stored_tensor *tensor, const struct match *match)
{
    if (!shape_equal(&tensor->desc.shape, &match->shape) ||
        !string_ends_with(tensor->name, match->name))
        return 0;
    size_t length = strlen(tensor->name) - strlen(match->name);
    return length > 1 && tensor->name[length - 1] == '.' ? length - 1 : 0;
}

/* Names the query under which most of the model would be found, if there is one. */
static void advise(const struct matching *matching, const struct match *matches, size_t count,
                   struct text *advice)
{
    const struct tensor_file *file = &matching->pretrained->file;
    struct key {
        const char *name;
        size_t length, votes;
    } keys[KEYS_WEIGHED] = {{""}}, *best = keys;
    for (const struct match *match = matches; match < matches + count; match++) {
        const struct offer *offer = find_offer(matching, match->name, true);
        keys[0].votes += offer && shape_equal(&offer->tensor->desc.shape, &match->shape);
        for (size_t i = 0; i < file->count; i++) {
            const char *name = file->tensors[i].name;
            size_t length = key_length(&file->tensors[i], match);
            for (struct key *key = keys + 1; length && key < keys + KEYS_WEIGHED; key++) {
                if (key->name && (key->length != length || strncmp(key->name, name, length) != 0))
                    continue;
                *key = (struct key){name, length, key->votes + 1};
                best = key->votes > best->votes ? key : best;
                break;
            }
        }
    }
    if (best != keys && best->votes >= keys[0].votes && best->votes > matching->loaded.count)
        text_printf(advice, "; try ?key=%.*s", (int)best->length, best->name);
    else if (keys[0].votes > matching->loaded.count)
        text_add(advice, "; try ?matching_heuristics=true");
}

static size_t count_wanted(const struct matching *matching)
{
    return matching->loaded.count + matching->reshaped_count + matching->missing.count;
}

static bool is_too_little(const struct matching *matching, const struct match *matches,
                          size_t count)
{
    double wanted = 0, loaded = 0;
    for (const struct match *match = matches; match < matches + count; match++) {
        wanted += !match->is_optional && !match->is_classifier;
        loaded += !match->is_optional && !match->is_classifier && match->sources[0];
    }
    if (matching->demand == MATCHING_PART && 2 * matching->loaded.count < matching->offer_count &&
        3 * loaded < wanted)
        return true;
    return matching->loaded.count == 0 ||
           (matching->demand >= MATCHING_MOST && loaded < 0.9 * wanted);
}

static enum status refuse(struct matching *matching, const struct match *matches, size_t count,
                          struct error *err)
{
    struct text ours = {0}, theirs = {0}, advice = {0};
    advise(matching, matches, count, &advice);
    names_describe(matching->missing.names, matching->missing.count, &ours);
    if (matching->reshaped_count > 0)
        text_add_item(&ours, ", ", text_string(&matching->reshaped));
    names_describe(matching->unexpected.names, matching->unexpected.count, &theirs);
    const char *file = matching->pretrained->file.name,
               *others = theirs.length ? theirs.data : "no others";
    if (matching->loaded.count == 0)
        error_format(
            err, ERR_INPUT,
            "%s: no tensor has the name and shape of one in the model%s. The model has %.300s; "
            "the file has %.300s",
            file, text_string(&advice), text_string(&ours), others);
    else
        error_format(
            err, ERR_INPUT,
            "%s: only %zu of the model's %zu tensors would load, so these are likely another "
            "model's weights%s; if the rest should start fresh, add ?partial=true. The model "
            "also has %.250s; the file has %.250s",
            file, matching->loaded.count, count_wanted(matching), text_string(&advice),
            text_string(&ours), others);
    text_free(&ours);
    text_free(&theirs);
    text_free(&advice);
    return ERR_INPUT;
}

/* Beside a backbone of transformers', a head for some other task is no fault. */
static enum status check_whole(struct matching *matching, struct error *err)
{
    const struct spelling *spelling = &matching->spelling;
    struct name_set extra = {matching->unexpected.names};
    for (size_t i = 0; i < matching->unexpected.count; i++) {
        const char *name = extra.names[i];
        if (!spelling->has_root || string_after(name, spelling->naming->type)) {
            extra.names[i] = extra.names[extra.count];
            extra.names[extra.count++] = name;
        }
    }
    struct name_set set = matching->lacked.count ? matching->lacked : extra;
    if (set.count == 0 && !matching->misfit)
        return STATUS_OK;
    struct text names = {0};
    names_describe(set.names, set.count, &names);
    error_format(err, ERR_INPUT,
                 "%s: it is not the whole of the model that it is said to be: %s %.600s; to take "
                 "what fits all the same, add ?partial=true",
                 matching->pretrained->file.name,
                 matching->lacked.count ? "it lacks"
                 : set.count            ? "that has no place for"
                                        : "it has other shapes for",
                 text_string(set.count ? &names : &matching->reshaped));
    text_free(&names);
    return ERR_INPUT;
}

/* Without their adapters, weights are as they were before they learned. */
static enum status check_adapters(const struct matching *matching, struct error *err)
{
    for (size_t i = 0; i < matching->offer_count; i++) {
        const struct offer *weight = &matching->offers[i];
        const struct offer *down = weight->taker ? find_adapter(matching, weight->name, 'A') : NULL;
        if (down && !down->taker)
            return error_set(
                err, ERR_INPUT,
                "%s: it has LoRA's adapters, such as %s, but does not say their alpha; "
                "merge them first",
                matching->pretrained->file.name, down->name);
    }
    return STATUS_OK;
}

static void report_names(struct text *report, const char *fate, struct name_set set)
{
    if (set.count == 0)
        return;
    text_printf(report, "%s (%zu): ", fate, set.count);
    names_describe(set.names, set.count, report);
    text_add(report, "\n");
}

static void write_report(struct matching *matching, struct text *report)
{
    size_t count = count_wanted(matching);
    text_printf(report, "loaded %zu of %zu tensors from ", matching->loaded.count, count);
    text_add_printable(report, matching->pretrained->file.name);
    if (matching->loaded.count < count) {
        text_add(report, ": ");
        names_describe(matching->loaded.names, matching->loaded.count, report);
    }
    text_add(report, "\n");
    text_add(report, text_string(&matching->resized));
    if (matching->merged_count > 0)
        text_printf(report, "merged the adapters of %zu layers into their weights\n",
                    matching->merged_count);
    if (matching->reshaped_count > 0)
        text_printf(report, "starts fresh, being of another shape (%zu): %s%s\n",
                    matching->reshaped_count, text_string(&matching->reshaped),
                    matching->reshaped_count > SHAPES_SHOWN ? ", ..." : "");
    report_names(report, "starts fresh, being missing from the file", matching->missing);
    report_names(report, "unexpected in the file, and not used", matching->unexpected);
}

static enum status match_all(struct matching *matching, struct match *matches, size_t count,
                             struct text *report, struct error *err)
{
    TRY(gather_offers(matching, count, err));
    for (size_t i = 0; i < count; i++)
        TRY(place(matching, &matches[i], i == 0, err));
    for (size_t i = 0; i < matching->offer_count; i++)
        if (!matching->offers[i].is_wanted)
            matching->unexpected.names[matching->unexpected.count++] = matching->offers[i].name;
    TRY(check_adapters(matching, err));
    if (matching->demand == MATCHING_ALL && matching->loaded.count > 0)
        TRY(check_whole(matching, err));
    if (is_too_little(matching, matches, count))
        return refuse(matching, matches, count, err);
    write_report(matching, report);
    TRY(text_check(&matching->reshaped, err));
    return text_check(report, err);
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
