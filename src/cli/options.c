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
               : error_set(err, ERR_INPUT, "\"%s\" is not a number from 0", value);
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
    [OPTION_SET] = {"--set", "KEY=VALUE", "Change one key of the experiment; repeatable", take_set,
        .details = "The value is read by the key's type, or as JSON. A number reaches into a list: `schedule.1.final=0`."},
    [OPTION_DATA] = {"--data", "PATH", "Where the data is, if not where the experiment says",
        .details = "It replaces the generated `shapes`, tells a run that its data has moved, or gives a [fork](forks.md) changed data. Where the experiment names several splits, it is their common parent."},
    [OPTION_DEVICE] = {"--device", "NAME", "auto, cpu, cuda, cuda:N, or the slow reference, ref",
        .details = "`auto` takes a [GPU](gpu.md) if there is one.",
        .choices = "auto cpu cuda ref", .key = "runtime.device"},
    [OPTION_BUDGET] = {"--budget", "TIME", "How long training may take, in place of 10m", take_budget,
        .details = "A time is written as `90s`, `1.5h`, `1h30m`, `2 hours` or `1:30:00`. A number alone is refused."},
    [OPTION_FROM_SCRATCH] = {"--from-scratch", NULL, "Use no pretrained weights, and so no network"},
    [OPTION_TIDY] = {"--tidy", NULL, "Merge and exclude all that it would offer to",
        .details = "The [offer](tidying.md#inits-offer) goes into `data.merge` and `data.exclude`, and no file of the data changes."},
    [OPTION_WEIGHTS] = {"--weights", "MODEL", "Embed the images with these weights"},
    [OPTION_FIX] = {"--fix", "FILE", "Add the surest decisions to this table, without asking"},
    [OPTION_ADD_TO] = {"--add-to", "DIR", "Copy a sorted folder's labelled images to this data",
        .details = "No file there is [changed](predicting.md#adding-them-to-your-data).",
        .excludes = OPTION_BIT(WEIGHTS) | OPTION_BIT(FIX) | OPTION_BIT(OUTPUT) | OPTION_BIT(JSON) | OPTION_BIT(SCRIPT)},
    [OPTION_OUT] = {"--out", "DIR", "The new folder, in place of runs/ or studies/NAME-N",
        .details = "A run is never overwritten."},
    [OPTION_RESUME] = {"--resume", NULL, "Start the run at --out, or go on if it is there",
        .details = "One that is done exits 0, and a changed experiment is refused, so a [requeued job](ranks.md#under-slurm) can repeat one command."},
    [OPTION_NOTE] = {"--note", "TEXT", "A note on the run, for `runs` and `compare` to show", take_note,
        .details = "It takes the place of any earlier [note](comparing.md#notes)."},
    [OPTION_STEP] = {"--step", "N", "Fork from this step's checkpoint, not the latest",
        .details = "On changed data it takes the place of the best.", .count = FROM_ZERO},
    [OPTION_DRY_RUN] = {"--dry-run", NULL, "Only say what has changed in the data", .needs = OPTION_BIT(DATA),
        .excludes = OPTION_BIT(OUT) | OPTION_BIT(STOP_AT) | OPTION_BIT(TIME_LIMIT) | OPTION_BIT(DETACH) | OPTION_BIT(SCRIPT)},
    [OPTION_STOP_AT] = {"--stop-at", "STEP", "Checkpoint and stop there; the schedule is unchanged", take_stop,
        .details = "At a share of the run, such as `25%`, it is also scored."},
    [OPTION_FINGERPRINT] = {"--fingerprint", "HASH", "Refuse data that has another fingerprint",
        .details = "A run's is `data_fingerprint` in its summary.json."},
    [OPTION_CLASSES_OF] = {"--classes-of", "RUN", "Leave out the classes that this run does not have",
        .details = "A study gives it to its later trials, so that they all train on the [same classes](tidying.md#when-the-classes-change)."},
    [OPTION_TIME_LIMIT] = {"--time-limit", "TIME", "Checkpoint and exit 75 after, say, 3h50m, 2d or 90s", take_time_limit,
        .details = "At least one step is made."},
    [OPTION_HEADLESS] = {"--headless", NULL, "Print plain lines, even on a terminal"},
    [OPTION_DETACH] = {"--detach", NULL, "Give the prompt back once training has begun",
        .details = "A mistake in the experiment is still reported first."},
    [OPTION_SCRIPT] = {"--script", "FILE", "Drive the workbench from a script; - is standard input",
        .details = "A [script](scripts.md) needs no terminal.",
        .excludes = OPTION_BIT(HEADLESS) | OPTION_BIT(DETACH)},
    [OPTION_VARY] = {"--vary", "KEY=VALUES", "Try A,B,C or LOW..HIGH or log:LOW..HIGH; repeatable", take_vary},
    [OPTION_SEARCH] = {"--search", "NAME", "Choose settings by grid, random or tpe",
        .choices = "grid random tpe", .key = "study.search"},
    [OPTION_TRIALS] = {"--trials", "N", "Try this many settings, in place of the grid or 30", .key = "study.trials"},
    [OPTION_SEEDS] = {"--seeds", "N", "Train each setting with this many seeds", .key = "study.seeds"},
    [OPTION_PRUNE] = {"--prune", "NAME", "none, or asha to finish only the promising settings",
        .choices = "none asha", .key = "study.prune"},
    [OPTION_JOBS] = {"--jobs", "N", "Trials at once, in place of what the machine allows", .key = "study.jobs"},
    [OPTION_SLURM] = {"--slurm", NULL, "Submit the study to Slurm, as an array of --jobs workers",
        .details = "Each [requeues itself](studies.md#under-slurm) at its time limit.",
        .excludes = OPTION_BIT(DETACH) | OPTION_BIT(SCRIPT)},
    [OPTION_SBATCH] = {"--sbatch", "OPTIONS", "What each worker asks of Slurm, such as \"-p gpu -G 1\"",
        .needs = OPTION_BIT(SLURM), .takes_options = true},
    [OPTION_MODE] = {"--mode", "MODE", "Search by range (the default), grid or tpe", take_mode,
        .choices = "range grid tpe"},
    [OPTION_STEPS] = {"--steps", "N", "Time this many steps, in place of five seconds' worth",
        .count = FROM_ONE},
    [OPTION_SYNTHETIC] = {"--synthetic", NULL, "Use one batch over and over, to leave the loader out"},
    [OPTION_LOADER] = {"--loader", NULL, "Time the making of batches alone, with every thread",
        .excludes = OPTION_BIT(SYNTHETIC)},
    [OPTION_EVAL] = {"--eval", NULL, "Time evaluation, of one batch over and over",
        .details = "The weights are random.",
        .excludes = OPTION_BIT(SYNTHETIC) | OPTION_BIT(LOADER)},
    [OPTION_PROFILE] = {"--profile", NULL, "Show each op's time and share of the peak, on the CPU",
        .excludes = OPTION_BIT(LOADER)},
    [OPTION_ONLY] = {"--only", "PART", "Test only the ops, the sums among ranks, or the speed",
        .choices = "ops sums speed"},
    [OPTION_PREVIEW] = {"--preview", "FILE.png", "Draw the first batch, as the model will see it"},
    [OPTION_VARIANT] = {"--variant", "NAME", "A checkpoint's raw or ema weights; auto is the better", take_variant,
        .details = "That goes by its last validation.",
        .choices = "auto raw ema"},
    [OPTION_AUX] = {"--aux", "N", "A checkpoint's Nth peer, in place of its main model",
        .count = FROM_ZERO},
    [OPTION_BATCH_SIZE] = {"--batch-size", "N", "Images at a time, or streams of text, in place of 32", take_batch_size,
        .count = FROM_ONE},
    [OPTION_PROMPT] = {"--prompt", "TEXT", "The text to go on from, in place of a line's start"},
    [OPTION_LENGTH] = {"--length", "N", "Write this many tokens, in place of 500", .count = FROM_ZERO},
    [OPTION_TEMPERATURE] = {"--temperature", "T", "Divide the logits by this, not by 1; 0 is greedy", take_temperature},
    [OPTION_SEED] = {"--seed", "S", "Choose other random draws than seed 0 gives", .count = FROM_ZERO},
    [OPTION_LIKELIEST] = {"--topk", "K", "Give each image's K likeliest classes", .count = FROM_ONE},
    [OPTION_SORT_INTO] = {"--sort-into", "DIR", "Link each image into DIR/CLASS, or DIR/unsure",
        .details = "`stoker audit DIR` then [corrects the guesses](predicting.md#labelling-new-photos).",
        .excludes = OPTION_BIT(FROM_SPLIT)},
    [OPTION_UNSURE] = {"--unsure", "P", "A guess is unsure below this probability, not 0.8", take_unsure,
        .needs = OPTION_BIT(SORT_INTO)},
    [OPTION_LOGITS] = {"--logits", NULL, "Also print the logits"},
    [OPTION_EXPLAIN] = {"--explain", "OUT.png", "Draw where in one image the model found its class",
        .details = "It is [Grad-CAM](trust.md#where-the-model-looked). With `--json`, `-` gives only the map.",
        .excludes = OPTION_BIT(FEATURES)},
    [OPTION_CLASS] = {"--class", "NAME", "Explain this class, in place of the likeliest",
        .needs = OPTION_BIT(EXPLAIN)},
    [OPTION_FROM_SPLIT] = {"--from-split", "NAME", "IMAGE is of the run's train, val or test split",
        .details = "It is named as in `eval --predictions`: by its path, or if it is no file by its number.",
        .choices = "train val test", .needs = OPTION_BIT(EXPLAIN)},
    [OPTION_FEATURES] = {"--features", "LAYER", "Write that layer's outputs, or `pooled`, to -o; commas join several"},
    [OPTION_OUTPUT] = {"-o", "FILE", "The file to write"},
    [OPTION_SPLIT] = {"--split", "NAME", "Score train, val or test; by default test, or val",
        .choices = "train val test"},
    [OPTION_LIMIT] = {"--limit", "N", "At most this many samples",
        .details = "They are those that `data.limit` chooses.",
        .key = "data.limit"},
    [OPTION_METRICS] = {"--metrics", "A,B", "Only these scores, such as loss,top3,confusion"},
    [OPTION_TOPK] = {"--topk", "K,K", "The top-k rates to give", take_topk,
        .excludes = OPTION_BIT(METRICS)},
    [OPTION_THRESHOLDS] = {"--thresholds", "SPLIT", "Tune each class's threshold for the best F1 there",
        .choices = "train val test"},
    [OPTION_SUB_BATCHES] = {"--sub-batches", "N", "Take each batch in this many parts, to bound memory",
        .count = FROM_ONE},
    [OPTION_MOST_IN_RAM] = {"--max-samples-in-ram", "N", "Take each batch in parts of at most this many",
        .count = FROM_ONE},
    [OPTION_LOG_FIRST] = {"--log-first", "N", "A line for each of the first N batches",
        .count = FROM_ZERO},
    [OPTION_LOG_EVERY] = {"--log-every", "N", "A line every N batches, in place of 100; 0 for none",
        .count = FROM_ZERO},
    [OPTION_LIST] = {"--list", "FILE", "Also the models that it names, a line each",
        .details = "Their paths start from its folder."},
    [OPTION_ALL] = {"--all", NULL, "Every checkpoint of the run"},
    [OPTION_WATCH] = {"--watch", NULL, "Every checkpoint and each new one, until the run ends"},
    [OPTION_FROM_STEP] = {"--from-step", "N", "No checkpoint from before this step",
        .needs = OPTION_BIT(ALL) | OPTION_BIT(WATCH), .count = FROM_ZERO},
    [OPTION_STRIDE] = {"--stride", "N", "Only every Nth checkpoint",
        .needs = OPTION_BIT(ALL) | OPTION_BIT(WATCH), .count = FROM_ONE},
    [OPTION_TIMEOUT] = {"--timeout", "TIME", "Stop watching after, say, 12h", take_timeout,
        .needs = OPTION_BIT(WATCH)},
    [OPTION_MISTAKES] = {"--mistakes", NULL, "Browse every mistake; with no terminal, list them",
        .details = "With `--json` they are its [`mistakes`](mistakes.md#from-the-command-line)."},
    [OPTION_AS_VIEW] = {"--as-view", NULL, "Print the evaluation as the workbench reads it",
        .details = "The workbench gives this option. The form is that of a run's `views/`, and may change.",
        .excludes = OPTION_BIT(MISTAKES) | OPTION_BIT(JSON) | OPTION_BIT(LOG_FIRST) | OPTION_BIT(LOG_EVERY)},
    [OPTION_PREDICTIONS] = {"--predictions", "DIR", "Write each sample's likeliest labels there, as CSV"},
    [OPTION_DISTANCE] = {"--distance", "NAME", "For re-identification: cosine or euclidean",
        .choices = "cosine euclidean", .key = "reid.distance"},
    [OPTION_NORMALIZE] = {"--normalize", NULL, "Scale features to length 1 before ranking",
        .key = "reid.normalize"},
    [OPTION_PROTOCOL] = {"--protocol", "NAME", "Rank by the rules of market1501 or cuhk03",
        .choices = "market1501 cuhk03", .key = "reid.protocol"},
    [OPTION_RERANK] = {"--rerank", NULL, "Re-rank by k-reciprocal neighbours"},
    [OPTION_FRAMES] = {"--frames", "N", "Use this many frames of a tracklet",
        .key = "reid.frames"},
    [OPTION_POOL] = {"--pool", "NAME", "Join a tracklet's features by mean or max",
        .choices = "mean max", .key = "reid.pool"},
    [OPTION_VISRANK] = {"--visrank", "DIR", "Draw each query and its nearest there"},
    [OPTION_VISRANK_TOPK] = {"--visrank-topk", "N", "Draw this many of the nearest, in place of 10",
        .needs = OPTION_BIT(VISRANK), .count = FROM_ONE},
    [OPTION_RESCORE] = {"--rescore", NULL, "Score them again, on the held-out images that they share",
        .details = "It [pairs the runs](comparing.md#scoring-runs-alike), image by image. With it go `--split`, `--data`, `--device` and one name in `--metrics`."},
    [OPTION_CHARTS] = {"--charts", "A,B", "In place of loss,accuracy; also lr, or any score",
        .details = "The [choices](comparing.md#charts) include `macro_f1`, `map`, `top5` and `val_loss`."},
    [OPTION_LOG_SCALE] = {"--log-scale", NULL, "A logarithmic scale for all but the percentages"},
    [OPTION_YES] = {"--yes", NULL, "Free it without asking"},
    [OPTION_DOWNLOADS] = {"--downloads", NULL, "Also free the weights and data that were downloaded"},
    [OPTION_JSON] = {"--json", NULL, "Print the result as JSON",
        .details = "It is one document, or one a line for several models or images, and the log moves to standard error. For a run it is `summary.json`, with the folder as `run`."},
    [OPTION_MARKDOWN] = {"--markdown", NULL, "Print it as a page of the manual",
        .excludes = OPTION_BIT(JSON)},
    [OPTION_HELP] = {"--help", NULL, "Print the command's options"},
    [OPTION_VERSION] = {"--version", NULL, "Print the version and the build"},
};
/* clang-format on */

bool option_applies(const struct subcommand *subcommand, int id)
{
    return (subcommand->options | OPTION_BIT(HELP) | OPTION_BIT(VERSION)) & OPTION_OF(id);
}
