#include "workload/advice/advice.h"

#include "base/duration.h"
#include "base/strings.h"
#include "fetch/fetch.h"
#include "tasks/tasks.h"
#include "workload/advice/text.h"
#include "workload/device.h"
#include "workload/gpu.h"

/* No pixels of a given mean vary more than those that are all black or white. Writing reaches this
 * share of that bound, and Fashion-MNIST 0.6. */
static const double TWO_TONE_SHARE = 0.75;

struct adviser {
    struct advice *advice;
    struct backend *backend;
    struct text *warnings;
};

static void gather_facts(struct advice *advice)
{
    const struct dataset *dataset = advice->dataset;
    const struct task_recipe *recipe = &task_of(dataset)->recipe;
    struct plan_facts *facts = &advice->facts;
    double mean = advice->spec->mean.items[0], std = advice->spec->std.items[0];
    facts->images = dataset->splits[SPLIT_TRAIN].count;
    facts->classes = dataset->class_count;
    facts->tested = dataset->splits[SPLIT_TEST].count;
    facts->validated = dataset->splits[SPLIT_VAL].count + (recipe->shows_test ? facts->tested : 0);
    facts->own = (struct extent){dataset->usual_shape.height, dataset->usual_shape.width};
    facts->is_grey = dataset->usual_shape.channels == 1;
    facts->is_generated = dataset->sources[SPLIT_TRAIN].draw != NULL;
    facts->is_two_tone = std * std > TWO_TONE_SHARE * mean * (1 - mean);
    facts->keeps_aspect = recipe->keeps_aspect;
    facts->must_learn_features = recipe->must_learn_features;
}

static enum supply seek(const struct adviser *adviser, const struct stock_weights *weights,
                        bool only_asks)
{
    struct fetch_request request = {weights->address, .progress = adviser->advice->progress,
                                    .tries_once = true, .only_asks = only_asks};
    struct fetched fetched;
    struct error err;
    if (fetch(request, &fetched, &err) == STATUS_OK)
        return only_asks && path_exists(fetched.file.text) ? SUPPLY_CACHE : SUPPLY_HUB;
    text_add_line(adviser->warnings, "doing without %s: %s", weights->name, err.message);
    return SUPPLY_NONE;
}

static bool can_get(void *context, const struct stock_weights *weights)
{
    const struct adviser *adviser = context;
    enum supply *supply = &adviser->advice->supplies[weights - stock];
    if (*supply == SUPPLY_UNKNOWN)
        *supply = seek(adviser, weights, true);
    return *supply != SUPPLY_NONE;
}

static enum status time_plan(void *context, const struct plan *plan, struct pace *pace,
                             struct error *err)
{
    const struct adviser *adviser = context;
    progress_note(adviser->advice->progress, "timing %s at %dx%d", plan->design->words,
                  plan->size.width, plan->size.height);
    return advice_time(adviser->advice, *plan, adviser->backend, pace, err);
}

static enum status choose_for_images(struct adviser *adviser, struct error *err)
{
    struct advice *advice = adviser->advice;
    gather_facts(advice);
    return plan_choose(&advice->facts, &(struct plan_machine){can_get, time_plan, adviser},
                       &advice->plan, err);
}

static enum status choose_for_text(struct adviser *adviser, struct error *err)
{
    return text_advice_choose(adviser->advice, adviser->backend, err);
}

static void write_for_images(const struct advice *advice, struct text *text)
{
    advice_write_comments(advice, text);
    advice_write_recipe(advice, &advice->plan, text);
}

static const struct counsel {
    enum status (*choose)(struct adviser *adviser, struct error *err);
    void (*write)(const struct advice *advice, struct text *text);
    void (*write_json)(const struct advice *advice, struct json_writer *writer);
} counsels[MEDIUM_COUNT] = {
    [MEDIUM_IMAGES] = {choose_for_images, write_for_images, advice_write_account},
    [MEDIUM_TEXT] = {choose_for_text, text_advice_write, text_advice_write_json},
};

static const struct counsel *counsel_of(const struct advice *advice)
{
    return &counsels[advice->spec->medium];
}

static enum status choose_on(struct adviser adviser, const char *device, struct error *err)
{
    struct advice *advice = adviser.advice;
    struct runtime_spec runtime = {
        .device = device, .precision = PRECISION_AUTO, .self_check = true};
    struct pool pool = {0};
    enum status status = device_open(&runtime, &pool, NULL, &adviser.backend, err);
    if (status == STATUS_OK) {
        advice->facts.has_gpu = adviser.backend->is_gpu;
        if (advice->facts.has_gpu)
            string_copy(advice->machine, sizeof advice->machine, adviser.backend->processor);
        else
            string_copy(advice->machine, sizeof advice->machine,
                        format_plural(runtime.threads, "core").text);
        status = counsel_of(advice)->choose(&adviser, err);
    }
    backend_close(adviser.backend);
    pool_free(&pool);
    return status;
}

static enum status choose(struct adviser adviser, struct error *err)
{
    if (gpu_is_present()) {
        if (choose_on(adviser, "cuda", err) == STATUS_OK)
            return STATUS_OK;
        text_add_line(adviser.warnings,
                      "the plan is for `stoker train --device cpu`, since the GPU fails: %s",
                      err->message);
    }
    return choose_on(adviser, "cpu", err);
}

/* Here and not in the run, which may be on a machine with no network. */
static bool has_weights(const struct adviser *adviser)
{
    const struct design *design = adviser->advice->plan.design;
    if (!design || !design->weights)
        return true;
    enum supply *supply = &adviser->advice->supplies[design->weights - stock];
    if (*supply == SUPPLY_HUB)
        progress_note(adviser->advice->progress, "%s will download %s, which is %s", design->words,
                      design->weights->address, format_bytes(design->weights->bytes).text);
    if (*supply == SUPPLY_HUB)
        *supply = seek(adviser, design->weights, false);
    return *supply != SUPPLY_NONE;
}

enum status advice_make(struct advice *advice, struct text *warnings, struct error *err)
{
    struct adviser adviser = {advice, .warnings = warnings};
    const struct plan *plan = &advice->plan;
    do
        TRY(choose(adviser, err));
    while (!has_weights(&adviser));
    if (advice->supplies[STOCK_RESNET] == SUPPLY_NONE && !plan->design->weights)
        text_add(warnings, "choosing to train from scratch, which needs no network\n");
    if (!plan->fits)
        text_add_line(warnings, "%s safely within a --budget of %s; this recipe takes about %s",
                      advice->facts.epochs ? "so many epochs do not fit" : "nothing fits",
                      duration_in_words(advice->facts.budget).text,
                      duration_in_words(plan->seconds).text);
    return STATUS_OK;
}

void advice_write(const struct advice *advice, struct text *text)
{
    counsel_of(advice)->write(advice, text);
}

void advice_write_json(const struct advice *advice, struct json_writer *writer)
{
    counsel_of(advice)->write_json(advice, writer);
}
