/* A source is one split as a format finds it: samples, the names of its own classes, and a way to
 * get a sample's image. Once read it does not change, and any thread may use it. */
#pragma once

#include "base/hash.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/progress.h"
#include "data/image/image.h"
#include "experiment/spec.h"

enum { SOURCE_MOST_SAMPLES = 100000000 };

struct sample {
    const char *name; /* a file under the source's root, or NULL */
    int index;        /* in the source, counted on from the first sample's, which for files is 0 */
    /* Of several, the one that stands for it when classes are dealt out; UNSET if it has none. */
    int label;
    /* In multi-label data all of them, by the source's own classes, and then UNSET. */
    int *labels;
    uint64_t group; /* related samples share it; or 0 */
    int skipped;    /* how many before it in the source have been taken out since it was read */
};

/* What an image that is no file goes by. */
static inline int sample_number(const struct sample *sample)
{
    return sample->index + sample->skipped;
}

/* Its labels in turn, from 0 and until UNSET, whether it has one or several. */
static inline int sample_label(const struct sample *sample, int n)
{
    return sample->labels ? sample->labels[n] : n == 0 ? sample->label : UNSET;
}

/* Where and when a sample of re-identification data was seen. */
struct sighting {
    int camera;
    int track; /* a tracklet's frames lie together, and share it */
    bool is_query;
};

struct source {
    const char *path; /* NULL if the data lacks this split */
    enum split_kind kind;
    struct sample *samples;
    struct sighting *sightings; /* one a sample, whose classes are then identities; or NULL */
    const char **classes;
    size_t sample_count, sample_capacity, class_count, class_capacity;
    struct hash_text contents; /* of what names and labels leave out: files' sizes, or the pixels */
    bool is_multi_label;
    bool is_sifted;             /* the sieve has kept something out of it */
    bool has_tokens;            /* and so no samples here: see text/corpus.h */
    bool has_groups;            /* from a table's column */
    bool has_repeats;           /* some file is named more than once */
    bool shares_file;           /* its table says of each row which split it is in */
    bool uses_label, uses_file; /* it has obeyed data.label, and data.file */
    bool is_text, is_table;     /* it has obeyed data.encoding and data.repeats; data.separator */
    bool names_images; /* its list or table does, whether or not they are there; or is not UTF-8 */
    bool may_name_images;        /* it has a column of them, or is a workbook */
    bool only_describes;         /* its table has such columns as a width, and no others */
    const char **other_headings; /* of its table's columns that are no labels, and then NULL */
    const char *split_folders[SPLIT_COUNT]; /* those that lie among its classes */

    /* Its images are files under `root`; or lie in `pixels`; or are drawn into tools->decoded. */
    const char *root;
    struct image_shape shape;
    uint8_t *pixels;
    enum status (*draw)(const struct source *source, const struct sample *sample,
                        struct image_tools *tools, struct error *err);

    struct text warnings; /* of whatever is odd, a line each */
    struct pool pool;
};

/* As image_read() does. */
enum status source_read(const struct source *source, const struct sample *sample,
                        const struct framing *framing, bool whole, struct image_tools *tools,
                        struct error *err);

/* The sample's file; or for messages, its place in the source. */
struct path source_locate(const struct source *source, const struct sample *sample);

/* The way from a folder to a file, which are both absolute. */
struct path source_relate(const char *folder, const char *file);

/* `name` is copied, and may be NULL. */
enum status source_add_sample(struct source *source, const char *name, int label,
                              struct error *err);
enum status source_add_class(struct source *source, const char *name, struct error *err);
void source_free(struct source *source);

/* For a loop that takes samples out: moves one that stays to place `*kept`, and counts it. */
void source_keep(struct source *source, size_t position, size_t *kept);

/* `places` gives each class its new number. Two may share one, and UNSET takes a label away. */
void sample_relabel(struct sample *sample, const int *places);

bool source_has_labels(const struct source *source);

/* Of a source whose samples have `labels`. Each image stands for the rarest of those, so that rare
 * ones are dealt out evenly. */
enum status source_choose_labels(struct source *source, struct error *err);

/* `is_kept` may be NULL; a class that it does not mark must have no images, and goes. */
enum status source_sort_classes(struct source *source, int (*compare)(const char *, const char *),
                                const bool *is_kept, struct error *err);

struct sieve;

/* What a format is told, beside the path. */
struct source_options {
    const struct data_spec *spec;
    const struct progress *progress;
    int frames; /* that are used of a tracklet */
    /* Then there need be no training split, and a test split keeps its unlabelled images. */
    bool is_for_scoring;
    bool keeps_unlabelled; /* every split does */
    bool has_begun;        /* the data is a run's, which is asked nothing: see question_ask() */
    struct known_classes { /* a model's, or else the training split's once it is read; or none */
        const char *const *names;
        int count;
    } known;
    const struct source *train; /* once it is read */
    struct sieve *sieve;        /* or NULL */
};

static inline bool source_keeps_unlabelled(struct source_options options,
                                           const struct source *source)
{
    return options.keeps_unlabelled || (options.is_for_scoring && source->kind == SPLIT_TEST);
}

/* sources.c: fills the zeroed sources of the splits that the data has. Free them whatever the
 * result. */
enum status sources_open(struct source_options options, struct source sources[SPLIT_COUNT],
                         struct error *err);

/* Whether the spec names a public set, but its `root` holds some other data. */
bool sources_are_misnamed(const struct data_spec *spec, const struct progress *progress);
