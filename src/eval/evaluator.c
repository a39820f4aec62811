#include "eval/evaluator.h"

#include <stdlib.h>
#include <string.h>

#include "comm/comm.h"
#include "data/loader.h"
#include "data/walk.h"

struct evaluator {
    struct backend *backend;
    const struct model *model;
    int batch_size;
    enum dtype dtype;
    struct program *program;
    struct buffer inputs;
    struct buffer answers; /* the logits, and then each tapped layer's outputs */
    struct buffer weights; /* stands for whichever arena is being evaluated; not owned */
    struct buffer states;  /* of its streams; and then those that a batch leaves */
    struct evaluator_taps taps;
    size_t tap_offsets[EVALUATOR_MOST_TAPS], embedding_offset;
    /* A packet is a batch's answers, and then a flag for each image that is corrupt. There is one
     * for each pass that can be under way, and then the leader has one for each rank. */
    char *packets;
    size_t packet_bytes;
    struct probe *probe; /* or NULL; the rest go with it */
    int model_number;
    float *vectors;
};

/* Gives the last op's output the next place among the answers, and returns that. */
static size_t keep_output(struct evaluator *evaluator, struct graph *graph, size_t floats_a_sample)
{
    size_t offset = memory_align(evaluator->answers.bytes);
    graph_place_output(graph, 0, (struct home){&evaluator->answers, offset});
    evaluator->answers.bytes =
        offset + (size_t)evaluator->batch_size * floats_a_sample * sizeof(float);
    return offset;
}

static size_t tap_floats(const struct evaluator *evaluator, int tap)
{
    return shape_count(&evaluator->model->layers[evaluator->taps.layers[tap]].output);
}

/* Only streams go on from one batch to the next. */
static void carry_states(const struct evaluator *evaluator, const struct model_pass *pass,
                         struct graph *graph)
{
    if (!model_takes_streams(evaluator->model) || evaluator->states.bytes == 0)
        return;
    struct tensor_desc all = {DTYPE_F32,
                              SHAPE(evaluator->batch_size, (int)evaluator->model->state_floats)};
    graph_apply(graph, "state", OP_CONVERT, (union op_params){.convert_to = DTYPE_F32},
                INPUTS(graph_value(graph, (struct value){all, pass->next_states})));
    graph_place_output(graph, 0, pass->states);
}

static enum status plan(struct evaluator *evaluator, struct error *err)
{
    const struct model *model = evaluator->model;
    int size = evaluator->batch_size, *outputs = calloc(model->layer_count, sizeof *outputs);
    if (!outputs)
        return error_memory(err);
    evaluator->inputs.bytes =
        (evaluator->probe ? model_vector_bytes : model_input_bytes)(model, size);

    struct graph graph = {.constants = &evaluator->weights};
    int embedding = NO_VALUE;
    const union op_params to_f32 = {.convert_to = DTYPE_F32};
    size_t state_bytes = memory_align(model_state_bytes(model, size));
    evaluator->states.bytes = 2 * state_bytes;
    struct model_pass pass = {{&evaluator->inputs, 0, size, size},
                              evaluator->dtype,
                              &evaluator->weights,
                              .features = &embedding,
                              outputs,
                              .part = evaluator->probe ? PART_HEAD : PART_WHOLE,
                              {&evaluator->states},
                              {&evaluator->states, state_bytes}};
    model_forward(model, &pass, &graph);
    keep_output(evaluator, &graph, (size_t)model_row_samples(model) * (size_t)model->classes);
    if (evaluator->taps.embedding) {
        graph_apply(&graph, "features", OP_CONVERT, to_f32, INPUTS(embedding));
        evaluator->embedding_offset = keep_output(evaluator, &graph, (size_t)model->feature_count);
    }
    for (int tap = 0; tap < evaluator->taps.count; tap++) {
        int x = graph_flatten(&graph, "features", outputs[evaluator->taps.layers[tap]]);
        graph_apply(&graph, "features", OP_CONVERT, to_f32, INPUTS(x));
        evaluator->tap_offsets[tap] = keep_output(evaluator, &graph, tap_floats(evaluator, tap));
    }
    free(outputs);
    carry_states(evaluator, &pass, &graph);
    evaluator->packet_bytes = memory_align(evaluator->answers.bytes + (size_t)size);
    graph_fuse(&graph);
    return program_new(evaluator->backend, &graph, &evaluator->program, err);
}

static enum status create(struct evaluator wanted, struct evaluator **out, struct error *err)
{
    *out = malloc(sizeof **out);
    if (!*out)
        return error_memory(err);
    **out = wanted;
    enum status status = plan(*out, err);
    if (status != STATUS_OK) {
        evaluator_free(*out);
        *out = NULL;
    }
    return status;
}

enum status evaluator_new(struct backend *backend, const struct model *model, enum dtype dtype,
                          int batch_size, struct evaluator_taps taps, struct evaluator **out,
                          struct error *err)
{
    return create((struct evaluator){backend, model, batch_size, dtype, .taps = taps}, out, err);
}

enum status evaluator_new_of_probe(struct probe *probe, int model, int batch_size, bool embedding,
                                   struct evaluator **out, struct error *err)
{
    const struct probe_parts *parts = &probe->parts;
    return create((struct evaluator){parts->backend, parts->models[model], batch_size, parts->dtype,
                                     .taps = {.embedding = embedding}, .probe = probe, model},
                  out, err);
}

void evaluator_free(struct evaluator *evaluator)
{
    if (!evaluator)
        return;
    program_free(evaluator->program);
    buffer_release(evaluator->backend, &evaluator->inputs);
    buffer_release(evaluator->backend, &evaluator->answers);
    buffer_release(evaluator->backend, &evaluator->states);
    free(evaluator->packets);
    free(evaluator->vectors);
    free(evaluator);
}

const struct model *evaluator_model(const struct evaluator *evaluator)
{
    return evaluator->model;
}

int evaluator_batch_size(const struct evaluator *evaluator)
{
    return evaluator->batch_size;
}

enum dtype evaluator_dtype(const struct evaluator *evaluator)
{
    return evaluator->dtype;
}

struct backend *evaluator_backend(const struct evaluator *evaluator)
{
    return evaluator->backend;
}

int evaluator_rank_of(const struct evaluator *evaluator, int sample)
{
    return sample / evaluator->batch_size % comm_ranks().count;
}

size_t evaluator_scratch_bytes(const struct evaluator *evaluator)
{
    return program_scratch_bytes(evaluator->program);
}

size_t evaluator_packed_bytes(const struct evaluator *evaluator)
{
    return program_packed_bytes(evaluator->program);
}

/* One for each batch that is under way, and on the leader one for each rank. */
static size_t count_packets(const struct evaluator *evaluator)
{
    return (size_t)backend_depth(evaluator->backend) +
           (size_t)(comm_leads() ? comm_ranks().count : 0);
}

/* The packets are on the host, which a GPU's memory does not pay for. */
size_t evaluator_own_bytes(const struct evaluator *evaluator)
{
    size_t packets = evaluator->backend->is_gpu ? 0 : count_packets(evaluator);
    return packets * evaluator->packet_bytes + evaluator->inputs.bytes + evaluator->answers.bytes +
           evaluator->states.bytes +
           backend_routine_bytes(evaluator->backend, evaluator->inputs.bytes);
}

static enum status start(struct evaluator *evaluator, const struct evaluation *evaluation,
                         struct error *err)
{
    if (!evaluator->inputs.data)
        TRY(buffer_allocate(evaluator->backend, &evaluator->inputs, err));
    if (!evaluator->answers.data)
        TRY(buffer_allocate(evaluator->backend, &evaluator->answers, err));
    if (!evaluator->states.data && evaluator->states.bytes > 0)
        TRY(buffer_allocate(evaluator->backend, &evaluator->states, err));
    if (!evaluator->packets &&
        !(evaluator->packets = calloc(count_packets(evaluator), evaluator->packet_bytes)))
        return error_memory(err);
    if (evaluator->probe && !evaluator->vectors &&
        !(evaluator->vectors = malloc(evaluator->inputs.bytes)))
        return error_memory(err);
    evaluator->weights = *evaluation->weights;
    struct routine_ports ports = {{&evaluator->inputs},
                                  1,
                                  &evaluator->answers,
                                  evaluator->probe && probe_head_is_brief(evaluator->program)};
    TRY(program_start(evaluator->program, evaluation->scratch, ports, err));
    return buffer_fill(evaluator->backend, &evaluator->states, 0, err);
}

enum status evaluator_start(struct evaluator *evaluator, const struct evaluation *evaluation,
                            struct program **program, struct error *err)
{
    *program = evaluator->program;
    return start(evaluator, evaluation, err);
}

static char *own_packet(const struct evaluator *evaluator, int round)
{
    return evaluator->packets +
           (size_t)(round % backend_depth(evaluator->backend)) * evaluator->packet_bytes;
}

static char *gathered_packet(const struct evaluator *evaluator, int rank)
{
    return evaluator->packets +
           (size_t)(backend_depth(evaluator->backend) + rank) * evaluator->packet_bytes;
}

static const float *floats_at(const char *packet, size_t offset, int item, size_t each)
{
    return (const float *)(const void *)(packet + offset) + (size_t)item * each;
}

static struct answer answer_of(const struct evaluator *evaluator, int rank, int item)
{
    const char *packet = gathered_packet(evaluator, rank);
    struct answer answer = {rank, floats_at(packet, 0, item, (size_t)evaluator->model->classes)};
    if (evaluator->taps.embedding)
        answer.embedding = floats_at(packet, evaluator->embedding_offset, item,
                                     (size_t)evaluator->model->feature_count);
    for (int tap = 0; tap < evaluator->taps.count; tap++) {
        answer.feature_counts[tap] = tap_floats(evaluator, tap);
        answer.features[tap] =
            floats_at(packet, evaluator->tap_offsets[tap], item, answer.feature_counts[tap]);
    }
    return answer;
}

/* In each round, every rank has one batch, until they run out. */
struct rounds {
    struct loader *loader;
    struct walk walk;
    int own, submitted; /* of this rank's batches */
    bool is_early;
};

/* Turns a batch of views into one of their vectors. */
static enum status fetch_vectors(const struct evaluator *evaluator, bool is_early,
                                 struct batch *batch, struct error *err)
{
    int *views = batch->inputs;
    for (int i = 0; i < evaluator->batch_size; i++) {
        batch->is_unreadable[i] |= is_early && !probe_has(evaluator->probe, views[i]);
        if (i >= batch->count || batch->is_unreadable[i])
            views[i] = NO_VIEW;
    }
    batch->inputs = evaluator->vectors;
    return probe_fetch(evaluator->probe, evaluator->model_number, views, evaluator->batch_size,
                       evaluator->vectors, err);
}

static enum status compute_round(struct evaluator *evaluator, struct rounds *rounds, int round,
                                 struct error *err)
{
    for (; rounds->submitted < MIN(round + backend_depth(evaluator->backend), rounds->own);
         rounds->submitted++) {
        struct batch batch;
        TRY(loader_get(rounds->loader, rounds->submitted, &batch, err));
        if (evaluator->probe)
            TRY(fetch_vectors(evaluator, rounds->is_early, &batch, err));
        memcpy(own_packet(evaluator, rounds->submitted) + evaluator->answers.bytes,
               batch.is_unreadable, (size_t)batch.count);
        TRY(program_submit(evaluator->program, (const void *[]){batch.inputs}, err));
    }
    return round < rounds->own
               ? program_collect(evaluator->program, own_packet(evaluator, round), err)
               : STATUS_OK;
}

static enum status tell_round(const struct evaluator *evaluator, struct walk walk, int round,
                              struct listener listener, struct error *err)
{
    for (int row = 0; row < walk_count_rows(walk, round); row++) {
        int rank = row / evaluator->batch_size, item = row % evaluator->batch_size;
        bool is_unreadable =
            gathered_packet(evaluator, rank)[evaluator->answers.bytes + (size_t)item];
        struct stretch samples = walk_stretch(walk, round, row);
        for (int i = 0; i < samples.count; i++) {
            struct answer answer =
                answer_of(evaluator, rank, item * model_row_samples(evaluator->model) + i);
            TRY(listener.hear(listener.context, samples.first + i, is_unreadable ? NULL : &answer,
                              err));
        }
    }
    return STATUS_OK;
}

/* A failure waits for the next point at which the ranks agree. */
static enum status run_rounds(struct evaluator *evaluator, const struct evaluation *evaluation,
                              struct rounds *rounds, struct listener listener, struct error *err)
{
    enum status status = STATUS_OK;
    struct walk walk = rounds->walk;
    int64_t each = (int64_t)walk_count_rows(walk, 0) * model_row_samples(evaluator->model);
    for (int round = 0; round < walk_count_turns(walk, 0); round++) {
        if (status == STATUS_OK)
            status = progress_report(evaluation->progress, evaluation->activity,
                                     (int)(round * each), walk.samples, err);
        TRY(comm_agree(status == STATUS_OK ? compute_round(evaluator, rounds, round, err) : status,
                       err));
        comm_gather(own_packet(evaluator, round), evaluator->packet_bytes,
                    gathered_packet(evaluator, 0));
        if (comm_leads())
            status = tell_round(evaluator, walk, round, listener, err);
    }
    return comm_agree(status, err);
}

enum status evaluator_answer(struct evaluator *evaluator, const struct evaluation *evaluation,
                             struct listener listener, struct error *err)
{
    int size = evaluator->batch_size, first = comm_ranks().rank * size;
    struct walk walk = {evaluation->dataset->splits[evaluation->split].count,
                        comm_ranks().count * size, evaluation->dataset->sequence_length};
    struct rounds rounds = {NULL, walk, walk_count_turns(walk, first),
                            .is_early = evaluation->is_early};
    struct loader_options options = {
        evaluation->split, size,      backend_spare_threads(evaluator->backend),
        .first = first,    walk.rows, .source = evaluator->probe ? &batch_source_views : NULL};
    enum status status = loader_new(evaluation->dataset, options, &rounds.loader, err);
    status = comm_agree(status == STATUS_OK ? start(evaluator, evaluation, err) : status, err);
    if (status == STATUS_OK)
        status = run_rounds(evaluator, evaluation, &rounds, listener, err);
    program_stop(evaluator->program);
    loader_free(rounds.loader);
    return status;
}
