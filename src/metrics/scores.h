/* How well a model classifies a split. Rates are fractions, and agree with scikit-learn's. */
#pragma once

#include "base/json_writer.h"
#include "experiment/spec.h"

/* Beyond this many classes there is no confusion matrix and no mAP, which grow with the square of
 * the classes and with their product with the samples. */
enum { SCORES_MOST_DETAILED_CLASSES = 2048 };

/* The part that is a plain value, and so can travel in events and checkpoints. */
struct scores {
    int samples;    /* 0 marks scores that were not taken */
    int unreadable; /* images that were left out, and are not among those */
    double loss; /* plain cross-entropy; for multi-label data binary, and summed over the classes */
    double top1, mean_class_top1, macro_f1, map;
    /* For multi-label data a class is predicted from a probability of 0.5, and an image is right in
     * the top k if any of its labels is there. */
    bool is_multi_label;
    double precision, recall, f1; /* pooled over the classes */
    /* For re-identification the samples are queries and the top ks the CMC; there is no loss. */
    bool is_reid;
    int skipped, gallery; /* the former have no match */
    int topk_count;
    struct {
        int k;
        double rate;
    } topk[SPEC_MOST_TOPK];
};

/* To four decimals, as it is both compared and shown. */
double scores_metric(const struct scores *scores, enum metric metric);

/* Re-identification has no loss, and gives 1 - mAP, to which every match's rank adds a little. */
double scores_loss(const struct scores *scores);

/* False if the model gave values that are not finite. */
bool scores_are_sound(const struct scores *scores);

/* Lists the ks to be counted, each once. Top-1 is always taken. */
void scores_ask(struct scores *scores, const int *ks, int count);

struct scores_text {
    char text[96];
};

/* "top1 89.41%, loss 0.304" */
struct scores_text scores_describe(const struct scores *scores, enum metric metric);

/* As members of the object that is being written, or read. */
void scores_write(const struct scores *scores, struct json_writer *writer);
struct scores scores_read(const cJSON *object);
