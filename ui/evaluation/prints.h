/* A casebook's images as the model saw them, made small. Each is read when it is first asked for,
 * and a few screenfuls are kept. A zeroed one has no casebook. */
#pragma once

#include "review/casebook.h"

enum { PRINTS_KEPT = 256 };

struct print {
    int image;
    int64_t seen_at;     /* 0 if it is empty */
    struct image small;  /* in RGB */
    const char *why_not; /* in a few words, if it cannot be shown */
};

struct prints {
    const struct casebook *book;
    struct experiment *experiment; /* or NULL, if the casebook has none that can be read */
    struct framing framing;
    /* Images that are no files are read all at once, with the first that is asked for. They outlast
     * the casebook if the next has the same `origin`. */
    struct path origin;
    struct source source;
    const char *why_no_source;
    struct print kept[PRINTS_KEPT];
    int64_t clock;
    struct image_tools tools;
    struct image seen;
};

/* Borrows the casebook until the next call. */
void prints_turn_to(struct prints *prints, const struct casebook *book);
void prints_free(struct prints *prints);

/* Their width over their height. */
double prints_aspect(const struct prints *prints);

/* It lasts until the next call. */
const struct print *prints_get(struct prints *prints, int image);

static inline bool prints_are_files(const struct prints *prints)
{
    return !json_member(prints->book->head, "source");
}

/* Of one that is no file: its pixels as the data has them. */
enum status prints_encode_png(struct prints *prints, int image, struct text *bytes,
                              struct error *err);
