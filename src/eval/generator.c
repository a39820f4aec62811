#include "eval/generator.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "graph/program.h"

struct generator {
    struct backend *backend;
    struct model model; /* a copy that owns nothing, with rows of the length that it needs */
    struct generator_options options;
    struct random random;
    struct program *program;
    struct buffer tokens, states, answers, scratch;
    size_t states_at; /* among the answers, which begin with the logits */

    /* On the host. */
    int32_t *row;
    int filled;           /* of the row */
    char *found, *answer; /* the states before the row, and what it gave */
};

static enum status plan(struct generator *generator, enum dtype dtype, const struct buffer *weights,
                        struct error *err)
{
    struct model *model = &generator->model;
    struct graph graph = {0};
    if (!model->reads_window)
        model->design.input.shape = SHAPE(1);
    generator->tokens.bytes = model_input_bytes(model, 1);
    generator->states.bytes = model_state_bytes(model, 1);
    generator->states_at =
        memory_align((size_t)model_row_samples(model) * (size_t)model->classes * sizeof(float));
    generator->answers.bytes = generator->states_at + generator->states.bytes;
    struct model_pass pass = {{&generator->tokens, 0, 1, 1},
                              dtype,
                              weights,
                              .states = {&generator->states},
                              {&generator->answers, generator->states_at}};
    model_forward(model, &pass, &graph);
    graph_place_output(&graph, 0, (struct home){&generator->answers});
    graph_fuse(&graph);
    return program_new(generator->backend, &graph, &generator->program, err);
}

static enum status start(struct generator *generator, struct error *err)
{
    bool has_states = generator->states.bytes > 0;
    generator->scratch.bytes = program_scratch_bytes(generator->program);
    generator->row = calloc(1, generator->tokens.bytes);
    generator->found = calloc(1, generator->states.bytes + 1);
    generator->answer = calloc(1, generator->answers.bytes);
    if (!generator->row || !generator->found || !generator->answer)
        return error_memory(err);
    TRY(buffer_allocate(generator->backend, &generator->tokens, err));
    TRY(buffer_allocate(generator->backend, &generator->answers, err));
    TRY(buffer_allocate(generator->backend, &generator->scratch, err));
    if (has_states)
        TRY(buffer_allocate(generator->backend, &generator->states, err));
    struct routine_ports ports = {
        {&generator->tokens, &generator->states}, 1 + has_states, &generator->answers};
    return program_start(generator->program, &generator->scratch, ports, err);
}

enum status generator_new(const struct evaluator *evaluator, const struct buffer *weights,
                          struct generator_options options, struct generator **out,
                          struct error *err)
{
    if (!(*out = malloc(sizeof **out)))
        return error_memory(err);
    **out = (struct generator){evaluator_backend(evaluator), *evaluator_model(evaluator), options,
                               random_stream(random_key(options.seed, RANDOM_GENERATE, 0), 0, 0)};
    if (plan(*out, evaluator_dtype(evaluator), weights, err) == STATUS_OK &&
        start(*out, err) == STATUS_OK)
        return STATUS_OK;
    generator_free(*out);
    *out = NULL;
    return err->status;
}

void generator_free(struct generator *generator)
{
    if (!generator)
        return;
    program_free(generator->program);
    buffer_release(generator->backend, &generator->tokens);
    buffer_release(generator->backend, &generator->states);
    buffer_release(generator->backend, &generator->answers);
    buffer_release(generator->backend, &generator->scratch);
    free(generator->row);
    free(generator->found);
    free(generator->answer);
    free(generator);
}

/* What lies beyond the filled part of the row has no bearing on that part's answers. */
static enum status answer_row(struct generator *generator, struct error *err)
{
    TRY(program_submit(generator->program, (const void *[]){generator->row, generator->found},
                       err));
    return program_collect(generator->program, generator->answer, err);
}

/* `is_answered` if the row has been run as it stands. */
static enum status add_token(struct generator *generator, int token, bool is_answered,
                             struct error *err)
{
    bool is_full = generator->filled == model_row_samples(&generator->model);
    if (is_full && generator->states.bytes > 0) {
        TRY(is_answered ? STATUS_OK : answer_row(generator, err));
        memcpy(generator->found, generator->answer + generator->states_at, generator->states.bytes);
        generator->filled = 0;
    } else if (is_full) {
        memmove(generator->row, generator->row + 1, (size_t)--generator->filled * sizeof(int32_t));
    }
    generator->row[generator->filled++] = token;
    return STATUS_OK;
}

enum status generator_read(struct generator *generator, int token, struct error *err)
{
    return add_token(generator, token, false, err);
}

static int choose(struct generator *generator, const float *logits)
{
    const struct generator_options *options = &generator->options;
    int likeliest = loss_argmax(logits, options->classes);
    if (options->temperature == 0)
        return likeliest;
    double total = 0, largest = (double)logits[likeliest];
    for (int c = 0; c < options->classes; c++)
        total += exp(((double)logits[c] - largest) / options->temperature);
    double left = random_uniform(&generator->random, 0, total);
    for (int c = 0; c < options->classes; c++)
        if ((left -= exp(((double)logits[c] - largest) / options->temperature)) < 0)
            return c;
    return likeliest;
}

enum status generator_write(struct generator *generator, int *token, struct error *err)
{
    assert(generator->filled > 0);
    TRY(answer_row(generator, err));
    const float *logits = (const float *)(const void *)generator->answer +
                          (size_t)(generator->filled - 1) * (size_t)generator->model.classes;
    for (int c = 0; c < generator->options.classes; c++)
        if (!isfinite(logits[c]))
            return error_set(err, ERR_DIVERGED, "the model's logits are not finite");
    *token = choose(generator, logits);
    return add_token(generator, *token, true, err);
}
