#include "workload/inherit.h"

#include <math.h>
#include <string.h>

#include "base/json_writer.h"
#include "base/path.h"
#include "base/strings.h"
#include "experiment/described.h"
#include "experiment/experiment.h"
#include "experiment/schema.h"
#include "weights/matching.h"

/* What a bare ViT's tensors show of its conventions. */
static void infer_vit(const struct pretrained *pretrained, struct spelling spelling,
                      const struct model_spec *ours, struct model_spec *theirs)
{
    const struct tensor_file *file = &pretrained->file;
    const struct stored_tensor *table =
        spelling_find(spelling, file, pretrained->prefix, "pos_embed");
    struct model_config config = model_spec_config(ours);
    int placed = model_spec_config(theirs).class_position * (1 + config.distilled);
    int side = table ? positions_side(&table->desc.shape, placed) : 0;
    if (side > 0)
        theirs->config.image_size = side * config.patch;
    if (spelling_find(spelling, file, pretrained->prefix, "fc_norm.weight"))
        theirs->config.readout = READOUT_MEAN;
}

static enum status infer(const struct pretrained *pretrained, struct spelling spelling,
                         const struct model_spec *ours, struct pool *pool,
                         struct model_spec *theirs, struct error *err)
{
    const struct naming *naming = spelling.naming;
    struct json *section = json_from(path_format("{\"config\": {%s}}", naming->conventions).text);
    enum status status = section ? described_read(section, pool, theirs, err) : error_memory(err);
    json_free(section);
    TRY(status);
    theirs->arch = ours->arch;
    theirs->library = (int)naming->library;
    if (naming->family == FAMILY_VIT)
        infer_vit(pretrained, spelling, ours, theirs);
    return STATUS_OK;
}

static enum status take_model(struct experiment *experiment, int learner,
                              const struct pretrained *pretrained, const struct progress *progress,
                              struct error *err)
{
    const struct card *card = &pretrained->card;
    struct model_spec ours = experiment_learner(experiment, learner).model, theirs;
    struct spelling spelling = {0};
    if (ours.arch != UNSET)
        spelling =
            spelling_detect(&pretrained->file, pretrained->prefix, architectures[ours.arch].family);
    else if (!card->has_model)
        return error_set(err, ERR_INPUT, "%s",
                         card->refusal
                             ? card->refusal
                             : "it does not say what model it is for, so give model.arch");

    /* torchvision's names are shared by many models that it has no config for. */
    if (card->refusal && spelling.naming && spelling.naming->library != LIBRARY_TORCHVISION &&
        !pretrained->is_partial)
        return error_set(err, ERR_INPUT, "%s; to take its tensors all the same, add ?partial=true",
                         card->refusal);
    if (card->refusal)
        progress_note(progress, "%s: %s; it is taken for %s", pretrained->file.name, card->refusal,
                      model_spec_name(&ours));

    if (ours.arch == UNSET ||
        (card->has_model && card->model.arch != UNSET &&
         architectures[card->model.arch].family == architectures[ours.arch].family))
        TRY(described_read(json_member(card->experiment, "model"), experiment->pool, &theirs, err));
    else if (spelling.naming)
        TRY(infer(pretrained, spelling, &ours, experiment->pool, &theirs, err));
    else
        return STATUS_OK;
    TRY(described_adopt(experiment, learner, &theirs, pretrained->is_partial, err));
    if (!ours.config.enabled || !card->has_model || card->model.arch == UNSET)
        return STATUS_OK;
    ours = experiment_learner(experiment, learner).model;
    const char *key = described_find_difference(&ours, &card->model, true);
    if (key && !string_equal(key, "arch"))
        progress_note(progress, "%s: it was trained with another model.config.%s than this run's",
                      pretrained->file.name, key);
    return STATUS_OK;
}

enum status inherit_model(struct experiment *experiment, int learner,
                          const struct pretrained *pretrained, const struct progress *progress,
                          struct error *err)
{
    if (experiment_learner(experiment, learner).model.layers.count > 0 ||
        take_model(experiment, learner, pretrained, progress, err) == STATUS_OK)
        return STATUS_OK;
    return error_prefix(err, "%s", pretrained->file.name);
}

static const struct json *their_data(const struct pretrained *pretrained)
{
    return json_member(pretrained->card.experiment, "data");
}

static enum status inherit(struct experiment *experiment, const struct json *theirs,
                           const char *key, struct error *err)
{
    struct text value = {0};
    json_put_tree(&(struct json_writer){&value}, NULL, theirs);
    enum status status = text_check(&value, err);
    if (status == STATUS_OK)
        status = experiment_set(
            experiment, (struct setting){path_format("data.%s", key).text, value.data}, err);
    text_free(&value);
    return status;
}

static enum status inherit_open(struct experiment *experiment, const struct json *theirs,
                                struct text *taken, struct error *err)
{
    const struct data_spec ours = experiment->data;
    bool alike = ours.channels == UNSET || ours.channels == json_integer(theirs, "channels", 0);
    const struct {
        const char *key;
        bool is_open;
    } keys[] = {
        {"size", ours.size.count == 0},
        {"resize", ours.resize == UNSET},
        {"crop_fraction", isnan(ours.crop_fraction)},
        {"crop_rounding", ours.crop_rounding == UNSET},
        {"interpolation", ours.interpolation == UNSET},
        {"background", ours.background == UNSET},
        {"tokens", ours.tokens == UNSET},
        {"sequence_length", ours.sequence_length == UNSET},
        {"channels", alike},
        {"mean", alike && ours.mean.count == 0},
        {"std", alike && ours.std.count == 0},
    };
    for (int i = 0; i < COUNT_OF(keys); i++) {
        const struct json *value = json_member(theirs, keys[i].key);
        if (!keys[i].is_open || !value)
            continue;
        TRY(inherit(experiment, value, keys[i].key, err));
        text_add_item(taken, ", ", keys[i].key);
        text_add(taken, " ");
        json_put_tree(&(struct json_writer){taken}, NULL, value);
    }
    return STATUS_OK;
}

/* Whether the weights are for an architecture that was made for it, and read colour images. */
static bool is_from_imagenet(const struct experiment *experiment,
                             const struct pretrained *pretrained)
{
    for (int i = 0; i <= experiment->aux_models.count; i++) {
        struct model_spec model = experiment_learner(experiment, i).model;
        if (model.weights &&
            (model.arch == UNSET || !family_is_for_imagenet(architectures[model.arch].family)))
            return false;
    }
    for (size_t i = 0; i < pretrained->file.count; i++) {
        const struct shape *shape = &pretrained->file.tensors[i].desc.shape;
        if (shape->rank == 4 && shape->dims[1] == 3)
            return true;
    }
    return false;
}

static enum status inherit_imagenets(struct experiment *experiment, struct text *taken,
                                     struct error *err)
{
    static const char json[] = "{" CARD_IMAGENET_COLOURS "}";
    struct json *colours;
    size_t before = taken->length;
    TRY(json_parse(json, strlen(json), JSON_STRICT, &colours, err));
    enum status status = inherit_open(experiment, colours, taken, err);
    if (taken->length > before)
        text_add(taken, " (ImageNet's, since their file does not say)");
    json_free(colours);
    return status;
}

/* A card that states no levels is of weights that were given the whole range. */
static struct levels their_levels(const struct pretrained *pretrained)
{
    const struct json *levels = json_member(their_data(pretrained), "levels");
    if (json_size(levels) != 2)
        return their_data(pretrained) ? whole_levels : (struct levels){0};
    return (struct levels){CLAMP(json_as_int(levels->child), INT16_MIN, UINT16_MAX),
                           CLAMP(json_as_int(levels->child->next), INT16_MIN, UINT16_MAX)};
}

enum status inherit_preparation(struct experiment *experiment, const struct pretrained *pretrained,
                                struct text *taken, struct error *err)
{
    struct levels earlier = experiment->data.levels_of_weights;
    if (!their_data(pretrained) && is_from_imagenet(experiment, pretrained))
        TRY(inherit_imagenets(experiment, taken, err));
    if (inherit_open(experiment, their_data(pretrained), taken, err) != STATUS_OK)
        return error_prefix(err, "as stated by %s", pretrained->file.name);
    experiment->data.levels_of_weights =
        earlier.black < earlier.white ? earlier : their_levels(pretrained);
    return STATUS_OK;
}

static void warn(const struct pretrained *pretrained, const char *doubt, struct text *warnings)
{
    text_add_printable(warnings, pretrained->file.name);
    text_printf(warnings, ": %s\n", doubt);
}

void inherit_compare_masks(const struct experiment *experiment, const struct pretrained *pretrained,
                           struct text *warnings)
{
    const struct json *theirs = json_member(pretrained->card.experiment, "compression");
    for (const struct json *item = theirs ? theirs->child : NULL; item; item = item->next) {
        for (enum compression_type type = COMPRESSION_SPARSITY; type < COMPRESSION_COUNT; type++) {
            const struct compression_spec *ours = experiment_compression(experiment, type);
            const char *name = schema_compression_name(type);
            if (string_equal(json_string(item, "type", ""), name) &&
                !(ours && ours->begin == 0 && (ours->end == 0 || ours->initial > 0)))
                warn(pretrained,
                     path_format("training may fill in the zeros that its %s made; to keep them, "
                                 "give compression that type again, with \"end\": 0",
                                 name)
                         .text,
                     warnings);
        }
    }
}

void inherit_compare(const struct data_spec *ours, bool is_measured,
                     const struct pretrained *pretrained, struct dataset *dataset)
{
    const struct json *theirs = their_data(pretrained);
    if (pretrained_is_open(pretrained) && is_measured && !json_member(theirs, "mean"))
        warn(pretrained,
             "it does not say what data.mean and data.std it was trained with, so the data's own "
             "are used",
             &dataset->warnings);
    bool differs = false;
    for (int c = 0; c < ours->channels; c++) {
        double mean = json_as_number(json_item(json_member(theirs, "mean"), c));
        double std = json_as_number(json_item(json_member(theirs, "std"), c));
        differs |= fabs(ours->mean.items[c] - mean) + fabs(ours->std.items[c] - std) > std / 10;
    }
    if (differs)
        warn(pretrained, "it was trained with another data.mean and data.std", &dataset->warnings);
}
