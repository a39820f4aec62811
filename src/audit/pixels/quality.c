#include "audit/pixels/quality.h"

#include <stdlib.h>

/* An image has the first that fits: when its virtue is below both `most`, and this share of what
 * three in four of the set's images reach. */
static const struct fault {
    const char *name;
    float share, most;
} faults[VIRTUES] = {
    [VIRTUE_CONTRAST] = {"blank", 0.1F, 5},
    [VIRTUE_SIZE] = {"tiny", 0.45F, 64},
    [VIRTUE_LIGHT] = {"dark", 0.3F, 60},
    [VIRTUE_SHARPNESS] = {"blurred", 0.66F, 0.6F},
};

static int ascending(const void *a, const void *b)
{
    float first = *(const float *)a, second = *(const float *)b;
    return (first > second) - (first < second);
}

/* Blank images are no measure of the others, however many they are. */
static enum status find_bars(const struct subject *subject, const struct glance *glances,
                             float bars[VIRTUES], struct error *err)
{
    float *values = calloc((size_t)subject->count + 1, sizeof *values);
    if (!values)
        return error_memory(err);
    for (int virtue = 0; virtue < VIRTUES; virtue++) {
        size_t count = 0;
        for (const struct glance *glance = glances; glance < glances + subject->count; glance++)
            if (glance->virtues[VIRTUE_CONTRAST] > 0)
                values[count++] = glance->virtues[virtue];
        qsort(values, count, sizeof *values, ascending);
        bars[virtue] = MIN(faults[virtue].share * values[count / 4], faults[virtue].most);
    }
    free(values);
    return STATUS_OK;
}

/* With no detail, if nothing is wrong. */
static struct finding judge(const struct subject *subject, int image, const float virtues[VIRTUES],
                            const float bars[VIRTUES])
{
    struct dataset_image found = dataset_image_at(subject->dataset, image);
    enum status status = dataset_digest(subject->dataset, found.split, found.position)->status;
    struct finding finding = finding_of(FINDING_QUALITY, image, 1);
    if (status != STATUS_OK) {
        finding.detail = "unreadable";
        finding.is_sure = status == ERR_CORRUPT;
    }
    for (int virtue = 0; virtue < VIRTUES && !finding.detail; virtue++) {
        if (virtues[virtue] < bars[virtue]) {
            finding.detail = faults[virtue].name;
            finding.score = (double)(1 - virtues[virtue] / bars[virtue] / 2);
            finding.is_sure = virtue == VIRTUE_CONTRAST && virtues[virtue] <= 1;
        }
    }
    return finding;
}

enum status quality_check(const struct subject *subject, const struct glance *glances,
                          int *pictures, struct findings *findings, struct error *err)
{
    float bars[VIRTUES];
    TRY(find_bars(subject, glances, bars, err));
    for (int image = 0; image < subject->count; image++) {
        struct finding finding = judge(subject, image, glances[image].virtues, bars);
        bool is_blank = finding.detail == faults[VIRTUE_CONTRAST].name;
        pictures[image] = is_blank || !subject_can_read(subject, image) ? UNSET : image;
        if (finding.detail)
            TRY(findings_add(findings, finding, err));
    }
    return STATUS_OK;
}
