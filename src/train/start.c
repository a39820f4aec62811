#include "train/start.h"

#include <stdlib.h>
#include <string.h>

#include "base/dictionary.h"
#include "base/strings.h"
#include "base/unicode.h"
#include "experiment/described.h"

/* Without a layer that says so, it is the last weights, with the bias or norm behind them, if all
 * have a row for each class. */
static size_t find_classifier(const struct model *model)
{
    for (size_t i = 0; i < model->tensor_count; i++)
        if (model->tensors[i].role == ROLE_CLASSIFIER &&
            model_traits(&model->tensors[i])->makes_channels)
            return i;
    for (size_t i = model->tensor_count; i-- > 0;) {
        const struct model_tensor *tensor = &model->tensors[i];
        if (tensor->kind != TENSOR_RANGE && tensor->shape.dims[0] != model->classes)
            break;
        if (model_traits(tensor)->makes_channels)
            return i;
    }
    return model->tensor_count;
}

/* transformers never resizes a table as it loads, so its own must be of the size that it states. */
static bool may_resize_positions(const struct model *model, const struct card *card)
{
    return model->config.image_size > 0 &&
           !(card->is_config && card->has_model && card->model.library == LIBRARY_TRANSFORMERS &&
             model_spec_config(&card->model).image_size == model->config.image_size);
}

static enum status list_wanted(const struct model *model, const struct card *card, int file_rows,
                               struct match **matches, struct error *err)
{
    if (!(*matches = calloc(model->tensor_count + 1, sizeof **matches)))
        return error_memory(err);
    for (size_t i = 0, classifier = find_classifier(model); i < model->tensor_count; i++) {
        const struct model_tensor *tensor = &model->tensors[i];
        bool is_range = tensor->kind == TENSOR_RANGE;
        /* An embedding has a row for each class too, and is matched in the same way. */
        bool is_classifier = (i >= classifier && !is_range) || tensor->kind == TENSOR_EMBEDDING;
        (*matches)[i] = (struct match){tensor->name,
                                       tensor->shape,
                                       is_range || tensor->role == ROLE_ADAPTER,
                                       is_classifier,
                                       is_classifier ? file_rows : 0,
                                       tensor->role == ROLE_NECK};
        if (string_equal(tensor->name, "pos_embed") && may_resize_positions(model, card)) {
            (*matches)[i].is_positions = true;
            (*matches)[i].antialias = model->config.antialias;
            (*matches)[i].first_patch =
                model->config.class_position * (1 + model->config.distilled);
        }
    }
    return STATUS_OK;
}

struct spelling start_spelling(const struct model *model, const struct pretrained *pretrained)
{
    return model->spec.arch == UNSET ? (struct spelling){0}
                                     : spelling_detect(&pretrained->file, pretrained->prefix,
                                                       architectures[model->spec.arch].family);
}

/* Whether a library's config says that the weights are this very model. */
static bool is_said_to_be(const struct model *model, const struct pretrained *pretrained)
{
    const struct card *card = &pretrained->card;
    return card->is_config && card->has_model && model->spec.arch != UNSET &&
           !described_find_difference(&model->spec, &card->model, false) &&
           model_spec_config(&card->model).readout == model->config.readout;
}

enum status start_match(const struct model *model, const struct pretrained *pretrained,
                        struct match **matches, struct text *report, struct error *err)
{
    TRY(list_wanted(model, &pretrained->card, 0, matches, err));
    /* What a bare file has left over may be a part that the outputs would lack. torchvision's
     * convolutional networks are often saved with other heads beside them. */
    struct spelling spelling = start_spelling(model, pretrained);
    bool is_lenient = !spelling.naming ||
                      (spelling.naming->library == LIBRARY_TORCHVISION && model->config.patch == 0);
    bool is_whole =
        is_said_to_be(model, pretrained) || (!pretrained->card.experiment && !is_lenient);
    return matching_find(pretrained, spelling, *matches, model->tensor_count,
                         is_whole && !pretrained->is_partial ? MATCHING_ALL : MATCHING_ANY, report,
                         err);
}

struct start {
    struct start_options options;
    struct match *matches; /* NULL if there are no weights to start from */
    /* If those name their classes: the rows that their classifier has, and for each of the model's
     * the one of the same name, or -1. */
    int file_rows, *rows, known_count;
    struct pool pool;
};

static const char *name_or_number(const char *name, int number, bool normalises, struct pool *pool)
{
    struct path own = name ? path_format("%s", name) : path_format("%d", number);
    return pool_string(pool,
                       normalises ? unicode_normalise(own.text, UNICODE_COMPOSED).text : own.text);
}

/* Names as they are come first, since two tokens may differ only in their normal form. */
static enum status index_rows(struct start *start, struct dictionary *rows, struct error *err)
{
    for (int normalises = false; normalises <= true; normalises++) {
        const struct json *class = start->options.pretrained->card.classes->child;
        for (int row = 0; row < start->file_rows; row++, class = class ? class->next : NULL) {
            const char *name = name_or_number(json_as_string(class), row, normalises, &start->pool);
            if (!name)
                return error_memory(err);
            if (dictionary_find(rows, name) < 0)
                TRY(dictionary_add(rows, name, row, err));
        }
    }
    return STATUS_OK;
}

static int find_row(const struct dictionary *rows, const char *name)
{
    int row = dictionary_find(rows, name);
    return row >= 0 ? row : dictionary_find(rows, unicode_normalise(name, UNICODE_COMPOSED).text);
}

static enum status match_classes(struct start *start, struct error *err)
{
    struct start_options options = start->options;
    const struct card *card = &options.pretrained->card;
    if (!options.classes || json_size(card->classes) == 0)
        return STATUS_OK;
    int64_t stated = json_integer(json_member(card->experiment, "model"), "classes", 0);
    start->file_rows = MAX(json_size(card->classes), (int)CLAMP(stated, 0, SPEC_MOST_CLASSES));
    start->rows = pool_alloc(&start->pool, (size_t)options.model->classes, sizeof *start->rows);
    struct dictionary rows = {0};
    enum status status = start->rows ? index_rows(start, &rows, err) : error_memory(err);
    for (int c = 0; status == STATUS_OK && c < options.model->classes; c++) {
        const char *name = name_or_number(c < options.class_count ? options.classes[c] : NULL, c,
                                          false, &start->pool);
        start->rows[c] = name ? find_row(&rows, name) : -1;
        start->known_count += start->rows[c] >= 0;
        status = name ? STATUS_OK : error_memory(err);
    }
    dictionary_free(&rows);
    return status;
}

static void report_rows(const struct start *start, struct text *report)
{
    enum { MOST_NAMED = 10 };
    int classes = start->options.model->classes;
    bool is_same = start->file_rows == classes;
    struct text fresh = {0};
    for (int c = 0, named = 0; c < classes; c++) {
        is_same &= start->rows[c] == c;
        if (start->rows[c] < 0 && c < start->options.class_count && named++ < MOST_NAMED)
            text_add_item(&fresh, ", ", start->options.classes[c]);
    }
    if (!is_same)
        text_add_line(report, "the classifier keeps the rows of %d of %d classes, by name%s%s%s",
                      start->known_count, classes, fresh.length ? "; these start fresh: " : "",
                      text_string(&fresh),
                      classes - start->known_count > MOST_NAMED ? ", ..." : "");
    text_free(&fresh);
}

/* What never learns would stay random, and spoil all that follows it. */
static enum status check_frozen(const struct start *start, struct error *err)
{
    const struct model *model = start->options.model;
    for (size_t i = 0; i < model->tensor_count; i++)
        if (model->tensors[i].tier == TIER_FROZEN && !start->matches[i].sources[0] &&
            !start->matches[i].is_optional)
            return error_set(
                err, ERR_INPUT,
                "%s: it has no %s of shape %s, which model.tune would leave random; %s",
                start->options.pretrained->file.name, model->tensors[i].name,
                shape_format(&model->tensors[i].shape).text,
                i == 0 ? "leave data.channels unset, to use the weights' number of channels"
                       : "to use them anyway, add ?partial=true");
    return STATUS_OK;
}

static enum status match_tensors(struct start *start, struct text *report, struct error *err)
{
    const struct model *model = start->options.model;
    const struct pretrained *pretrained = start->options.pretrained;
    TRY(match_classes(start, err));
    TRY(list_wanted(model, &pretrained->card, start->known_count > 0 ? start->file_rows : 0,
                    &start->matches, err));
    enum matching_demand demand = pretrained->is_partial             ? MATCHING_ANY
                                  : model->spec.layers.count > 0     ? MATCHING_PART
                                  : is_said_to_be(model, pretrained) ? MATCHING_ALL
                                                                     : MATCHING_MOST;
    TRY(matching_find(pretrained, start_spelling(model, pretrained), start->matches,
                      model->tensor_count, demand, report, err));
    if (!pretrained->is_partial)
        TRY(check_frozen(start, err));
    if (start->rows && start->matches[find_classifier(model)].sources[0])
        report_rows(start, report);
    return STATUS_OK;
}

/* Lays the file's tensor over the one that was drawn, or for a classifier its rows. */
static enum status load_tensor(const struct start *start, const struct model_tensor *tensor,
                               const struct match *match, float *values, struct error *err)
{
    struct shape shape = match_file_shape(match);
    float *theirs = malloc((shape_count(&shape) + 1) * sizeof *theirs);
    enum status status =
        theirs ? matching_read(start->options.pretrained, match, theirs, err) : error_memory(err);
    if (status == STATUS_OK && match->is_classifier && start->rows) {
        struct model_tensor row = *tensor;
        size_t floats = model_row_floats(tensor);
        row.shape.dims[0] = 1;
        model_draw_tensor(tensor, start->options.seed, values);
        for (int c = 0; c < start->options.model->classes; c++)
            if (start->rows[c] >= 0)
                model_import_tensor(&row, theirs + (size_t)start->rows[c] * floats,
                                    values + (size_t)c * floats);
    } else if (status == STATUS_OK) {
        model_import_tensor(tensor, theirs, values);
    }
    free(theirs);
    return status;
}

static enum status start_tensor(const struct start *start, size_t index, float *values,
                                struct error *err)
{
    struct start_options options = start->options;
    const struct model_tensor *tensor = &options.model->tensors[index];
    if (start->matches && start->matches[index].sources[0])
        TRY(load_tensor(start, tensor, &start->matches[index], values, err));
    else
        model_draw_tensor(tensor, options.seed, values);
    struct buffer part = buffer_part(options.arena, tensor->offset * sizeof *values,
                                     shape_count(&tensor->shape) * sizeof *values);
    return buffer_upload(options.backend, &part, values, err);
}

enum status start_weights(struct start_options options, struct text *report, struct error *err)
{
    const struct model *model = options.model;
    struct start start = {options};
    float *values = malloc(model->largest_floats * sizeof *values);
    enum status status = values ? STATUS_OK : error_memory(err);
    if (status == STATUS_OK && options.pretrained)
        status = match_tensors(&start, report, err);
    for (size_t i = 0; i < model->tensor_count && status == STATUS_OK; i++)
        status = start_tensor(&start, i, values, err);
    free(start.matches);
    pool_free(&start.pool);
    free(values);
    return status;
}
