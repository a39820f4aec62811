/* The files under views/, from which the workbench shows an evaluation and the model's layers,
 * wherever it runs. Nothing depends on them, so a failure to write one is only a warning. */
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/dictionary.h"
#include "base/durable.h"
#include "engine/run.h"
#include "folder/checkpoint_folder.h"
#include "review/casebook.h"

enum { VIEW_BEST, VIEW_TEST, VIEW_LATEST };

static const char *const view_names[] = {[VIEW_BEST] = FOLDER_VIEW_BEST,
                                         [VIEW_TEST] = FOLDER_VIEW_TEST,
                                         [VIEW_LATEST] = FOLDER_VIEW_LATEST};

/* Unlike durable_make_folder(), mkdir() does not bring back a run folder that has been moved. */
static void save(struct run *run, const char *name, struct text *contents)
{
    mkdir(folder_file(run->folder, FOLDER_VIEWS).text, 0777);
    struct error err;
    if (durable_save(folder_file(run->folder, name).text, contents, &err) != STATUS_OK)
        run_notice(run, NOTICE_WARNING, "a view is out of date: %s", err.message);
    text_free(contents);
}

/* Until the best is saved, the one before it is still what `export` would write. */
void run_flush_eval_views(struct run *run)
{
    for (int i = 0; i < COUNT_OF(view_names); i++) {
        struct eval_view *view = &run->eval_views.waiting[i];
        const struct text *images = &run->eval_views.images[view->split];
        if (view->bytes.length == 0 ||
            (i == VIEW_BEST &&
             !path_exists(checkpoint_folder_path(run_path(run), view->step).text)))
            continue;
        text_append(&view->bytes, text_string(images), images->length);
        view->bytes.failed |= images->failed;
        save(run, view_names[i], &view->bytes);
    }
}

static void keep(struct eval_view *view, struct casebook_contents contents)
{
    text_free(&view->bytes);
    *view = (struct eval_view){{0}, contents.key.step, (enum split_kind)contents.key.split};
    casebook_write_cases(contents, &view->bytes);
}

void run_offer_eval_view(struct run *run, const struct eval_event *eval,
                         const struct accumulator *accumulator, const struct review *review)
{
    struct eval_views *views = &run->eval_views;
    struct casebook_contents contents = {
        {eval->weights_step, eval->variant, (int)eval->split},
        eval->by_hand,
        precision_names[run->workload.experiment->runtime.precision],
        &run->live,
        accumulator,
        review};
    bool is_final = eval->split == SPLIT_TEST && !eval->is_interim;
    if (views->images[eval->split].length == 0)
        casebook_write_images(review, &views->images[eval->split]);
    keep(&views->waiting[is_final ? VIEW_TEST : VIEW_LATEST], contents);
    if (eval->is_best)
        keep(&views->waiting[VIEW_BEST], contents);
    if (eval->by_hand || !run_is_hurried(run))
        run_flush_eval_views(run);
}

void run_free_eval_views(struct run *run)
{
    for (int i = 0; i < COUNT_OF(view_names); i++)
        text_free(&run->eval_views.waiting[i].bytes);
    for (int split = 0; split < SPLIT_COUNT; split++)
        text_free(&run->eval_views.images[split]);
}

/* The run may come to those steps again, with other weights. */
void run_cut_eval_views(struct run *run)
{
    struct casebook book = {0};
    run_free_eval_views(run);
    for (int i = 0; i < COUNT_OF(view_names); i++) {
        struct path path = folder_file(run->folder, view_names[i]);
        if (casebook_read(&book, path.text, &(struct error){0}) == STATUS_OK &&
            (i == VIEW_BEST ? book.key.step != run_best_step(run) : book.key.step > run_step(run)))
            unlink(path.text);
    }
    casebook_free(&book);
}

struct figures {
    double weights, gradients; /* their sums of squares */
    double seconds;
    bool is_frozen;
};

struct survey {
    const struct model *model;
    struct dictionary layers; /* of several with one name, the first */
    struct figures *figures;
    float *values;  /* of one tensor */
    double seconds; /* of whole steps */
};

static struct figures *figures_of(const struct survey *survey, const struct model_tensor *tensor)
{
    int layer = dictionary_find(&survey->layers, path_stem(tensor->name).text);
    return layer >= 0 && !model_traits(tensor)->is_buffer ? &survey->figures[layer] : NULL;
}

static enum status sum_squares(const struct run *run, struct survey *survey,
                               enum learner_buffer which, struct error *err)
{
    const struct model *model = survey->model;
    unsigned phase = phase_of(&run->live, MAX(trainer_epoch(run->trainer, run_step(run)), 1));
    const struct buffer *arena = &run->trainer->store.learners->buffers[which];
    for (const struct model_tensor *tensor = model->tensors;
         tensor < model->tensors + model->tensor_count; tensor++) {
        struct figures *figures = figures_of(survey, tensor);
        size_t count = shape_count(&tensor->shape), offset = tensor->offset * sizeof(float);
        if (!figures || !buffer_holds(arena, offset, count * sizeof(float)))
            continue;
        struct buffer part = buffer_part(arena, offset, count * sizeof(float));
        TRY(buffer_download(run->workload.backend, &part, survey->values, err));
        double sum = 0;
        for (const float *value = survey->values; value < survey->values + count; value++)
            sum += (double)(*value * *value);
        *(which == LEARNER_WEIGHTS ? &figures->weights : &figures->gradients) += sum;
        figures->is_frozen = tensor->tier > phases_depth(1U << phase, 0);
    }
    return STATUS_OK;
}

static void sum_seconds(const struct program *step, struct survey *survey)
{
    const struct graph *graph = program_graph(step);
    for (size_t node = 0; node < graph->node_count; node++) {
        int layer = dictionary_find(&survey->layers, graph->nodes[node].label);
        survey->seconds += program_seconds(step)[node];
        if (layer >= 0)
            survey->figures[layer].seconds += program_seconds(step)[node];
    }
}

static enum status take_survey(const struct run *run, struct survey *survey, struct error *err)
{
    const struct model *model = survey->model;
    survey->figures = calloc(model->layer_count, sizeof *survey->figures);
    survey->values = calloc(model->largest_floats, sizeof(float));
    if (!survey->figures || !survey->values)
        return error_memory(err);
    for (size_t i = 0; i < model->layer_count; i++)
        if (dictionary_find(&survey->layers, model->layers[i].name) < 0)
            TRY(dictionary_add(&survey->layers, model->layers[i].name, (int)i, err));
    if (run->trainer->step)
        sum_seconds(run->trainer->step, survey);
    TRY(sum_squares(run, survey, LEARNER_WEIGHTS, err));
    return run->has_gradients ? sum_squares(run, survey, LEARNER_GRADIENTS, err) : STATUS_OK;
}

static void write_layer(const struct survey *survey, size_t index, struct json_writer *writer)
{
    const struct model_layer *layer = &survey->model->layers[index];
    const struct figures *figures = &survey->figures[index];
    json_begin_object(writer, NULL);
    json_put_string(writer, "name", layer->name);
    json_put_string(writer, "type", layer->type);
    json_put_string(writer, "output", shape_format(&layer->output).text);
    json_put_integer(writer, "parameters", (int64_t)layer->parameters);
    json_put_number(writer, "flops", layer->flops);
    json_put_flag(writer, "frozen", figures->is_frozen);
    json_put_number(writer, "weight_norm",
                    layer->parameters ? sqrt(figures->weights) : (double)NAN);
    json_put_number(writer, "gradient_norm",
                    figures->gradients > 0 && !figures->is_frozen ? sqrt(figures->gradients)
                                                                  : (double)NAN);
    json_put_number(writer, "time_share", figures->seconds / survey->seconds);
    json_end_object(writer);
}

void run_write_model_view(struct run *run)
{
    struct survey survey = {run->workload.models[0]};
    struct text json = {0};
    struct json_writer writer = {&json};
    run->reported.model_at = clock_seconds();
    if (!run->search && take_survey(run, &survey, &(struct error){0}) == STATUS_OK) {
        json_begin_object(&writer, NULL);
        json_put_integer(&writer, "step", run_step(run));
        json_begin_array(&writer, "layers");
        for (size_t i = 0; i < survey.model->layer_count; i++)
            write_layer(&survey, i, &writer);
        json_end_array(&writer);
        json_end_object(&writer);
        text_add(&json, "\n");
        save(run, FOLDER_VIEW_MODEL, &json);
    }
    dictionary_free(&survey.layers);
    free(survey.figures);
    free(survey.values);
}
