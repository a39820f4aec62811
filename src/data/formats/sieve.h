/* What the formats leave out as they read: all that data.exclude names, and the images of classes
 * that a run does not know. A source is then what it would be if those were not there, down to its
 * fingerprint, and no question is asked about them. */
#pragma once

#include "base/text.h"
#include "data/formats/merges.h"

/* A zeroed one lets everything through. */
struct sieve {
    const struct data_spec *spec;
    const char *home;        /* from which files are named, or NULL */
    struct dictionary names; /* to the entries, also by their whole paths */
    struct sieve_entry {
        const char *text; /* in one spelling */
        bool is_there;    /* it is a file or folder's own name */
        bool is_used;
    } * entries;
    int *patterns, pattern_count; /* the entries that are */
    int files, folders;           /* that have been excluded */

    struct merges merges;
    struct dictionary known;     /* a run's or a model's classes, by spelling_key() */
    struct dictionary strangers; /* the paths of the images that have another */
    struct pool pool;
};

/* Borrows the spec. Call sieve_close() whatever the result. */
enum status sieve_open(struct sieve *sieve, const struct data_spec *spec, struct error *err);
void sieve_close(struct sieve *sieve);

/* These take a NULL sieve too. The second is for an image that is no file, such as "train/17". */
bool sieve_excludes(struct sieve *sieve, const char *path, bool is_folder);
bool sieve_excludes_name(struct sieve *sieve, const char *name);

/* Whether this label, as the data spells it, is to be taken from this image. An image that loses
 * its last is left out. */
bool sieve_passes_over(const struct sieve *sieve, const char *path, const char *label);

/* Adds a line if some entries of data.exclude have matched nothing. */
void sieve_warn(const struct sieve *sieve, const char *example, struct text *warnings);
