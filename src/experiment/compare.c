/* Whether an experiment is still the one that a run began with. */
#include <math.h>

#include "base/address.h"
#include "base/json_writer.h"
#include "base/strings.h"
#include "experiment/described.h"
#include "experiment/experiment.h"

static bool same_leaf(const struct json *a, const struct json *b)
{
    return a->kind == b->kind && a->number == b->number &&
           (!json_is(a, JSON_STRING) || string_equal(a->text, b->text));
}

/* Both trees were written from the schema, so equal members come in the same order. */
static bool find_difference(const struct json *a, const struct json *b, const char *path,
                            struct text *out)
{
    bool same_shape = same_leaf(a, b) && json_size(a) == json_size(b);
    for (const struct json *x = a->child, *y = b->child; same_shape && x && y;
         x = x->next, y = y->next)
        same_shape = !x->key || string_equal(x->key, y->key);
    if (!same_shape) {
        text_printf(out, "%s is ", path);
        json_put_tree(&(struct json_writer){out}, NULL, a);
        text_add(out, " and was ");
        json_put_tree(&(struct json_writer){out}, NULL, b);
        return true;
    }
    int index = 0;
    for (const struct json *x = a->child, *y = b->child; x && y; x = x->next, y = y->next, index++)
        if (find_difference(x, y, json_key_of(path, x, index).text, out))
            return true;
    return false;
}

/* Whether a list that was given empty, or as one value for all, could have become `filled`. */
#define FILLS_TO(given, filled) \
    ((given).count == 0 || \
     ((given).count == 1 && (filled).count > 0 && (filled).items[0] == (given).items[0] && \
      (filled).items[(filled).count / 2] == (given).items[0] && \
      (filled).items[(filled).count - 1] == (given).items[0]))

/* A run only adds to the steering that it was given. */
static bool steering_is_within(const struct experiment *given, const struct experiment *recorded)
{
    int found = 0;
    for (int i = 0; i < recorded->steering.count && found < given->steering.count; i++) {
        const struct steering_spec *ours = &given->steering.items[found];
        const struct steering_spec *theirs = &recorded->steering.items[i];
        found += ours->step == theirs->step && string_equal(ours->command, theirs->command);
    }
    return found == given->steering.count;
}

static struct experiment filled_like(struct experiment given, const struct experiment *recorded)
{
    /* 1.0.0 recorded any data that was given to a named set's recipe as that set. */
    if (given.data.path && recorded->data.root &&
        string_equal(given.data.path, recorded->data.root)) {
        given.data.dataset = recorded->data.dataset;
        given.data.root = given.data.path;
        given.data.path = NULL;
    }
    if (FILLS_TO(given.data.size, recorded->data.size))
        given.data.size = recorded->data.size;
    if (FILLS_TO(given.data.mean, recorded->data.mean))
        given.data.mean = recorded->data.mean;
    if (FILLS_TO(given.data.std, recorded->data.std))
        given.data.std = recorded->data.std;
    if (given.data.channels == UNSET)
        given.data.channels = recorded->data.channels;
    if (given.data.resize == UNSET)
        given.data.resize = recorded->data.resize;
    if (given.data.formats.count == 0)
        given.data.formats = recorded->data.formats;
    if (given.data.levels.count == 0)
        given.data.levels = recorded->data.levels;
    if (given.data.orientation == UNSET)
        given.data.orientation = recorded->data.orientation;
    if (given.data.background == UNSET)
        given.data.background = recorded->data.background;
    if (given.data.interpolation == UNSET)
        given.data.interpolation = recorded->data.interpolation;
    if (given.data.crop_rounding == UNSET)
        given.data.crop_rounding = recorded->data.crop_rounding;
    if (isnan(given.data.crop_fraction))
        given.data.crop_fraction = recorded->data.crop_fraction;
    if (isnan(given.data.val_fraction))
        given.data.val_fraction = recorded->data.val_fraction;
    if (given.data.tokens == UNSET)
        given.data.tokens = recorded->data.tokens;
    if (given.data.sequence_length == UNSET)
        given.data.sequence_length = recorded->data.sequence_length;
    if (given.train.carry_state == UNSET)
        given.train.carry_state = recorded->train.carry_state;
    if (!given.reid.enabled)
        given.reid = recorded->reid;
    if (given.model.classes == UNSET)
        given.model.classes = recorded->model.classes;
    if (given.eval.metric == UNSET)
        given.eval.metric = recorded->eval.metric;
    if (steering_is_within(&given, recorded))
        given.steering = recorded->steering;
    given.runtime = recorded->runtime;
    return given;
}

static struct json *weights_in(const struct json *document, int learner)
{
    const struct json *own =
        learner ? json_item(json_member(document, "aux_models"), learner - 1) : document;
    return json_member(json_member(own, "model"), "weights");
}

/* Takes the address as it is to be compared: with the pin that the run added. */
static enum status pin_like(struct json *given, const char *whole, const char *recorded,
                            struct error *err)
{
    struct address own, pin;
    address_parse(whole, &own);
    address_parse(recorded, &pin);
    struct path pinned =
        address_public(address_pinned(whole, own.key ? own.key : pin.key, pin.hash).text);
    return json_set_string(given, pinned.text) ? STATUS_OK : error_memory(err);
}

/* These are written only where they are given, and two documents must have one shape. */
static bool find_omission(const struct json *is, const struct json *was, struct text *change)
{
    static const char *const keys[] = {"fixes", "merge", "exclude"};
    for (int i = 0; i < COUNT_OF(keys); i++) {
        bool is_given = json_member(json_member(is, "data"), keys[i]) != NULL;
        if (is_given != (json_member(json_member(was, "data"), keys[i]) != NULL)) {
            text_printf(change, "data.%s is %s and was %s", keys[i], is_given ? "given" : "null",
                        is_given ? "null" : "given");
            return true;
        }
    }
    return false;
}

static enum status compare(const struct experiment *now, const struct experiment *then,
                           bool weights_count, struct text *change, struct error *err)
{
    struct json *is = NULL, *was = NULL;
    enum status status = experiment_to_document(now, &is, err);
    if (status == STATUS_OK)
        status = experiment_to_document(then, &was, err);
    for (int i = 0; i <= MIN(now->aux_models.count, then->aux_models.count); i++) {
        const char *ours = experiment_learner(now, i).model.weights;
        const char *theirs = experiment_learner(then, i).model.weights;
        if (status == STATUS_OK && ours && theirs)
            status = pin_like(weights_in(is, i), weights_count ? ours : theirs, theirs, err);
    }
    if (status == STATUS_OK && !find_omission(is, was, change))
        find_difference(is, was, "", change);
    json_free(is);
    json_free(was);
    return status == STATUS_OK ? text_check(change, err) : status;
}

enum status experiment_find_change(const struct experiment *given,
                                   const struct experiment *recorded, struct text *change,
                                   struct error *err)
{
    struct experiment filled = filled_like(*given, recorded);
    struct learner_spec peers[SPEC_MOST_MODELS];
    filled.model = described_fill_like(filled.model, &recorded->model);
    for (int i = 0; i < given->aux_models.count; i++) {
        peers[i] = given->aux_models.items[i];
        if (i < recorded->aux_models.count)
            peers[i].model =
                described_fill_like(peers[i].model, &recorded->aux_models.items[i].model);
        filled.aux_models.items = peers;
    }
    return compare(&filled, recorded, true, change, err);
}

static struct experiment before_step(struct experiment experiment, int64_t step)
{
    while (experiment.steering.count > 0 &&
           experiment.steering.items[experiment.steering.count - 1].step >= step)
        experiment.steering.count--;
    return experiment;
}

enum status experiment_find_edit(const struct experiment *is, const struct experiment *was,
                                 int64_t step, struct text *change, struct error *err)
{
    struct experiment now = before_step(*is, step), then = before_step(*was, step);
    then.name = now.name;
    then.data.dataset = now.data.dataset;
    then.data.root = now.data.root;
    then.data.path = now.data.path;
    then.data.fixes = now.data.fixes;
    for (int split = 0; split < SPLIT_COUNT; split++)
        then.data.splits[split] = now.data.splits[split];
    then.model.weights = now.model.weights;
    then.paths = now.paths;
    then.checkpoint = now.checkpoint;
    then.lr_search = now.lr_search;
    then.runtime = now.runtime;
    return compare(&now, &then, false, change, err);
}
