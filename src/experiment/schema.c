#include "experiment/schema_rows.h"
#include "metrics/metric.h"

/* clang-format off */

static const char *const pool_names[] = {"mean", "max", NULL};
static const char *const distance_names[] = {"cosine", "euclidean", NULL};
static const char *const protocol_names[] = {"market1501", "cuhk03", NULL};
const char *const study_search_names[] = {"grid", "random", "tpe", NULL};
static const char *const prune_names[] = {"none", "asha", NULL};
const char *const precision_names[] = {"auto", "f32", "bf16", "f16", "tf32", NULL};

#define IN learner_spec
static const struct section peer = {"peer", FIELDS(
    {"model", FIELD_SECTION, AT(model), OPEN, "The auxiliary model. Each of these four sections is copied from the main model if it is not set.", .section = &model_section},
    {"loss", FIELD_SECTION, AT(loss), OPEN, "The auxiliary model's loss.", .section = &loss_section},
    {"optimizer", FIELD_SECTION, AT(optimizer), OPEN, "The auxiliary model's optimizer.", .section = &optimizer_section},
    {"schedule", FIELD_SECTION, LIST_AT(schedule), OPEN, "The auxiliary model's learning rate schedule.", .section = &schedule_section, .most_items = 64})};
#undef IN

#define IN ema_spec
static const struct section ema = {"ema", FIELDS(
    {"decay", FIELD_NUMBER, AT(decay), "0.999", "The decay of the moving average: each update keeps this fraction of the old average.", RANGE(0, 1), .steerable = true},
    {"warmup", FIELD_FLAG, AT(warmup), "true", "Limits the decay to (1 + n) / (10 + n) at update n, so that the average follows the weights closely at first."}),
    .switchable = true};
#undef IN

#define IN early_stop_spec
static const struct section early_stop = {"early_stop", FIELDS(
    {"patience", FIELD_INTEGER, AT(patience), "10", "Training stops after this many validations in a row without a clear improvement.", RANGE(1, MOST_EPOCHS)}),
    .switchable = true};
#undef IN

#define IN train_spec
static const struct section train = {"train", FIELDS(
    {"epochs", FIELD_INTEGER, AT(epochs), "10", "The number of epochs to train for. The last, incomplete batch of an epoch is dropped.",
     RANGE(1, MOST_EPOCHS), .steerable = true},
    {"steps_per_epoch", FIELD_INTEGER, AT(steps_per_epoch), OPEN, "Ends an epoch after at most this many steps. The next epoch continues with the images that were not reached.",
     RANGE(1, INT32_MAX), .is_omissible = true, IMAGES},
    {"batch_size", FIELD_INTEGER, AT(batch_size), "128", "The batch size: the number of images for each optimizer step. A smaller training set is used as one batch. For text, it is the number of parallel streams that the text is cut into.", RANGE(1, 65536)},
    {"accumulate", FIELD_INTEGER, AT(accumulate), "1", "Gradient accumulation: splits each batch into this many parts, to save memory. The batch size stays the same.", RANGE(1, SPEC_MOST_PARTS)},
    {"fixbase_epochs", FIELD_INTEGER, AT(fixbase_epochs), "0", "For this many epochs at the start, all layers are frozen except `open_layers`.", RANGE(0, MOST_EPOCHS)},
    {"open_layers", FIELD_STRING, LIST_AT(open_layers), "[]", "The layers that are trained during `fixbase_epochs`. A name includes its sublayers, and may use the shell wildcards `*`, `?` and `[]`.", .most_items = 100},
    {"carry_state", FIELD_FLAG, AT(carry_state), OPEN, "A recurrent layer starts each training batch with the hidden state from the previous batch, instead of zeros. By default it is true if the model has such a layer.", TEXT},
    {"early_stop", FIELD_SECTION, AT(early_stop), "false", "Early stopping: ends the run when the validation score stops improving.", .section = &early_stop})};
#undef IN

#define IN eval_spec
static const struct section eval = {"eval", FIELDS(
    {"every_epochs", FIELD_INTEGER, AT(every_epochs), "1", "Validates every this many epochs. With 0, it validates only after the last epoch.", RANGE(0, MOST_EPOCHS)},
    {"start_epoch", FIELD_INTEGER, AT(start_epoch), "0", "Skips validation until this many epochs are finished. The last epoch is always validated.", RANGE(0, MOST_EPOCHS)},
    {"topk", FIELD_INTEGER, LIST_AT(topk), "[1, 5]", "The values of k for which top-k accuracy is reported.", RANGE(1, SPEC_MOST_CLASSES), .most_items = ACCUMULATOR_MOST_KS},
    {"metric", FIELD_CHOICE, AT(metric), OPEN, "The validation metric that is used to choose the best model, detect plateaus, stop early and rank trials. Lower is better for `loss` and `perplexity`. The default is `top1`, or `map` for multi-label data and re-identification, or `loss` for text.", .choice = metric_choice},
    {"show_test", FIELD_FLAG, AT(show_test), "false", "Also evaluates and charts the test set at each validation. The test score is never used to choose a model."})};
#undef IN

#define IN rerank_spec
static const struct section rerank = {"rerank", FIELDS(
    {"k1", FIELD_INTEGER, AT(k1), "20", "The number of nearest neighbours that are searched for reciprocal neighbours.", RANGE(1, SPEC_MOST_NEIGHBOURS)},
    {"k2", FIELD_INTEGER, AT(k2), "6", "The number of nearest neighbours whose weights are averaged (local query expansion).", RANGE(1, SPEC_MOST_NEIGHBOURS)},
    {"lambda", FIELD_NUMBER, AT(lambda), "0.3", "The weight of the original distance in the final distance.", RANGE(0, 1)}),
    .switchable = true};
#undef IN

#define IN reid_spec
static const struct section reid = {"reid", FIELDS(
    {"instances", FIELD_INTEGER, AT(instances), "4", "The number of images of each identity in a batch.", RANGE(1, 1024)},
    {"frames", FIELD_INTEGER, AT(frames), "8", "The number of frames that are used from each tracklet, evenly spaced.", RANGE(1, 100000)},
    {"pool", FIELD_CHOICE, AT(pool), "\"mean\"", "How the features of a tracklet's frames are pooled into one vector.", .choices = pool_names},
    {"distance", FIELD_CHOICE, AT(distance), "\"cosine\"", "The distance between feature vectors. `euclidean` is the squared distance.", .choices = distance_names},
    {"normalize", FIELD_FLAG, AT(normalize), "false", "L2-normalises the features before distances are computed. `cosine` always does this."},
    {"protocol", FIELD_CHOICE, AT(protocol), "\"market1501\"", "The evaluation protocol. For the CMC curve, `cuhk03` samples one gallery image per identity, and repeats that ten times.", .choices = protocol_names},
    {"ranks", FIELD_INTEGER, LIST_AT(ranks), "[1, 5, 10, 20]", "The ranks at which the CMC (rank-k accuracy) is reported.", RANGE(1, INT_MAX), .most_items = ACCUMULATOR_MOST_KS},
    {"rerank", FIELD_SECTION, AT(rerank), "false", "k-reciprocal re-ranking.", .section = &rerank}),
    .switchable = true};
#undef IN

#define IN checkpoint_spec
static const struct section checkpoint = {"checkpoint", FIELDS(
    {"every_minutes", FIELD_NUMBER, AT(every_minutes), "10", "Also saves a checkpoint during an epoch, every this many minutes. 0 turns this off.", RANGE(0, 1e6)},
    {"every_steps", FIELD_INTEGER, AT(every_steps), "0", "Also saves a checkpoint every this many steps. 0 turns this off.", RANGE(0, INT_MAX)},
    {"keep", FIELD_INTEGER, AT(keep), "3", "The number of recent checkpoints to keep. The best checkpoint and those that you saved by hand are kept as well.",
     RANGE(1, INT_MAX), .unset_word = "all"})};
#undef IN

#define IN lr_search_spec
static const struct section lr_search = {"lr_search", FIELDS(
    {"min", FIELD_NUMBER, AT(min), "1e-6", "The lowest learning rate to try.", RANGE(1e-30, LARGEST_NUMBER)},
    {"max", FIELD_NUMBER, AT(max), "10", "The highest learning rate to try.", RANGE(1e-30, LARGEST_NUMBER)},
    {"steps", FIELD_INTEGER, AT(steps), OPEN, "The number of batches in a range test, and in each trial unless `epochs` is set. By default a range test tries 100 learning rates, with several batches at each if one is too noisy.", RANGE(2, SPEC_MOST_SWEEP_STEPS)},
    {"epochs", FIELD_INTEGER, AT(epochs), OPEN, "The number of epochs in each trial. It is 1 if neither this nor `steps` is set.", RANGE(1, 1000)},
    {"trials", FIELD_INTEGER, AT(trials), "15", "The maximum number of trials in a grid or TPE search.", RANGE(2, SPEC_MOST_TRIALS)},
    {"step", FIELD_NUMBER, AT(step), OPEN, "The trials' learning rates are `min` plus multiples of this. By default they are on a log scale.", POSITIVE(LARGEST_NUMBER)})};
#undef IN

#define IN runtime_spec
static const struct section runtime = {"runtime", FIELDS(
    {"device", FIELD_STRING, AT(device), "\"auto\"", "The device to compute on: `auto` (a GPU if there is one), `cpu`, `cuda`, `cuda:N`, or `ref` for the slow reference implementation."},
    {"precision", FIELD_CHOICE, AT(precision), "\"auto\"", "The floating-point precision of activations. `auto` is bf16 where the hardware has it, f16 on an older GPU, and otherwise f32. Only a GPU has [f16 and tf32](gpu.md#precision).",
     .choices = precision_names},
    {"cache_mb", FIELD_NUMBER, AT(cache_mb), "\"auto\"", "The memory, in MB, for caching decoded images, or the features of a linear probe. What does not fit is read again each time. `auto` is a quarter of the memory that training leaves free.",
     RANGE(0, 1e8), .unset_word = "auto"},
    {"cache_features", FIELD_FLAG, AT(cache_features), "true", "When only the classifier is trained (a linear probe), computes each image's features once and caches them."},
    {"self_check", FIELD_FLAG, AT(self_check), "true", "Before a GPU is used, [each operation is checked](gpu.md#the-self-check) against the CPU. With false, that check is skipped, and cuDNN's and cuBLAS's algorithms are not benchmarked."},
    {"threads", FIELD_INTEGER, AT(threads), "0", "The number of CPU threads for computing, or for loading data when a GPU computes. 0 means one for each core that this process may use.", RANGE(0, 1024)})};
#undef IN

#define IN study_spec
static const struct section study = {"study", FIELDS(
    {"vary", FIELD_JSON, AT(vary), OPEN, "The experiment keys to search over, each with a list of values, `\"LOW..HIGH\"` or `\"log:LOW..HIGH\"`."},
    {"search", FIELD_CHOICE, AT(search), OPEN, "The search method. The default is `grid` if every key in `vary` has a list and `trials` is not set, and otherwise `tpe`.", .choices = study_search_names},
    {"trials", FIELD_INTEGER, AT(trials), OPEN, "The number of hyperparameter settings to try. Each is trained with every seed. The default is the whole grid, or 30 for other searches.", RANGE(1, SPEC_MOST_STUDY_TRIALS)},
    {"seeds", FIELD_INTEGER, AT(seeds), "1", "The number of seeds to train each setting with, counting up from the experiment's `seed`.", RANGE(1, SPEC_MOST_SEEDS)},
    {"prune", FIELD_CHOICE, AT(prune), "\"none\"", "With `asha` (successive halving), only the most promising settings are trained to the end.", .choices = prune_names},
    {"jobs", FIELD_INTEGER, AT(jobs), OPEN, "The number of trials that run in parallel. The default is one for each GPU, or as many as the cores and memory allow.", RANGE(1, 1024)}),
    .switchable = true};
#undef IN

#define IN steering_spec
static const struct section steering = {"steering", FIELDS(
    {"step", FIELD_INTEGER, AT(step), REQUIRED, "The command runs after this many optimizer steps.", RANGE(0, LARGEST_INTEGER)},
    {"do", FIELD_STRING, AT(command), REQUIRED, "A command as `stoker ctl` takes it, such as `set optimizer.lr 0.02`."})};
#undef IN

#define IN experiment
const struct section experiment_section = {"experiment", FIELDS(
    {"version", FIELD_INTEGER, AT(version), "1", "The version of this file's format.", RANGE(1, EXPERIMENT_VERSION)},
    {"name", FIELD_STRING, AT(name), OPEN, "The name of the run folder. The default is the experiment file's name."},
    {"seed", FIELD_INTEGER, AT(seed), "0", "The random seed for the initial weights, the order of the data and all other random choices in training.",
     RANGE(0, LARGEST_INTEGER)},
    {"paths", FIELD_ALIASES, AT(paths), "{}", "Your own path prefixes (aliases) for data and weights, as in `{\"zoo://\": \"~/models/\"}`."},
    {"data", FIELD_SECTION, AT(data), REQUIRED, "The data set. For images, give `dataset`, `path`, or `train` with `val` and `test`. For text, give `text`.", .section = &data_section},
    {"model", FIELD_SECTION, AT(model), REQUIRED, "The model. Give `arch`, `layers`, or `weights` that record their own architecture.", .section = &model_section},
    {"loss", FIELD_SECTION, AT(loss), "{}", "The loss function.", .section = &loss_section},
    {"optimizer", FIELD_SECTION, AT(optimizer), "{\"lr\": 0.05, \"momentum\": 0.9, \"nesterov\": true, \"weight_decay\": 5e-4}",
     "The optimizer, with its learning rate and weight decay.", .section = &optimizer_section},
    {"schedule", FIELD_SECTION, LIST_AT(schedule), "[]", "The schedule of the learning rate, momentum or weight decay. Each entry gives a factor, and the optimizer's value is multiplied by all of them.",
     .section = &schedule_section, .most_items = 64, .steerable = true},
    {"mix", FIELD_SECTION, AT(mix), "{}", "Mixup, CutMix or FMix: mixes the images and labels within each batch.", .section = &mix_section, IMAGES},
    {"aux_models", FIELD_SECTION, LIST_AT(aux_models), "[]", "Auxiliary models that train beside the main model, for mutual learning or knowledge distillation.",
     .section = &peer, .most_items = SPEC_MOST_MODELS - 1},
    {"mutual", FIELD_SECTION, AT(mutual), "{}", "The epochs in which the auxiliary models are frozen as teachers, or mutual learning is off.", .section = &mutual_section},
    {"compression", FIELD_SECTION, LIST_AT(compression), "[]", "Quantisation, sparsity or pruning of the main model during training. Each type may be given once.",
     .section = &compression_section, .most_items = COMPRESSION_COUNT},
    {"ema", FIELD_SECTION, AT(ema), "true", "An exponential moving average (EMA) of the weights, which is validated and saved along with the raw weights.", .section = &ema},
    {"train", FIELD_SECTION, AT(train), "{}", "The number of epochs, the batch size, frozen layers and early stopping.", .section = &train},
    {"eval", FIELD_SECTION, AT(eval), "{}", "When to validate, and by which metric.", .section = &eval},
    {"reid", FIELD_SECTION, AT(reid), "false", "Re-identification settings. They are turned on automatically for data that has a query set and a gallery.", .section = &reid, IMAGES},
    {"checkpoint", FIELD_SECTION, AT(checkpoint), "{}", "Extra checkpoints, and how many to keep. A checkpoint is always saved at the end of an epoch.", .section = &checkpoint},
    {"lr_search", FIELD_SECTION, AT(lr_search), "{}", "Settings of the learning rate finder, `lr-find`.", .section = &lr_search},
    {"runtime", FIELD_SECTION, AT(runtime), "{}", "The device, precision, threads and caches.", .section = &runtime},
    {"study", FIELD_SECTION, AT(study), "false", "The hyperparameter search that `stoker study` runs.", .section = &study},
    {"steering", FIELD_SECTION, LIST_AT(steering), "[]", "Commands that run at given steps. Changes that you make to a live run are recorded here, so that it can be replayed.",
     .section = &steering, .most_items = 10000})};
#undef IN

/* clang-format on */
