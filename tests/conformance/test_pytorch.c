/* Whole experiments against float64 PyTorch, from the same weights and batches: logits, every
 * gradient, each step's losses, and each model's weights and their average at the end.
 * A fixture that has no batches leaves those to the loader, as one of text does. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cpu/cpu.h"
#include "tests/support/support.h"
#include "workload/gpu.h"

struct setup {
    const char *device, *precision;
};

struct contest {
    const char *name;
    const struct tensor_set *fixture;
    struct workload workload;
    struct snapshot end;
    struct tensor_set results; /* all the rest */
};

static float *add_result(struct contest *contest, const char *name, struct shape shape)
{
    void *data;
    struct error err;
    assert_ok(tensor_set_add(&contest->results, "", name, (struct tensor_desc){DTYPE_F32, shape},
                             &data, &err));
    return data;
}

static void *of_step(const struct contest *contest, const char *name, int step)
{
    const struct named_tensor *all = must_find(contest->fixture, "", name);
    return (char *)all->data +
           tensor_bytes(&all->desc) / (size_t)all->desc.shape.dims[0] * (size_t)step;
}

static bool has_batches(const struct contest *contest)
{
    return tensor_set_find(contest->fixture, "", "pixels");
}

/* Of the first batch, unmixed. */
static void take_logits(struct contest *contest, bool training)
{
    if (!has_batches(contest))
        return;
    const struct workload *workload = &contest->workload;
    const struct trainer *trainer = workload->trainer;
    const struct learner *main = trainer->store.learners;
    int batch = trainer->batch_size, classes = main->model->classes;
    struct model_pass pass = {{&trainer->store.buffers[STORE_INPUTS], 0, batch, batch},
                              trainer->parts.dtype,
                              &main->buffers[LEARNER_WEIGHTS],
                              training ? &main->buffers[LEARNER_GRADIENTS] : NULL,
                              .drops_statistics = true};
    struct buffer logits = {(size_t)batch * (size_t)classes * sizeof(float)};
    struct graph graph = {0};
    struct program *program;
    struct error err;
    model_forward(main->model, &pass, &graph);
    graph_place_output(&graph, 0, (struct home){&logits});
    graph_fuse(&graph);
    assert_ok(program_new(workload->backend, &graph, &program, &err));

    struct buffer scratch = {program_scratch_bytes(program)};
    struct routine_ports ports = {{pass.inputs.batch}, 1, &logits};
    float *got =
        add_result(contest, training ? "logits.first" : "logits.evaluated", SHAPE(batch, classes));
    assert_ok(buffer_allocate(workload->backend, &scratch, &err));
    assert_ok(buffer_allocate(workload->backend, &logits, &err));
    assert_ok(program_start(program, &scratch, ports, &err));
    assert_ok(program_submit(program, (const void *[]){of_step(contest, "pixels", 0)}, &err));
    assert_ok(program_collect(program, got, &err));
    program_free(program);
    buffer_release(workload->backend, &scratch);
    buffer_release(workload->backend, &logits);
}

static void take_gradients(struct contest *contest)
{
    const struct learner *main = contest->workload.trainer->store.learners;
    const struct buffer *gradients = &main->buffers[LEARNER_GRADIENTS];
    float *arena = must_allocate(gradients->bytes);
    struct error err;
    assert_ok(buffer_download(contest->workload.backend, gradients, arena, &err));
    for (size_t t = 0; t < main->model->tensor_count; t++) {
        const struct model_tensor *tensor = &main->model->tensors[t];
        size_t offset = tensor->offset * sizeof(float);
        if (!model_traits(tensor)->is_buffer && buffer_holds(gradients, offset, sizeof(float)))
            model_export_tensor(
                tensor, arena + tensor->offset - gradients->first / sizeof(float),
                add_result(contest, path_format("gradient.%s", tensor->name).text, tensor->shape));
    }
    free(arena);
}

static struct step_result take_step(const struct workload *workload)
{
    struct step_result result;
    struct error err;
    assert_ok(trainer_step(workload->trainer, (struct step_options){workload->experiment}, &result,
                           &err));
    return result;
}

static struct step_result take_given_step(const struct contest *contest, int step)
{
    const struct workload *workload = &contest->workload;
    struct trainer *trainer = workload->trainer;
    struct image_shape shape = workload->dataset->framing.shape;
    void *targets = of_step(contest, "targets", step);
    struct batch batch = {trainer->batch_size, of_step(contest, "pixels", step), targets};
    struct error err;
    assert_ok(mix_plan_init(&batch.mix, shape, batch.count, &err));
    memcpy(batch.mix.partners, of_step(contest, "partners", step),
           (size_t)batch.count * sizeof(int32_t));
    const float *mask = of_step(contest, "masks", step);
    double sum = 0;
    for (int i = 0; i < shape.height * shape.width; i++)
        sum += (double)(batch.mix.mask[i] = mask[i]);
    batch.mix.lambda = (float)(sum / shape.height / shape.width);

    trainer->given_batch = &batch;
    struct step_result result = take_step(workload);
    trainer->given_batch = NULL;
    mix_plan_free(&batch.mix);
    return result;
}

static void load_starts(const struct contest *contest)
{
    const struct workload *workload = &contest->workload;
    struct pretrained starts[SPEC_MOST_MODELS];
    struct path file = fixture_path(contest->name);
    struct text report = {0}, want = {0};
    struct error err;
    for (int i = 0; i < workload->trainer->store.learner_count; i++) {
        size_t count = workload->models[i]->tensor_count;
        assert_ok(
            pretrained_open(&starts[i], file.text, path_format("start%d", i).text, NULL, &err));
        text_printf(&want, "loaded %zu of %zu tensors from %s\n", count, count, file.text);
    }
    assert_ok(trainer_initialise(workload->trainer, starts, &report, &err));
    assert_string_equal(report.data, want.data);
    for (int i = 0; i < workload->trainer->store.learner_count; i++)
        pretrained_close(&starts[i]);
    text_free(&report);
    text_free(&want);
}

static void train(struct contest *contest)
{
    struct trainer *trainer = contest->workload.trainer;
    /* Two errors, and then two losses for each step. */
    int steps = must_find(contest->fixture, "", "want.losses.0")->desc.shape.dims[0] / 2 - 1;
    float *losses[SPEC_MOST_MODELS];
    struct error err;
    load_starts(contest);
    take_logits(contest, true);
    for (int i = 0; i < SPEC_MOST_MODELS; i++)
        losses[i] = add_result(contest, path_format("losses.%d", i).text, SHAPE(steps, 2));
    for (int step = 0; step < steps; step++) {
        struct step_result result =
            has_batches(contest) ? take_given_step(contest, step) : take_step(&contest->workload);
        for (int i = 0; i < SPEC_MOST_MODELS; i++) {
            *losses[i]++ = result.reports[i].loss;
            *losses[i]++ = result.reports[i].mutual_loss;
        }
        if (step == 0)
            take_gradients(contest);
    }
    take_logits(contest, false);
    assert_ok(trainer_capture(trainer, &contest->end, &err));
}

/* A wanted tensor begins with PyTorch's own errors in f32 and under autocast. Stoker's may be four
 * times that, or 1e-4 of the norm in f32 and 2e-2 in bf16. Returns how much of that it uses. */
static double compare(const struct contest *contest, const struct named_tensor *wanted,
                      bool is_bf16)
{
    const char *name = string_after(wanted->name, "want.");
    const struct named_tensor *got = tensor_set_find(&contest->end.tensors, "", name);
    const float *own = wanted->data, *want = own + 2;
    double error = 0, norm = 0;
    got = got ? got : must_find(&contest->results, "", name);
    assert_int_equal(tensor_count(&got->desc) + 2, tensor_count(&wanted->desc));
    for (size_t i = 0, count = tensor_count(&got->desc); i < count; i++) {
        double apart = (double)((const float *)got->data)[i] - (double)want[i];
        error += apart * apart;
        norm += (double)want[i] * (double)want[i];
    }
    double allowed = fmax((is_bf16 ? 2e-2 : 1e-4) * sqrt(norm), 4 * (double)own[is_bf16]);
    assert_near(path_format("%s: the error of %s", contest->name, name).text, sqrt(error), 0,
                allowed);
    return sqrt(error) / allowed;
}

static void check(const char *name, const struct tensor_set *fixture, const struct json *metadata,
                  const void *context)
{
    const struct setup *setup = context;
    if (string_equal(setup->device, "ref") && json_member(metadata, "too_large_for_ref"))
        return;
    const char *json = json_string(metadata, "experiment", "");
    if (string_equal(setup->precision, "bf16") && strstr(json, "triplet")) {
        print_message("%s: skipped, since in bf16 another triplet may be the hardest\n", name);
        return;
    }
    const struct setting settings[] = {{"runtime.device", setup->device},
                                       {"runtime.precision", setup->precision}};
    struct experiment *experiment;
    struct contest contest = {name, fixture};
    struct error err;
    assert_ok(experiment_parse(json, strlen(json), name, fixture_path("").text, settings,
                               COUNT_OF(settings), &experiment, &err));
    assert_ok(workload_open(&contest.workload, experiment, NULL, &err));
    train(&contest);

    double worst = 0;
    for (size_t i = 0; i < fixture->count; i++)
        if (string_after(fixture->tensors[i].name, "want."))
            worst = fmax(worst, compare(&contest, &fixture->tensors[i],
                                        string_equal(setup->precision, "bf16")));
    assert_true(worst > 0);
    print_message("%s: the worst tensor uses %.3f of its tolerance\n", name, worst);
    snapshot_free(&contest.end);
    tensor_set_free(&contest.results);
    workload_close(&contest.workload);
    experiment_free(experiment);
}

static void matches(void **state)
{
    const struct setup *setup = *state;
    if (string_equal(setup->device, "cpu") && string_equal(setup->precision, "bf16") &&
        !cpu_has_bf16())
        skip();
    if (string_equal(setup->device, "cuda") && !gpu_is_present())
        skip();
    each_fixture("model-", check, setup);
}

#define SETUP(device, precision) \
    { \
        device " in " precision, matches, .initial_state = &(struct setup) \
        { \
            device, precision \
        } \
    }

int main(int count, char **words)
{
    choose_tests(count, words);
    const struct CMUnitTest tests[] = {SETUP("ref", "f32"),  SETUP("cpu", "f32"),
                                       SETUP("ref", "bf16"), SETUP("cpu", "bf16"),
                                       SETUP("cuda", "f32"), SETUP("cuda", "bf16")};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
