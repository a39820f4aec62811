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
    {"model", FIELD_SECTION, AT(model), OPEN, "Left open, each of these is the main model's.", .section = &model_section},
    {"loss", FIELD_SECTION, AT(loss), OPEN, "Its own loss.", .section = &loss_section},
    {"optimizer", FIELD_SECTION, AT(optimizer), OPEN, "Its optimizer.", .section = &optimizer_section},
    {"schedule", FIELD_SECTION, LIST_AT(schedule), OPEN, "Its schedule.", .section = &schedule_section, .most_items = 64})};
#undef IN

#define IN ema_spec
static const struct section ema = {"ema", FIELDS(
    {"decay", FIELD_NUMBER, AT(decay), "0.999", "The share of the average that each update keeps.", RANGE(0, 1), .steerable = true},
    {"warmup", FIELD_FLAG, AT(warmup), "true", "Keeps at most (1 + n) / (10 + n) at update n."}),
    .switchable = true};
#undef IN

#define IN early_stop_spec
static const struct section early_stop = {"early_stop", FIELDS(
    {"patience", FIELD_INTEGER, AT(patience), "10", "Validations in a row without a clear gain.", RANGE(1, MOST_EPOCHS)}),
    .switchable = true};
#undef IN

#define IN train_spec
static const struct section train = {"train", FIELDS(
    {"epochs", FIELD_INTEGER, AT(epochs), "10", "The run's length. An epoch is as many whole batches as the data fills.",
     RANGE(1, MOST_EPOCHS), .steerable = true},
    {"steps_per_epoch", FIELD_INTEGER, AT(steps_per_epoch), OPEN, "Ends an epoch after at most this many steps; the next takes up the images where it left off.",
     RANGE(1, INT32_MAX), .is_omissible = true, IMAGES},
    {"batch_size", FIELD_INTEGER, AT(batch_size), "128", "Images an update, of which a smaller set is one batch; or the streams that a text is cut into.", RANGE(1, 65536)},
    {"accumulate", FIELD_INTEGER, AT(accumulate), "1", "Takes each batch in this many parts, to save memory.", RANGE(1, SPEC_MOST_PARTS)},
    {"fixbase_epochs", FIELD_INTEGER, AT(fixbase_epochs), "0", "In this many of the first epochs, only `open_layers` learn.", RANGE(0, MOST_EPOCHS)},
    {"open_layers", FIELD_STRING, LIST_AT(open_layers), "[]", "Names of layers, with all inside them. `*`, `?` and `[]` work as in a shell.", .most_items = 100},
    {"carry_state", FIELD_FLAG, AT(carry_state), OPEN, "A recurrent layer begins each training batch with the state that the last one left, and not with zeros. Left open, it is true if there is such a layer.", TEXT},
    {"early_stop", FIELD_SECTION, AT(early_stop), "false", "Ends the run when validation stops improving.", .section = &early_stop})};
#undef IN

#define IN eval_spec
static const struct section eval = {"eval", FIELDS(
    {"every_epochs", FIELD_INTEGER, AT(every_epochs), "1", "Epochs between validations; 0 means only after the last.", RANGE(0, MOST_EPOCHS)},
    {"start_epoch", FIELD_INTEGER, AT(start_epoch), "0", "There are none until this many epochs are finished, except after the last.", RANGE(0, MOST_EPOCHS)},
    {"topk", FIELD_INTEGER, LIST_AT(topk), "[1, 5]", "The top-k rates to report.", RANGE(1, SPEC_MOST_CLASSES), .most_items = ACCUMULATOR_MOST_KS},
    {"metric", FIELD_CHOICE, AT(metric), OPEN, "Judges the best model, plateaus, early stopping and trials. Lower is better for `loss` and `perplexity`. Left open, it is `top1`; `map` for multi-label data and re-identification; or `loss` for text.", .choice = metric_choice},
    {"show_test", FIELD_FLAG, AT(show_test), "false", "Also scores and draws the test split at each evaluation. Nothing is chosen by it."})};
#undef IN

#define IN rerank_spec
static const struct section rerank = {"rerank", FIELDS(
    {"k1", FIELD_INTEGER, AT(k1), "20", "The neighbours among which reciprocal ones are sought.", RANGE(1, SPEC_MOST_NEIGHBOURS)},
    {"k2", FIELD_INTEGER, AT(k2), "6", "The neighbours whose weights are averaged.", RANGE(1, SPEC_MOST_NEIGHBOURS)},
    {"lambda", FIELD_NUMBER, AT(lambda), "0.3", "The plain distance's share.", RANGE(0, 1)}),
    .switchable = true};
#undef IN

#define IN reid_spec
static const struct section reid = {"reid", FIELDS(
    {"instances", FIELD_INTEGER, AT(instances), "4", "A batch has this many images of each of its identities.", RANGE(1, 1024)},
    {"frames", FIELD_INTEGER, AT(frames), "8", "Of a tracklet, this many are used, evenly spaced.", RANGE(1, 100000)},
    {"pool", FIELD_CHOICE, AT(pool), "\"mean\"", "How their features become one.", .choices = pool_names},
    {"distance", FIELD_CHOICE, AT(distance), "\"cosine\"", "Between features; `euclidean` is squared.", .choices = distance_names},
    {"normalize", FIELD_FLAG, AT(normalize), "false", "Scales features to length 1 first, as `cosine` always does."},
    {"protocol", FIELD_CHOICE, AT(protocol), "\"market1501\"", "For the CMC, `cuhk03` keeps one gallery image an identity, in ten draws.", .choices = protocol_names},
    {"ranks", FIELD_INTEGER, LIST_AT(ranks), "[1, 5, 10, 20]", "The points of the CMC to report.", RANGE(1, INT_MAX), .most_items = ACCUMULATOR_MOST_KS},
    {"rerank", FIELD_SECTION, AT(rerank), "false", "k-reciprocal re-ranking.", .section = &rerank}),
    .switchable = true};
#undef IN

#define IN checkpoint_spec
static const struct section checkpoint = {"checkpoint", FIELDS(
    {"every_minutes", FIELD_NUMBER, AT(every_minutes), "10", "Also saves within an epoch, this often; 0 means never.", RANGE(0, 1e6)},
    {"every_steps", FIELD_INTEGER, AT(every_steps), "0", "Also saves at multiples of this step; 0 means never.", RANGE(0, INT_MAX)},
    {"keep", FIELD_INTEGER, AT(keep), "3", "How many of the newest to keep, besides the best and those saved by hand.",
     RANGE(1, INT_MAX), .unset_word = "all"})};
#undef IN

#define IN lr_search_spec
static const struct section lr_search = {"lr_search", FIELDS(
    {"min", FIELD_NUMBER, AT(min), "1e-6", "The lowest rate.", RANGE(1e-30, LARGEST_NUMBER)},
    {"max", FIELD_NUMBER, AT(max), "10", "The highest rate.", RANGE(1e-30, LARGEST_NUMBER)},
    {"steps", FIELD_INTEGER, AT(steps), OPEN, "Batches in a range sweep; and in a trial, unless `epochs` is given. Left open, a sweep tries 100 rates, with more than one batch at each if it must.", RANGE(2, SPEC_MOST_SWEEP_STEPS)},
    {"epochs", FIELD_INTEGER, AT(epochs), OPEN, "A trial's length; 1 if `steps` is left open too.", RANGE(1, 1000)},
    {"trials", FIELD_INTEGER, AT(trials), "15", "At most this many, by grid or TPE.", RANGE(2, SPEC_MOST_TRIALS)},
    {"step", FIELD_NUMBER, AT(step), OPEN, "Trials' rates are `min` plus multiples of this. Left open, they are on a log scale.", POSITIVE(LARGEST_NUMBER)})};
#undef IN

#define IN runtime_spec
static const struct section runtime = {"runtime", FIELDS(
    {"device", FIELD_STRING, AT(device), "\"auto\"", "`auto` (a GPU if there is one), `cpu`, `cuda`, `cuda:N`, or `ref` for the slow reference loops."},
    {"precision", FIELD_CHOICE, AT(precision), "\"auto\"", "Of activations. `auto` is bf16 where the hardware has it, f16 on an older GPU, and otherwise f32. Only a GPU has [f16 and tf32](gpu.md#precision).",
     .choices = precision_names},
    {"cache_mb", FIELD_NUMBER, AT(cache_mb), "\"auto\"", "Memory for decoded images, or for a probe's features; the rest are read at each use. `auto` is a quarter of what training leaves.",
     RANGE(0, 1e8), .unset_word = "auto"},
    {"cache_features", FIELD_FLAG, AT(cache_features), "true", "Lets a probe compute each image's features once, and keep them."},
    {"self_check", FIELD_FLAG, AT(self_check), "true", "A GPU must [prove each op](gpu.md#the-self-check) before it is used. With false it is taken on trust, and no engine is timed."},
    {"threads", FIELD_INTEGER, AT(threads), "0", "Threads that compute, or with a GPU that make batches; 0 means the cores that this process may use.", RANGE(0, 1024)})};
#undef IN

#define IN study_spec
static const struct section study = {"study", FIELDS(
    {"vary", FIELD_JSON, AT(vary), OPEN, "Keys, each with a list of values, `\"LOW..HIGH\"` or `\"log:LOW..HIGH\"`."},
    {"search", FIELD_CHOICE, AT(search), OPEN, "How settings are chosen. Left open, it is `grid` where all are lists and `trials` is open, and otherwise `tpe`.", .choices = study_search_names},
    {"trials", FIELD_INTEGER, AT(trials), OPEN, "How many settings to try, each with every seed. Left open, it is the whole grid, or else 30.", RANGE(1, SPEC_MOST_STUDY_TRIALS)},
    {"seeds", FIELD_INTEGER, AT(seeds), "1", "Each setting is trained with the experiment's seed, and with those after it up to this many.", RANGE(1, SPEC_MOST_SEEDS)},
    {"prune", FIELD_CHOICE, AT(prune), "\"none\"", "With `asha`, only the most promising settings are trained to the end.", .choices = prune_names},
    {"jobs", FIELD_INTEGER, AT(jobs), OPEN, "Trials at once. Left open, it is one for each GPU, or what the cores and memory allow.", RANGE(1, 1024)}),
    .switchable = true};
#undef IN

#define IN steering_spec
static const struct section steering = {"steering", FIELDS(
    {"step", FIELD_INTEGER, AT(step), REQUIRED, "It happens after this many updates.", RANGE(0, LARGEST_INTEGER)},
    {"do", FIELD_STRING, AT(command), REQUIRED, "An engine command, such as `set optimizer.lr 0.02`."})};
#undef IN

#define IN experiment
const struct section experiment_section = {"experiment", FIELDS(
    {"version", FIELD_INTEGER, AT(version), "1", "The format of this file.", RANGE(1, EXPERIMENT_VERSION)},
    {"name", FIELD_STRING, AT(name), OPEN, "Names the run folder. Left open, it is the file's name."},
    {"seed", FIELD_INTEGER, AT(seed), "0", "Chooses the starting weights, the order of the data and every other draw.",
     RANGE(0, LARGEST_INTEGER)},
    {"paths", FIELD_ALIASES, AT(paths), "{}", "Prefixes of your own for data and weights, as in `{\"zoo://\": \"~/models/\"}`."},
    {"data", FIELD_SECTION, AT(data), REQUIRED, "The images: one of `dataset`, `path`, or `train` with `val` and `test`. Or `text`.", .section = &data_section},
    {"model", FIELD_SECTION, AT(model), REQUIRED, "The network: `arch`, `layers`, or `weights` that say what they are.", .section = &model_section},
    {"loss", FIELD_SECTION, AT(loss), "{}", "What training minimises.", .section = &loss_section},
    {"optimizer", FIELD_SECTION, AT(optimizer), "{\"lr\": 0.05, \"momentum\": 0.9, \"nesterov\": true, \"weight_decay\": 5e-4}",
     "How gradients change the weights.", .section = &optimizer_section},
    {"schedule", FIELD_SECTION, LIST_AT(schedule), "[]", "A value is its base times the product of these entries' factors.",
     .section = &schedule_section, .most_items = 64, .steerable = true},
    {"mix", FIELD_SECTION, AT(mix), "{}", "Mixes each batch's images and targets among themselves.", .section = &mix_section, IMAGES},
    {"aux_models", FIELD_SECTION, LIST_AT(aux_models), "[]", "Peers, which learn beside the main model and from one another.",
     .section = &peer, .most_items = SPEC_MOST_MODELS - 1},
    {"mutual", FIELD_SECTION, AT(mutual), "{}", "When the peers learn, and when they teach.", .section = &mutual_section},
    {"compression", FIELD_SECTION, LIST_AT(compression), "[]", "Makes the main model smaller as it trains. Each type may be given once.",
     .section = &compression_section, .most_items = COMPRESSION_COUNT},
    {"ema", FIELD_SECTION, AT(ema), "true", "A moving average of the weights, evaluated and saved beside them.", .section = &ema},
    {"train", FIELD_SECTION, AT(train), "{}", "Length, batch size, frozen epochs and early stopping.", .section = &train},
    {"eval", FIELD_SECTION, AT(eval), "{}", "Validation.", .section = &eval},
    {"reid", FIELD_SECTION, AT(reid), "false", "Re-identification. Data with a query and a gallery turns it on.", .section = &reid, IMAGES},
    {"checkpoint", FIELD_SECTION, AT(checkpoint), "{}", "Saving, beyond the checkpoint at the end of every epoch.", .section = &checkpoint},
    {"lr_search", FIELD_SECTION, AT(lr_search), "{}", "Searching for a learning rate.", .section = &lr_search},
    {"runtime", FIELD_SECTION, AT(runtime), "{}", "Where and how it computes.", .section = &runtime},
    {"study", FIELD_SECTION, AT(study), "false", "What `stoker study` varies, and how.", .section = &study},
    {"steering", FIELD_SECTION, LIST_AT(steering), "[]", "Commands to give at set steps. Changes made by hand are added here.",
     .section = &steering, .most_items = 10000})};
#undef IN

/* clang-format on */
