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
    {"margin", FIELD_NUMBER, AT(margin), "0.3", "The nearest negative should be this much farther away than the farthest positive.", RANGE(0, 1000)},
    {"weight", FIELD_NUMBER, AT(weight), "1", "The weight of the triplet loss in the total loss.", POSITIVE(1000)}),
    .switchable = true};
#undef IN

#define IN loss_spec
#define SOFTMAX_KEYS \
    {"label_smoothing", FIELD_NUMBER, AT(label_smoothing), "0", "Label smoothing: the fraction of the target probability that is spread over all classes.", \
     RANGE(0, 1), .steerable = true}, \
    {"class_weights", FIELD_NUMBER, LIST_AT(class_weights), "[]", "One loss weight for each class, like `weight` in PyTorch's cross-entropy. `balanced` makes every class count equally.", \
     POSITIVE(1e6), .most_items = SPEC_MOST_CLASSES, .unset_word = "balanced"}, \
    {"confidence_penalty", FIELD_NUMBER, AT(confidence_penalty), "0", "Penalises overconfidence: the prediction's entropy, times this, is subtracted from the loss.", RANGE(0, 100)}
#define COSINE_KEYS(usual_scale) \
    {"scale", FIELD_NUMBER, AT(scale), usual_scale, "The logits are the cosines times this. `auto` is sqrt(5) ln(classes - 1), kept within 7 to 30.", \
     POSITIVE(1000), .unset_word = "auto"}, \
    {"margin", FIELD_NUMBER, AT(margin), "0.35", "The margin on the cosines, which is applied only in training.", RANGE(0, 1.5)}
#define NO_SCALE {"scale", FIELD_NUMBER, AT(scale), OPEN, "Ignored, with a warning, because this loss has no cosine classifier.", POSITIVE(1000)}
const struct section loss_section = {"loss", FIELDS(
    {"triplet", FIELD_SECTION, AT(triplet), "false", "Adds a batch-hard triplet loss on the features that go into the classifier.", .section = &triplet, IMAGES}),
    .kinds = (const struct kind[LOSS_COUNT + 1]){
    [LOSS_SOFTMAX] = {"softmax", "Cross-entropy.", FIELDS(SOFTMAX_KEYS, NO_SCALE)},
    [LOSS_AM_SOFTMAX] = {"am_softmax", "AM-Softmax (CosFace) or ArcFace: cross-entropy on the cosines between features and class weights, with a margin for the true class.", FIELDS(
        SOFTMAX_KEYS, COSINE_KEYS("30"),
        {"form", FIELD_CHOICE, AT(form), "\"cosine\"", "`cosine` subtracts the margin from the cosine (CosFace), and `arc` adds it to the angle (ArcFace).", .choices = form_names})},
    [LOSS_BCE] = {"bce", "Binary cross-entropy, summed over the classes.", FIELDS(NO_SCALE)},
    [LOSS_ASL] = {"asl", "The asymmetric loss for multi-label data, which gives easy negatives less weight.", FIELDS(
        {"gamma_pos", FIELD_NUMBER, AT(gamma_pos), "0", "The focal exponent for positive labels.", RANGE(0, 20)},
        {"gamma_neg", FIELD_NUMBER, AT(gamma_neg), "4", "The focal exponent for negative labels.", RANGE(0, 20)},
        {"shift", FIELD_NUMBER, AT(shift), "0.05", "A negative label whose predicted probability is below this adds no loss.", FRACTION},
        NO_SCALE)},
    [LOSS_AM_BINARY] = {"am_binary", "Binary cross-entropy on cosines, with a margin on both sides.", FIELDS(
        COSINE_KEYS("\"auto\""),
        {"k", FIELD_NUMBER, AT(k), "0.7", "The weight of positive labels. Negative labels have the weight 1 - k.", RANGE(0, 1)})},
}};
#undef IN

#define IN group_spec
static const struct section group = {"group", FIELDS(
    {"match", FIELD_STRING, AT(match), REQUIRED, "The name of a layer or parameter. It includes sublayers, and may use the shell wildcards `*`, `?` and `[]`."},
    {"lr_mult", FIELD_NUMBER, AT(lr_mult), "1", "Multiplies the learning rate of these parameters.", RANGE(0, 1e6)},
    {"weight_decay", FIELD_NUMBER, AT(weight_decay), OPEN, "The weight decay of these parameters. The default is the optimizer's.", RANGE(0, LARGEST_NUMBER)})};
#undef IN

#define IN sam_spec
static const struct section sam = {"sam", FIELDS(
    {"rho", FIELD_NUMBER, AT(rho), "0.05", "The size of the weight perturbation at which the second gradient is computed.", POSITIVE(100)},
    {"adaptive", FIELD_FLAG, AT(adaptive), "false", "Adaptive SAM: scales the perturbation by the magnitude of each weight."}),
    .switchable = true};
#undef IN

#define IN optimizer_spec
#define RATES(default_lr, default_momentum, momentum_help, default_decay, decay_help) \
    {"lr", FIELD_NUMBER, AT(lr), default_lr, "The base learning rate, which the schedule multiplies.", \
     RANGE(0, LARGEST_NUMBER), .steerable = true}, \
    {"momentum", FIELD_NUMBER, AT(momentum), default_momentum, momentum_help, FRACTION, .steerable = true}, \
    {"weight_decay", FIELD_NUMBER, AT(weight_decay), default_decay, decay_help, RANGE(0, LARGEST_NUMBER), .steerable = true}
#define CARRIES_ON "The momentum factor."
#define L2 "Weight decay, applied as an L2 penalty."
#define DECOUPLED "Weight decay, decoupled from the gradient as in AdamW."
#define SECOND_MOMENT(key, fallback) \
    {key, FIELD_NUMBER, AT(beta2), fallback, "The decay of the moving average of squared gradients.", FRACTION}, \
    {"eps", FIELD_NUMBER, AT(eps), "1e-8", "Added to the denominator for numerical stability.", RANGE(1e-30, 1)}
#define NESTEROV(fallback) {"nesterov", FIELD_FLAG, AT(nesterov), fallback, "Uses Nesterov's momentum."}
#define AMSGRAD {"amsgrad", FIELD_FLAG, AT(amsgrad), "false", "Uses AMSGrad, which divides by the largest average of squared gradients so far."}
const struct section optimizer_section = {"optimizer", FIELDS(
    {"clip_norm", FIELD_NUMBER, AT(clip_norm), OPEN, "Gradient clipping: the maximum L2 norm of the gradient, over all parameters.", POSITIVE(LARGEST_NUMBER)},
    {"no_decay_1d", FIELD_FLAG, AT(no_decay_1d), "false", "Turns off weight decay for biases, normalisation parameters, and a ViT's position embeddings and tokens."},
    {"layer_decay", FIELD_NUMBER, AT(layer_decay), OPEN, "Layer-wise learning rate decay, as in timm: each block's learning rate is this times that of the next block. The classifier has the full learning rate.", POSITIVE(1)},
    {"groups", FIELD_SECTION, LIST_AT(groups), "[]", "Parameter groups with their own learning rate or weight decay. A parameter belongs to the first group that matches it.",
     .section = &group, .most_items = SPEC_MOST_GROUPS},
    {"sam", FIELD_SECTION, AT(sam), "false", "Sharpness-aware minimisation (SAM), which takes two forward and backward passes for each step.", .section = &sam}),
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
    [OPTIMIZER_MUON] = {"muon", "PyTorch's Muon with `match_rms_adamw` for matrices and filters, and AdamW at the same learning rate for the other parameters.", FIELDS(
        RATES("0.001", "0.95", "Muon's momentum, which is also AdamW's beta1.", "0.1", DECOUPLED), NESTEROV("true"), SECOND_MOMENT("beta2", "0.999"))},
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
    {"param", FIELD_CHOICE, AT(param), "\"lr\"", "The optimizer setting that this entry's factor multiplies.", .choices = param_names},
    {"begin", FIELD_NUMBER, AT(begin), "0", "The number of epochs (or steps) after which this entry starts. Before that its factor is 1.", RANGE(0, 1e9)},
    {"end", FIELD_NUMBER, AT(end), OPEN, "The number of epochs (or steps) after which the factor stops changing. The default is the end of the run.", LENGTH},
    {"unit", FIELD_CHOICE, AT(unit), "\"epoch\"", "Whether `begin`, `end` and other lengths are in epochs or in steps.", .choices = unit_names},
    {"update", FIELD_CHOICE, AT(update), "\"step\"", "Whether the factor is updated at every step or once per epoch.", .choices = unit_names}),
    .kind_is_required = true, .kinds = (const struct kind[SCHEDULE_COUNT + 1]){
    [SCHEDULE_QUADRATIC_WARMUP] = {"quadratic_warmup", "A warm-up whose factor is ((k + 1) / T)^2 at update k of T, and then 1. It needs an `end`."},
    [SCHEDULE_LINEAR_WARMUP] = {"linear_warmup", "A linear warm-up of the factor from `start` to 1.", FIELDS(
        {"start", FIELD_NUMBER, AT(start), "0.1", "The factor at the start of the warm-up.", RANGE(0, 1)})},
    [SCHEDULE_LINEAR] = {"linear", "A linear decay of the factor from 1 to `final`.", final_fields},
    [SCHEDULE_COSINE] = {"cosine", "Cosine annealing of the factor from 1 to `final`.", final_fields},
    [SCHEDULE_STEP] = {"step", "Multiplies the factor by `gamma` at regular intervals, like PyTorch's StepLR.", FIELDS(
        {"every", FIELD_NUMBER, AT(every), REQUIRED, "The number of epochs (or steps) between reductions.", LENGTH},
        GAMMA("0.1", "Each reduction multiplies the factor by this."))},
    [SCHEDULE_MULTI_STEP] = {"multi_step", "Multiplies the factor by `gamma` at each milestone, like PyTorch's MultiStepLR.", FIELDS(
        {"milestones", FIELD_NUMBER, LIST_AT(milestones), REQUIRED, "The epochs (or steps) at which the factor is reduced, counted from `begin`.", LENGTH, .most_items = 100},
        GAMMA("0.1", "Each reduction multiplies the factor by this."))},
    [SCHEDULE_ONE_CYCLE] = {"one_cycle", "PyTorch's OneCycleLR, with the base learning rate as `max_lr`.", FIELDS(
        {"pct_start", FIELD_NUMBER, AT(cycle.pct_start), "0.3", "The fraction of the cycle that is spent increasing the learning rate.", RANGE(0, 1)},
        {"div", FIELD_NUMBER, AT(cycle.div), "25", "The initial learning rate is the peak divided by this (`div_factor` in PyTorch).", RANGE(1, 1e12)},
        {"final_div", FIELD_NUMBER, AT(cycle.final_div), "1e4", "The final learning rate is the initial one divided by this (`final_div_factor` in PyTorch).", RANGE(1e-6, 1e12)},
        {"anneal", FIELD_CHOICE, AT(cycle.anneal), "\"cos\"", "Whether the increase and the decrease are cosine or linear.", .choices = anneal_names},
        {"cycle_momentum", FIELD_FLAG, AT(cycle.cycle_momentum), "false", "Overrides the momentum, which goes from 0.95 to 0.85 at the peak learning rate, and back to 0.95."})},
    [SCHEDULE_COSINE_RESTARTS] = {"cosine_restarts", "Cosine annealing with warm restarts. Each cycle is a linear warm-up followed by a cosine decay.", FIELDS(
        {"cycle", FIELD_NUMBER, AT(restarts.cycle), REQUIRED, "The length of the first cycle, including its warm-up.", LENGTH},
        {"warmup", FIELD_NUMBER, AT(restarts.warmup), "0", "The length of each cycle's warm-up.", RANGE(0, 1e9)},
        {"floor", FIELD_NUMBER, AT(restarts.floor), "0", "The factor at both ends of a cycle.", RANGE(0, 1)},
        GAMMA("1", "Each cycle's peak is the previous peak times this."),
        {"mult", FIELD_NUMBER, AT(restarts.mult), "1", "Each cosine decay is this many times as long as the previous one.", RANGE(1, 100)})},
    [SCHEDULE_PLATEAU] = {"plateau", "Reduces the factor when the metric stops clearly improving, like PyTorch's ReduceLROnPlateau. For `train_loss`, the relative threshold is 2e-4. A schedule may have only one plateau entry.", FIELDS(
        GAMMA("0.1", "Each reduction multiplies the factor by this."),
        {"patience", FIELD_INTEGER, AT(plateau.patience), "5", "The factor is reduced after more than this many evaluations without improvement.", RANGE(0, MOST_EPOCHS)},
        {"metric", FIELD_CHOICE, AT(plateau.metric), "\"val\"", "What to monitor: `val` is `eval.metric` on the validation set, and `train_loss` is the main model's mean training loss over the epoch.", .choices = plateau_names},
        {"decay_factor", FIELD_NUMBER, AT(plateau.decay_factor), "1000", "The factor is never reduced below 1 divided by this.", RANGE(1, 1e12)},
        {"force_at", FIELD_NUMBER, AT(plateau.force_at), OPEN, "Forces one reduction at this fraction of the run, if there has been none yet.", POSITIVE(1)})},
}};
#undef IN

#define IN mix_spec
#define MIX_KEYS \
    {"alpha", FIELD_NUMBER, AT(alpha), "1", "The mixing weight, lambda, is drawn from Beta(alpha, alpha).", RANGE(0.01, 1000)}, \
    {"prob", FIELD_NUMBER, AT(prob), "1", "The probability that a batch is mixed.", RANGE(0, 1), .steerable = true}
const struct section mix_section = {"mix", .kinds = (const struct kind[MIX_COUNT + 1]){
    [MIX_NONE] = {"none", "No mixing."},
    [MIX_MIXUP] = {"mixup", "Mixup: blends each image with another.", FIELDS(MIX_KEYS)},
    [MIX_CUTMIX] = {"cutmix", "CutMix: pastes a rectangle from another image into each image.", FIELDS(MIX_KEYS)},
    [MIX_FMIX] = {"fmix", "FMix: pastes a smooth random shape from another image into each image.", FIELDS(MIX_KEYS,
        {"decay_power", FIELD_NUMBER, AT(decay_power), "3", "Higher values give smoother shapes.", RANGE(0, 10)})},
}};
#undef IN

#define IN epoch_range
static const struct section epochs = {"epochs", FIELDS(
    {"first", FIELD_INTEGER, AT(first), OPEN, "The range's first epoch, counted from 1.", RANGE(1, MOST_EPOCHS)},
    {"last", FIELD_INTEGER, AT(last), OPEN, "The range's last epoch.", RANGE(1, MOST_EPOCHS)},
    {"inside", FIELD_FLAG, AT(inside), "true", "With true, the setting is on within the range and off outside it. With false, it is the reverse."}),
    .switchable = true};
#undef IN

#define IN mutual_spec
const struct section mutual_section = {"mutual", FIELDS(
    {"freeze_aux", FIELD_SECTION, AT(freeze_aux), "false", "Freezes the auxiliary models, so that they act as teachers for knowledge distillation. Give true, or a range of epochs.", .section = &epochs},
    {"off", FIELD_SECTION, AT(off), "false", "Turns mutual learning off, so that each model learns only from the labels. Give true, or a range of epochs.", .section = &epochs})};
#undef IN

#define IN compression_spec
#define GRADUAL_KEYS \
    {"target", FIELD_NUMBER, AT(target), "0.5", "The fraction that has been removed by `end`.", POSITIVE(1), .below_max = true}, \
    {"initial", FIELD_NUMBER, AT(initial), "0", "The fraction that is removed immediately at `begin`.", FRACTION}, \
    {"end", FIELD_NUMBER, AT(end), OPEN, "The number of epochs after which the masks stop changing. The default is halfway between `begin` and `train.epochs`.", RANGE(0, MOST_EPOCHS)}, \
    {"power", FIELD_NUMBER, AT(power), "3", "The exponent of the polynomial schedule. Higher values remove more early on.", POSITIVE(100)}, \
    {"every", FIELD_INTEGER, AT(every), "25", "The number of steps between mask updates. Masks are also updated at the end of each epoch.", RANGE(1, 1e9)}, \
    {"exclude", FIELD_STRING, LIST_AT(exclude), "[]", "Layers that are not compressed, matched as in `optimizer.groups`.", .most_items = 1000}
const struct section compression_section = {"compression", FIELDS(
    {"begin", FIELD_NUMBER, AT(begin), "0", "The number of epochs after which compression starts.", RANGE(0, MOST_EPOCHS)}),
    .kind_is_required = true, .kinds = (const struct kind[COMPRESSION_COUNT + 1]){
    [COMPRESSION_QUANTIZATION] = {"quantization", "Quantisation-aware training, with 8-bit weights and activations.", FIELDS(
        {"calibration", FIELD_INTEGER, AT(calibration), "2048", "The number of training images that are used to calibrate the initial ranges of the activations.", RANGE(1, 1e9)})},
    [COMPRESSION_SPARSITY] = {"sparsity", "Magnitude sparsity: sets the smallest weights to zero.", FIELDS(GRADUAL_KEYS)},
    [COMPRESSION_PRUNING] = {"pruning", "Structured pruning: removes whole filters.", FIELDS(GRADUAL_KEYS,
        {"of", FIELD_CHOICE, AT(of), "\"filters\"", "Whether `target` and `initial` are fractions of the filters or of the FLOPs.", .choices = measure_names})},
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
