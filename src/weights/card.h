/* What a source of weights says about using them. It may say nothing, or only part. */
#pragma once

#include "experiment/spec.h"
#include "weights/tensor_file.h"

/* A zeroed one says nothing. */
struct card {
    /* Parts of an experiment: `data`, with only card_data_keys; `model`; `loss`; the types of
     * `compression`. It names no path.
     */
    struct json *experiment;
    struct json *classes; /* a list of names */
    /* Its `model`, if that says what it is and Stoker has such a one. If Stoker has none, `refusal`
     * says why. */
    bool has_model;
    struct model_spec model;
    const char *refusal;
    double lora_scale; /* that its adapters count by; 0 if it says nothing of any */
    bool is_config;    /* a library's */
    bool guesses_data; /* it is as is usual for the model, since nothing said */
    struct pool pool;
};

/* The keys of `data` that say how a sample is prepared, and then NULL. */
extern const char *const card_data_keys[];

/* What torchvision's and most others' weights from ImageNet were trained with, as members of
 * `data`. */
#define CARD_IMAGENET_COLOURS \
    "\"channels\": 3, \"mean\": [0.485, 0.456, 0.406], \"std\": [0.229, 0.224, 0.225]"

/* The metadata in which an export keeps its card. */
#define CARD_EXPERIMENT_KEY "stoker_model"
#define CARD_CLASSES_KEY "classes"

/* From a checkpoint, of its learner number `learner`, or from an export; of other files it says
 * nothing. Call card_free() whatever the result, here and below. */
enum status card_from_file(struct card *card, const struct tensor_file *file, int learner,
                           struct error *err);

/* From the config.json of timm or transformers; of others it says nothing. `processor` is the
 * preprocessor_config.json beside it, or NULL. */
enum status card_from_config(struct card *card, const struct json *config,
                             const struct json *processor, struct error *err);

/* Its classes' names, copied into the pool. */
enum status card_list_classes(const struct card *card, struct pool *pool, struct name_list *classes,
                              struct error *err);

void card_free(struct card *card);
