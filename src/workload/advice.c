#include "workload/advice.h"

#include <math.h>

#include "base/format.h"
#include "tasks/tasks.h"

enum { TINY_SIDE = 48, FEWEST_BATCHES = 4, LOOSE_SECONDS = 600 };

/* Rough, and only for choosing: the speeds that training reaches, and what a pixel costs. */
static const double flops_a_core = 8e10, flops_a_gpu = 2e13;

struct candidate {
    const char *arch;
    double flops_a_pixel, bytes_a_pixel;
    int fewest_epochs, most_epochs;
    int wanted_steps; /* if time allows */
};

/* From ADVICE_WEIGHTS; or else from scratch, on photographs, or on tiny images by CPU or GPU. */
static const struct candidate tuned = {"resnet18", 2.2e5, 560, 3, 30, 800};
static const struct candidate large = {"resnet18", 2.2e5, 560, 10, 100, 40000};
static const struct candidate small = {"resnet20", 2.4e5, 1600, 5, 100, 40000};
static const struct candidate wide = {"wrn16_4", 2.3e6, 4000, 5, 100, 40000};

struct plan {
    const struct advice_facts *facts;
    const struct dataset *dataset;
    const struct candidate *model;
    bool is_tiny; /* the images themselves */
    int height, width, batch_size, epochs;
    double epoch_seconds;
};

static const struct task_recipe *recipe_of(const struct plan *plan)
{
    return &task_of(plan->dataset)->recipe;
}

static bool is_tiny(const struct dataset *dataset)
{
    return MAX(dataset->usual_shape.height, dataset->usual_shape.width) <= TINY_SIDE;
}

bool advice_wants_weights(const struct dataset *dataset)
{
    return !(is_tiny(dataset) && dataset->usual_shape.channels == 1) &&
           !dataset->sources[SPLIT_TRAIN].draw;
}

static void set_size(struct plan *plan, int height, int width)
{
    double rate = plan->facts->has_gpu ? flops_a_gpu : flops_a_core * plan->facts->cores;
    plan->height = height;
    plan->width = width;
    plan->epoch_seconds = plan->dataset->splits[SPLIT_TRAIN].count * plan->model->flops_a_pixel *
                          height * width / rate;
}

/* The largest that the images have detail for, and that leaves time for the fewest epochs. */
static void choose_size(struct plan *plan)
{
    static const int sides[] = {224, 160, 128, 96, 64};
    struct image_shape own = plan->dataset->usual_shape;
    if (plan->facts->keeps_size) {
        set_size(plan, plan->facts->spec->size.items[0], plan->facts->spec->size.items[1]);
        return;
    }
    if (plan->model == &small || plan->model == &wide ||
        (recipe_of(plan)->keeps_aspect && own.height != own.width)) {
        set_size(plan, own.height, own.width);
        return;
    }
    for (int i = 0; i < COUNT_OF(sides); i++) {
        set_size(plan, sides[i], sides[i]);
        if (sides[i] <= MAX(own.height, own.width) &&
            plan->epoch_seconds * plan->model->fewest_epochs <= LOOSE_SECONDS)
            return;
    }
}

static void choose_length(struct plan *plan)
{
    int images = plan->dataset->splits[SPLIT_TRAIN].count;
    double image_bytes = plan->model->bytes_a_pixel * plan->height * plan->width;
    plan->batch_size = plan->facts->has_gpu ? 128 : plan->height > 128 ? 32 : 64;
    while (plan->batch_size > 8 &&
           (plan->batch_size * FEWEST_BATCHES > images ||
            (!plan->facts->has_gpu &&
             plan->batch_size * image_bytes > (double)plan->facts->memory_bytes / 2)))
        plan->batch_size /= 2;
    int most = MIN(plan->model->wanted_steps / MAX(images / plan->batch_size, 1),
                   plan->model->most_epochs);
    plan->epochs =
        (int)fmax(fmin(LOOSE_SECONDS / plan->epoch_seconds, most), plan->model->fewest_epochs);
    if (plan->facts->epochs > 0)
        plan->epochs = plan->facts->epochs;
}

static void put_string(struct text *text, const char *indent, const char *key, const char *value)
{
    text_printf(text, "%s\"%s\": ", indent, key);
    json_put_string(&(struct json_writer){text}, NULL, value);
    text_add(text, ",\n");
}

/* What was said of how to read the data. The first of each key's choices is its default. */
static void write_answers(const struct data_spec *spec, struct text *text)
{
    const struct {
        const char *key, *value;
    } answers[] = {{"file", spec->file},
                   {"label", spec->label},
                   {"encoding", spec->encoding},
                   {"separator", spec->separator},
                   {"prefer", spec->prefer},
                   {"layout", spec->layout ? layout_names[spec->layout] : NULL},
                   {"split_by", spec->split_by ? split_by_names[spec->split_by] : NULL},
                   {"na", spec->na ? na_names[spec->na] : NULL},
                   {"spellings", spec->spellings ? merge_names[spec->spellings] : NULL},
                   {"repeats", spec->repeats ? merge_names[spec->repeats] : NULL}};
    for (int i = 0; i < COUNT_OF(answers); i++)
        if (answers[i].value)
            put_string(text, "    ", answers[i].key, answers[i].value);
    for (int i = 0; spec->formats.count < IMAGE_FORMATS && i < spec->formats.count; i++)
        text_printf(text, "%s\"%s\"%s", i ? "" : "    \"formats\": [",
                    format_names[spec->formats.items[i]],
                    i + 1 < spec->formats.count ? ", " : "],\n");
}

static void put_numbers(struct text *text, const char *key, const double *items, int count)
{
    text_printf(text, "\"%s\": [", key);
    for (int i = 0; i < count; i++)
        text_printf(text, "%.3g%s", items[i], i + 1 < count ? ", " : "],");
}

static void write_preparation(const struct plan *plan, struct text *text)
{
    const struct data_spec *spec = plan->facts->spec;
    struct image_shape own = plan->facts->diagnosis->median;
    text_printf(text, "    \"size\": [%d, %d],", plan->height, plan->width);
    if (own.width > 0 && (own.height != plan->height || own.width != plan->width))
        text_printf(text, " // a typical image is %dx%d; larger is slower%s", own.width, own.height,
                    MIN(own.height, own.width) > plan->height ? ", and often better" : "");
    struct levels levels = spec_levels(spec);
    if (spec->levels.count > 0)
        text_printf(text,
                    "\n    \"levels\": [%d, %d], // black and white, in images of more than 8 bits",
                    levels.black, levels.white);
    if (plan->model == &tuned) {
        text_add(text, "\n    \"mean\": [0.485, 0.456, 0.406], \"std\": [0.229, 0.224, 0.225], // "
                       "as the weights expect\n");
        return;
    }
    text_printf(text, "\n    \"channels\": %d, ", spec->channels);
    put_numbers(text, "mean", spec->mean.items, spec->mean.count);
    text_add(text, " ");
    put_numbers(text, "std", spec->std.items, spec->std.count);
    text_add(text, " // measured\n");
}

static void write_augmentation(const struct plan *plan, struct text *text)
{
    bool is_grey = plan->dataset->usual_shape.channels == 1;
    text_add(text,
             "    \"augment\": [ // `stoker check --preview batch.png` shows what these do\n");
    if (plan->is_tiny || recipe_of(plan)->least_crop == 0)
        text_printf(text, "      {\"type\": \"pad_crop\", \"padding\": %d},\n",
                    MAX(plan->height / (is_grey ? 14 : 8), 1));
    else
        text_printf(text, "      {\"type\": \"random_resized_crop\", \"scale\": [%g, 1]},\n",
                    fmax(recipe_of(plan)->least_crop, is_grey ? 0.7 : 0));
    text_add(
        text,
        is_grey
            ? "      // {\"type\": \"flip\"}, // add it unless left and right matter, as in "
              "writing\n"
            : "      {\"type\": \"flip\"}, // drop it if left and right matter, as in writing\n");
    if (plan->model != &tuned && !is_grey && plan->epochs >= 50)
        text_add(text, "      {\"type\": \"rand_augment\"},\n");
    text_add(text, "    ],\n");
}

static void write_data(const struct plan *plan, struct text *text)
{
    const struct advice_facts *facts = plan->facts;
    text_add(text, "  \"data\": {\n");
    put_string(text, "    ", facts->data_key, facts->data_value);
    write_answers(facts->spec, text);
    if (facts->spec->group)
        put_string(text, "    ", "group", facts->spec->group);
    if (plan->dataset->is_held)
        text_printf(text, "    \"val_fraction\": %g, // held out to pick the best model%s\n",
                    facts->spec->val_fraction,
                    facts->spec->group ? "" : "; if images are related, see data.group");
    write_preparation(plan, text);
    if (diagnosis_is_imbalanced(facts->diagnosis))
        text_printf(
            text,
            "    \"sampler\": \"balanced\", // the largest class is %.0f times the smallest\n",
            diagnosis_imbalance(facts->diagnosis));
    write_augmentation(plan, text);
    text_add(text, "  },\n");
}

static void write_recipe(const struct plan *plan, struct text *text)
{
    if (plan->model == &tuned) {
        text_printf(text,
                    "  \"model\": {\"arch\": \"%s\", \"weights\": \"" ADVICE_WEIGHTS
                    "\"}, // from ImageNet\n",
                    plan->model->arch);
    } else {
        if (advice_wants_weights(plan->dataset))
            text_add(text, "  // From scratch, since " ADVICE_WEIGHTS
                           " could not be had. It would do far better.\n");
        text_printf(text, "  \"model\": {\"arch\": \"%s\"},\n", plan->model->arch);
    }
    text_printf(text, "  %s\n", recipe_of(plan)->loss);
    if (plan->is_tiny && plan->model != &tuned)
        text_printf(text,
                    "  \"optimizer\": {\"type\": \"sgd\", \"lr\": %g, \"momentum\": 0.9, "
                    "\"nesterov\": true, \"weight_decay\": 0.0005},\n",
                    0.1 * plan->batch_size / 64);
    else
        text_printf(
            text, "  \"optimizer\": {\"type\": \"adamw\", \"lr\": %.1g, \"weight_decay\": 0.05},\n",
            0.001 * sqrt(plan->batch_size / 64.0));
    double warm_up = plan->epochs / 10.0;
    text_printf(text,
                "  \"schedule\": [{\"type\": \"linear_warmup\", \"end\": %g}, {\"type\": "
                "\"cosine\", \"begin\": %g}],\n",
                warm_up, warm_up);
    if (diagnosis_is_imbalanced(plan->facts->diagnosis))
        text_add(text, "  \"eval\": {\"metric\": \"mean_class_top1\"}, // so that small classes "
                       "count as much\n");
    if (recipe_of(plan)->write_more)
        recipe_of(plan)->write_more(text, plan->epochs);
    text_printf(text, "  \"train\": {\"epochs\": %d, \"batch_size\": %d},", plan->epochs,
                plan->batch_size);
    if (plan->facts->has_gpu)
        text_add(text, " // for a GPU\n");
    else
        text_printf(text, " // roughly %s minute(s) on %d core(s)\n",
                    format_count((int64_t)ceil(plan->epochs * plan->epoch_seconds / 60)).text,
                    plan->facts->cores);
}

void advice_write(const struct advice_facts *facts, struct text *text)
{
    const struct dataset *dataset = facts->diagnosis->dataset;
    struct plan plan = {facts, dataset, .is_tiny = is_tiny(dataset)};
    plan.model = facts->has_weights ? &tuned
                 : !plan.is_tiny    ? &large
                 : facts->has_gpu   ? &wide
                                    : &small;
    choose_size(&plan);
    choose_length(&plan);
    text_printf(text,
                "// %s training images of %s %s. `stoker schema --markdown` lists every key.\n{\n",
                format_count(dataset->splits[SPLIT_TRAIN].count).text,
                format_count(dataset->class_count).text, dataset->labeling->noun);
    put_string(text, "  ", "name", facts->name);
    write_data(&plan, text);
    write_recipe(&plan, text);
    text_add(text, "}\n");
}
