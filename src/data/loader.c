#include "data/loader.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "data/walk.h"

enum { SLOTS = 3, MOST_WORKERS = 64, MOST_STAND_INS = 100 };

struct worker {
    struct loader *loader;
    pthread_t thread;
    struct batch_reader reader;
};

/* Batch n is made in slot n % SLOTS, a run of samples at a time. */
struct slot {
    struct batch batch;
    int finished;
    int failed_at; /* the first sample that failed, or the batch's count */
    struct error failure;
};

struct job {
    int64_t number;
    int begin, end;
};

struct loader {
    const struct dataset *dataset;
    const struct split *split;
    struct loader_options options;
    size_t input_bytes, target_bytes; /* of one sample */
    int run_length;
    struct sampler sampler;
    struct worker workers[MOST_WORKERS];
    int worker_count;

    pthread_mutex_t lock; /* guards all below, but not the samples of a job that has been claimed */
    pthread_cond_t work_to_do, work_done;
    struct slot slots[SLOTS];
    int64_t lent; /* the batch last asked for: workers make it and the SLOTS - 1 after it */
    int64_t next_number;
    int next_sample;
    int busy;
    bool running, closing;
};

static int64_t first_of(const struct loader *loader, int64_t number)
{
    return number * loader->options.whole + loader->options.first;
}

static struct walk walk_of(const struct loader *loader)
{
    return (struct walk){loader->options.count, loader->options.whole,
                         loader->dataset->sequence_length};
}

static int batch_count(const struct loader *loader, int64_t number)
{
    const struct loader_options *options = &loader->options;
    if (options->training)
        return options->batch_size;
    int left = walk_count_rows(walk_of(loader), number) - options->first;
    return CLAMP(left, 0, options->batch_size);
}

/* A corrupt sample's stand-in follows from the draw alone, so the run still replays. */
static enum status read_drawn(struct worker *worker, struct draw *draw, void *input,
                              struct error *err)
{
    const struct loader *loader = worker->loader;
    for (int tries = 0; tries < MOST_STAND_INS; tries++) {
        enum status status = loader->options.source->draw(&worker->reader, *draw, input, err);
        if (status != ERR_CORRUPT || !loader->dataset->skips_corrupt)
            return status;
        struct random random = draw_random(*draw, loader->options.seed, RANDOM_STAND_IN, tries);
        draw->position = random_below(&random, loader->split->count);
    }
    return error_prefix(err, "%d images in a row are corrupt", MOST_STAND_INS);
}

static enum status make_for_training(struct worker *worker, int64_t number, int item,
                                     struct batch *batch, void *input, struct error *err)
{
    const struct loader *loader = worker->loader;
    const struct loader_options *options = &loader->options;
    struct draw draw = sampler_draw(&loader->sampler, first_of(loader, number) + item);
    if (item == 0 && options->mix.type != MIX_NONE) {
        struct random random =
            draw_random((struct draw){.epoch = (uint64_t)number}, options->seed, RANDOM_MIX, 0);
        mix_plan_draw(&batch->mix, &options->mix, &random);
    }
    TRY(read_drawn(worker, &draw, input, err));
    batch->positions[item] = draw.position;
    loader->dataset->labeling->write_target(loader->dataset, loader->split, draw.position,
                                            (char *)batch->targets +
                                                (size_t)item * loader->target_bytes);
    return STATUS_OK;
}

static enum status make_sample(struct worker *worker, int64_t number, int item, struct error *err)
{
    struct loader *loader = worker->loader;
    const struct dataset *dataset = loader->dataset;
    struct batch *batch = &loader->slots[number % SLOTS].batch;
    void *input = (char *)batch->inputs + (size_t)item * loader->input_bytes;
    if (loader->options.training)
        return make_for_training(worker, number, item, batch, input, err);

    batch->positions[item] =
        walk_stretch(walk_of(loader), number, loader->options.first + item).first;
    enum status status =
        loader->options.source->read(&worker->reader, batch->positions[item], input, err);
    batch->is_unreadable[item] = status == ERR_CORRUPT && dataset->skips_corrupt;
    if (!batch->is_unreadable[item])
        return status;
    memset(input, 0, loader->input_bytes);
    return STATUS_OK;
}

/* With the lock held. False if there is nothing to do yet. */
static bool claim(struct loader *loader, struct job *job)
{
    int count = batch_count(loader, loader->next_number);
    if (!loader->running || loader->next_number >= loader->lent + SLOTS || count == 0)
        return false;
    *job = (struct job){loader->next_number, loader->next_sample,
                        MIN(loader->next_sample + loader->run_length, count)};
    loader->next_number += job->end == count;
    loader->next_sample = job->end % count;
    loader->busy++;
    return true;
}

static void *work(void *context)
{
    struct worker *worker = context;
    struct loader *loader = worker->loader;
    struct error failure;
    struct job job;

    pthread_mutex_lock(&loader->lock);
    while (!loader->closing) {
        if (!claim(loader, &job)) {
            pthread_cond_wait(&loader->work_to_do, &loader->lock);
            continue;
        }
        pthread_mutex_unlock(&loader->lock);
        int item = job.begin;
        while (item < job.end && make_sample(worker, job.number, item, &failure) == STATUS_OK)
            item++;
        pthread_mutex_lock(&loader->lock);

        struct slot *slot = &loader->slots[job.number % SLOTS];
        if (item < job.end && item < slot->failed_at) {
            slot->failed_at = item;
            slot->failure = failure;
        }
        slot->finished += job.end - job.begin;
        loader->busy--;
        pthread_cond_signal(&loader->work_done);
    }
    pthread_mutex_unlock(&loader->lock);
    return NULL;
}

static void clear_slot(struct loader *loader, int64_t number)
{
    struct slot *slot = &loader->slots[number % SLOTS];
    slot->finished = 0;
    slot->failed_at = slot->batch.count = batch_count(loader, number);
}

/* With the lock held: drops what was made ahead, and starts again from `number`. */
static void seek(struct loader *loader, int64_t number)
{
    loader->running = false;
    while (loader->busy > 0)
        pthread_cond_wait(&loader->work_done, &loader->lock);
    for (int64_t ahead = 0; ahead < SLOTS; ahead++)
        clear_slot(loader, number + ahead);
    loader->next_number = number;
    loader->next_sample = 0;
    loader->running = true;
}

static void await_batch(struct loader *loader, int64_t number)
{
    const struct slot *slot = &loader->slots[number % SLOTS];
    pthread_mutex_lock(&loader->lock);
    if (loader->running && number == loader->lent + 1)
        clear_slot(loader, loader->lent + SLOTS);
    else
        seek(loader, number);
    loader->lent = number;
    pthread_cond_broadcast(&loader->work_to_do);
    while (slot->finished < slot->batch.count)
        pthread_cond_wait(&loader->work_done, &loader->lock);
    pthread_mutex_unlock(&loader->lock);
}

/* On the caller's thread, with the one worker's tools. */
static void make_batch(struct loader *loader, int64_t number)
{
    struct slot *slot = &loader->slots[number % SLOTS];
    clear_slot(loader, number);
    for (int item = 0; item < slot->failed_at; item++)
        if (make_sample(loader->workers, number, item, &slot->failure) != STATUS_OK)
            slot->failed_at = item;
}

enum status loader_get(struct loader *loader, int64_t number, struct batch *batch,
                       struct error *err)
{
    const struct slot *slot = &loader->slots[number % SLOTS];
    (loader->options.source->is_instant ? make_batch : await_batch)(loader, number);
    *batch = slot->batch;
    if (slot->failed_at < batch->count) {
        *err = slot->failure;
        return err->status;
    }
    memset((char *)batch->inputs + (size_t)batch->count * loader->input_bytes, 0,
           (size_t)(loader->options.batch_size - batch->count) * loader->input_bytes);
    return STATUS_OK;
}

static enum status allocate_batch(const struct loader *loader, struct batch *batch,
                                  struct error *err)
{
    size_t size = (size_t)loader->options.batch_size;
    batch->inputs = memory_aligned(size * loader->input_bytes);
    batch->targets = calloc(size, MAX(loader->target_bytes, 1));
    batch->positions = calloc(size, sizeof *batch->positions);
    batch->is_unreadable = calloc(size, sizeof *batch->is_unreadable);
    if (!batch->inputs || !batch->targets || !batch->positions || !batch->is_unreadable)
        return error_memory(err);
    return loader->options.mix.type == MIX_NONE
               ? STATUS_OK
               : mix_plan_init(&batch->mix, loader->dataset->framing.shape, (int)size, err);
}

static enum status equip_worker(struct loader *loader, struct worker *worker, struct error *err)
{
    const struct batch_source *source = loader->options.source;
    *worker = (struct worker){loader, .reader = {loader->dataset, loader->split,
                                                 loader->options.training, loader->options.seed,
                                                 calloc(1, MAX(source->tools_bytes, 1)),
                                                 loader->options.context}};
    if (!worker->reader.tools)
        return error_memory(err);
    return source->open ? source->open(&worker->reader, err) : STATUS_OK;
}

static enum status start_worker(struct loader *loader, struct worker *worker, struct error *err)
{
    TRY(equip_worker(loader, worker, err));
    if (pthread_create(&worker->thread, NULL, work, worker) != 0)
        return error_set(err, ERR_MEMORY, "cannot start the loader's threads");
    return STATUS_OK;
}

static enum status start(struct loader *loader, struct error *err)
{
    const struct dataset *dataset = loader->dataset;
    const struct data_spec *training = loader->options.training;
    struct tensor_desc input = loader->options.source->describe(dataset);
    loader->input_bytes = tensor_bytes(&input);
    if (training) {
        struct tensor_desc target = dataset->labeling->describe_target(dataset);
        loader->target_bytes = tensor_bytes(&target);
    }
    for (struct slot *slot = loader->slots; slot < loader->slots + SLOTS; slot++)
        TRY(allocate_batch(loader, &slot->batch, err));
    /* Every worker that wakes takes a core from a step on the CPU, so half of them is the most. */
    int workers = loader->options.threads > 0 ? loader->options.threads : system_usable_cores() / 2;
    workers = CLAMP(workers, 1, MOST_WORKERS);
    if (loader->split->source->root)
        workers = MAX(workers, 2); /* one may be waiting for the disk */
    loader->run_length = (loader->options.batch_size + workers - 1) / workers;
    if (training)
        TRY(sampler_init(&loader->sampler, loader->dataset,
                         (struct sampling){training->sampler, loader->options.seed,
                                           loader->options.whole, loader->options.instances},
                         err));
    if (loader->options.source->is_instant)
        return equip_worker(loader, loader->workers, err);
    for (; loader->worker_count < workers; loader->worker_count++)
        TRY(start_worker(loader, &loader->workers[loader->worker_count], err));
    return STATUS_OK;
}

enum status loader_new(const struct dataset *dataset, struct loader_options options,
                       struct loader **out, struct error *err)
{
    const struct split *split = &dataset->splits[options.split];
    options.whole = MAX(options.whole, options.batch_size);
    options.source = options.source ? options.source : dataset->batch_source;
    options.count = options.count ? options.count : split->count;
    assert(options.count >= (options.training ? options.whole : 1));
    *out = malloc(sizeof **out);
    if (!*out)
        return error_memory(err);
    **out = (struct loader){dataset,
                            split,
                            options,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            PTHREAD_COND_INITIALIZER,
                            PTHREAD_COND_INITIALIZER};
    enum status status = start(*out, err);
    if (status != STATUS_OK) {
        loader_free(*out);
        *out = NULL;
    }
    return status;
}

void loader_free(struct loader *loader)
{
    if (!loader)
        return;
    pthread_mutex_lock(&loader->lock);
    loader->closing = true;
    pthread_cond_broadcast(&loader->work_to_do);
    pthread_mutex_unlock(&loader->lock);
    for (int i = 0; i < loader->worker_count; i++)
        pthread_join(loader->workers[i].thread, NULL);
    for (int i = 0; i < MOST_WORKERS; i++) {
        struct batch_reader *reader = &loader->workers[i].reader;
        if (reader->tools && loader->options.source->close)
            loader->options.source->close(reader);
        free(reader->tools);
    }
    sampler_free(&loader->sampler);
    for (struct slot *slot = loader->slots; slot < loader->slots + SLOTS; slot++) {
        free(slot->batch.inputs);
        free(slot->batch.positions);
        free(slot->batch.is_unreadable);
        free(slot->batch.targets);
        mix_plan_free(&slot->batch.mix);
    }
    free(loader);
}
