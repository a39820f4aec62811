/* The self-check's specimens, which stand for a whole batch with a few samples. `ref` works through
 * every sample, so it must pass on each op of each kind of model; and with a fault planted, fail.
 */
#include <stdlib.h>
#include <string.h>

#include "backends/cpu/cpu.h"
#include "backends/ref/ref.h"
#include "base/dictionary.h"
#include "proof/description.h"
#include "proof/examination.h"
#include "tests/support/support.h"

#define IMAGES \
    "'data': {'dataset': 'shapes', 'size': 16, 'limit': 96}, 'train': {'batch_size': 96}, "
#define TEXT \
    "'data': {'text': 'TEXT', 'tokens': 'bytes', 'sequence_length': 48}, 'train': {'batch_size': " \
    "48}, "

static const char *const experiments[] = {
    "{" IMAGES
    "'model': {'layers': [{'type': 'conv', 'out': 8, 'bias': true}, {'type': 'batch_norm'},"
    "{'type': 'hardswish'}, {'type': 'squeeze_excite'}, {'type': 'residual', 'layers': "
    "[{'type': 'conv',"
    "'out': 8, 'groups': 8}, {'type': 'batch_norm'}]}, {'type': 'relu'}, {'type': 'max_pool'},"
    "{'type': 'silu'}, {'type': 'dropout'}, {'type': "
    "'flatten'}, {'type': 'linear', 'out': 96},"
    "{'type': 'linear'}]}, 'mix': {'type': 'mixup'}, 'ema': {}, 'optimizer': {'type': 'adamw', "
    "'sam': true},"
    "'compression': [{'type': 'quantization'}, {'type': 'sparsity'}]}",
    "{" IMAGES "'model': {'arch': 'convnextv2_atto', 'config': {'widths': [8, 16], 'depths': [1, "
    "1], 'patch': 2,"
    "'layer_scale': 1}}, 'aux_models': [{'model': {'layers': [{'type': 'conv', 'out': 8},"
    "{'type': 'group_norm', 'groups': 2}, {'type': 'global_avg_pool'}, {'type': 'linear'}]}}], "
    "'loss': {'type': 'am_softmax', 'triplet': {}}, 'optimizer': {'type': "
    "'muon'}}",
    "{" IMAGES "'model': {'arch': 'vit_small_patch14_reg4_dinov2', 'config': {'width': 16, "
    "'depth': 2, 'heads': 2,"
    "'patch': 4, 'image_size': 20}, 'drop_path': 0.2}}",
    "{" TEXT "'model': {'layers': [{'type': 'embedding', 'out': 16}, {'type': 'lstm', 'out': 8}, "
    "{'type': 'gru', 'out': 16},"
    "{'type': 'attention', 'heads': 2, 'causal': true}, {'type': 'linear'}]}, 'aux_models': [{}]}",
};

static struct experiment *parse(const char *quoted)
{
    struct text json = {0}, prose = {0};
    for (int i = 0; i < 3000; i++)
        text_printf(&prose, "%d ", i * i % 1000);
    for (const char *at = quoted; *at; at++) {
        if (string_after(at, "TEXT")) {
            text_add(&json, scratch_file("prose.txt", prose.data, prose.length).text);
            at += strlen("TEXT");
        }
        text_append(&json, *at == '\'' ? "\"" : at, 1);
    }
    struct experiment *experiment = must_parse(json.data);
    text_free(&json);
    text_free(&prose);
    return experiment;
}

struct rig {
    struct backend *cpu, *ref;
    struct dictionary seen;
    struct pool pool;
    bool is_in_blocks[OP_KIND_COUNT];
};

static struct rig open_rig(void)
{
    struct rig rig = {0};
    struct error err;
    assert_ok(cpu_open(2, cpu_usable_kernels(0), &rig.cpu, &err));
    assert_ok(ref_open(&rig.ref, &err));
    return rig;
}

static void close_rig(struct rig *rig)
{
    backend_close(rig->cpu);
    backend_close(rig->ref);
    dictionary_free(&rig->seen);
    pool_free(&rig->pool);
}

static enum status examine(struct rig *rig, const struct op *op, struct error *err)
{
    struct specimen specimen;
    enum status status = specimen_make(&specimen, op, rig->cpu, err);
    rig->is_in_blocks[op->kind] |= specimen.blocks > 1;
    if (status == STATUS_OK)
        status = examination_judge(rig->ref, &specimen, NULL, err);
    specimen_free(&specimen);
    return status;
}

static void examine_all(struct rig *rig, const struct graph *graph)
{
    struct error err;
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        const char *name = pool_string(&rig->pool, description_of(rig->ref, &node->op).text);
        if (tensor_count(node->op.inputs) == 0 || dictionary_find(&rig->seen, name) >= 0)
            continue;
        assert_ok(dictionary_add(&rig->seen, name, 0, &err));
        if (examine(rig, &node->op, &err) != STATUS_OK)
            fail_with("%s: %s", name, err.message);
    }
}

TEST(a_sound_backend_passes_on_every_op_of_a_step)
{
    static const char *const precisions[] = {"bf16", "f32", "f16", "bf16"};
    static const enum op_kind must_be_in_blocks[] = {OP_CONV,
                                                     OP_CONV_BACKWARD_WEIGHTS,
                                                     OP_LINEAR_BACKWARD_WEIGHTS,
                                                     OP_BATCH_NORM,
                                                     OP_BATCH_NORM_BACKWARD,
                                                     OP_LAYER_NORM_BACKWARD,
                                                     OP_GROUP_NORM_BACKWARD,
                                                     OP_RESPONSE_NORM_BACKWARD,
                                                     OP_ATTENTION_BACKWARD,
                                                     OP_LSTM,
                                                     OP_GRU_BACKWARD,
                                                     OP_MAX_POOL_BACKWARD,
                                                     OP_GATE_BACKWARD,
                                                     OP_SCALE_BACKWARD,
                                                     OP_LOSS,
                                                     OP_UPDATE,
                                                     OP_BLEND};
    struct rig rig = open_rig();
    struct error err;
    for (int i = 0; i < COUNT_OF(experiments); i++) {
        struct experiment *experiment = parse(experiments[i]);
        struct workload workload;
        assert_ok(experiment_set(experiment, (struct setting){"runtime.device", "ref"}, &err));
        assert_ok(
            experiment_set(experiment, (struct setting){"runtime.precision", precisions[i]}, &err));
        assert_ok(workload_open(&workload, experiment, NULL, &err));
        examine_all(&rig, program_graph(workload.trainer->plans[0]));
        workload_close(&workload);
        experiment_free(experiment);
    }
    for (int i = 0; i < COUNT_OF(must_be_in_blocks); i++)
        if (!rig.is_in_blocks[must_be_in_blocks[i]])
            fail_with("no %s was large enough to be in blocks",
                      op_type(must_be_in_blocks[i])->name);
    close_rig(&rig);
}

enum { BATCH = 256, SAMPLE = 16 * 16 * 32 };

static const struct backend_api *sound;
static int first_spoiled, spoiled_count;
static bool takes_the_next; /* sample in place of its own; or else none */

/* Some samples of input 0 are not read as they should be. */
static enum status run_faulty(struct backend *backend, const struct call *calls, size_t count,
                              struct error *err)
{
    struct call call = *calls;
    uint16_t *copy = memcpy(must_allocate(sizeof *copy * BATCH * SAMPLE), call.in[0],
                            sizeof *copy * BATCH * SAMPLE);
    for (int i = first_spoiled * SAMPLE; i < (first_spoiled + spoiled_count) * SAMPLE; i++)
        copy[i] = takes_the_next ? copy[i + SAMPLE] : 0;
    call.in[0] = copy;
    enum status status = sound->run(backend, &call, count, err);
    free(copy);
    return status;
}

TEST(a_fault_in_any_samples_of_a_large_batch_shows)
{
    const struct tensor_desc y = {DTYPE_BF16, SHAPE(BATCH, 16, 16, 32)},
                             x = {DTYPE_BF16, SHAPE(BATCH, 16, 16, 2)};
    const struct tensor_desc weights = {DTYPE_F32, SHAPE(32, 1, 1, 2)};
    const union op_params window = {.window = {1, 1, 1, 0}};
    const struct op ops[] = {{OP_CONV_BACKWARD_WEIGHTS, window, {y, x}, {weights}},
                             {OP_CONV_BACKWARD_DATA, window, {y, weights}, {x}}};
    static const int faults[][3] = {
        {0, 0}, {BATCH - 1, 1}, {77, 1}, {BATCH / 2, BATCH / 2}, {100, 1, true}};
    struct rig rig = open_rig();
    struct backend_api faulty = *(sound = rig.ref->api);
    struct error err;
    faulty.run = run_faulty;
    rig.ref->api = &faulty;
    for (int i = 0; i < COUNT_OF(faults); i++) {
        first_spoiled = faults[i][0];
        spoiled_count = faults[i][1];
        takes_the_next = faults[i][2];
        for (int k = 0; k < COUNT_OF(ops); k++)
            assert_int_equal(examine(&rig, &ops[k], &err), spoiled_count ? ERR_BACKEND : STATUS_OK);
    }
    close_rig(&rig);
}

int main(int count, char **words)
{
    choose_tests(count, words);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sound_backend_passes_on_every_op_of_a_step),
        cmocka_unit_test(a_fault_in_any_samples_of_a_large_batch_shows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
