/* What each of an audit's checks is given. Nothing in it changes meanwhile, so any thread may read
 * it. Images go by their numbers: see dataset_image_at(). */
#pragma once

#include "audit/neighbours.h"
#include "findings/findings.h"

struct subject {
    /* Its census has been taken, with thumbnails if its images are files. */
    const struct dataset *dataset;
    int count;             /* of its images */
    struct matrix vectors; /* of length 1; or zeros, for an image that cannot be read */
    const float *radii;    /* how far each lay from the mean of all, before it was scaled so */
    const struct neighbourhood *neighbourhoods; /* empty for such an image, which is in no other */
    int threads;
    const struct progress *progress;
};

static inline bool subject_can_read(const struct subject *subject, int image)
{
    struct dataset_image found = dataset_image_at(subject->dataset, image);
    return dataset_digest(subject->dataset, found.split, found.position)->status == STATUS_OK;
}
