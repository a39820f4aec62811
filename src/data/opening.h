/* The stages of dataset_open(), shared among the files that do them. Nothing else includes this.
 * image_set.c runs them; gathering.c and hold_out.c call some of those below them here. Otherwise
 * they call only naming.c and dataset_known_classes(), and survey.c reads images. */
#pragma once

#include "data/formats/sieve.h"
#include "data/hold_out.h"

/* image_set.c, and text/text_set.c */
extern const struct dataset_type image_set, text_set;
enum status image_set_list(struct dataset *dataset, const struct data_spec *spec,
                           char *const *paths, int count, const struct progress *progress,
                           struct error *err);

/* gathering.c: fills in the sources and the labeling. */
enum status dataset_gather(struct dataset *dataset, struct dataset_options options,
                           labeling_chooser *choose, struct error *err);

/* class_matching.c: sets the classes, and makes a split of each source. */
enum status dataset_match_classes(struct dataset *dataset, struct dataset_options options,
                                  struct error *err);

/* naming.c: sets the home, and gives the row of the fixes that concerns each sample of each source,
 * or NULL, in arrays from `pool`. It counts the rows that concern none. */
enum status dataset_match_fixes(struct dataset *dataset, struct dataset_options options,
                                struct pool *pool, const struct fix **rows[SPLIT_COUNT],
                                struct error *err);

struct path dataset_name_any(const struct dataset *dataset); /* as an example of names */

/* tidying.c: completes data.exclude, which the sieve has applied to files, and applies data.merge.
 */
enum status dataset_tidy(struct dataset *dataset, struct dataset_options options,
                         struct sieve *sieve, struct error *err);

/* unknown_classes.c. The first gives the model's classes, or those of a run that has begun; or
 * none. The second takes all others out of the sources. For a run it names their files to the
 * sieve, and fails if one of its own is gone. */
struct known_classes dataset_known_classes(struct dataset_options options);
enum status dataset_pass_over_unknown(struct dataset *dataset, struct dataset_options options,
                                      struct sieve *sieve, struct error *err);
void dataset_warn_of_unknown(struct dataset *dataset, struct dataset_options options);

/* mending.c: reads data.fixes, and changes the sources as it says. */
enum status dataset_mend(struct dataset *dataset, struct dataset_options options,
                         const struct merges *merges, struct error *err);

/* recognition.c. The first takes the inventory, sets the sides, and adds to the exposure the images
 * that may be earlier trained ones with other pixels. The second comes after the hold-out. */
enum status dataset_recognise(struct dataset *dataset, struct dataset_options options,
                              struct error *err);
enum status dataset_complete_inventory(struct dataset *dataset, const struct inventory *earlier,
                                       struct error *err);

/* hold_out.c: makes a validation split of part of the training one. */
enum status dataset_hold_out(struct dataset *dataset, struct dataset_options options,
                             struct error *err);

/* limit.c. The first gives the positions in a random order, or NULL. A file's place follows from
 * its name, so adding or deleting one leaves the others in their order. */
const int *split_shuffle(const struct split *split, uint64_t key, struct pool *pool);
enum status dataset_limit(const struct dataset *dataset, const struct data_spec *spec,
                          struct split *split, struct error *err);

/* fairness.c. The first completes the exposure, and takes what it names out of val and test. The
 * second fails if a class has images, and none that can be read. */
enum status dataset_keep_unseen(struct dataset *dataset, struct dataset_options options,
                                struct error *err);
enum status dataset_check_classes(const struct dataset *dataset, struct error *err);

/* Warns of the classes that are among the `seen` samples, and so not among the `scored`. Sets
 * whether those are most classes, which makes the rest no basis for a score. */
enum status dataset_weigh_losses(struct dataset *dataset, enum split_kind kind, struct split scored,
                                 struct split seen, bool *is_lopsided, struct error *err);

/* leaks.c: adds to the exposure the val and test images that are copies of training ones. */
enum status dataset_mark_copies(struct dataset *dataset, struct error *err);

/* groups.c. The first gives samples their groups, and the second fills `is_held`. The last adds to
 * the exposure the val and test images whose group is trained on. */
enum status dataset_group(struct dataset *dataset, const char *pattern, struct error *err);
enum status dataset_hold_out_groups(struct hold_out *hold_out, struct error *err);
enum status dataset_mark_groups(struct dataset *dataset, struct error *err);

/* reading.c: what dataset_read() needs. The second accepts a data set on which the first failed. */
enum status dataset_begin_reading(struct dataset *dataset, struct error *err);
void dataset_end_reading(struct dataset *dataset);

/* survey.c: fills in what the spec leaves open, and the framing. */
enum status dataset_survey(struct dataset *dataset, struct dataset_options options,
                           struct error *err);
