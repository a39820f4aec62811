#include "eval/predictions.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "comm/comm.h"
#include "eval/distances.h"

double predictions_probability(const float *logits, int classes, int label, bool is_binary)
{
    if (is_binary)
        return 1 / (1 + exp(-(double)logits[label]));
    double sum = 0;
    for (int c = 0; c < classes; c++)
        sum += exp((double)logits[c] - (double)logits[label]);
    return 1 / sum;
}

static struct path file_of(const char *folder, int rank)
{
    return path_format("%s/rank-%05d.csv", folder, rank);
}

static bool is_ours(const char *path)
{
    static const char heading[] = "file,truth,label_1,probability_1";
    return file_has_at(path, 0, heading, sizeof heading - 1);
}

enum status predictions_begin(struct predictions *predictions, const char *folder,
                              struct error *err)
{
    size_t classes = (size_t)predictions->dataset->class_count;
    predictions->count = MIN(predictions->count, predictions->dataset->class_count);
    predictions->files = calloc((size_t)comm_ranks().count, sizeof *predictions->files);
    predictions->likeliest = calloc(classes, sizeof(int));
    predictions->negated = calloc(classes, sizeof(float));
    predictions->hot = calloc(classes, 1);
    if (!predictions->files || !predictions->likeliest || !predictions->negated ||
        !predictions->hot)
        return error_memory(err);
    text_add(&predictions->row, "file,truth");
    for (int i = 1; i <= predictions->count; i++)
        text_printf(&predictions->row, ",label_%d,probability_%d", i, i);
    text_add(&predictions->row, "\n");
    TRY(text_check(&predictions->row, err));
    TRY(durable_make_folder(folder, err));
    for (int rank = 0; rank < comm_ranks().count; rank++) {
        struct path path = file_of(folder, rank);
        TRY(file_check_replaceable(path.text, is_ours(path.text), err));
        TRY(durable_begin_shared(&predictions->files[rank], path.text, err));
        predictions->file_count++;
        durable_write(&predictions->files[rank], predictions->row.data, predictions->row.length);
    }
    return STATUS_OK;
}

static void add_truth(struct predictions *predictions, int sample)
{
    const struct dataset *dataset = predictions->dataset;
    struct text labels = {0};
    if (predictions->split->samples[sample].label == UNSET)
        return;
    dataset_write_hot(dataset, predictions->split, sample, predictions->hot);
    for (int c = 0; c < dataset->class_count; c++)
        if (predictions->hot[c])
            text_add_item(&labels, ";", dataset->classes[c]);
    text_add_cell(&predictions->row, text_string(&labels));
    predictions->row.failed |= labels.failed;
    text_free(&labels);
}

enum status predictions_add(struct predictions *predictions, int sample,
                            const struct answer *answer, struct error *err)
{
    const struct dataset *dataset = predictions->dataset;
    struct text *row = &predictions->row;
    struct durable_file *file = &predictions->files[answer->rank];
    text_clear(row);
    text_add_cell(row, dataset_sample_name(predictions->split, sample).text);
    text_add(row, ",");
    add_truth(predictions, sample);
    for (int c = 0; c < dataset->class_count; c++)
        predictions->negated[c] = -answer->logits[c];
    int count = distances_nearest(predictions->negated, dataset->class_count,
                                  predictions->likeliest, predictions->count);
    for (int i = 0; i < count; i++) {
        int c = predictions->likeliest[i];
        double probability = predictions_probability(answer->logits, dataset->class_count, c,
                                                     predictions->is_binary);
        text_add(row, ",");
        text_add_cell(row, dataset->classes[c]);
        text_printf(row, ",%.6g", probability);
    }
    text_add(row, "\n");
    TRY(text_check(row, err));
    durable_write(file, row->data, row->length);
    if (file->failure.status != STATUS_OK)
        *err = file->failure;
    return file->failure.status;
}

/* Files that more ranks left earlier would have their samples counted twice. */
static void remove_from(const char *folder, int rank)
{
    while (is_ours(file_of(folder, rank).text) && unlink(file_of(folder, rank).text) == 0)
        rank++;
}

enum status predictions_end(struct predictions *predictions, bool keeps, struct error *err)
{
    enum status status = STATUS_OK;
    for (int rank = 0; rank < predictions->file_count; rank++) {
        if (keeps && status == STATUS_OK)
            status = durable_commit(&predictions->files[rank], err);
        else
            durable_abandon(&predictions->files[rank]);
    }
    if (keeps && status == STATUS_OK && predictions->file_count > 0)
        remove_from(path_folder(predictions->files->path.text).text, predictions->file_count);
    free(predictions->files);
    free(predictions->likeliest);
    free(predictions->negated);
    free(predictions->hot);
    text_free(&predictions->row);
    return status;
}
