#include "proof/sums.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"
#include "graph/program.h"

enum { COUNT = 1 << 23, TIMED_PASSES = 8 }; /* about a ResNet-18's gradients */

struct summing {
    struct backend *backend;
    struct buffer values, port, scratch;
    struct program *program;
    float *host;
};

/* These round as they are added, so the order of a sum shows. */
static float term(int rank, int i)
{
    return 1 / (float)(1 + (i + 7 * rank) % 1009);
}

/* The first half is summed early. */
static enum status open_summing(struct summing *summing, struct error *err)
{
    struct buffer *buffers[] = {&summing->values, &summing->port, &summing->scratch};
    struct graph graph = {0};
    for (size_t half = 0; half < 2; half++) {
        struct value value = {{DTYPE_F32, SHAPE(COUNT / 2)},
                              {&summing->values, half * summing->values.bytes / 2}};
        graph_emit(&graph, "ranks", OP_ALL_REDUCE, (union op_params){.is_early = half == 0},
                   INPUTS(NO_VALUE), OUTPUTS(graph_value(&graph, value)));
    }
    TRY(program_new(summing->backend, &graph, &summing->program, err));
    summing->scratch.bytes = MAX(program_scratch_bytes(summing->program), sizeof(float));
    for (int i = 0; i < COUNT_OF(buffers); i++)
        TRY(buffer_allocate(summing->backend, buffers[i], err));
    return (summing->host = malloc(summing->values.bytes)) ? STATUS_OK : error_memory(err);
}

static enum status pass(struct summing *summing, struct error *err)
{
    float unused = 0;
    TRY(program_submit(summing->program, (const void *[]){&unused}, err));
    return program_collect(summing->program, &unused, err);
}

static enum status sum_terms(struct summing *summing, uint64_t *bits, struct error *err)
{
    for (int i = 0; i < COUNT; i++)
        summing->host[i] = term(summing->backend->peers.rank, i);
    TRY(buffer_upload(summing->backend, &summing->values, summing->host, err));
    TRY(pass(summing, err));
    TRY(buffer_download(summing->backend, &summing->values, summing->host, err));
    *bits = hash_of_bytes(summing->host, summing->values.bytes);
    return STATUS_OK;
}

static enum status judge(const struct summing *summing, bool has_repeated, struct error *err)
{
    for (int i = 0; i < COUNT; i++) {
        double wanted = 0;
        for (int rank = 0; rank < summing->backend->peers.count; rank++)
            wanted += (double)term(rank, i);
        if (!(fabs((double)summing->host[i] - wanted) <= 1e-4 * wanted))
            return error_set(err, ERR_BACKEND, "a sum is %g, not %g", (double)summing->host[i],
                             wanted);
    }
    return has_repeated ? STATUS_OK
                        : error_set(err, ERR_BACKEND, "the sums have other bits the second time");
}

static enum status check(struct summing *summing, double *bytes_per_second, struct error *err)
{
    const struct backend_peers *peers = &summing->backend->peers;
    uint64_t first, second;
    TRY(peers->agree(open_summing(summing, err), err));
    TRY(program_start(summing->program, &summing->scratch,
                      (struct routine_ports){{&summing->port}, 1, &summing->port}, err));
    TRY(sum_terms(summing, &first, err));
    TRY(sum_terms(summing, &second, err));
    TRY(peers->agree(judge(summing, first == second, err), err));
    double start = clock_seconds();
    for (int i = 0; i < TIMED_PASSES; i++)
        TRY(pass(summing, err));
    *bytes_per_second = TIMED_PASSES * (double)summing->values.bytes / (clock_seconds() - start);
    return STATUS_OK;
}

enum status sums_check(struct backend *backend, double *bytes_per_second, struct error *err)
{
    struct summing summing = {backend, {COUNT * sizeof(float)}, {sizeof(float)}};
    enum status status = check(&summing, bytes_per_second, err);
    program_free(summing.program);
    buffer_release(backend, &summing.values);
    buffer_release(backend, &summing.port);
    buffer_release(backend, &summing.scratch);
    free(summing.host);
    return status;
}
