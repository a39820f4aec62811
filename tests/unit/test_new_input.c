/* The loader, the step and the evaluator take a kind of input that the program does not have. */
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
    assert_ok(model_new_as((struct model_design){linear_probe, describe_features(NULL)}, experiment,
                           0, &model, &err));
    assert_ok(
        trainer_new((struct trainer_parts){experiment, workload.dataset, &model, workload.backend,
                                           DTYPE_F32, workload.trainer->parts.scorer},
                    &trainer, &err));
    assert_ok(trainer_initialise(trainer, workload.pretrained, NULL, &err));

    assert_ok(trainer_validate(trainer, NULL, &before, &err));
    for (int step = 0; step < 60; step++)
        assert_ok(trainer_step(trainer, (struct step_options){experiment}, &(struct step_result){0},
                               &err));
    assert_ok(trainer_validate(trainer, NULL, &after, &err));
    assert_true(scores_accuracy(&before)->value < 0.9);
    assert_near("top1", scores_accuracy(&after)->value, 1, 0);

    trainer_free(trainer);
    model_free(model);
    workload_close(&workload);
    experiment_free(experiment);
}

TEST(classes_are_learned_from_vectors)
{
    train_on("ref");
    train_on("cpu");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(classes_are_learned_from_vectors)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
