#include <math.h>

#include "tasks/tasks.h"
#include "workload/advice/advice.h"

static const struct task_recipe *recipe_of(const struct advice *advice)
{
    return &task_of(advice->dataset)->recipe;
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

static void write_preparation(const struct advice *advice, const struct plan *plan,
                              struct text *text)
{
    const struct data_spec *spec = advice->spec;
    struct image_shape own = advice->diagnosis->median;
    struct extent size = plan->size;
    text_printf(text, "    \"size\": [%d, %d],", size.height, size.width);
    if (own.width > 0 && (own.height != size.height || own.width != size.width))
        text_printf(text, " // a typical image is %dx%d; larger is slower%s", own.width, own.height,
                    plan->design->patch || MIN(own.height, own.width) > size.height
                        ? ", and often better"
                        : "");
    if (plan->design->patch)
        text_add(text, "\n    \"resize\": \"stretch\", \"crop_fraction\": 1, \"interpolation\": "
                       "\"bicubic\", // the whole image");
    struct levels levels = spec_levels(spec);
    if (spec->levels.count > 0)
        text_printf(text,
                    "\n    \"levels\": [%d, %d], // black and white, in images of more than 8 bits",
                    levels.black, levels.white);
    if (plan->design->weights) {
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

static const char FLIP[] = "{\"type\": \"flip\"}";

/* Any other augmentation would take a pass through the backbone in each epoch. */
static void write_probes_flip(const struct plan *plan, struct text *text)
{
    if (plan->flips)
        text_printf(text,
                    "    \"augment\": [%s], // doubles the features to compute; drop it if left "
                    "and right matter\n",
                    FLIP);
}

static void write_augmentation(const struct advice *advice, const struct plan *plan,
                               struct text *text)
{
    bool is_grey = advice->facts.is_grey;
    double least_crop = recipe_of(advice)->least_crop;
    text_add(text,
             "    \"augment\": [ // `stoker check --preview batch.png` shows what these do\n");
    if (extent_is_tiny(advice->facts.own) || !plan->design->sides[0] || least_crop == 0)
        text_printf(text, "      {\"type\": \"pad_crop\", \"padding\": %d},\n",
                    MAX(plan->size.height / (is_grey ? 14 : 8), 1));
    else
        text_printf(text, "      {\"type\": \"random_resized_crop\", \"scale\": [%g, 1]},\n",
                    fmax(least_crop, is_grey ? 0.7 : 0));
    text_printf(text, "      %s%s, // %s left and right matter, as in writing\n",
                plan->flips ? "" : "// ", FLIP, plan->flips ? "drop it if" : "add it unless");
    if (!plan->design->weights && !is_grey && plan->epochs >= 50)
        text_add(text, "      {\"type\": \"rand_augment\"},\n");
    text_add(text, "    ],\n");
}

static void write_data(const struct advice *advice, const struct plan *plan, struct text *text)
{
    const struct data_spec *spec = advice->spec;
    text_add(text, "  \"data\": {\n");
    put_string(text, "    ", advice->data_key, advice->data_value);
    if (advice->fixes)
        put_string(text, "    ", "fixes", advice->fixes);
    mess_write_keys(advice->mess, spec, text);
    write_answers(spec, text);
    if (spec->group)
        put_string(text, "    ", "group", spec->group);
    if (advice->dataset->is_held)
        text_printf(
            text, "    \"val_fraction\": %g, // the validation set, which picks the best model%s\n",
            spec->val_fraction, spec->group ? "" : "; if images are related, see data.group");
    if (plan->images < advice->facts.images)
        text_printf(text,
                    "    \"train_limit\": %d, // all that there is time for; the other splits stay "
                    "whole\n",
                    plan->images);
    write_preparation(advice, plan, text);
    if (diagnosis_is_imbalanced(advice->diagnosis))
        text_printf(
            text,
            "    \"sampler\": \"balanced\", // the largest class is %.0f times the smallest\n",
            diagnosis_imbalance(advice->diagnosis));
    if (plan->design->is_probe)
        write_probes_flip(plan, text);
    else
        write_augmentation(advice, plan, text);
    text_add(text, "  },\n");
}

static void write_model(const struct design *design, struct text *text)
{
    text_add(text, "  \"model\": {");
    if (!design->patch)
        text_printf(text, "\"arch\": \"%s\"%s", design->arch, design->weights ? ", " : "");
    if (design->weights)
        text_printf(text, "\"weights\": \"%s\"", design->weights->address);
    text_add(text,
             design->is_probe ? ", \"tune\": \"head\"}, // only the classifier learns\n" : "},\n");
}

static void write_optimizer(const struct plan *plan, struct text *text)
{
    const struct design *design = plan->design;
    double ratio = plan->batch_size / 64.0, warm_up = plan->epochs / 10.0;
    double easing = design->decayed_images ? (double)design->decayed_images / plan->images : 1;
    text_printf(text,
                "  \"optimizer\": {\"type\": \"%s\", \"lr\": %.2g, \"weight_decay\": %.2g%s},\n",
                design->optimizer, design->rate * pow(ratio, design->rate_power),
                design->decay * sqrt(fmin(easing, 1)), design->more_keys ? design->more_keys : "");
    text_printf(text,
                "  \"schedule\": [{\"type\": \"linear_warmup\", \"end\": %g}, {\"type\": "
                "\"cosine\", \"begin\": %g}],\n",
                warm_up, warm_up);
    if (!plan->averages)
        text_add(text, "  \"ema\": false,\n");
}

static void write_evaluation(const struct advice *advice, const struct plan *plan,
                             struct text *text)
{
    bool shows_test = recipe_of(advice)->shows_test;
    bool is_imbalanced = diagnosis_is_imbalanced(advice->diagnosis);
    if (shows_test)
        text_add(text, "  // The test's scores are only shown, and the last weights are the "
                       "result;\n  // data.val_fraction would hold some out to choose by.\n");
    if (shows_test || is_imbalanced || plan->scoring_interval > 1)
        text_printf(
            text, "  \"eval\": {\"every_epochs\": %d%s%s\n", plan->scoring_interval,
            shows_test ? ", \"show_test\": true" : "",
            is_imbalanced
                ? ", \"metric\": \"mean_class_top1\"}, // so that small classes count as much"
                : "},");
}

void advice_write_recipe(const struct advice *advice, const struct plan *plan, struct text *text)
{
    text_add(text, "{ // `stoker schema --markdown` lists every key\n");
    put_string(text, "  ", "name", advice->name);
    write_data(advice, plan, text);
    write_model(plan->design, text);
    text_printf(text, "  %s\n", recipe_of(advice)->loss);
    write_optimizer(plan, text);
    write_evaluation(advice, plan, text);
    text_printf(text, "  \"train\": {\"epochs\": %d, \"batch_size\": %d},\n}\n", plan->epochs,
                plan->batch_size);
}
