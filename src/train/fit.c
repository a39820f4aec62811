#include "train/fit.h"

#include "base/format.h"
#include "base/strings.h"

static bool part_fits(struct trainer_parts parts, int part_size)
{
    struct experiment experiment = *parts.experiment;
    struct trainer *trial;
    experiment.train.batch_size = part_size * experiment.train.accumulate;
    parts.experiment = &experiment;
    parts.backend->only_plans = true;
    bool fits = trainer_new(parts, &trial, &(struct error){0}) == STATUS_OK &&
                trainer_bytes(trial) <= parts.backend->available_bytes;
    parts.backend->only_plans = false;
    trainer_free(trial);
    return fits;
}

/* Tries the powers of two up to `most`, largest first. Each try is a whole plan. */
static enum status advise(struct trainer_parts parts, double most, struct error *err)
{
    int part_count = parts.experiment->train.accumulate, part_size = 1;
    while (2 * part_size * part_count <= most)
        part_size *= 2;
    while (part_size > 0 && !part_fits(parts, part_size))
        part_size /= 2;
    int batch_size = part_size * part_count;

    struct error cause = *err;
    char advice[96] = "no batch size would fit, so lower data.size or take a smaller model";
    if (batch_size > 0)
        string_format(advice, sizeof advice, "train.batch_size %d would fit", batch_size);
    return error_set(err, ERR_INPUT, "%s; %s%s", cause.message, advice,
                     parts.backend->is_gpu ? "; or use --device cpu" : "");
}

enum status fit_advise(struct trainer_parts parts, struct error *err)
{
    int batch_size = parts.experiment->train.batch_size;
    if (part_fits(parts, howmany(batch_size, parts.experiment->train.accumulate)))
        return err->status; /* so something else has taken the memory */
    return advise(parts, batch_size - 1, err);
}

enum status fit_check(const struct trainer *trainer, struct error *err)
{
    const struct backend *backend = trainer->parts.backend;
    TRY(trainer_check_scoring(trainer, err));
    double needed = (double)trainer_bytes(trainer), available = (double)backend->available_bytes;
    if (needed <= available)
        return STATUS_OK;
    error_format(err, ERR_INPUT, "training needs %s of memory, and the %s has %s%s",
                 format_bytes(needed).text, backend->is_gpu ? "GPU" : "machine",
                 format_bytes(available).text, backend->is_gpu ? " to spare" : "");
    return advise(trainer->parts, available / needed * trainer->batch_size, err);
}

enum status fit_check_length(const struct trainer *trainer, int epochs, struct error *err)
{
    const struct backend *backend = trainer->parts.backend;
    size_t needed = trainer_bytes_for(trainer, epochs);
    if (needed <= MAX(trainer_bytes(trainer), backend->available_bytes))
        return STATUS_OK;
    return error_set(err, ERR_INPUT,
                     "train.epochs: in %d, the frozen layers would start training; training would "
                     "then need %s of memory, and the %s has %s",
                     epochs, format_bytes((double)needed).text, backend->is_gpu ? "GPU" : "machine",
                     format_bytes((double)backend->available_bytes).text);
}
