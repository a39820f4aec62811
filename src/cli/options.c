#include "cli/options.h"
#include "base/path.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/duration.h"
#include "base/strings.h"
#include "folder/note.h"
#include "state/search_result.h"
#include "weights/sealed.h"

enum status arguments_add_setting(struct arguments *arguments, struct setting setting,
                                  struct error *err)
{
    if (arguments->setting_count == MOST_SETTINGS)
        return error_set(err, ERR_INPUT, "at most %d settings can be given", MOST_SETTINGS);
    arguments->settings[arguments->setting_count++] = setting;
    return STATUS_OK;
}

static enum status take_set(struct arguments *arguments, char *value, struct error *err)
{
    const char *key = strsep(&value, "=");
    if (!value || !*key)
        return error_set(err, ERR_INPUT, "it needs KEY=VALUE, such as optimizer.lr=0.01");
    return arguments_add_setting(arguments, (struct setting){key, value}, err);
}

static enum status take_variant(struct arguments *arguments, char *value, struct error *err)
{
    arguments->variant = string_index(variant_names, value);
    if (arguments->variant == UNSET && !string_equal(value, "auto"))
        return error_set(err, ERR_INPUT, "\"%s\" is not auto, raw or ema", value);
    return STATUS_OK;
}

static enum status take_mode(struct arguments *arguments, char *value, struct error *err)
{
    if ((arguments->mode = string_index(search_mode_names, value)) < 0)
        return error_set(err, ERR_INPUT, "\"%s\" is not range, grid or tpe", value);
    return STATUS_OK;
}

static enum status read_time(const char *value, double *out, struct error *err)
{
    return duration_read(value, out)
               ? STATUS_OK
               : error_set(err, ERR_INPUT, "\"%s\" is not a time such as 3h50m, 2d or 90s", value);
}

/* For the options that programs give, to which a number alone is seconds. */
static enum status read_time_or_seconds(const char *value, double *out, struct error *err)
{
    return string_to_number(value, out) && *out > 0 ? STATUS_OK : read_time(value, out, err);
}

static enum status take_time_limit(struct arguments *arguments, char *value, struct error *err)
{
    TRY(read_time_or_seconds(value, &arguments->deadline, err));
    arguments->deadline += clock_seconds();
    return STATUS_OK;
}

static enum status take_timeout(struct arguments *arguments, char *value, struct error *err)
{
    return read_time_or_seconds(value, &arguments->timeout, err);
}

static enum status take_budget(struct arguments *arguments, char *value, struct error *err)
{
    return read_time(value, &arguments->budget, err);
}

static enum status take_temperature(struct arguments *arguments, char *value, struct error *err)
{
    return string_to_number(value, &arguments->temperature) && arguments->temperature >= 0
               ? STATUS_OK
               : error_set(err, ERR_INPUT, "\"%s\" is not a number of 0 or more", value);
}

static enum status take_unsure(struct arguments *arguments, char *value, struct error *err)
{
    double *unsure = &arguments->unsure;
    return string_to_number(value, unsure) && *unsure >= 0 && *unsure <= 1
               ? STATUS_OK
               : error_set(err, ERR_INPUT, "\"%s\" is not a probability from 0 to 1", value);
}

static enum status take_stop(struct arguments *arguments, char *value, struct error *err)
{
    int64_t number;
    bool is_share = string_ends_with(value, "%");
    if (!string_to_integer(path_format("%.*s", (int)strlen(value) - is_share, value).text,
                           &number) ||
        number < is_share || (is_share && number > 100))
        return error_set(err, ERR_INPUT,
                         "\"%s\" is not a whole number from 0, nor a share such as 25%%", value);
    arguments->stop_percent = is_share ? (int)number : 0;
    arguments->counts[OPTION_STOP_AT] = is_share ? UNSET : number;
    return STATUS_OK;
}

static enum status take_note(struct arguments *arguments, char *value, struct error *err)
{
    (void)arguments;
    return note_check(value, err);
}

static enum status take_vary(struct arguments *arguments, char *value, struct error *err)
{
    const char *key = strsep(&value, "=");
    if (!value || !*key)
        return error_set(err, ERR_INPUT,
                         "it needs KEY=VALUES, such as optimizer.lr=0.01,0.1 or "
                         "optimizer.lr=log:1e-4..1");
    if (arguments->varied_count == COUNT_OF(arguments->varied))
        return error_set(err, ERR_INPUT, "at most %d keys can be varied", TPE_MOST_AXES);
    arguments->varied[arguments->varied_count++] = (struct setting){key, value};
    return STATUS_OK;
}

static enum status take_batch_size(struct arguments *arguments, char *value, struct error *err)
{
    enum { LARGEST = 65536 };
    return arguments->counts[OPTION_BATCH_SIZE] > LARGEST
               ? error_set(err, ERR_INPUT, "%s is more than %d", value, LARGEST)
               : STATUS_OK;
}

/* "1,5" becomes the list that the key wants. */
static enum status take_topk(struct arguments *arguments, char *value, struct error *err)
{
    if (strlen(value) + sizeof "[]" > sizeof arguments->topk)
        return error_set(err, ERR_INPUT, "that list is too long");
    string_format(arguments->topk, sizeof arguments->topk, "[%s]", value);
    return arguments_add_setting(arguments, (struct setting){"eval.topk", arguments->topk}, err);
}

/* clang-format off */
const struct option options[OPTION_COUNT] = {
    [OPTION_SET] = {"--set", "KEY=VALUE", "Override one key of the experiment; can be repeated", take_set,
        .details = "The value is parsed according to the key's type, or as JSON. A number in the key is a list index: `schedule.1.final=0`."},
    [OPTION_DATA] = {"--data", "PATH", "Use the data at this path instead of the experiment's",
        .details = "Use it to replace the generated `shapes` data, to tell a run that its data has moved, or to give a [fork](forks.md) changed data. If the experiment names several splits, give their common parent folder."},
    [OPTION_DEVICE] = {"--device", "NAME", "The device: auto, cpu, cuda, cuda:N, or ref (slow reference code)",
        .details = "`auto` uses a [GPU](gpu.md) if there is one.",
        .choices = "auto cpu cuda ref", .key = "runtime.device"},
    [OPTION_BUDGET] = {"--budget", "TIME", "How long training may take (default: 10m)", take_budget,
        .details = "A time is written as `90s`, `1.5h`, `1h30m`, `2 hours` or `1:30:00`. A number alone is refused."},
    [OPTION_FROM_SCRATCH] = {"--from-scratch", NULL, "Do not use or download pretrained weights"},
    [OPTION_TIDY] = {"--tidy", NULL, "Accept all suggested class merges and file exclusions",
        .details = "The [suggestions](tidying.md#what-init-suggests) are written to `data.merge` and `data.exclude`. Your data files are not changed."},
    [OPTION_WEIGHTS] = {"--weights", "MODEL", "Compute the image embeddings with this model"},
    [OPTION_FIX] = {"--fix", "FILE", "Add the most confident fixes to this table, without asking"},
    [OPTION_ADD_TO] = {"--add-to", "DIR", "Copy the labelled images of a `predict --sort-into` folder into the data set at DIR",
        .details = "No existing file in DIR is [changed](predicting.md#adding-them-to-your-data).",
        .excludes = OPTION_BIT(WEIGHTS) | OPTION_BIT(FIX) | OPTION_BIT(OUTPUT) | OPTION_BIT(JSON) | OPTION_BIT(SCRIPT)},
    [OPTION_OUT] = {"--out", "DIR", "The output folder (default: runs/NAME-N or studies/NAME-N)",
        .details = "A run is never overwritten."},
    [OPTION_RESUME] = {"--resume", NULL, "Resume the run in --out if it exists, or else start it",
        .details = "A finished run exits with status 0, and a changed experiment is refused, so a [requeued job](ranks.md#under-slurm) can repeat the same command."},
    [OPTION_NOTE] = {"--note", "TEXT", "Attach a note to the run, which `runs` and `compare` show", take_note,
        .details = "It replaces any earlier [note](comparing.md#notes)."},
    [OPTION_STEP] = {"--step", "N", "Fork from this step's checkpoint instead of the latest",
        .details = "If the data has changed, the default is the best checkpoint.", .count = FROM_ZERO},
    [OPTION_DRY_RUN] = {"--dry-run", NULL, "Report what has changed in the data, without training", .needs = OPTION_BIT(DATA),
        .excludes = OPTION_BIT(OUT) | OPTION_BIT(STOP_AT) | OPTION_BIT(TIME_LIMIT) | OPTION_BIT(DETACH) | OPTION_BIT(SCRIPT)},
    [OPTION_STOP_AT] = {"--stop-at", "STEP", "Save a checkpoint and stop at this step, without changing the learning rate schedule", take_stop,
        .details = "With a percentage of the run, such as `25%`, the model is also validated there."},
    [OPTION_FINGERPRINT] = {"--fingerprint", "HASH", "Fail unless the data has this fingerprint (hash)",
        .details = "A run records it as `data_fingerprint` in its summary.json."},
    [OPTION_CLASSES_OF] = {"--classes-of", "RUN", "Leave out the classes that RUN does not have",
        .details = "A study passes this option to its later trials, so that they all train on the [same classes](tidying.md#when-the-classes-change)."},
    [OPTION_TIME_LIMIT] = {"--time-limit", "TIME", "Save a checkpoint and exit with status 75 after this time, such as 3h50m, 2d or 90s", take_time_limit,
        .details = "At least one training step is run."},
    [OPTION_HEADLESS] = {"--headless", NULL, "Print a plain log instead of opening the workbench"},
    [OPTION_DETACH] = {"--detach", NULL, "Continue in the background once training has started",
        .details = "An error in the experiment is still reported first."},
    [OPTION_SCRIPT] = {"--script", "FILE", "Drive the workbench from a script; - is standard input",
        .details = "A [script](scripts.md) needs no terminal.",
        .excludes = OPTION_BIT(HEADLESS) | OPTION_BIT(DETACH)},
    [OPTION_VARY] = {"--vary", "KEY=VALUES", "Search over a key's values: A,B,C or LOW..HIGH or log:LOW..HIGH; can be repeated", take_vary},
    [OPTION_SEARCH] = {"--search", "NAME", "The search method: grid, random or tpe",
        .choices = "grid random tpe", .key = "study.search"},
    [OPTION_TRIALS] = {"--trials", "N", "The number of settings to try (default: the whole grid, or 30)", .key = "study.trials"},
    [OPTION_SEEDS] = {"--seeds", "N", "Train each setting with this many seeds", .key = "study.seeds"},
    [OPTION_PRUNE] = {"--prune", "NAME", "Stop unpromising trials early: asha, or none",
        .choices = "none asha", .key = "study.prune"},
    [OPTION_JOBS] = {"--jobs", "N", "The number of parallel trials (default: as many as the machine allows)", .key = "study.jobs"},
    [OPTION_SLURM] = {"--slurm", NULL, "Submit the study to Slurm, as an array of --jobs workers",
        .details = "Each worker [requeues itself](studies.md#under-slurm) at its time limit.",
        .excludes = OPTION_BIT(DETACH) | OPTION_BIT(SCRIPT)},
    [OPTION_SBATCH] = {"--sbatch", "OPTIONS", "The sbatch options of each worker, such as \"-p gpu -G 1\"",
        .needs = OPTION_BIT(SLURM), .takes_options = true},
    [OPTION_MODE] = {"--mode", "MODE", "The search method: range (the default), grid or tpe", take_mode,
        .choices = "range grid tpe"},
    [OPTION_STEPS] = {"--steps", "N", "The number of steps to time (default: five seconds' worth)",
        .count = FROM_ONE},
    [OPTION_SYNTHETIC] = {"--synthetic", NULL, "Reuse one batch, so that data loading is not timed"},
    [OPTION_LOADER] = {"--loader", NULL, "Time only the data loader, using all threads",
        .excludes = OPTION_BIT(SYNTHETIC)},
    [OPTION_EVAL] = {"--eval", NULL, "Time inference instead of training, reusing one batch",
        .details = "The weights are random.",
        .excludes = OPTION_BIT(SYNTHETIC) | OPTION_BIT(LOADER)},
    [OPTION_PROFILE] = {"--profile", NULL, "Show each operation's time and its percentage of peak performance (CPU only)",
        .excludes = OPTION_BIT(LOADER)},
    [OPTION_ONLY] = {"--only", "PART", "Run only one part: ops (operations), sums (all-reduce between processes) or speed",
        .choices = "ops sums speed"},
    [OPTION_PREVIEW] = {"--preview", "FILE.png", "Save a picture of the first batch, after augmentation"},
    [OPTION_VARIANT] = {"--variant", "NAME", "Which weights of a checkpoint to use: raw, ema, or auto for the better of the two", take_variant,
        .details = "`auto` decides by the checkpoint's last validation.",
        .choices = "auto raw ema"},
    [OPTION_AUX] = {"--aux", "N", "Use the checkpoint's Nth auxiliary model instead of its main model",
        .count = FROM_ZERO},
    [OPTION_BATCH_SIZE] = {"--batch-size", "N", "The batch size, in images or streams of text (default: 32)", take_batch_size,
        .count = FROM_ONE},
    [OPTION_PROMPT] = {"--prompt", "TEXT", "The text to continue (default: the start of a new line)"},
    [OPTION_LENGTH] = {"--length", "N", "The number of tokens to generate (default: 500)", .count = FROM_ZERO},
    [OPTION_TEMPERATURE] = {"--temperature", "T", "The sampling temperature (default: 1); 0 is greedy", take_temperature},
    [OPTION_SEED] = {"--seed", "S", "The random seed for sampling (default: 0)", .count = FROM_ZERO},
    [OPTION_LIKELIEST] = {"--topk", "K", "Show the K most probable classes of each image", .count = FROM_ONE},
    [OPTION_SORT_INTO] = {"--sort-into", "DIR", "Sort the images by predicted class, as links in DIR/CLASS or DIR/unsure",
        .details = "`stoker audit DIR` then lets you [correct the predictions](predicting.md#labelling-new-photos).",
        .excludes = OPTION_BIT(FROM_SPLIT)},
    [OPTION_UNSURE] = {"--unsure", "P", "A prediction below this probability is unsure (default: 0.8)", take_unsure,
        .needs = OPTION_BIT(SORT_INTO)},
    [OPTION_LOGITS] = {"--logits", NULL, "Also print the logits"},
    [OPTION_EXPLAIN] = {"--explain", "OUT.png", "Save a heat map of the parts of one image that led to its prediction",
        .details = "The method is [Grad-CAM](trust.md#grad-cam-heat-maps). With `--json`, give `-` to get the map's values without writing a picture.",
        .excludes = OPTION_BIT(FEATURES)},
    [OPTION_CLASS] = {"--class", "NAME", "Explain this class instead of the most probable one",
        .needs = OPTION_BIT(EXPLAIN)},
    [OPTION_FROM_SPLIT] = {"--from-split", "NAME", "Take IMAGE from the run's train, val or test split",
        .details = "Name the image as `eval --predictions` does: by its path, or by its number if it is not a separate file.",
        .choices = "train val test", .needs = OPTION_BIT(EXPLAIN)},
    [OPTION_FEATURES] = {"--features", "LAYER", "Write the outputs of this layer, or `pooled` features, to -o; separate several layers with commas"},
    [OPTION_OUTPUT] = {"-o", "FILE", "The file to write"},
    [OPTION_SPLIT] = {"--split", "NAME", "The split to evaluate: train, val or test (default: test if there is one, or else val)",
        .choices = "train val test"},
    [OPTION_LIMIT] = {"--limit", "N", "Use at most this many samples",
        .details = "They are chosen as for `data.limit`.",
        .key = "data.limit"},
    [OPTION_METRICS] = {"--metrics", "A,B", "Report only these metrics, such as loss,top3,confusion"},
    [OPTION_TOPK] = {"--topk", "K,K", "The values of k for top-k accuracy", take_topk,
        .excludes = OPTION_BIT(METRICS)},
    [OPTION_THRESHOLDS] = {"--thresholds", "SPLIT", "Tune each class's threshold for the best F1 on this split",
        .choices = "train val test"},
    [OPTION_SUB_BATCHES] = {"--sub-batches", "N", "Split each batch into N parts, to save memory",
        .count = FROM_ONE},
    [OPTION_MOST_IN_RAM] = {"--max-samples-in-ram", "N", "Split each batch into parts of at most N samples",
        .count = FROM_ONE},
    [OPTION_LOG_FIRST] = {"--log-first", "N", "Log each of the first N batches",
        .count = FROM_ZERO},
    [OPTION_LOG_EVERY] = {"--log-every", "N", "Log every Nth batch (default: 100); 0 turns this off",
        .count = FROM_ZERO},
    [OPTION_LIST] = {"--list", "FILE", "Also evaluate the models listed in FILE, one per line",
        .details = "Paths are relative to the folder of FILE."},
    [OPTION_ALL] = {"--all", NULL, "Evaluate every checkpoint of the run"},
    [OPTION_WATCH] = {"--watch", NULL, "Evaluate every checkpoint, and wait for new ones until the run ends"},
    [OPTION_FROM_STEP] = {"--from-step", "N", "Skip the checkpoints before this step",
        .needs = OPTION_BIT(ALL) | OPTION_BIT(WATCH), .count = FROM_ZERO},
    [OPTION_STRIDE] = {"--stride", "N", "Evaluate only every Nth checkpoint",
        .needs = OPTION_BIT(ALL) | OPTION_BIT(WATCH), .count = FROM_ONE},
    [OPTION_TIMEOUT] = {"--timeout", "TIME", "Stop watching after this time, such as 12h", take_timeout,
        .needs = OPTION_BIT(WATCH)},
    [OPTION_MISTAKES] = {"--mistakes", NULL, "Browse the misclassified images, or list them if there is no terminal",
        .details = "With `--json`, they are in the field [`mistakes`](mistakes.md#from-the-command-line)."},
    [OPTION_AS_VIEW] = {"--as-view", NULL, "Print the evaluation in the workbench's internal format",
        .details = "The workbench uses this option. The format is that of a run's `views/` folder, and may change.",
        .excludes = OPTION_BIT(MISTAKES) | OPTION_BIT(JSON) | OPTION_BIT(LOG_FIRST) | OPTION_BIT(LOG_EVERY)},
    [OPTION_PREDICTIONS] = {"--predictions", "DIR", "Write each sample's predicted labels to DIR, as CSV"},
    [OPTION_DISTANCE] = {"--distance", "NAME", "The distance for re-identification: cosine or euclidean",
        .choices = "cosine euclidean", .key = "reid.distance"},
    [OPTION_NORMALIZE] = {"--normalize", NULL, "L2-normalise the features before ranking",
        .key = "reid.normalize"},
    [OPTION_PROTOCOL] = {"--protocol", "NAME", "The re-identification protocol: market1501 or cuhk03",
        .choices = "market1501 cuhk03", .key = "reid.protocol"},
    [OPTION_RERANK] = {"--rerank", NULL, "Re-rank by k-reciprocal neighbours"},
    [OPTION_FRAMES] = {"--frames", "N", "Use this many frames of a tracklet",
        .key = "reid.frames"},
    [OPTION_POOL] = {"--pool", "NAME", "Pool a tracklet's features by mean or max",
        .choices = "mean max", .key = "reid.pool"},
    [OPTION_VISRANK] = {"--visrank", "DIR", "Save pictures of each query and its nearest gallery images in DIR"},
    [OPTION_VISRANK_TOPK] = {"--visrank-topk", "N", "The number of gallery images to show for each query (default: 10)",
        .needs = OPTION_BIT(VISRANK), .count = FROM_ONE},
    [OPTION_RESCORE] = {"--rescore", NULL, "Evaluate the runs again, on the validation or test images that they share",
        .details = "It [pairs the runs](comparing.md#comparing-runs-on-the-same-images), image by image. You can add `--split`, `--data`, `--device`, and `--metrics` with one metric."},
    [OPTION_CHARTS] = {"--charts", "A,B", "The charts to draw: lr or any metric (default: loss,accuracy)",
        .details = "The [choices](comparing.md#plotting-training-curves) include `macro_f1`, `map`, `top5` and `val_loss`."},
    [OPTION_LOG_SCALE] = {"--log-scale", NULL, "Use a logarithmic scale, except for percentages"},
    [OPTION_YES] = {"--yes", NULL, "Delete without asking for confirmation"},
    [OPTION_DOWNLOADS] = {"--downloads", NULL, "Also delete downloaded weights and data sets"},
    [OPTION_JSON] = {"--json", NULL, "Print the result as JSON",
        .details = "The output is one JSON document, or one per line for several models or images, and the log goes to standard error. For a run it is the contents of `summary.json`, with the run's folder in the field `run`."},
    [OPTION_MARKDOWN] = {"--markdown", NULL, "Print Markdown, as in the manual",
        .excludes = OPTION_BIT(JSON)},
    [OPTION_HELP] = {"--help", NULL, "Print the command's options"},
    [OPTION_VERSION] = {"--version", NULL, "Print the version and the build"},
};
/* clang-format on */

bool option_applies(const struct subcommand *subcommand, int id)
{
    return (subcommand->options | OPTION_BIT(HELP) | OPTION_BIT(VERSION)) & OPTION_OF(id);
}
