/* Gathers a model's logits, a sample at a time and in any order, and works out the scores. One
 * thread uses a tally. */
#pragma once

#include "metrics/scores.h"

struct tally;

/* The caller frees *out; it is NULL on failure. */
enum status tally_new(int samples, int classes, const struct eval_spec *spec, struct tally **out,
                      struct error *err);

/* One that only holds scores which were taken elsewhere. */
enum status tally_of_scores(struct scores scores, struct tally **out, struct error *err);

/* Borrows the logit from which each class of multi-label data is predicted; NULL means 0. */
void tally_use_thresholds(struct tally *tally, const float *thresholds);

void tally_add(struct tally *tally, int sample, const float *logits, int label);

/* For multi-label data, in place of that: `hot` has a 1 for each of the sample's classes. */
void tally_add_hot(struct tally *tally, int sample, const float *logits, const uint8_t *hot);

/* There will be one sample fewer: the last. */
void tally_leave_out(struct tally *tally, bool is_unreadable);

/* So far: `samples`, and over those the sums of the loss and of the top ks. */
struct scores tally_sums(const struct tally *tally);

/* Once every sample has been added: writes the thresholds that give each class its best F1. */
void tally_tune_thresholds(struct tally *tally, float *thresholds);

/* Once every sample has been added. */
struct scores tally_scores(struct tally *tally);

/* After tally_scores(): the members `classes`, `per_class` and `confusion`. Classes beyond the
 * `name_count` that have names go by their numbers. */
void tally_write_details(const struct tally *tally, const char *const *names, int name_count,
                         struct json_writer *writer);

void tally_free(struct tally *tally);
