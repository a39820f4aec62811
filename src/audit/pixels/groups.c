#include "audit/pixels/groups.h"

#include <math.h>
#include <stdlib.h>

#include "base/crew.h"

/* More different pictures than this, each like the next, are a kind of picture or a film. */
enum { MOST_MEMBERS = 16 };

struct member {
    int image, group;
    /* In order, what decides which stays. */
    enum split_kind split;
    int pixels;
    bool is_cropped;
    int file_bytes;
};

struct work {
    const struct candidates *candidates;
    const struct links *links;
    struct kinship *kinships;
    struct member *members; /* once sorted, a group's lie together, with the best first */
    struct image_tools tools[CREW_MOST_WORKERS];
};

static int by_merit(const void *a, const void *b)
{
    const struct member *first = a, *second = b;
    const int orders[] = {first->group - second->group, (int)first->split - (int)second->split,
                          second->pixels - first->pixels, first->is_cropped - second->is_cropped,
                          second->file_bytes - first->file_bytes};
    for (int i = 0; i < COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i];
    return first->image - second->image;
}

static int group_of(struct member *members, int image)
{
    while (members[image].group != image)
        image = members[image].group = members[members[image].group].group;
    return image;
}

static void gather(const struct work *work)
{
    const struct subject *subject = work->candidates->subject;
    struct member *members = work->members;
    for (int image = 0; image < subject->count; image++) {
        const struct glance *glance = &work->candidates->glances[image];
        members[image] = (struct member){image,
                                         image,
                                         dataset_image_at(subject->dataset, image).kind,
                                         glance->height * glance->width,
                                         false,
                                         glance->file_bytes};
    }
    for (int image = 0; image < subject->count; image++) {
        const struct links *links = &work->links[image];
        for (const struct near_link *link = links->items; link < links->items + links->count;
             link++) {
            int group = group_of(members, image);
            members[group_of(members, link->image)].group = group;
            members[link->image].is_cropped |= link->cropping > 0;
            members[image].is_cropped |= link->cropping < 0;
        }
    }
    for (int image = 0; image < subject->count; image++)
        members[image].group = group_of(members, image);
    qsort(members, (size_t)subject->count, sizeof *members, by_merit);
}

/* Either may be the crop. */
static enum status judge_pair(struct work *work, const int pair[2], int worker,
                              struct verdict *verdict, struct error *err)
{
    const struct glance *glances = work->candidates->glances;
    struct likeness best = {.misfit = INFINITY};
    int wider = 0;
    for (int side = 0; side < 2; side++) {
        struct candidate ways[CANDIDATES_WAYS];
        int count = candidates_guess(work->candidates, pair[side], pair[!side], ways);
        for (int way = 0; way < count; way++) {
            struct likeness likeness =
                likeness_of(&glances[pair[side]], &glances[pair[!side]], ways[way].warp);
            if (likeness.misfit < best.misfit) {
                best = likeness;
                wider = side;
            }
        }
    }
    return likeness_judge(work->candidates->subject, glances, pair[wider], pair[!wider], best,
                          MAX(work->links[pair[0]].bar, work->links[pair[1]].bar),
                          &work->tools[worker], verdict, err);
}

/* Of the group that begins at this place, if one does. A member that is a copy of none before it
 * stays. */
static enum status judge_group(void *context, int place, int worker, struct error *err)
{
    struct work *work = context;
    const struct member *first = &work->members[place], *end = first;
    if (place > 0 && first[-1].group == first->group)
        return STATUS_OK;
    while (end < work->members + work->candidates->subject->count && end->group == first->group)
        end++;
    if (end - first > MOST_MEMBERS)
        return STATUS_OK;
    for (const struct member *member = first + 1; member < end; member++) {
        struct kinship *kinship = &work->kinships[member->image];
        for (const struct member *better = first; better < member && !kinship->verdict.detail;
             better++) {
            if (work->kinships[better->image].verdict.detail)
                continue;
            kinship->original = better->image;
            TRY(judge_pair(work, (const int[]){better->image, member->image}, worker,
                           &kinship->verdict, err));
        }
    }
    return STATUS_OK;
}

enum status groups_judge(const struct candidates *candidates, const struct links *links,
                         struct kinship *kinships, struct error *err)
{
    const struct subject *subject = candidates->subject;
    struct work work = {candidates, links, kinships,
                        calloc((size_t)subject->count + 1, sizeof *work.members)};
    if (!work.members)
        return error_memory(err);
    gather(&work);
    enum status status =
        crew_run((struct crew_work){judge_group, &work, subject->count, subject->threads,
                                    subject->progress, "comparing the copies"},
                 err);
    for (int worker = 0; worker < CREW_MOST_WORKERS; worker++)
        image_tools_free(&work.tools[worker]);
    free(work.members);
    return status;
}
