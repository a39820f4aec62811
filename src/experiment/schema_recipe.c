/* The schema of recipe.h. */
#include "experiment/schema_rows.h"

/* clang-format off */

static const char *const form_names[] = {"cosine", "arc", NULL};
static const char *const param_names[] = {"lr", "momentum", "weight_decay", NULL};
static const char *const unit_names[] = {"epoch", "step", NULL};
static const char *const anneal_names[] = {"cos", "linear", NULL};
static const char *const plateau_names[] = {"val", "train_loss", NULL};
static const char *const measure_names[] = {"filters", "flops", NULL};

#define IN triplet_spec
static const struct section triplet = {"triplet", FIELDS(
    {"margin", FIELD_NUMBER, AT(margin), "0.3", "By which the nearest negative should lie beyond the farthest positive.", RANGE(0, 1000)},
    {"weight", FIELD_NUMBER, AT(weight), "1", "Multiplies it.", POSITIVE(1000)}),
    .switchable = true};
#undef IN

#define IN loss_spec
#define SOFTMAX_KEYS \
    {"label_smoothing", FIELD_NUMBER, AT(label_smoothing), "0", "The share of the target that is spread over all classes.", \
     RANGE(0, 1), .steerable = true}, \
    {"class_weights", FIELD_NUMBER, LIST_AT(class_weights), "[]", "One a class, as PyTorch takes them. `balanced` makes each class count alike.", \
     POSITIVE(1e6), .most_items = SPEC_MOST_CLASSES, .unset_word = "balanced"}, \
    {"confidence_penalty", FIELD_NUMBER, AT(confidence_penalty), "0", "This times the prediction's entropy is subtracted.", RANGE(0, 100)}
#define COSINE_KEYS(usual_scale) \
    {"scale", FIELD_NUMBER, AT(scale), usual_scale, "Multiplies the cosines. `auto` is sqrt(5) ln(classes - 1), kept within 7 to 30.", \
     POSITIVE(1000), .unset_word = "auto"}, \
    {"margin", FIELD_NUMBER, AT(margin), "0.35", "Used in training only.", RANGE(0, 1.5)}
#define NO_SCALE {"scale", FIELD_NUMBER, AT(scale), OPEN, "This loss has no cosine head, so giving it only draws a warning.", POSITIVE(1000)}
const struct section loss_section = {"loss", FIELDS(
    {"triplet", FIELD_SECTION, AT(triplet), "false", "Adds the batch-hard triplet loss of the classifier's input.", .section = &triplet, IMAGES}),
    .kinds = (const struct kind[LOSS_COUNT + 1]){
    [LOSS_SOFTMAX] = {"softmax", "Cross-entropy.", FIELDS(SOFTMAX_KEYS, NO_SCALE)},
    [LOSS_AM_SOFTMAX] = {"am_softmax", "Cross-entropy on the cosines between features and class weights, with a margin on the target's.", FIELDS(
        SOFTMAX_KEYS, COSINE_KEYS("30"),
        {"form", FIELD_CHOICE, AT(form), "\"cosine\"", "Whether the margin is taken from the cosine or added to the angle.", .choices = form_names})},
    [LOSS_BCE] = {"bce", "Binary cross-entropy, summed over the classes.", FIELDS(NO_SCALE)},
    [LOSS_ASL] = {"asl", "The asymmetric loss, which plays down easy negatives.", FIELDS(
        {"gamma_pos", FIELD_NUMBER, AT(gamma_pos), "0", "The focusing power of positives.", RANGE(0, 20)},
        {"gamma_neg", FIELD_NUMBER, AT(gamma_neg), "4", "That of negatives.", RANGE(0, 20)},
        {"shift", FIELD_NUMBER, AT(shift), "0.05", "A negative less likely than this costs nothing.", FRACTION},
        NO_SCALE)},
    [LOSS_AM_BINARY] = {"am_binary", "Binary cross-entropy on cosines, with a margin on both sides.", FIELDS(
        COSINE_KEYS("\"auto\""),
        {"k", FIELD_NUMBER, AT(k), "0.7", "The weight of positives; negatives get the rest.", RANGE(0, 1)})},
}};
#undef IN

#define IN group_spec
static const struct section group = {"group", FIELDS(
    {"match", FIELD_STRING, AT(match), REQUIRED, "A layer or tensor, with all inside it. `*`, `?` and `[]` work as in a shell."},
    {"lr_mult", FIELD_NUMBER, AT(lr_mult), "1", "Multiplies the rate.", RANGE(0, 1e6)},
    {"weight_decay", FIELD_NUMBER, AT(weight_decay), OPEN, "Left open, it is the optimizer's.", RANGE(0, LARGEST_NUMBER)})};
#undef IN

#define IN sam_spec
static const struct section sam = {"sam", FIELDS(
    {"rho", FIELD_NUMBER, AT(rho), "0.05", "How far uphill the second gradient is taken.", POSITIVE(100)},
    {"adaptive", FIELD_FLAG, AT(adaptive), "false", "Measures that relative to each weight's size."}),
    .switchable = true};
#undef IN

#define IN optimizer_spec
#define RATES(default_lr, default_momentum, momentum_help, default_decay, decay_help) \
    {"lr", FIELD_NUMBER, AT(lr), default_lr, "The base rate, which the schedule multiplies.", \
     RANGE(0, LARGEST_NUMBER), .steerable = true}, \
    {"momentum", FIELD_NUMBER, AT(momentum), default_momentum, momentum_help, FRACTION, .steerable = true}, \
    {"weight_decay", FIELD_NUMBER, AT(weight_decay), default_decay, decay_help, RANGE(0, LARGEST_NUMBER), .steerable = true}
#define CARRIES_ON "The share of the last update that carries on."
#define L2 "An L2 penalty."
#define DECOUPLED "Decoupled decay."
#define SECOND_MOMENT(key, fallback) \
    {key, FIELD_NUMBER, AT(beta2), fallback, "The decay of the mean squared gradient.", FRACTION}, \
    {"eps", FIELD_NUMBER, AT(eps), "1e-8", "Added to the denominator.", RANGE(1e-30, 1)}
#define NESTEROV(fallback) {"nesterov", FIELD_FLAG, AT(nesterov), fallback, "Uses Nesterov's momentum."}
#define AMSGRAD {"amsgrad", FIELD_FLAG, AT(amsgrad), "false", "Divides by the largest mean square so far."}
const struct section optimizer_section = {"optimizer", FIELDS(
    {"clip_norm", FIELD_NUMBER, AT(clip_norm), OPEN, "A longer gradient is scaled down to this L2 norm.", POSITIVE(LARGEST_NUMBER)},
    {"no_decay_1d", FIELD_FLAG, AT(no_decay_1d), "false", "Spares biases, norms' parameters, and a ViT's positions and tokens the decay."},
    {"layer_decay", FIELD_NUMBER, AT(layer_decay), OPEN, "Each block learns at this times the rate of the one after it, as in timm. The classifier has the whole rate.", POSITIVE(1)},
    {"groups", FIELD_SECTION, LIST_AT(groups), "[]", "Parameters with rates of their own. The first that matches counts.",
     .section = &group, .most_items = SPEC_MOST_GROUPS},
    {"sam", FIELD_SECTION, AT(sam), "false", "Sharpness-aware minimisation, at two passes a step.", .section = &sam}),
    .kinds = (const struct kind[OPTIMIZER_COUNT + 1]){
    [OPTIMIZER_SGD] = {"sgd", "PyTorch's SGD.", FIELDS(RATES("0.1", "0", CARRIES_ON, "0", L2), NESTEROV("false"))},
    [OPTIMIZER_ADAM] = {"adam", "PyTorch's Adam.", FIELDS(
        RATES("0.001", "0.9", "Adam's beta1.", "0", L2), SECOND_MOMENT("beta2", "0.999"), AMSGRAD)},
    [OPTIMIZER_ADAMW] = {"adamw", "PyTorch's AdamW.", FIELDS(
        RATES("0.001", "0.9", "Adam's beta1.", "0.01", DECOUPLED), SECOND_MOMENT("beta2", "0.999"), AMSGRAD)},
    [OPTIMIZER_RMSPROP] = {"rmsprop", "PyTorch's RMSprop.", FIELDS(
        RATES("0.01", "0", CARRIES_ON, "0", L2), SECOND_MOMENT("alpha", "0.99"))},
    [OPTIMIZER_RADAM] = {"radam", "PyTorch's RAdam.", FIELDS(
        RATES("0.001", "0.9", "Adam's beta1.", "0", L2), SECOND_MOMENT("beta2", "0.999"))},
    [OPTIMIZER_MUON] = {"muon", "PyTorch's Muon with `match_rms_adamw` for matrices and filters, and AdamW at the same rate for the rest.", FIELDS(
        RATES("0.001", "0.95", "Of the matrices, and AdamW's beta1.", "0.1", DECOUPLED), NESTEROV("true"), SECOND_MOMENT("beta2", "0.999"))},
}};
#undef IN

#define IN schedule_spec
#define LENGTH POSITIVE(1e9)
#define GAMMA(fallback, help) {"gamma", FIELD_NUMBER, AT(gamma), fallback, help, POSITIVE(1)}
static const struct field final_fields[] = {
    {"final", FIELD_NUMBER, AT(final), "0", "The factor at the end.", RANGE(0, 1e6)},
    {NULL},
};

const struct section schedule_section = {"schedule", FIELDS(
    {"param", FIELD_CHOICE, AT(param), "\"lr\"", "What the factor multiplies.", .choices = param_names},
    {"begin", FIELD_NUMBER, AT(begin), "0", "How much is done when it starts. Before that the factor is 1.", RANGE(0, 1e9)},
    {"end", FIELD_NUMBER, AT(end), OPEN, "How much is done when it stops moving. Left open, it is the run's end.", LENGTH},
    {"unit", FIELD_CHOICE, AT(unit), "\"epoch\"", "What `begin`, `end` and other lengths count.", .choices = unit_names},
    {"update", FIELD_CHOICE, AT(update), "\"step\"", "How often the factor moves.", .choices = unit_names}),
    .kind_is_required = true, .kinds = (const struct kind[SCHEDULE_COUNT + 1]){
    [SCHEDULE_QUADRATIC_WARMUP] = {"quadratic_warmup", "((k + 1) / T)^2 at move k of T, then 1. It needs an `end`."},
    [SCHEDULE_LINEAR_WARMUP] = {"linear_warmup", "From `start` to 1 in a straight line.", FIELDS(
        {"start", FIELD_NUMBER, AT(start), "0.1", "The first factor.", RANGE(0, 1)})},
    [SCHEDULE_LINEAR] = {"linear", "From 1 to `final` in a straight line.", final_fields},
    [SCHEDULE_COSINE] = {"cosine", "From 1 to `final` along half a cosine.", final_fields},
    [SCHEDULE_STEP] = {"step", "Falls at even intervals.", FIELDS(
        {"every", FIELD_NUMBER, AT(every), REQUIRED, "The interval.", LENGTH},
        GAMMA("0.1", "What each fall multiplies by."))},
    [SCHEDULE_MULTI_STEP] = {"multi_step", "Falls at given points.", FIELDS(
        {"milestones", FIELD_NUMBER, LIST_AT(milestones), REQUIRED, "Counted from `begin`.", LENGTH, .most_items = 100},
        GAMMA("0.1", "What each fall multiplies by."))},
    [SCHEDULE_ONE_CYCLE] = {"one_cycle", "PyTorch's OneCycleLR, with the base as its peak.", FIELDS(
        {"pct_start", FIELD_NUMBER, AT(cycle.pct_start), "0.3", "The share of the window that rises.", RANGE(0, 1)},
        {"div", FIELD_NUMBER, AT(cycle.div), "25", "The peak over the first value.", RANGE(1, 1e12)},
        {"final_div", FIELD_NUMBER, AT(cycle.final_div), "1e4", "The first value over the last.", RANGE(1e-6, 1e12)},
        {"anneal", FIELD_CHOICE, AT(cycle.anneal), "\"cos\"", "The shape of the rise and the fall.", .choices = anneal_names},
        {"cycle_momentum", FIELD_FLAG, AT(cycle.cycle_momentum), "false", "Replaces the momentum by 0.95, 0.85 at the peak, and 0.95."})},
    [SCHEDULE_COSINE_RESTARTS] = {"cosine_restarts", "Cycles, each a straight rise and then half a cosine down.", FIELDS(
        {"cycle", FIELD_NUMBER, AT(restarts.cycle), REQUIRED, "The first one's length, rise included.", LENGTH},
        {"warmup", FIELD_NUMBER, AT(restarts.warmup), "0", "The rise's length.", RANGE(0, 1e9)},
        {"floor", FIELD_NUMBER, AT(restarts.floor), "0", "The factor at both ends of a cycle.", RANGE(0, 1)},
        GAMMA("1", "Each peak over the one before."),
        {"mult", FIELD_NUMBER, AT(restarts.mult), "1", "Each fall's length over the one before.", RANGE(1, 100)})},
    [SCHEDULE_PLATEAU] = {"plateau", "Falls when evaluations stop bringing a clear gain, which for `train_loss` is a relative one of 2e-4. A schedule may have one.", FIELDS(
        GAMMA("0.1", "What each fall multiplies by."),
        {"patience", FIELD_INTEGER, AT(plateau.patience), "5", "It falls after more than this many without a gain.", RANGE(0, MOST_EPOCHS)},
        {"metric", FIELD_CHOICE, AT(plateau.metric), "\"val\"", "`eval.metric`, or the main model's mean loss over the epoch.", .choices = plateau_names},
        {"decay_factor", FIELD_NUMBER, AT(plateau.decay_factor), "1000", "The factor never falls below 1 over this.", RANGE(1, 1e12)},
        {"force_at", FIELD_NUMBER, AT(plateau.force_at), OPEN, "If it has not fallen by this share of the run, it falls once.", POSITIVE(1)})},
}};
#undef IN

#define IN mix_spec
#define MIX_KEYS \
    {"alpha", FIELD_NUMBER, AT(alpha), "1", "An image's own share, lambda, is drawn from Beta(alpha, alpha).", RANGE(0.01, 1000)}, \
    {"prob", FIELD_NUMBER, AT(prob), "1", "The probability that a batch is mixed.", RANGE(0, 1), .steerable = true}
const struct section mix_section = {"mix", .kinds = (const struct kind[MIX_COUNT + 1]){
    [MIX_NONE] = {"none", "No mixing."},
    [MIX_MIXUP] = {"mixup", "Blends each image with another.", FIELDS(MIX_KEYS)},
    [MIX_CUTMIX] = {"cutmix", "Pastes in a box from another.", FIELDS(MIX_KEYS)},
    [MIX_FMIX] = {"fmix", "Pastes in a smooth random shape from another.", FIELDS(MIX_KEYS,
        {"decay_power", FIELD_NUMBER, AT(decay_power), "3", "The higher, the smoother the shape.", RANGE(0, 10)})},
}};
#undef IN

#define IN epoch_range
static const struct section epochs = {"epochs", FIELDS(
    {"first", FIELD_INTEGER, AT(first), OPEN, "The range's first epoch, counted from 1.", RANGE(1, MOST_EPOCHS)},
    {"last", FIELD_INTEGER, AT(last), OPEN, "Its last.", RANGE(1, MOST_EPOCHS)},
    {"inside", FIELD_FLAG, AT(inside), "true", "The setting within the range. Outside, it is the opposite."}),
    .switchable = true};
#undef IN

#define IN mutual_spec
const struct section mutual_section = {"mutual", FIELDS(
    {"freeze_aux", FIELD_SECTION, AT(freeze_aux), "false", "The peers do not learn, and so are teachers.", .section = &epochs},
    {"off", FIELD_SECTION, AT(off), "false", "Each model learns from the labels alone.", .section = &epochs})};
#undef IN

#define IN compression_spec
#define GRADUAL_KEYS \
    {"target", FIELD_NUMBER, AT(target), "0.5", "The share that is gone at `end`.", POSITIVE(1), .below_max = true}, \
    {"initial", FIELD_NUMBER, AT(initial), "0", "The share that goes at `begin`.", FRACTION}, \
    {"end", FIELD_NUMBER, AT(end), OPEN, "The epochs done when its masks freeze. Left open, it is halfway from `begin` to `train.epochs`.", RANGE(0, MOST_EPOCHS)}, \
    {"power", FIELD_NUMBER, AT(power), "3", "The higher, the more of it goes early.", POSITIVE(100)}, \
    {"every", FIELD_INTEGER, AT(every), "25", "Steps between new masks, which each epoch's end also brings.", RANGE(1, 1e9)}, \
    {"exclude", FIELD_STRING, LIST_AT(exclude), "[]", "Layers to leave alone, matched as in `optimizer.groups`.", .most_items = 1000}
const struct section compression_section = {"compression", FIELDS(
    {"begin", FIELD_NUMBER, AT(begin), "0", "The epochs done when it starts.", RANGE(0, MOST_EPOCHS)}),
    .kind_is_required = true, .kinds = (const struct kind[COMPRESSION_COUNT + 1]){
    [COMPRESSION_QUANTIZATION] = {"quantization", "Rounds weights and activations to eight bits.", FIELDS(
        {"calibration", FIELD_INTEGER, AT(calibration), "2048", "The training images that set the activations' first ranges.", RANGE(1, 1e9)})},
    [COMPRESSION_SPARSITY] = {"sparsity", "Makes the smallest weights zero.", FIELDS(GRADUAL_KEYS)},
    [COMPRESSION_PRUNING] = {"pruning", "Removes whole filters.", FIELDS(GRADUAL_KEYS,
        {"of", FIELD_CHOICE, AT(of), "\"filters\"", "What `target` and `initial` are shares of.", .choices = measure_names})},
}};
#undef IN

/* clang-format on */

const char *schema_compression_name(enum compression_type type)
{
    return compression_section.kinds[type].name;
}

const char *schema_optimizer_name(enum optimizer_type type)
{
    return optimizer_section.kinds[type].name;
}

const char *schema_loss_name(enum loss_type type)
{
    return loss_section.kinds[type].name;
}

const char *schema_mix_name(enum mix_type type)
{
    return mix_section.kinds[type].name;
}
