/* What an audit has found wrong with a data set, as a plain value for whoever shows it. Once it is
 * sorted it does not change, and any thread may read it. */
#pragma once

#include "data/dataset.h"

enum finding_kind {
    FINDING_LABEL,
    FINDING_DUPLICATE,
    FINDING_LEAK,
    FINDING_OUTLIER,
    FINDING_QUALITY,
    FINDING_KINDS
};

/* The spellings of those, ending in NULL. */
extern const char *const finding_kind_names[];

/* For people: of one, and of several. */
extern const char *const finding_kind_words[FINDING_KINDS][2];

enum { FINDING_NEIGHBOURS = 4 };

/* A label that is so likely wrong is acted on unseen. It is changed if the suggestion is as likely
 * right, and otherwise its image is dropped, which costs a model far less than a wrong label. */
#define FINDING_SURE_PROBABILITY 0.7

/* Images go by their numbers: see dataset_image_at(). */
struct finding {
    enum finding_kind kind;
    int image;
    double score; /* from 0 to 1, and higher is surer */
    bool is_sure; /* enough to be acted on unseen, as --fix does */

    /* A literal. Of a copy, how it differs, such as "mirrored"; of quality, what is wrong, such as
     * "dark"; otherwise NULL. */
    const char *detail;
    int suggested;                      /* the class, for a label; otherwise UNSET */
    double probability;                 /* of that class */
    int of;                             /* for a copy, the image that is to stay; otherwise UNSET */
    int neighbours[FINDING_NEIGHBOURS]; /* the nearest first, and then UNSET */
};

/* The top-1 of a probe on a split that has leaks. A score of no images is NaN. */
struct leak_cost {
    int images, leaked;
    double with, without;
};

/* Set the first two members, and leave the rest zero. The data set is borrowed. */
struct findings {
    const struct dataset *dataset;
    struct path weights;   /* of the backbone, with no secret */
    int64_t embedded;      /* the images whose features were not in the cache */
    int settled;           /* findings that are left out, since data.fixes has a decision on them */
    int judged, agreed;    /* labels; and those of them that the probe would have given too */
    struct finding *items; /* once sorted: by kind, and the surest first */
    size_t count, capacity;
    struct leak_cost leak_costs[SPLIT_COUNT];
};

/* One with nothing else to say yet. */
struct finding finding_of(enum finding_kind kind, int image, double score);

enum status findings_add(struct findings *findings, struct finding finding, struct error *err);
void findings_sort(struct findings *findings);
int findings_count(const struct findings *findings, enum finding_kind kind);
void findings_free(struct findings *findings);

/* The share of the judged labels that the probe would have given too; NaN if none was judged. Below
 * the least, a change that it is sure of is about as likely to harm as to help. */
double findings_agreement(const struct findings *findings);
#define FINDINGS_LEAST_AGREEMENT 0.55

/* As dataset_image_name(), dataset_row_name() and dataset_find_fix(). */
struct path findings_name(const struct findings *findings, int image);
struct path findings_row_name(const struct findings *findings, const struct fixes *fixes,
                              int image);
const struct fix *findings_fix(const struct findings *findings, const struct fixes *fixes,
                               int image);

/* Its class's name; NULL unless the data gives it exactly one. */
const char *findings_label(const struct findings *findings, int image);

/* What is wrong, in a few words: "labelled cat, but looks like dog". */
struct path findings_describe(const struct findings *findings, const struct finding *finding);
