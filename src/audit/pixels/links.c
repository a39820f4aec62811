#include "audit/pixels/links.h"

#include <math.h>

#include "audit/pixels/likeness.h"
#include "base/crew.h"

/* Unrelated pictures differ by at least this share of their detail. */
static const float unrelated = 0.6F;

struct work {
    const struct candidates *candidates;
    struct links *links;
};

struct match {
    int image;
    struct likeness likeness;
};

/* The better way of each candidate, and the closest first. Returns how many. */
static int match_all(const struct candidates *candidates, int image, const struct candidate *found,
                     int count, struct match *matches)
{
    int kept = 0;
    for (const struct candidate *other = found; other < found + count; other++) {
        struct match match = {other->image,
                              likeness_of(&candidates->glances[image],
                                          &candidates->glances[other->image], other->warp)};
        float apart = match.likeness.alignment.apart;
        int at = 0;
        while (at < kept && matches[at].image != match.image)
            at++;
        if (at < kept && matches[at].likeness.alignment.apart <= apart)
            continue;
        kept += at == kept;
        for (; at > 0 && matches[at - 1].likeness.alignment.apart > apart; at--)
            matches[at] = matches[at - 1];
        matches[at] = match;
    }
    return kept;
}

static enum status link_one(void *context, int image, int worker, struct error *err)
{
    (void)worker, (void)err;
    const struct work *work = context;
    if (work->candidates->firsts[image] != image)
        return STATUS_OK;
    struct candidate found[CANDIDATES_MOST];
    struct match matches[CANDIDATES_MOST];
    int offered = candidates_find(work->candidates, image, found);
    int count = match_all(work->candidates, image, found, offered, matches);
    if (count == 0)
        return STATUS_OK;

    /* If there was room for more candidates, then nothing else is like it. */
    float rival = unrelated * matches[0].likeness.alignment.detail;
    if (offered >= CANDIDATES_BY_SKETCH)
        rival = MIN(rival, matches[MIN(count - 1, LINKS_MOST)].likeness.alignment.apart);
    struct links *links = &work->links[image];
    links->bar = likeness_bar(rival);
    for (const struct match *match = matches; match < matches + MIN(count, LINKS_MOST); match++)
        if (match->likeness.misfit < links->bar)
            links->items[links->count++] =
                (struct near_link){match->image, likeness_cropping(match->likeness.alignment.warp)};
    return STATUS_OK;
}

enum status links_find(const struct candidates *candidates, struct links *links, struct error *err)
{
    const struct subject *subject = candidates->subject;
    return crew_run((struct crew_work){link_one, &(struct work){candidates, links}, subject->count,
                                       subject->threads, subject->progress, "looking for copies"},
                    err);
}
