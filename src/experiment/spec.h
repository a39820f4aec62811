/* An experiment as plain data. schema.c gives every member its key, range, default and help.
 *
 * A value that the file leaves open is UNSET for an integer, NaN for a number, NULL for a string
 * and empty for a list. Strings and lists belong to the experiment's pool and never change, so a
 * copy of the struct is a separate experiment for as long as the original lives. */
#pragma once

#include <stdint.h>

#include "base/memory.h"
#include "experiment/architecture.h"
#include "experiment/media.h"

enum { EXPERIMENT_VERSION = 1, UNSET = -1 };
enum { SPEC_MOST_SWEEP_STEPS = 1000, SPEC_MOST_CLASSES = 100000 };
enum {
    SPEC_MOST_MODELS = 8,
    SPEC_MOST_PARTS = 64, /* of a batch */
    SPEC_MOST_TRIALS = 100,
    SPEC_MOST_CHAINS = 16,
    SPEC_MOST_NEIGHBOURS = 200
};

enum { SPEC_USUAL_FRAMES = 8 }; /* reid.frames, which is needed before reid is known to be on */

enum named_dataset {
    DATASET_FASHION_MNIST,
    DATASET_MNIST,
    DATASET_CIFAR10,
    DATASET_CIFAR100,
    DATASET_SHAPES,
    DATASET_COUNT
};
enum split_kind { SPLIT_TRAIN, SPLIT_VAL, SPLIT_TEST, SPLIT_COUNT };
enum image_format {
    IMAGE_PNG,
    IMAGE_JPEG,
    IMAGE_WEBP,
    IMAGE_BMP,
    IMAGE_TIFF,
    IMAGE_GIF,
    IMAGE_FORMATS
};

/* The first of each is what an open key comes to. */
enum orientation_source { ORIENTATION_ANY, ORIENTATION_EXIF_SHORT };
enum background { BACKGROUND_AUTO, BACKGROUND_WHITE, BACKGROUND_GREY, BACKGROUND_BLACK };
enum resize_mode { RESIZE_CROP, RESIZE_STRETCH, RESIZE_PAD, RESIZE_BORDER };
enum interpolation { INTERPOLATION_BILINEAR, INTERPOLATION_BICUBIC };
enum crop_rounding { ROUNDING_NONE, ROUNDING_PIXEL, ROUNDING_FLOOR };

/* The samples of a deep image, which has more than eight bits to each, that are black and white. */
struct levels {
    int black, white;
};

static const struct levels whole_levels = {0, UINT16_MAX};

enum sampler_type { SAMPLER_SHUFFLE, SAMPLER_BALANCED };
enum corrupt_policy { CORRUPT_SKIP, CORRUPT_ERROR };

enum augment_type {
    AUGMENT_FLIP,
    AUGMENT_PAD_CROP,
    AUGMENT_RESIZED_CROP,
    AUGMENT_ROTATE,
    AUGMENT_COLOR_JITTER,
    AUGMENT_CUTOUT,
    AUGMENT_ERASING,
    AUGMENT_RAND,
    AUGMENT_MIX,
    AUGMENT_COUNT
};

struct augment_spec {
    enum augment_type type;
    double prob;
    union {
        int padding, side;
        double degrees;
        struct {
            LIST_OF(double) scale, ratio; /* each the least and the most */
        } box;
        struct {
            double brightness, contrast, saturation, hue;
        } jitter;
        struct {
            int ops;
            double magnitude;
        } rand;
        struct {
            int severity, width, depth;
            double alpha;
        } mix;
    };
};

/* Answers to what the data leaves in doubt. With `auto`, whatever is in doubt is asked. */
enum layout_choice { LAYOUT_AUTO, LAYOUT_FOLDERS, LAYOUT_TABLE };
enum split_by_choice { SPLIT_BY_AUTO, SPLIT_BY_FOLDER, SPLIT_BY_NONE };
enum na_choice { NA_AUTO, NA_MISSING, NA_CLASS };
enum merge_choice { MERGE_AUTO, MERGE_ALWAYS, MERGE_NEVER };

enum token_kind { TOKENS_CHARACTERS, TOKENS_BYTES, TOKENS_WORDS, TOKENS_COUNT };

struct renaming {
    const char *from, *to;
};

struct renamings {
    const struct renaming *items;
    int count;
};

/* A run that has begun keeps to its classes, whatever others its data has gained. */
struct begun_run {
    const char *run; /* its folder, for messages; or NULL */
    LIST_OF(char *const) classes;
};

struct data_spec {
    enum medium_kind medium; /* no key: it follows from which key names the data */
    int dataset;             /* an enum named_dataset, or UNSET */
    const char *root, *path, *splits[SPLIT_COUNT], *fixes;
    struct renamings merge;
    LIST_OF(char *const) exclude;
    LIST_OF(int) size;
    int channels;
    LIST_OF(double) mean, std;
    LIST_OF(int) formats; /* of enum image_format */
    LIST_OF(int) levels;
    int orientation, background, resize, interpolation, crop_rounding; /* an enum each, or UNSET */
    double crop_fraction;
    const char *file, *label, *group;
    const char *encoding, *separator, *prefer;
    enum layout_choice layout;
    enum split_by_choice split_by;
    enum na_choice na;
    enum merge_choice spellings, repeats;
    enum corrupt_policy on_corrupt;
    enum sampler_type sampler;
    double val_fraction;
    int64_t split_seed;
    int limit, train_limit;
    LIST_OF(struct augment_spec) augment;
    int tokens, sequence_length; /* the first an enum token_kind; either may be UNSET */

    /* No key: the levels that the starting weights were trained with, or zeros. */
    struct levels levels_of_weights;
    /* No key: the table of fixes, once it has been read from that file or from a run's copy. */
    const char *fixes_text;
    /* No key: the folder from which `exclude` names files, if it is not the data's own. */
    const char *exclude_home;
    struct begun_run begun; /* no key; zeroed for a new run */
};

static inline int spec_choice(int choice)
{
    return choice == UNSET ? 0 : choice;
}

/* Zeroed if they are open, when each deep image gets its own. */
static inline struct levels spec_levels(const struct data_spec *data)
{
    return data->levels.count == 2 ? (struct levels){data->levels.items[0], data->levels.items[1]}
                                   : (struct levels){0};
}

enum layer_type {
    LAYER_CONV,
    LAYER_LINEAR,
    LAYER_BATCH_NORM,
    LAYER_RELU,
    LAYER_RELU6,
    LAYER_SILU,
    LAYER_GELU,
    LAYER_HARDSWISH,
    LAYER_SIGMOID,
    LAYER_HARDSIGMOID,
    LAYER_MAX_POOL,
    LAYER_AVG_POOL,
    LAYER_GLOBAL_AVG_POOL,
    LAYER_FLATTEN,
    LAYER_DROPOUT,
    LAYER_STOCHASTIC_DEPTH,
    LAYER_SQUEEZE_EXCITE,
    LAYER_RESIDUAL,
    LAYER_LAYER_NORM,
    LAYER_GROUP_NORM,
    LAYER_PATCH_EMBED,
    LAYER_ATTENTION,
    LAYER_LAYER_SCALE,
    LAYER_DROP_PATH,
    LAYER_CLASS_TOKEN,
    LAYER_EMBEDDING,
    LAYER_LSTM,
    LAYER_GRU,
    LAYER_COUNT
};

struct layer_list {
    const struct layer_spec *items;
    int count;
};

struct conv_spec {
    int out, kernel, stride, padding;
    bool bias;
    int groups;
};

struct pool_spec {
    int kernel, stride, padding;
};

struct recurrent_spec {
    int out, depth;
    double dropout;
};

struct layer_spec {
    enum layer_type type;
    const char *name;
    union {
        struct conv_spec conv;
        struct pool_spec pool;
        struct {
            int out;
            bool bias;
        } linear;
        struct {
            double eps;
            int groups;
        } norm;
        struct {
            int out, patch;
            bool class_token;
        } embed;
        struct {
            int heads;
            bool bias, is_causal;
        } attention;
        struct {
            int out;
            bool positions;
        } embedding;
        struct recurrent_spec recurrent;
        double dropout_prob, initial_scale;
        int reduction;
        struct layer_list layers;
    };
};

enum tune { TUNE_ALL, TUNE_HEAD, TUNE_LORA };

struct name_list {
    const char *const *items;
    int count;
};

struct lora_spec {
    bool enabled; /* exactly when model.tune is lora */
    int rank;
    double alpha;
    struct name_list layers;
};

struct model_spec {
    int arch;    /* a row of `architectures`, or UNSET */
    int library; /* an enum library, or UNSET for the architecture's */
    struct model_config config;
    struct layer_list layers;
    const char *weights;
    int tune; /* an enum tune */
    struct lora_spec lora;
    int classes;
    double dropout, stochastic_depth, drop_path;
    int last_stride;
    bool neck;
};

/* One model and how it learns: the main one, or a peer. */
struct learner_spec {
    struct model_spec model;
    struct loss_spec loss;
    struct optimizer_spec optimizer;
    struct schedule_list schedule;
};

struct ema_spec {
    bool enabled;
    double decay;
    bool warmup;
};

struct early_stop_spec {
    bool enabled;
    int patience;
};

enum compression_type {
    COMPRESSION_QUANTIZATION,
    COMPRESSION_SPARSITY,
    COMPRESSION_PRUNING,
    COMPRESSION_COUNT
};

/* A member that the type has no key for is zero. */
struct compression_spec {
    enum compression_type type;
    double begin, end; /* in epochs */
    double target, initial, power;
    int every, calibration;
    struct name_list exclude;
    enum pruning_measure { PRUNE_FILTERS, PRUNE_FLOPS } of;
};

struct train_spec {
    int epochs, batch_size, accumulate, fixbase_epochs;
    int steps_per_epoch; /* the most, or UNSET */
    struct name_list open_layers;
    struct early_stop_spec early_stop;
    int carry_state; /* UNSET until the models are known */
};

struct rerank_spec {
    bool enabled;
    int k1, k2;
    double lambda;
};

struct reid_spec {
    bool enabled;
    int instances, frames;
    enum frame_pool { POOL_MEAN, POOL_MAX } pool;
    enum distance { DISTANCE_COSINE, DISTANCE_EUCLIDEAN } distance;
    bool normalize;
    enum protocol { PROTOCOL_MARKET1501, PROTOCOL_CUHK03 } protocol;
    LIST_OF(int) ranks;
    struct rerank_spec rerank;
};

struct eval_spec {
    int every_epochs, start_epoch;
    LIST_OF(int) topk;
    int metric; /* a row of metric_table; UNSET until the data is known */
    bool show_test;
};

struct checkpoint_spec {
    double every_minutes;
    int every_steps;
    int keep; /* UNSET keeps all */
};

struct lr_search_spec {
    double min, max, step;
    int steps, epochs, trials;
};

enum precision { PRECISION_AUTO, PRECISION_F32, PRECISION_BF16, PRECISION_F16, PRECISION_TF32 };

struct runtime_spec {
    const char *device;
    enum precision precision;
    int threads;
    double cache_mb; /* NaN leaves it to the machine */
    bool cache_features, self_check;
    const char *engines; /* no key: the text of a run's record of them, or NULL */
};

enum study_search { STUDY_GRID, STUDY_RANDOM, STUDY_TPE };
enum study_prune { STUDY_PRUNE_NONE, STUDY_PRUNE_ASHA };
enum { SPEC_MOST_STUDY_TRIALS = 10000, SPEC_MOST_SEEDS = 1000 };

/* Only `stoker study` reads it, and no run records it. */
struct study_spec {
    bool enabled;
    const char *vary; /* as JSON: see study/space.h */
    int search;       /* an enum study_search, or UNSET */
    int trials, seeds, jobs;
    enum study_prune prune;
};

struct steering_spec {
    int64_t step;
    const char *command;
};

struct path_alias {
    const char *prefix, *target;
};

struct path_aliases {
    const struct path_alias *items;
    int count;
};

struct experiment {
    int version;
    const char *name;
    int64_t seed;
    struct path_aliases paths; /* which every other path has had put in place already */
    struct data_spec data;
    struct model_spec model;
    struct loss_spec loss;
    struct optimizer_spec optimizer;
    struct schedule_list schedule;
    struct mix_spec mix;
    LIST_OF(struct learner_spec) aux_models;
    struct mutual_spec mutual;
    LIST_OF(struct compression_spec) compression;
    struct ema_spec ema;
    struct train_spec train;
    struct eval_spec eval;
    struct reid_spec reid;
    struct checkpoint_spec checkpoint;
    struct lr_search_spec lr_search;
    struct runtime_spec runtime;
    struct study_spec study;
    LIST_OF(struct steering_spec) steering; /* in order of step */

    /* No keys: the steps after which steering last set the length, and began each plateau anew. */
    struct {
        int64_t length, plateaus[SPEC_MOST_MODELS];
    } steered_at;

    const char *origin; /* the file, for messages */
    struct pool *pool;
};

/* Learner 0 is the main model, and the others are its peers. */
static inline struct learner_spec experiment_learner(const struct experiment *experiment, int index)
{
    struct learner_spec own = {experiment->model, experiment->loss, experiment->optimizer,
                               experiment->schedule};
    return index == 0 ? own : experiment->aux_models.items[index - 1];
}

/* NULL if it has no such algorithm. */
static inline const struct compression_spec *
experiment_compression(const struct experiment *experiment, enum compression_type type)
{
    for (int i = 0; i < experiment->compression.count; i++)
        if (experiment->compression.items[i].type == type)
            return &experiment->compression.items[i];
    return NULL;
}

/* What a learner's keys begin with: nothing, or "aux_models.0.". */
struct learner_key {
    char text[32];
};

struct learner_key experiment_learner_key(int index);

/* The spellings of the enums above, each ending in NULL. */
extern const char *const dataset_names[];
extern const char *const split_names[];
extern const char *const layout_names[];
extern const char *const split_by_names[];
extern const char *const na_names[];
extern const char *const merge_names[];
extern const char *const format_names[];
extern const char *const orientation_names[];
extern const char *const background_names[];
extern const char *const resize_names[];
extern const char *const interpolation_names[];
extern const char *const rounding_names[];
extern const char *const token_names[];
extern const char *const study_search_names[];
extern const char *const tune_names[];
extern const char *const precision_names[];

static inline const char *model_spec_name(const struct model_spec *spec)
{
    return spec->arch == UNSET ? "custom net" : architectures[spec->arch].name;
}

/* These two are for a model that has an architecture. */
static inline enum library model_spec_library(const struct model_spec *spec)
{
    return spec->library == UNSET ? architectures[spec->arch].library : (enum library)spec->library;
}

/* The architecture's own, with what model.config gives in its place. */
struct model_config model_spec_config(const struct model_spec *spec);
