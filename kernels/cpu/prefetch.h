/* Memory that will be wanted soon. A product needs no memory while it multiplies, so it fetches
 * this meanwhile, a little at each step of its inner loop. Only speed depends on it. */
#pragma once

#include "kernels/cpu/stream.h"

enum { CACHE_LINE = 64 };

struct prefetch {
    struct stretch {
        const char *next;
        size_t bytes;
    } stretches[3 * FOOTPRINT_MATRICES];
    int count;
    size_t pace; /* bytes a step */
};

/* Whole rows of each matrix. */
static inline void prefetch_add(struct prefetch *prefetch, struct footprint footprint,
                                size_t row_bytes, size_t row, size_t rows)
{
    for (int i = 0; i < footprint.count && rows > 0; i++)
        prefetch->stretches[prefetch->count++] = (struct stretch){
            (const char *)footprint.matrices[i] + row * row_bytes, rows * row_bytes};
}

/* Spreads it all over so many steps, as far as that can be done. */
static inline void prefetch_spread(struct prefetch *prefetch, size_t steps)
{
    size_t bytes = 0;
    for (int i = 0; i < prefetch->count; i++)
        bytes += prefetch->stretches[i].bytes;
    prefetch->pace = bytes / steps + 1;
}

/* Takes what `steps` will fetch, at `pace`. The result's `bytes` are those of one step. */
static inline struct stretch stretch_take(struct stretch *stretch, size_t pace, size_t steps)
{
    struct stretch taken = {stretch->next, pace < CACHE_LINE ? pace : CACHE_LINE};
    size_t bytes = taken.bytes * steps;
    if (bytes > stretch->bytes) {
        bytes = stretch->bytes;
        taken.bytes = bytes / steps;
    }
    *stretch = (struct stretch){stretch->next + bytes, stretch->bytes - bytes};
    return taken;
}

/* Takes one step, of whole lines, for work that has no loop to spread it through. */
static inline void prefetch_step(struct prefetch *prefetch, size_t times)
{
    if (prefetch->count == 0)
        return;
    struct stretch *stretch = &prefetch->stretches[prefetch->count - 1];
    const size_t wanted = prefetch->pace * times;
    size_t done = 0;
    for (; done < wanted && done < stretch->bytes; done += CACHE_LINE)
        __builtin_prefetch(stretch->next + done, 0, 2);
    if (done >= stretch->bytes)
        prefetch->count--;
    else
        *stretch = (struct stretch){stretch->next + done, stretch->bytes - done};
}

/* Likewise from all that is left, at some `times` its pace. */
static inline struct stretch prefetch_take(struct prefetch *prefetch, size_t times, size_t steps)
{
    while (prefetch->count > 0 && prefetch->stretches[prefetch->count - 1].bytes == 0)
        prefetch->count--;
    if (prefetch->count == 0)
        return (struct stretch){(const char *)prefetch, 0};
    return stretch_take(&prefetch->stretches[prefetch->count - 1], prefetch->pace * times, steps);
}
