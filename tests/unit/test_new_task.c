/* A task and a kind of input that the program knows nothing of are trained and scored by it. */
#include <math.h>

#include "model/net.h"
#include "tests/support/support.h"

enum { FEATURES = 24 };

/* The input: a vector that tells a sample's class, in place of its pixels. */
static struct tensor_desc describe_features(const struct dataset *dataset)
{
    (void)dataset;
    return (struct tensor_desc){DTYPE_F32, SHAPE(FEATURES)};
}

static enum status read_features(struct batch_reader *reader, int position, void *input,
                                 struct error *err)
{
    (void)err;
    for (int i = 0; i < FEATURES; i++)
        ((float *)input)[i] = i == reader->split->samples[position].label ? 3 : -0.1f;
    return STATUS_OK;
}

static enum status draw_features(struct batch_reader *reader, struct draw draw, void *input,
                                 struct error *err)
{
    return read_features(reader, draw.position, input, err);
}

static const struct batch_source features = {describe_features, .read = read_features,
                                             draw_features};

/* The task: whether that class is odd. */
static void write_parity(const struct dataset *dataset, const struct split *split, int position,
                         void *target)
{
    (void)dataset;
    *(int32_t *)target = split->samples[position].label % 2;
}

static enum status add_parity(struct scoring *scoring, int sample, const struct answer *answer,
                              struct error *err)
{
    (void)err;
    accumulator_add_label(scoring->accumulator, answer->logits,
                          scoring->split->samples[sample].label % 2);
    return STATUS_OK;
}

static const struct labeling parity = {.describe_target = labels_describe_class,
                                       .write_target = write_parity};
static const struct scorer parity_scorer = {STATISTIC_LOSS | STATISTIC_TOP, .add = add_parity};

static int linear_probe(struct net *net, int x)
{
    return net_classifier(net, "classifier", x, net->model->classes, true, START_DEFAULT);
}

static void train_on(const char *device)
{
    struct workload workload;
    struct model *model;
    struct trainer *trainer;
    struct scores before, after;
    struct error err;
    struct experiment *experiment = must_parse(
        path_format("{\"data\": {\"dataset\": \"shapes\", \"size\": 8, \"limit\": 100},"
                    " \"model\": {\"layers\": [{\"type\": \"flatten\"}, {\"type\": \"linear\"}]},"
                    " \"train\": {\"batch_size\": 10, \"accumulate\": 2},"
                    " \"optimizer\": {\"lr\": 0.2}, \"runtime\": {\"device\": \"%s\"}}",
                    device)
            .text);
    assert_ok(workload_open(&workload, experiment, NULL, &err));
    workload.dataset->batch_source = &features;
    workload.dataset->labeling = &parity;
    experiment->model.classes = 2;
    assert_ok(model_new_as((struct model_design){linear_probe, describe_features(NULL)}, experiment,
                           0, &model, &err));
    assert_ok(trainer_new((struct trainer_parts){experiment, workload.dataset, &model,
                                                 workload.backend, DTYPE_F32, &parity_scorer},
                          &trainer, &err));
    assert_ok(trainer_initialise(trainer, workload.pretrained, NULL, &err));

    assert_ok(trainer_validate(trainer, NULL, &before, &err));
    for (int step = 0; step < 30; step++)
        assert_ok(trainer_step(trainer, (struct step_options){experiment}, &(struct step_result){0},
                               &err));
    assert_ok(trainer_validate(trainer, NULL, &after, &err));
    assert_true(scores_accuracy(&before)->value < 0.9);
    assert_near("top1", scores_accuracy(&after)->value, 1, 0);
    assert_near("perplexity", scores_metric(&after, metric_named("perplexity")), 1, 0.1);
    assert_int_equal(after.count, 3); /* and the loss: no other follows from its statistics */

    trainer_free(trainer);
    model_free(model);
    workload_close(&workload);
    experiment_free(experiment);
}

TEST(parity_is_learned_from_vectors)
{
    train_on("ref");
    train_on("cpu");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(parity_is_learned_from_vectors)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
