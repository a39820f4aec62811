#include "backends/cuda/trial.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "kernels/math/bf16.h"

/* After the operands of enum attention_input. */
enum { DQKV = ATTENTION_DY + 1, WORKSPACE, BUFFER_COUNT };

enum { NOT_A_NUMBER = 0xff }; /* as bytes, in bf16 and in f32 */

struct trial {
    struct cuda_backend *cuda;
    const struct plan *plan;
    const struct attention_problem *problem;
    struct buffer buffers[BUFFER_COUNT];
    uint16_t *wanted, *got; /* the host's, each as large as qkv */
};

/* Such scores differ enough for a wrong scale to show, and not so much that one key takes all. */
static enum status fill(struct trial *trial, int which, struct error *err)
{
    struct random random = random_stream(0, 0, (uint32_t)which);
    for (size_t i = 0; i < trial->buffers[which].bytes / sizeof *trial->got; i++)
        trial->got[i] = bf16_from_float((float)random_bits(&random) * 0x1p-30f - 2);
    return buffer_upload(&trial->cuda->base, &trial->buffers[which], trial->got, err);
}

static enum status spoil(const struct trial *trial, int which, struct error *err)
{
    const struct buffer *buffer = &trial->buffers[which];
    return cuda_check(
        cudaMemsetAsync(buffer->data, NOT_A_NUMBER, buffer->bytes, trial->cuda->stream),
        "trying cuDNN's attention", err);
}

static enum status run_own(const struct trial *trial, struct error *err)
{
    const struct attention_problem *problem = trial->problem;
    const struct buffer *buffers = trial->buffers;
    struct attention_args args = {problem->samples,
                                  problem->tokens,
                                  problem->heads,
                                  problem->channels,
                                  true,
                                  problem->is_causal,
                                  buffers[ATTENTION_QKV].data};
    void *y = buffers[ATTENTION_Y].data, *sums = buffers[ATTENTION_SUMS].data;
    void *workspace = buffers[WORKSPACE].data;
    gpu_attention(trial->cuda->stream, args, y, sums);
    if (problem->backward)
        gpu_attention_backward(trial->cuda->stream, args,
                               (struct attention_gradients){y, buffers[ATTENTION_DY].data, sums,
                                                            buffers[DQKV].data, workspace});
    return cuda_check(cudaGetLastError(), "launching a kernel", err);
}

/* Whatever cuDNN leaves unwritten is NaN, as all is if it refuses to run. */
static enum status run_fused(const struct trial *trial, int output, void *to, struct error *err)
{
    const struct buffer *buffers = trial->buffers;
    struct call call = {.out = {buffers[trial->problem->backward ? DQKV : ATTENTION_Y].data,
                                buffers[ATTENTION_SUMS].data},
                        .workspace = buffers[WORKSPACE].data};
    for (int i = ATTENTION_QKV; i <= ATTENTION_DY; i++)
        call.in[i] = buffers[i].data;
    TRY(spoil(trial, output, err));
    TRY(spoil(trial, WORKSPACE, err));
    if (fused_attention_run(trial->plan, trial->problem, &call, 0, err) != STATUS_OK) {
        cudaGetLastError();
        TRY(spoil(trial, output, err));
    }
    return buffer_download(&trial->cuda->base, &buffers[output], to, err);
}

/* cuDNN rounds the terms of its sums to bf16, so an error follows the usual size of a result too.
 * That is taken for each run of `length`, since under a mask the first tokens' are far larger. */
static bool agree(enum dtype dtype, const void *got, const void *wanted, size_t count,
                  size_t length)
{
    const double tolerance = dtype == DTYPE_BF16 ? 0x1p-4 : 0x1p-10;
    for (size_t first = 0; first < count; first += length) {
        double usual = 0;
        for (size_t i = first; i < first + length; i++)
            usual += fabs(tensor_load(dtype, wanted, i)) / (double)length;
        for (size_t i = first; i < first + length; i++) {
            double want = tensor_load(dtype, wanted, i);
            if (!(fabs(tensor_load(dtype, got, i) - want) <= tolerance * (fabs(want) + usual)))
                return false;
        }
    }
    return true;
}

static enum status judge(struct trial *trial, int output, bool *passed, struct error *err)
{
    const struct buffer *buffer = &trial->buffers[output];
    enum dtype dtype = output == ATTENTION_SUMS ? DTYPE_F32 : DTYPE_BF16;
    size_t count = buffer->bytes / dtype_bytes(dtype), tokens = (size_t)trial->problem->tokens;
    size_t of_a_token = count / (size_t)trial->problem->samples / tokens;
    TRY(run_own(trial, err));
    TRY(buffer_download(&trial->cuda->base, buffer, trial->wanted, err));
    TRY(run_fused(trial, output, trial->got, err));
    *passed = agree(dtype, trial->got, trial->wanted, count,
                    output == ATTENTION_SUMS ? tokens : of_a_token);
    TRY(run_fused(trial, output, trial->wanted, err));
    *passed = *passed && memcmp(trial->got, trial->wanted, buffer->bytes) == 0;
    return STATUS_OK;
}

static enum status hold(struct trial *trial, bool *passed, struct error *err)
{
    if (!trial->wanted || !trial->got)
        return error_memory(err);
    for (int i = 0; i < BUFFER_COUNT; i++)
        TRY(buffer_allocate(&trial->cuda->base, &trial->buffers[i], err));
    TRY(fill(trial, ATTENTION_QKV, err));
    TRY(fill(trial, ATTENTION_DY, err));
    if (trial->problem->backward)
        return judge(trial, DQKV, passed, err);
    TRY(judge(trial, ATTENTION_Y, passed, err));
    return *passed ? judge(trial, ATTENTION_SUMS, passed, err) : STATUS_OK;
}

enum status trial_of_attention(struct cuda_backend *cuda, const struct plan *plan,
                               const struct attention_problem *problem, bool *passed,
                               struct error *err)
{
    size_t queries = (size_t)problem->samples * (size_t)problem->tokens * (size_t)problem->heads;
    size_t y_bytes = queries * (size_t)problem->channels * sizeof(uint16_t);
    struct trial trial = {cuda,
                          plan,
                          problem,
                          {[ATTENTION_QKV] = {3 * y_bytes},
                           [ATTENTION_Y] = {y_bytes},
                           [ATTENTION_SUMS] = {queries * sizeof(float)},
                           [ATTENTION_DY] = {y_bytes},
                           [DQKV] = {3 * y_bytes},
                           [WORKSPACE] = {fused_attention_workspace_bytes(plan, problem)}},
                          malloc(3 * y_bytes),
                          malloc(3 * y_bytes)};
    enum status status = hold(&trial, passed, err);
    for (int i = 0; i < BUFFER_COUNT; i++)
        buffer_release(&cuda->base, &trial.buffers[i]);
    free(trial.wanted);
    free(trial.got);
    return status;
}
