/* A data set, ready to train on: its classes, and its splits of samples. Once open, any thread may
 * read it.
 *
 * What differs between media is in a struct dataset_type. That of images stands on labels.c and
 * reading.c, which know only the struct and its sources. */
#pragma once

#include "base/json_writer.h"
#include "data/census.h"
#include "data/exposure.h"
#include "data/fixes.h"
#include "data/image/framing.h"
#include "data/inventory.h"
#include "data/labeling.h"

enum { DATASET_MOST_AUDITED = 2000000 };

struct split {
    const struct source *source;
    struct sample *samples; /* images, labelled by the data set's classes */
    int count;
    int seen_count; /* that follow those, and are left out since they are trained on */
};

/* A hash of the images' relative names, sizes and labels; and for files, after a dash, one of their
 * contents. */
struct fingerprint {
    char text[2 * sizeof(struct hash_text)];
};

struct dataset {
    const struct medium *medium;
    const struct dataset_type *type;
    void *own; /* the type's */
    const char *const *classes;
    int class_count;
    const struct labeling *labeling; /* NULL for images that are only to be predicted */
    const struct batch_source *batch_source;
    int sequence_length; /* as in struct walk */
    struct split splits[SPLIT_COUNT];
    /* The one split that is sure to have samples: the training split, unless it was opened for a
     * purpose. It `is_whole` if it stands for all of some data that has no splits. */
    enum split_kind scored;
    bool is_whole;
    struct framing framing;         /* for evaluation */
    struct image_shape usual_shape; /* the images' own, where the experiment left it open */
    bool skips_corrupt;
    bool skips_unreadable; /* also files that cannot be opened */
    const char *home;      /* the folder from which its images are named, or NULL */
    const char *home_name; /* with which those names begin: mostly "" */
    struct fixes fixes;    /* empty without data.fixes */
    struct mending {
        const char *table; /* its path, or NULL */
        int relabelled, dropped;
        int unused, gone; /* rows, of files that are not among the data; of none that is there */
    } mending;
    struct tidying {
        int merged;         /* classes, by data.merge */
        int files, folders; /* by data.exclude, which does not look into a folder that it names */
    } tidying;
    /* Those that the run or the model does not know. */
    struct unknown_classes {
        struct unknown_class {
            const char *name;
            int images;
        } * items;
        int count;
        int images; /* that are left out, since they have no other class */
    } unknown;
    struct fingerprint fingerprint;
    struct exposure exposure; /* of a model that has trained on this, from the options' */
    struct text warnings;     /* a line each */
    struct source sources[SPLIT_COUNT];
    struct census censuses[SPLIT_COUNT]; /* for scoring, only where it matters */
    int *class_maps[SPLIT_COUNT];        /* from each source's classes to these */
    bool *is_held;                       /* for each of the training source's samples, or NULL */
    struct inventory inventory;          /* empty unless the options have an earlier one */
    enum hold_side *sides; /* for each of its items, if that decides the hold-out; or NULL */
    struct pool pool;
    struct reading *reading; /* all that changes, which is safe among threads */
};

/* For scoring a trained model. */
struct dataset_purpose {
    const char *const *classes; /* the model's, which are copied */
    int class_count;
    int split;      /* UNSET for test, else val */
    bool takes_all; /* else all that there is, in place of a hold-out */
};

struct dataset_options {
    struct data_spec *spec;
    struct pool *pool;
    const struct progress *progress;
    /* Each of these may be NULL. */
    const char *saved_split; /* as dataset_write_split() wrote it; its hold-out stands */
    const struct reid_spec *reid;
    const struct dataset_purpose *purpose;
    const struct exposure
        *exposure;   /* of the weights that training starts from, or that are scored */
    bool has_begun;  /* a run has read this data, as with a saved split, and so nothing is asked */
    bool is_audited; /* nothing is held out, or left out as seen; and the thumbnails are kept */
    bool takes_any_class; /* as an audit, and a class need not be in the training split: see mess.h
                           */
    struct renamings inherited; /* a parent run's merges, whose classes need be there no more */
    double census_seconds; /* above 0, it makes do with the images that it can read in that time */
    /* With this, which may be empty, an inventory is taken. Where there is no saved split, the
     * images that it knows stay on their sides, and only new ones are dealt out. */
    const struct inventory *earlier;
};

/* Says, once the splits have been read, what task the data is of. */
typedef const struct labeling *labeling_chooser(const struct source sources[SPLIT_COUNT]);

struct diagnosis;

struct dataset_type {
    enum status (*open)(struct dataset *dataset, struct dataset_options options,
                        labeling_chooser *choose, struct error *err);
    int (*class_of)(const struct dataset *dataset, const struct split *split, int position, int n);
    void (*write_split)(const struct dataset *dataset, struct text *text); /* as CSV */
    /* Adds what a row of a training batch is to predict, and returns where it is from. */
    struct path (*describe_row)(const struct dataset *dataset, int position, struct text *labels);
    void (*describe_input)(const struct dataset *dataset, struct text *text); /* in a few words */
    /* As in doctor.h. */
    enum status (*examine)(const struct dataset *dataset, struct diagnosis *diagnosis,
                           struct error *err);
    void (*describe)(const struct diagnosis *diagnosis, struct text *text);

    /* The rest may be NULL. The second fails if a run should not begin on it. */
    void (*warn)(const struct diagnosis *diagnosis, bool is_balanced, struct text *warnings);
    enum status (*check)(const struct dataset *dataset, struct error *err);
    void (*close)(struct dataset *dataset); /* after open(), whatever its result */
};

/* Fills in what the spec leaves open of size, channels, framing, mean and std, from the pool, and
 * gives each of those lists its full length. The caller frees *out; it is NULL on failure. */
enum status dataset_open(struct dataset_options options, labeling_chooser *choose,
                         struct dataset **out, struct error *err);

/* Files, and those at any depth in folders, as a test split with no labels. `spec` must leave
 * nothing open. Samples' names are whole paths. */
enum status dataset_of_images(const struct data_spec *spec, char *const *paths, int count,
                              const struct progress *progress, struct dataset **out,
                              struct error *err);

void dataset_free(struct dataset *dataset);

/* Whether one that was recorded is of the same data as one that has just been taken. */
bool fingerprint_matches(const char *recorded, const char *taken);

/* That one row of a batch holds. */
static inline int dataset_row_samples(const struct dataset *dataset)
{
    return MAX(dataset->sequence_length, 1);
}

static inline const struct image_digest *dataset_digest(const struct dataset *dataset,
                                                        const struct split *split, int position)
{
    const struct source *source = split->source;
    return &dataset->censuses[source - dataset->sources]
                .digests[split->samples[position].index - source->samples[0].index];
}

/* labels.c */

/* The sample's classes in turn, from 0 and until UNSET. */
int dataset_class_of(const struct dataset *dataset, const struct split *split, int position, int n);

/* Writes a 1 for each class that the sample has, and a 0 for the others. */
void dataset_write_hot(const struct dataset *dataset, const struct split *split, int position,
                       uint8_t *hot);

/* For a labeling whose target is a sample's one class, as an i32. */
struct tensor_desc labels_describe_class(const struct dataset *dataset);
void labels_write_class(const struct dataset *dataset, const struct split *split, int position,
                        void *target);

/* Adds each of the split's samples to the count of each of its classes. */
void dataset_count_classes(const struct dataset *dataset, const struct split *split, int *counts);

bool dataset_has_class(const struct dataset *dataset, const struct split *split, int position,
                       int c);
bool dataset_has_labels(const struct dataset *dataset, const struct split *split);

/* Its file's path, or its number. */
struct path dataset_sample_name(const struct split *split, int position);

/* All its images are numbered from 0, a split after another. */
struct dataset_image {
    enum split_kind kind;
    const struct split *split;
    int position;
    const struct sample *sample;
};

int dataset_image_count(const struct dataset *dataset);
struct dataset_image dataset_image_at(const struct dataset *dataset, int number);

static inline struct sighting dataset_sighting(const struct split *split, int position)
{
    return split->source->sightings[split->samples[position].index];
}

/* naming.c: what an audit and a table of fixes call it: its path from the data's folder,
 * "train/cat/17.jpg"; or if it is no file, its source's split and its number there, "train/17". */
struct path dataset_image_name(const struct dataset *dataset, const struct source *source,
                               const struct sample *sample);

/* A table may spell that name in other ways. These give the row that concerns an image, or NULL;
 * and the name under which a new decision on it takes the place of any earlier one. */
const struct fix *dataset_find_fix(const struct dataset *dataset, const struct fixes *fixes,
                                   const struct source *source, const struct sample *sample);
struct path dataset_row_name(const struct dataset *dataset, const struct fixes *fixes,
                             const struct source *source, const struct sample *sample);

/* For a table that is to take decisions, and is not applied: has the images named from the folder
 * that its rows are, and fails if it seems to be another data set's. */
enum status dataset_fit_table(struct dataset *dataset, const struct data_spec *spec,
                              const char *path, struct error *err);

/* mending.c. The first sets `fixes_text`, if the spec names a table that is yet to be read, as
 * opening the data does. The second says in words what the table has changed. */
enum status dataset_load_fixes(struct data_spec *spec, struct pool *pool, struct error *err);
struct path dataset_describe_mending(const struct dataset *dataset);

/* tidying.c: what data.merge and data.exclude have changed, in words; or nothing. */
struct path dataset_describe_tidying(const struct dataset *dataset);

/* unknown_classes.c: as members of the object that is being written, if there are any. */
void dataset_write_unknown(const struct dataset *dataset, struct json_writer *writer);

/* reading.c */

/* Writes one image. An undecodable one is ERR_CORRUPT; one that cannot be read is ERR_IO. */
enum status dataset_read(const struct dataset *dataset, const struct split *split, int position,
                         const struct framing *framing, struct image_tools *tools, uint8_t *out,
                         struct error *err);

/* From now on, keeps up to this much of what is decoded. No pixel depends on it. Nothing may be
 * reading. */
void dataset_keep_decoded(struct dataset *dataset, size_t bytes);

/* Appends a line for each corrupt image that has been skipped, and not been told of before. */
void dataset_tell_corrupt(const struct dataset *dataset, struct text *lines);

/* fairness.c: fails if a file could not be opened for the census, as it would in training. What is
 * in it is not known, so the fingerprint and the exposure are not whole. */
enum status dataset_check_census(const struct dataset *dataset, struct error *err);

/* hold_out.c: CSV that gives each image's split, before any limit. */
void dataset_write_split(const struct dataset *dataset, struct text *text);
