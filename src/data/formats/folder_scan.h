/* The walk through folders of images, at any depth. It takes the images, and notes what else it
 * meets for folders.c to judge. */
#pragma once

#include "data/formats/formats.h"

struct scan {
    struct source *source;
    struct source_options options;
    int done, total; /* of the top folder's entries */
    struct hash sizes;
    struct omission {
        int64_t count;
        struct path example;
    } strangers,    /* files that are no images */
        foreign,    /* images in other formats */
        strays,     /* images in no class */
        dead_ends;  /* broken links */
    int64_t sifted; /* entries that the sieve has kept out */
    bool keeps_strays;
    bool keeps_unreadable; /* pictures, so that whoever reads them must answer for each */
    unsigned skipped_formats;
    bool is_shared;          /* it is the training split's folder again, for another split */
    struct path test_folder; /* one inside a class */
    struct path inner_split; /* such a one, directly inside, that has images */
    int class_likes;    /* of the folders directly inside this class: those named as classes are */
    struct path holder; /* a class that has several, and so may be a split or a fold */
};

/* Takes each folder in the source's root for a class. */
enum status scan_classes(struct scan *scan, struct error *err);

/* Adds what was left out to the source's warnings. */
void scan_tell_omitted(const struct scan *scan);

/* As folders_count(); unless `other_than` is UNSET, only those that resemble another split. */
int scan_count_folders(const char *path, int other_than);

/* The split other than training that a folder among the classes may be, or UNSET. test_tube is a
 * class, unless it has folders of its own. */
int scan_find_split(const char *path);
