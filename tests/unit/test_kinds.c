/* What follows from a tensor's kind, on a model whose tables have the ranks of weights. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/durable.h"
#include "base/json_writer.h"
#include "export/onnx.h"
#include "model/net.h"
#include "tests/support/support.h"
#include "train/compression.h"

enum { HEIGHT = 4, WIDTH = 6, CHANNELS = 16 };

static const char *const tables[] = {"grid.table", "tokens.table"};

/* A batch is one image, so a table has the very shape of what it is added to. */
static int add_table(struct net *net, const char *layer, int x)
{
    struct model_tensor table = {"table", TENSOR_TABLE, net_shape(net, x), {FILL_NORMAL, 1}};
    return graph_apply(net->graph, layer, OP_ADD, NO_PARAMS,
                       INPUTS(x, net_parameter(net, layer, table)));
}

static int conv(struct net *net, const char *name, int x, int out)
{
    x = net_conv(net, name, x, (struct conv_spec){out, 3, 1, 1, .groups = 1}, START_DEFAULT);
    return net_activation(net, name, x, ACTIVATION_SILU);
}

static int with_tables(struct net *net, int x)
{
    x = add_table(net, "grid", conv(net, "stem", x, CHANNELS));
    x = net_linear(net, "pixelwise", x, 2 * CHANNELS, true, START_DEFAULT);
    x = graph_reshape(net->graph, "tokens", x, SHAPE(1, HEIGHT * WIDTH, 2 * CHANNELS));
    x = add_table(net, "tokens", net_linear(net, "tokenwise", x, CHANNELS, true, START_DEFAULT));
    x = graph_reshape(net->graph, "images", x, SHAPE(1, HEIGHT, WIDTH / 2, 2 * CHANNELS));
    x = net_global_pool(net, "pool", conv(net, "last", x, 24));
    return net_classifier(net, "classifier", x, net->model->classes, true, START_DEFAULT);
}

struct subject {
    struct workload workload; /* lends its data and its backend */
    struct model *model;
    struct trainer *trainer;
    float *start; /* the weights as they were drawn */
};

/* `ref` keeps its buffers in host memory. */
static float *arena_of(const struct subject *subject, enum learner_buffer which)
{
    return (void *)subject->trainer->store.learners->buffers[which].data;
}

static void open_workload(struct workload *workload, const char *keys)
{
    struct error err;
    struct path json = path_format(
        "{\"data\": {\"dataset\": \"shapes\", \"size\": [%d, %d], \"limit\": 12},"
        " \"model\": {\"layers\": [{\"type\": \"conv\", \"out\": 32}, {\"type\": \"flatten\"},"
        " {\"type\": \"linear\"}]}, \"train\": {\"batch_size\": 1},"
        " \"runtime\": {\"device\": \"ref\"}, %s}",
        HEIGHT, WIDTH, keys);
    assert_ok(workload_open(workload, must_parse(json.text), NULL, &err));
}

static void close_workload(struct workload *workload)
{
    struct experiment *experiment = workload->experiment;
    workload_close(workload);
    experiment_free(experiment);
}

static void open_subject(struct subject *subject, const char *keys)
{
    struct workload *workload = &subject->workload;
    struct error err;
    open_workload(workload, keys);
    assert_ok(model_new_as((struct model_design){with_tables, workload->models[0]->design.input},
                           workload->experiment, 0, &subject->model, &err));
    assert_ok(trainer_new((struct trainer_parts){workload->experiment, workload->dataset,
                                                 &subject->model, workload->backend, DTYPE_F32,
                                                 workload->trainer->parts.scorer},
                          &subject->trainer, &err));
    assert_ok(trainer_initialise(subject->trainer, workload->pretrained, NULL, &err));
    size_t bytes = subject->model->arena_floats * sizeof(float);
    subject->start = memcpy(must_allocate(bytes), arena_of(subject, LEARNER_WEIGHTS), bytes);
    assert_ok(compression_start(subject->trainer, NULL, &err));
}

static void close_subject(struct subject *subject)
{
    free(subject->start);
    trainer_free(subject->trainer);
    model_free(subject->model);
    close_workload(&subject->workload);
}

static double first_step(const struct subject *subject)
{
    struct step_result result;
    struct error err;
    subject->trainer->state.step = 0;
    assert_ok(trainer_step(subject->trainer, (struct step_options){subject->workload.experiment},
                           &result, &err));
    return (double)result.reports[0].loss;
}

static struct model_range floats_of(const struct subject *subject, const char *name)
{
    const struct model *model = subject->model;
    for (const struct model_tensor *tensor = model->tensors;
         tensor < model->tensors + model->tensor_count; tensor++)
        if (string_equal(tensor->name, name))
            return (struct model_range){tensor->offset,
                                        tensor->offset + shape_count(&tensor->shape)};
    fail_with("there is no %s", name);
}

static bool is_saved_as_it_lies(const struct subject *subject, const char *name)
{
    struct snapshot snapshot = {0};
    struct error err;
    assert_ok(trainer_capture(subject->trainer, &snapshot, &err));
    const struct named_tensor *saved = must_find(&snapshot.tensors, "model.", name);
    const float *lying = subject->start + floats_of(subject, name).first, *values = saved->data;
    bool is_same = true;
    for (size_t i = 0; i < tensor_count(&saved->desc); i++)
        is_same &= values[i] == lying[i];
    snapshot_free(&snapshot);
    return is_same;
}

TEST(a_table_is_not_transposed)
{
    struct subject subject;
    open_subject(&subject, "\"seed\": 1");
    for (int t = 0; t < COUNT_OF(tables); t++)
        assert_true(is_saved_as_it_lies(&subject, tables[t]));
    assert_false(is_saved_as_it_lies(&subject, "stem.weight"));
    close_subject(&subject);
}

TEST(a_gradient_reaches_it_through_reshapes)
{
    const float nudge = 0.05f;
    struct subject subject;
    open_subject(&subject, "\"optimizer\": {\"lr\": 0}");
    float *weights = arena_of(&subject, LEARNER_WEIGHTS);
    for (int t = 0; t < COUNT_OF(tables); t++) {
        struct model_range table = floats_of(&subject, tables[t]);
        double largest = 0;
        for (size_t i = table.first; i < table.end; i += 37) {
            weights[i] = subject.start[i] + nudge;
            double above = first_step(&subject);
            weights[i] = subject.start[i] - nudge;
            double slope = (above - first_step(&subject)) / (2 * (double)nudge);
            weights[i] = subject.start[i];
            first_step(&subject);
            assert_near(tables[t], (double)arena_of(&subject, LEARNER_GRADIENTS)[i], slope, 1e-5);
            largest = fmax(largest, fabs(slope));
        }
        assert_true(largest > 1e-4);
    }
    close_subject(&subject);
}

/* The furthest that the step has taken any of a tensor from where `rule` would. */
static double departure(const struct subject *subject, const char *name,
                        double (*rule)(double gradient))
{
    struct model_range range = floats_of(subject, name);
    const float *weights = arena_of(subject, LEARNER_WEIGHTS);
    const float *gradients = arena_of(subject, LEARNER_GRADIENTS);
    double most = 0;
    for (size_t i = range.first; i < range.end; i++) {
        double off = fabs((double)(weights[i] - subject->start[i]) - rule((double)gradients[i]));
        most = off <= most ? most : off;
    }
    return most;
}

static double plain_descent(double gradient)
{
    return -0.1 * gradient;
}

static double adams_first_step(double gradient)
{
    return -0.1 * gradient / (fabs(gradient) + 1e-8);
}

static void check_step(const char *optimizer, double (*rule)(double gradient))
{
    struct subject subject;
    open_subject(&subject, optimizer);
    first_step(&subject);
    for (int t = 0; t < COUNT_OF(tables); t++)
        assert_near(tables[t], departure(&subject, tables[t], rule), 0, 1e-5);
    assert_true(departure(&subject, "stem.weight", rule) > 1e-3);
    assert_true(departure(&subject, "tokenwise.weight", rule) > 1e-3);
    close_subject(&subject);
}

TEST(it_is_spared_the_decay_of_weights)
{
    check_step("\"optimizer\": {\"lr\": 0.1, \"weight_decay\": 0.5, \"no_decay_1d\": true}",
               plain_descent);
}

TEST(muon_leaves_it_to_adam)
{
    check_step("\"optimizer\": {\"type\": \"muon\", \"lr\": 0.1, \"weight_decay\": 0}",
               adams_first_step);
}

static int count_zeros(const struct subject *subject, const char *name)
{
    struct model_range range = floats_of(subject, name);
    int zeros = 0;
    for (size_t i = range.first; i < range.end; i++)
        zeros += arena_of(subject, LEARNER_WEIGHTS)[i] == 0;
    return zeros;
}

static const char thinned[] =
    "\"compression\": [{\"type\": \"pruning\", \"initial\": 0.2, \"target\": 0.2},"
    " {\"type\": \"sparsity\", \"initial\": 0.5}]";

TEST(it_is_neither_pruned_nor_thinned_and_keeps_its_channels_whole)
{
    struct subject subject;
    struct text lines = {0};
    open_subject(&subject, thinned);
    for (int t = 0; t < COUNT_OF(tables); t++)
        assert_int_equal(count_zeros(&subject, tables[t]), 0);
    assert_true(count_zeros(&subject, "stem.weight") > 0);
    assert_true(count_zeros(&subject, "pixelwise.bias") > 0);
    pruner_explain(&subject.trainer->pruner, &lines);
    assert_contains(lines.data, "stem, tokenwise: a learned table is joined to it");
    text_free(&lines);
    close_subject(&subject);
}

TEST(only_the_five_layers_weights_are_rounded)
{
    struct subject subject;
    open_subject(&subject, "\"compression\": [{\"type\": \"quantization\", \"calibration\": 1}]");
    const struct graph *graph = program_graph(subject.trainer->plans[0]);
    int rounded = 0;
    for (size_t i = 0; i < graph->node_count; i++)
        rounded += graph->nodes[i].op.kind == OP_QUANTIZE_ROWS;
    assert_int_equal(rounded, 5);
    close_subject(&subject);
}

static int with_a_stranger(struct net *net, int x)
{
    return with_tables(net, graph_apply(net->graph, "odd", OP_MASK, NO_PARAMS, INPUTS(x, x)));
}

TEST(channels_are_not_followed_through_an_unknown_op)
{
    struct workload workload;
    struct model *model;
    struct pruner pruner;
    struct error err;
    open_workload(&workload, thinned);
    assert_ok(model_new_as((struct model_design){with_a_stranger, workload.models[0]->design.input},
                           workload.experiment, 0, &model, &err));
    assert_refused(pruner_open(&pruner, model, workload.experiment->compression.items, &err),
                   "layer odd: channels cannot be followed through its mask");
    pruner_close(&pruner);
    model_free(model);
    close_workload(&workload);
}

/* With $STOKER_EXPORTS, tests/interop/test_onnx.py gets the file, the first image and its loss. */
TEST(an_export_has_the_tables_whole_and_the_rest_pruned)
{
    const char *folder = getenv("STOKER_EXPORTS");
    struct path path = folder ? path_join(folder, "tables.onnx") : scratch_path("tables.onnx");
    struct subject subject;
    struct onnx_contents contents;
    struct error err;
    open_subject(&subject, path_format("\"optimizer\": {\"lr\": 0}, %s", thinned).text);
    const struct model *model = subject.model;
    assert_ok(onnx_export((struct onnx_options){model, arena_of(&subject, LEARNER_WEIGHTS),
                                                subject.workload.dataset->classes},
                          path.text, &contents, &err));
    assert_in_range(contents.parameters, 2 * HEIGHT * WIDTH * CHANNELS, model->parameter_count - 1);

    struct text json = {0};
    struct json_writer writer = {&json};
    json_begin_object(&writer, NULL);
    json_put_number(&writer, "loss", first_step(&subject));
    json_put_integer(&writer, "label", *(const int32_t *)subject.trainer->batch.targets);
    json_begin_array(&writer, "pixels");
    for (size_t i = 0; i < model_input_bytes(model, 1); i++)
        json_put_integer(&writer, NULL, ((const uint8_t *)subject.trainer->batch.inputs)[i]);
    json_end_array(&writer);
    json_end_object(&writer);
    assert_ok(durable_save(path_format("%s.json", path.text).text, &json, &err));
    text_free(&json);
    close_subject(&subject);
}

int main(int count, char **words)
{
    choose_tests(count, words);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_is_not_transposed),
        cmocka_unit_test(a_gradient_reaches_it_through_reshapes),
        cmocka_unit_test(it_is_spared_the_decay_of_weights),
        cmocka_unit_test(muon_leaves_it_to_adam),
        cmocka_unit_test(it_is_neither_pruned_nor_thinned_and_keeps_its_channels_whole),
        cmocka_unit_test(only_the_five_layers_weights_are_rounded),
        cmocka_unit_test(channels_are_not_followed_through_an_unknown_op),
        cmocka_unit_test(an_export_has_the_tables_whole_and_the_rest_pruned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
