/* Says what is wrong with a data set, by its census. */
#pragma once

#include "base/json_writer.h"
#include "data/dataset.h"

/* A zeroed one is empty. */
struct diagnosis {
    const struct dataset *dataset;
    int *class_counts[SPLIT_COUNT];
    int fewest, most; /* the classes, by their training images */
    int images, examined;
    int grey;
    struct image_shape smallest, median, largest; /* by area */
    struct unreadable {
        const char *file, *message;
    } * unreadable;
    int unreadable_count;
    int fatal_count; /* of those, how many would end a run */
    /* Each image with the same pixels as one before it. */
    struct duplicate {
        const char *file, *original;
        enum split_kind split, original_split;
        bool labels_differ;
    } * duplicates;
    int duplicate_count;
    struct pool pool;
};

/* Call diagnosis_free() whatever the result. The first only counts the classes. */
enum status doctor_count(const struct dataset *dataset, struct diagnosis *diagnosis,
                         struct error *err);
enum status doctor_examine(const struct dataset *dataset, struct diagnosis *diagnosis,
                           struct error *err);
void diagnosis_free(struct diagnosis *diagnosis);

/* diagnosis.c */

/* The training images of the largest class over those of the smallest. */
double diagnosis_imbalance(const struct diagnosis *diagnosis);
bool diagnosis_is_imbalanced(const struct diagnosis *diagnosis);

/* A line for each thing that is wrong. With `is_balanced` the experiment makes up for any
 * imbalance. */
void diagnosis_warn(const struct diagnosis *diagnosis, bool is_balanced, struct text *warnings);

/* A line with the counts of classes and of samples. */
void diagnosis_describe_splits(const struct diagnosis *diagnosis, struct text *text);

/* The table of classes, that line, and the images' sizes. */
void diagnosis_describe(const struct diagnosis *diagnosis, struct text *text);

/* As members of the object that is being written. */
void diagnosis_write(const struct diagnosis *diagnosis, struct json_writer *writer);
