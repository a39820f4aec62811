/* An experiment's file: read, written and read again; then its models and schedules. */
#include "model/model.h"
#include "tests/fuzz/fuzz.h"
#include "train/schedule.h"

enum { STEPS_PER_EPOCH = 3 };

static void check_round_trip(const struct experiment *experiment)
{
    struct text first = {0}, second = {0}, change = {0};
    struct error err;
    experiment_write(experiment, true, &first);
    struct experiment *again = must_parse(first.data);
    experiment_write(again, true, &second);
    assert_string_equal(first.data, second.data);
    assert_ok(experiment_find_change(experiment, again, &change, &err));
    assert_string_equal(text_string(&change), "");
    experiment_free(again);
    text_free(&first);
    text_free(&second);
}

/* Fills in what opening the data would. */
static struct experiment with_data(struct experiment experiment)
{
    static const double halves[] = {0.5, 0.5, 0.5};
    static int size[2];
    struct data_spec *data = &experiment.data;
    for (int i = 0; i < 2; i++)
        size[i] = data->size.count ? data->size.items[MIN(i, data->size.count - 1)] : 32;
    data->size.items = size;
    data->size.count = 2;
    data->mean.items = data->std.items = halves;
    data->mean.count = data->std.count = data->channels = data->channels == 1 ? 1 : 3;
    if (experiment.model.classes == UNSET)
        experiment.model.classes = 10;
    return experiment;
}

static void check_learner(const struct experiment *experiment, int learner)
{
    struct model *model;
    struct error err;
    if (accepts(model_new(experiment, learner, &model, &err), ""))
        assert_true(model->parameter_count > 0);
    model_free(model);
    struct scheduler table = {experiment, STEPS_PER_EPOCH, learner};
    int64_t last = (int64_t)STEPS_PER_EPOCH * experiment->train.epochs;
    for (int64_t step = 1; step <= last; step += 1 + last / 8)
        assert_true(schedule_rates(table, step).lr >= 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct experiment *experiment;
    struct error err;
    if (!accepts(
            experiment_parse((const char *)data, size, "a.json", NULL, NULL, 0, &experiment, &err),
            "a.json"))
        return 0;
    check_round_trip(experiment);
    struct experiment whole = with_data(*experiment);
    for (int learner = 0; learner <= whole.aux_models.count; learner++)
        check_learner(&whole, learner);
    experiment_free(experiment);
    return 0;
}
