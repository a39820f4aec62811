/* The memory planner, and what fusing, streaming and differentiating make of whole models. */
#include <math.h>
#include <stdlib.h>

#include "backends/ref/ref.h"
#include "graph/plan.h"
#include "tests/support/support.h"
#include "workload/steering.h"

TEST(blocks_that_are_alive_together_never_overlap)
{
    struct random random = test_random(2);
    struct error err;
    for (int round = 0; round < 200; round++) {
        struct block blocks[40];
        size_t count = 1 + (size_t)random_below(&random, COUNT_OF(blocks)), total;
        for (size_t i = 0; i < count; i++) {
            size_t first = (size_t)random_below(&random, 30);
            blocks[i] = (struct block){(size_t)random_below(&random, 1000), first,
                                       first + (size_t)random_below(&random, 8)};
        }
        assert_ok(plan_memory(blocks, count, &total, &err));
        for (const struct block *a = blocks; a < blocks + count; a++) {
            assert_true(a->offset % MEMORY_ALIGNMENT == 0 && a->offset + a->bytes <= total);
            for (const struct block *b = blocks; b < a; b++)
                assert_false(a->bytes && b->bytes && a->first <= b->last && b->first <= a->last &&
                             a->offset < b->offset + b->bytes && b->offset < a->offset + a->bytes);
        }
    }
}

TEST(a_chain_needs_room_for_two)
{
    struct block blocks[10];
    struct error err;
    size_t total;
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = (struct block){1024, i, i + 1};
    assert_ok(plan_memory(blocks, COUNT_OF(blocks), &total, &err));
    assert_int_equal(total, 2048);
}

static int count_ops(const struct graph *graph, enum op_kind kind)
{
    int count = 0;
    for (size_t i = 0; i < graph->node_count; i++)
        count += graph->nodes[i].op.kind == kind;
    return count;
}

enum { FLOATS = 48 };

static int doubled(struct graph *graph, int x)
{
    return graph_apply(graph, "twice", OP_ADD, NO_PARAMS, INPUTS(x, x));
}

/* Runs the graph on `ref`, from 0, 1, 2... in `in`. The results must be those times `factor`. */
static void check_program(struct graph *graph, struct buffer *in, struct buffer *out, int factor,
                          size_t nodes, size_t scratch_values)
{
    struct backend *backend;
    struct program *program;
    struct error err;
    float given[FLOATS], results[FLOATS];
    assert_ok(ref_open(&backend, &err));
    assert_ok(program_new(backend, graph, &program, &err));
    struct buffer scratch = {program_scratch_bytes(program)}, *buffers[] = {in, out, &scratch};
    assert_int_equal(program_graph(program)->node_count, nodes);
    assert_int_equal(scratch.bytes, scratch_values * sizeof given);

    in->bytes = out->bytes = sizeof given;
    for (int i = 0; i < COUNT_OF(buffers); i++)
        assert_ok(buffer_allocate(backend, buffers[i], &err));
    for (int i = 0; i < FLOATS; i++)
        given[i] = (float)i;
    assert_ok(program_start(program, &scratch, (struct routine_ports){{in}, 1, out}, &err));
    assert_ok(program_submit(program, (const void *[]){given}, &err));
    assert_ok(program_collect(program, results, &err));
    for (int i = 0; i < FLOATS; i++)
        assert_near("a result", (double)results[i], factor * i, 0);
    program_free(program);
    for (int i = 0; i < COUNT_OF(buffers); i++)
        buffer_release(backend, buffers[i]);
    backend_close(backend);
}

/* If 2x died with its last reader by name, 8x would take its place. */
TEST(a_value_lives_until_its_last_alias_is_read)
{
    struct graph graph = {0};
    struct buffer in = {0}, out = {0};
    int x = doubled(&graph, graph_value(&graph, (struct value){{DTYPE_F32, SHAPE(6, 8)}, {&in}}));
    int alias =
        graph_reshape(&graph, "a", graph_reshape(&graph, "a", x, SHAPE(2, 3, 8)), SHAPE(FLOATS));
    int eightfold = graph_reshape(&graph, "b", doubled(&graph, doubled(&graph, x)), SHAPE(FLOATS));
    int sum = graph_apply(&graph, "sum", OP_ADD, NO_PARAMS, INPUTS(eightfold, alias));
    graph_reshape(&graph, "c", sum, SHAPE(4, 12));
    graph_place_output(&graph, 0, (struct home){&out});
    check_program(&graph, &in, &out, 10, 4, 3);
}

/* The one node that the gradient needs writes it straight into the parameter's place. */
TEST(a_reshape_costs_nothing_backwards_either)
{
    struct graph graph = {0};
    struct buffer in = {0}, out = {0};
    int x = graph_value(&graph, (struct value){{DTYPE_F32, SHAPE(6, 8)}, {&in}, {&out}});
    int y = doubled(&graph, graph_reshape(&graph, "a", x, SHAPE(2, 3, 8)));
    y = graph_reshape(&graph, "b", y, SHAPE(FLOATS));
    int dy = graph_value(&graph, (struct value){graph_desc(&graph, y), {&in}});
    graph_differentiate(&graph, &(struct seed){y, dy}, 1);
    check_program(&graph, &in, &out, 2, 2, 1);
}

TEST(only_between_two_homes_is_it_a_copy)
{
    struct graph graph = {0};
    struct buffer in = {0}, out = {0};
    int x = graph_value(&graph, (struct value){{DTYPE_F32, SHAPE(6, 8)}, {&in}});
    graph_reshape(&graph, "a", x, SHAPE(FLOATS));
    graph_place_output(&graph, 0, (struct home){&out});
    check_program(&graph, &in, &out, 1, 1, 0);
}

/* As where a ResNet's shortcut has a convolution of its own, which runs after the block's. */
TEST(of_two_norms_the_later_takes_their_sum)
{
    for (int is_swapped = 0; is_swapped <= 1; is_swapped++) {
        struct graph graph = {0};
        const int vector = graph_value(&graph, (struct value){{DTYPE_F32, SHAPE(8)}});
        int xs[2], ys[2];
        for (int i = 0; i < 2; i++) {
            xs[i] = graph_value(&graph, (struct value){{DTYPE_F32, SHAPE(6, 8)}});
            ys[i] = graph_apply(&graph, "norm", OP_BATCH_NORM, NO_PARAMS,
                                INPUTS(xs[i], vector, vector));
        }
        graph_apply(&graph, "sum", OP_ADD, NO_PARAMS, INPUTS(ys[is_swapped], ys[!is_swapped]));
        graph_fuse(&graph);
        assert_int_equal(graph.node_count, 2);
        assert_int_equal(graph.nodes[1].inputs[NORM_X], xs[1]);
        assert_int_equal(graph.nodes[1].inputs[NORM_RESIDUAL], ys[0]);
        graph_free(&graph);
    }
}

TEST(it_keeps_the_count_of_elements)
{
    struct graph graph = {0};
    struct error err;
    graph_reshape(&graph, "a", graph_value(&graph, (struct value){{DTYPE_F32, SHAPE(6, 8)}}),
                  SHAPE(7, 7));
    assert_refused(graph_check(&graph, &err), "layer a (reshape): [6, 8] cannot become [7, 7]");
    graph_free(&graph);
}

TEST(a_resnets_step_is_fused)
{
    struct experiment *experiment =
        must_parse("{\"data\": {\"dataset\": \"shapes\"}, \"model\": {\"arch\": \"resnet20\"}}");
    struct workload workload;
    struct error err;
    assert_ok(workload_open(&workload, experiment, NULL, &err));
    const struct graph *graph = program_graph(workload.trainer->plans[0]);
    assert_int_equal(count_ops(graph, OP_BATCH_NORM), 21);
    assert_int_equal(count_ops(graph, OP_ACTIVATION) + count_ops(graph, OP_ADD), 0);
    assert_int_equal(count_ops(graph, OP_FLATTEN) + count_ops(graph, OP_UNFLATTEN), 0);
    assert_int_equal(count_ops(graph, OP_CONV_BACKWARD_DATA), 20);   /* with their weights' */
    assert_int_equal(count_ops(graph, OP_CONV_BACKWARD_WEIGHTS), 1); /* the pixels have none */

    /* All that a norm does is done on the way into or out of its neighbours, but for storing the
     * nine blocks' outputs, and some sums. */
    int deferred = 0, tapped = 0;
    for (size_t i = 0; i < graph->node_count; i++) {
        deferred += program_calls(workload.trainer->plans[0])[i].defers;
        tapped += program_calls(workload.trainer->plans[0])[i].tapped != NULL;
    }
    assert_int_equal(deferred, 2 * 21 - 9 + 1); /* and the last pool's gradient */
    assert_int_equal(tapped, 2 * 21 - 3);
    workload_close(&workload);
    experiment_free(experiment);
}

TEST(a_frozen_base_has_no_backward_pass)
{
    struct experiment *experiment =
        must_parse("{\"data\": {\"dataset\": \"shapes\"}, \"model\": {\"arch\": \"resnet20\"},"
                   " \"train\": {\"fixbase_epochs\": 1, \"open_layers\": [\"layer3.2\", \"fc\"]}}");
    struct workload workload;
    struct error err;
    assert_ok(workload_open(&workload, experiment, NULL, &err));
    const struct graph *graph = program_graph(workload.trainer->plans[PHASE_BASE_FROZEN]);
    assert_int_equal(count_ops(graph, OP_CONV), 21);
    assert_int_equal(count_ops(graph, OP_CONV_BACKWARD_WEIGHTS), 1);
    assert_int_equal(count_ops(graph, OP_CONV_BACKWARD_DATA), 1);
    assert_int_equal(count_ops(graph, OP_BATCH_NORM_BACKWARD), 2);
    workload_close(&workload);
    experiment_free(experiment);
}

TEST(a_base_is_paid_for_when_it_thaws_and_may_not_thaw_without_room)
{
    struct experiment *experiment = must_parse(
        "{\"data\": {\"dataset\": \"shapes\", \"size\": 8, \"limit\": 8},"
        " \"model\": {\"arch\": \"resnet20\"}, \"schedule\": [],"
        " \"train\": {\"epochs\": 1, \"fixbase_epochs\": 2, \"open_layers\": [\"fc\"]}}");
    struct workload workload;
    struct error err;
    assert_ok(workload_open(&workload, experiment, NULL, &err));
    assert_ok(workload_initialise(&workload, NULL, &err));
    struct trainer *trainer = workload.trainer;
    workload.backend->available_bytes = trainer_bytes(trainer);
    assert_ok(steering_apply(experiment, (struct setting){"train.epochs", "2"}, trainer, 0, &err));
    assert_refused(
        steering_apply(experiment, (struct setting){"train.epochs", "3"}, trainer, 0, &err),
        "the frozen layers would start training");

    const struct buffer *gradients = &trainer->store.learners->buffers[LEARNER_GRADIENTS];
    for (int epoch = 1; epoch <= 3; epoch++) {
        assert_ok(trainer_step(trainer, (struct step_options){experiment}, &(struct step_result){0},
                               &err));
        assert_true(epoch < 3
                        ? gradients->bytes < 4096
                        : gradients->bytes == workload.models[0]->arena_floats * sizeof(float));
    }
    workload_close(&workload);
    experiment_free(experiment);
}

/* The first batch's loss, with its own dropout mask. A rate of zero leaves the weights alone. */
static double first_loss(struct trainer *trainer)
{
    struct step_result result;
    struct error err;
    trainer->state.step = 0;
    assert_ok(
        trainer_step(trainer, (struct step_options){trainer->parts.experiment}, &result, &err));
    return (double)result.reports[0].loss;
}

/* Only smooth layers, since a difference across a kink says nothing. `ref` keeps its buffers in
 * host memory, so they can be nudged in place. */
TEST(gradients_agree_with_finite_differences)
{
    struct experiment *experiment = must_parse(
        "{\"data\": {\"dataset\": \"shapes\", \"size\": 6}, \"train\": {\"batch_size\": 4},"
        " \"optimizer\": {\"lr\": 0}, \"mix\": {\"type\": \"cutmix\"},"
        " \"runtime\": {\"device\": \"ref\"}, \"model\": {\"layers\": ["
        "  {\"type\": \"conv\", \"out\": 3, \"bias\": true}, {\"type\": \"gelu\"},"
        "  {\"type\": \"residual\", \"layers\": [{\"type\": \"conv\", \"out\": 3}, "
        "   {\"type\": \"batch_norm\"}, {\"type\": \"stochastic_depth\", \"prob\": 0.5}]},"
        "  {\"type\": \"silu\"}, {\"type\": \"dropout\", \"prob\": 0.25}, {\"type\": \"avg_pool\"},"
        "  {\"type\": \"flatten\"}, {\"type\": \"linear\"}]}}");
    struct workload workload;
    struct error err;
    assert_ok(workload_open(&workload, experiment, NULL, &err));
    assert_ok(workload_initialise(&workload, NULL, &err));
    const struct buffer *buffers = workload.trainer->store.learners[0].buffers;
    float *weights = (void *)buffers[LEARNER_WEIGHTS].data;
    float *gradients = must_allocate(buffers[LEARNER_GRADIENTS].bytes);
    first_loss(workload.trainer);
    assert_ok(buffer_download(workload.backend, &buffers[LEARNER_GRADIENTS], gradients, &err));

    const float nudge = 0.004f;
    double largest = 0;
    struct model_range parameters = workload.models[0]->parameters[TIER_OPEN];
    for (size_t i = parameters.first; i < parameters.end; i++) {
        float held = weights[i];
        weights[i] = held + nudge;
        double above = first_loss(workload.trainer);
        weights[i] = held - nudge;
        double slope = (above - first_loss(workload.trainer)) / (2 * (double)nudge);
        weights[i] = held;
        assert_near("a gradient", (double)gradients[i], slope, 1e-4 + 2e-3 * fabs(slope));
        largest = fmax(largest, fabs(slope));
    }
    assert_true(largest > 0.1);
    free(gradients);
    workload_close(&workload);
    experiment_free(experiment);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_that_are_alive_together_never_overlap),
        cmocka_unit_test(a_chain_needs_room_for_two),
        cmocka_unit_test(a_value_lives_until_its_last_alias_is_read),
        cmocka_unit_test(a_reshape_costs_nothing_backwards_either),
        cmocka_unit_test(only_between_two_homes_is_it_a_copy),
        cmocka_unit_test(of_two_norms_the_later_takes_their_sum),
        cmocka_unit_test(it_keeps_the_count_of_elements),
        cmocka_unit_test(a_resnets_step_is_fused),
        cmocka_unit_test(a_frozen_base_has_no_backward_pass),
        cmocka_unit_test(a_base_is_paid_for_when_it_thaws_and_may_not_thaw_without_room),
        cmocka_unit_test(gradients_agree_with_finite_differences),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
