/* The part of an experiment that says how a model learns. See spec.h. */
#pragma once

#include <math.h>
#include <stdbool.h>

#include "base/macros.h"

#define LIST_OF(type) \
    struct { \
        const type *items; \
        int count; \
    }

enum { SPEC_MOST_GROUPS = 1000 };

enum loss_type { LOSS_SOFTMAX, LOSS_AM_SOFTMAX, LOSS_BCE, LOSS_ASL, LOSS_AM_BINARY, LOSS_COUNT };

struct triplet_spec {
    bool enabled;
    double margin, weight;
};

/* A member that the type has no key for is zero, here and below. */
struct loss_spec {
    enum loss_type type;
    double label_smoothing, confidence_penalty;
    LIST_OF(double) class_weights; /* open means balanced */
    double scale, margin;
    enum margin_form { FORM_COSINE, FORM_ARC } form;
    double shift, gamma_pos, gamma_neg, k;
    struct triplet_spec triplet;
};

static inline bool loss_has_cosine_head(const struct loss_spec *loss)
{
    return loss->type == LOSS_AM_SOFTMAX || loss->type == LOSS_AM_BINARY;
}

/* 0 for a loss that has no cosine head. */
static inline float loss_cosine_scale(const struct loss_spec *loss, int classes)
{
    if (!loss_has_cosine_head(loss))
        return 0;
    return (float)(isnan(loss->scale) ? CLAMP(sqrt(5) * log(classes - 1), 7, 30) : loss->scale);
}

/* Whether each class is a question of its own, as multi-label data needs. */
static inline bool loss_is_binary(const struct loss_spec *loss)
{
    return loss->type != LOSS_SOFTMAX && loss->type != LOSS_AM_SOFTMAX;
}

static inline bool loss_has_class_weights(const struct loss_spec *loss)
{
    return !loss_is_binary(loss) && (!loss->class_weights.items || loss->class_weights.count > 0);
}

enum optimizer_type {
    OPTIMIZER_SGD,
    OPTIMIZER_ADAM,
    OPTIMIZER_ADAMW,
    OPTIMIZER_RMSPROP,
    OPTIMIZER_RADAM,
    OPTIMIZER_MUON,
    OPTIMIZER_COUNT
};

struct group_spec {
    const char *match;
    double lr_mult, weight_decay;
};

struct sam_spec {
    bool enabled;
    double rho;
    bool adaptive;
};

struct optimizer_spec {
    enum optimizer_type type;
    double lr, momentum, weight_decay;
    bool nesterov, amsgrad;
    double beta2, eps; /* the first is RMSprop's alpha */
    double clip_norm, layer_decay;
    bool no_decay_1d;
    LIST_OF(struct group_spec) groups;
    struct sam_spec sam;
};

enum schedule_type {
    SCHEDULE_QUADRATIC_WARMUP,
    SCHEDULE_LINEAR_WARMUP,
    SCHEDULE_LINEAR,
    SCHEDULE_COSINE,
    SCHEDULE_STEP,
    SCHEDULE_MULTI_STEP,
    SCHEDULE_ONE_CYCLE,
    SCHEDULE_COSINE_RESTARTS,
    SCHEDULE_PLATEAU,
    SCHEDULE_COUNT
};
enum schedule_param { PARAM_LR, PARAM_MOMENTUM, PARAM_WEIGHT_DECAY };
enum time_unit { UNIT_EPOCH, UNIT_STEP };

struct schedule_spec {
    enum schedule_type type;
    enum schedule_param param;
    double begin, end;
    enum time_unit unit, update;
    double start, final, gamma, every;
    LIST_OF(double) milestones;
    struct {
        double pct_start, div, final_div;
        enum anneal { ANNEAL_COS, ANNEAL_LINEAR } anneal;
        bool cycle_momentum;
    } cycle;
    struct {
        double cycle, warmup, floor, mult;
    } restarts;
    struct {
        int patience;
        enum plateau_metric { PLATEAU_VAL, PLATEAU_TRAIN_LOSS } metric;
        double decay_factor, force_at;
    } plateau;
};

struct schedule_list {
    const struct schedule_spec *items;
    int count;
};

enum mix_type { MIX_NONE, MIX_MIXUP, MIX_CUTMIX, MIX_FMIX, MIX_COUNT };

struct mix_spec {
    enum mix_type type;
    double alpha, prob, decay_power;
};

/* A setting that holds in some epochs. With both ends open, it holds in all. */
struct epoch_range {
    bool enabled;
    int first, last;
    bool inside;
};

struct mutual_spec {
    struct epoch_range freeze_aux, off;
};
