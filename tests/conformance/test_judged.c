/* Images against Pillow, scores against scikit-learn, rankings against NumPy, and schedules against
 * PyTorch. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cpu/cpu.h"
#include "data/image/transforms.h"
#include "eval/ranking.h"
#include "tests/support/support.h"

/* Each tensor is named "FILE:MODE:N", and is what Pillow makes of that file at its shape. */
static void check_images(const char *name, const struct tensor_set *wanted,
                         const struct json *metadata, const void *context)
{
    (void)name;
    (void)context;
    struct image_tools tools = {0};
    struct error err;
    for (const struct named_tensor *want = wanted->tensors; want < wanted->tensors + wanted->count;
         want++) {
        const int *dims = want->desc.shape.dims;
        const uint8_t *theirs = want->data;
        uint8_t *ours = must_allocate(tensor_bytes(&want->desc));
        struct path file = path_format("%.*s", (int)strcspn(want->name, ":"), want->name);
        struct framing framing = {{dims[0], dims[1], dims[2]}, RESIZE_CROP, 1};
        framing.rendering = (struct rendering){.levels = whole_levels, BACKGROUND_WHITE};
        framing.mode = strstr(want->name, ":stretch") ? RESIZE_STRETCH
                       : strstr(want->name, ":pad")   ? RESIZE_PAD
                                                      : RESIZE_CROP;
        assert_ok(image_read(fixture_path(file.text).text, &framing, true, &tools, &err));
        assert_ok(framing_apply(&framing, &tools.decoded, &tools, ours, &err));
        double levels = strtod(json_string(metadata, want->name, "0"), NULL);
        for (size_t i = 0; i < tensor_count(&want->desc); i++)
            assert_near(want->name, ours[i], theirs[i], levels);
        free(ours);
    }
    image_tools_free(&tools);
}

TEST(images_match_pillow)
{
    each_fixture("images", check_images, NULL);
}

/* Each tensor is named "IMAGE:KIND:AMOUNT", and kind 0 is the image itself. */
static void check_retouches(const char *name, const struct tensor_set *wanted,
                            const struct json *metadata, const void *context)
{
    (void)name, (void)metadata, (void)context;
    for (const struct named_tensor *want = wanted->tensors; want < wanted->tensors + wanted->count;
         want++) {
        const int *dims = want->desc.shape.dims;
        size_t bytes = tensor_bytes(&want->desc);
        char *amount;
        long kind = strtol(strchr(want->name, ':') + 1, &amount, 10);
        struct canvas canvas = {
            {dims[0], dims[1], dims[2]}, must_allocate(bytes), must_allocate(bytes)};
        memcpy(canvas.pixels, must_find(wanted, dims[2] == 3 ? "RGB" : "L", ":0:0")->data, bytes);
        retouch(canvas, (enum retouch)kind, strtod(amount + 1, NULL));
        for (size_t i = 0; i < bytes; i++)
            assert_near(want->name, canvas.pixels[i], ((const uint8_t *)want->data)[i], 1);
        free(canvas.pixels);
        free(canvas.scratch);
    }
}

TEST(retouches_match_torchvision)
{
    each_fixture("retouches", check_retouches, NULL);
}

static double value_of(const struct accumulator *accumulator, const char *name)
{
    int k, metric = metric_parse(name, &k);
    return metric_compute(metric, k, accumulator);
}

static void check_scores(const char *name, const struct tensor_set *set,
                         const struct json *metadata, const void *context)
{
    (void)metadata;
    (void)context;
    const struct named_tensor *logits = must_find(set, "", "logits");
    const struct named_tensor *labels = must_find(set, "", "labels");
    const struct named_tensor *want = must_find(set, "", "scores");
    int samples = logits->desc.shape.dims[0], classes = logits->desc.shape.dims[1];
    struct accumulator accumulator;
    struct error err;
    assert_ok(
        accumulator_open(&accumulator, (struct accumulator_options){samples, classes, ~0U}, &err));
    accumulator_count_tops(&accumulator, (const int[]){1, 3}, 2);
    for (int i = samples - 1; i >= 0; i--) {
        ptrdiff_t row = (ptrdiff_t)i * classes;
        if (labels->desc.dtype == DTYPE_U8)
            accumulator_add_labels(&accumulator, (const float *)logits->data + row,
                                   (const uint8_t *)labels->data + row);
        else
            accumulator_add_label(&accumulator, (const float *)logits->data + row,
                                  ((const int32_t *)labels->data)[i]);
    }
    accumulator_finish(&accumulator, NULL);
    static const char *const names[] = {
        "loss", "top1", "top3", "mean_class_top1", "macro_f1", "map", "precision", "recall", "f1"};
    for (int i = 0; i < MIN(want->desc.shape.dims[0], COUNT_OF(names)); i++)
        assert_near(path_format("%s: %s", name, names[i]).text, value_of(&accumulator, names[i]),
                    ((const double *)want->data)[i], 1e-6);
    accumulator_close(&accumulator);
}

TEST(scores_match_scikit_learn)
{
    each_fixture("scores-", check_scores, NULL);
}

/* Each entry of the metadata is a `reid` section, and names the tensor of what that should give. */
static void check_rankings(const char *name, const struct tensor_set *set,
                           const struct json *metadata, const void *backend)
{
    const struct named_tensor *features = must_find(set, "", "features");
    int rows = features->desc.shape.dims[0];
    const int32_t(*facts)[3] = must_find(set, "", "sightings")->data;
    struct reid_item *items = must_allocate((size_t)rows * sizeof *items);
    struct reid_set reid_set = {
        {must_allocate(tensor_bytes(&features->desc)), rows, features->desc.shape.dims[1]}, items};
    for (int i = 0; i < rows; i++) {
        items[i] = (struct reid_item){facts[i][0], facts[i][1], i};
        reid_set.identity_count = MAX(reid_set.identity_count, facts[i][0] + 1);
        reid_set.query_count += facts[i][2];
    }
    for (const struct json *entry = metadata->child; entry; entry = entry->next) {
        struct experiment *experiment = must_parse(entry->text);
        const double *want = must_find(set, "", entry->key)->data;
        struct accumulator ranked = {0};
        struct error err;
        assert_ok(accumulator_open(&ranked, (struct accumulator_options){0}, &err));
        memcpy(reid_set.features.values, features->data, tensor_bytes(&features->desc));
        assert_ok(ranking_score(
            &reid_set,
            (struct ranking_options){*(struct backend *const *)backend, &experiment->reid}, &ranked,
            &err));
        int rank = metric_named("rank1");
        const double got[] = {ranked.sums.samples,
                              ranked.skipped,
                              value_of(&ranked, "map"),
                              value_of(&ranked, "rank1"),
                              metric_compute(rank, ranked.sums.tops[1].k, &ranked),
                              metric_compute(rank, ranked.sums.tops[2].k, &ranked)};
        /* Ten draws a query scatter about the expectation. */
        double scatter = experiment->reid.protocol == PROTOCOL_CUHK03
                             ? 1.5 / sqrt(10.0 * ranked.sums.samples)
                             : 0;
        for (int i = 0; i < COUNT_OF(got); i++)
            assert_near(path_format("%s, %s: score %d", name, entry->key, i).text, got[i], want[i],
                        1e-5 + (i > 2) * scatter);
        accumulator_close(&ranked);
        experiment_free(experiment);
    }
    free(reid_set.features.values);
    free(items);
}

TEST(rankings_match_numpy)
{
    struct backend *backend;
    struct error err;
    assert_ok(cpu_open(2, cpu_usable_kernels(0), &backend, &err));
    each_fixture("ranking-", check_rankings, (const void *)&backend);
    backend_close(backend);
}

/* Each tensor has a row for every step of the experiment of the same name. */
struct schedule_row {
    double lr, momentum, weight_decay;
    double score; /* of the step's epoch, whose training loss is 1 less this */
};

static void check_schedules(const char *name, const struct tensor_set *set,
                            const struct json *metadata, const void *context)
{
    (void)name;
    (void)context;
    for (const struct named_tensor *want = set->tensors; want < set->tensors + set->count; want++) {
        struct experiment *experiment = must_parse(json_string(metadata, want->name, ""));
        experiment->eval.metric = metric_named("top1");
        int steps = want->desc.shape.dims[0];
        struct train_state now = {.steps_per_epoch = steps / experiment->train.epochs};
        for (const struct schedule_row *row = want->data; ++now.step <= steps; row++) {
            struct rates rates = schedule_rates(scheduler_of(&now, experiment, 0), now.step);
            struct path what = path_format("%s at step %d", want->name, (int)now.step);
            assert_near(what.text, rates.lr, row->lr, 1e-12);
            assert_near(what.text, rates.momentum, row->momentum, 1e-12);
            assert_near(what.text, rates.weight_decay, row->weight_decay, 1e-12);
            /* With a loss that stands still, the margin is PyTorch's threshold. */
            now.latest = (struct eval_result){.value = row->score,
                                              .margin = 2e-4 * now.plateaus[0].record.value};
            now.epoch_sums.loss = 1 - row->score;
            now.epoch_sums.samples = 1;
            if (now.step % now.steps_per_epoch == 0)
                stopping_close_epoch(&now, experiment, true);
        }
        experiment_free(experiment);
    }
}

TEST(schedules_match_pytorch)
{
    each_fixture("schedules", check_schedules, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(images_match_pillow),       cmocka_unit_test(retouches_match_torchvision),
        cmocka_unit_test(scores_match_scikit_learn), cmocka_unit_test(rankings_match_numpy),
        cmocka_unit_test(schedules_match_pytorch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
