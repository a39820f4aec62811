#include "audit/pixels/quality.h"

#include <stdlib.h>

#include "audit/algebra.h"

/* An image has the first that fits: when its measure is below both `most`, and this share of what
 * three in four of the set's images reach. */
static const struct fault {
    const char *name;
    float share, most;
} faults[MEASURES] = {
    [MEASURE_CONTRAST] = {"blank", 0.1F, 5},
    [MEASURE_SIZE] = {"tiny", 0.45F, 64},
    [MEASURE_LIGHT] = {"dark", 0.3F, 60},
    [MEASURE_SHARPNESS] = {"blurred", 0.66F, 0.6F},
};

/* Blank images are no measure of the others, however many they are. */
static enum status find_bars(const struct subject *subject, const struct glance *glances,
                             float bars[MEASURES], struct error *err)
{
    float *values = calloc((size_t)subject->count + 1, sizeof *values);
    if (!values)
        return error_memory(err);
    for (int measure = 0; measure < MEASURES; measure++) {
        size_t count = 0;
        for (const struct glance *glance = glances; glance < glances + subject->count; glance++)
            if (glance->measures[MEASURE_CONTRAST] > 0)
                values[count++] = glance->measures[measure];
        vector_sort(values, (int)count);
        bars[measure] = MIN(faults[measure].share * values[count / 4], faults[measure].most);
    }
    free(values);
    return STATUS_OK;
}

/* MEASURES if it has none. */
static int fault_of(const struct glance *glance, const float bars[MEASURES])
{
    int fault = 0;
    while (fault < MEASURES && !(glance->measures[fault] < bars[fault]))
        fault++;
    return fault;
}

/* Of a class: its images with each fault, and with none. */
typedef int fault_counts[MEASURES + 1];

static int class_of(const struct subject *subject, int image)
{
    const struct dataset *dataset = subject->dataset;
    return dataset->labeling->is_exclusive ? dataset_image_at(dataset, image).sample->label : UNSET;
}

/* What most of a class has is no fault, but what the class is: an empty shelf, or a night scene. */
static bool is_usual(const fault_counts counts, int fault)
{
    int others = 0;
    for (int i = 0; i <= MEASURES; i++)
        others += i == fault ? 0 : counts[i];
    return counts[fault] > others + 1;
}

static struct finding finding_of_fault(int image, int fault, float measure, float bar)
{
    struct finding finding = finding_of(FINDING_QUALITY, image, (double)(1 - measure / bar / 2));
    finding.detail = faults[fault].name;
    finding.is_sure = fault == MEASURE_CONTRAST && measure <= 1;
    return finding;
}

static struct finding finding_of_unreadable(const struct subject *subject, int image)
{
    struct dataset_image found = dataset_image_at(subject->dataset, image);
    struct finding finding = finding_of(FINDING_QUALITY, image, 1);
    finding.detail = "unreadable";
    finding.is_sure =
        dataset_digest(subject->dataset, found.split, found.position)->status == ERR_CORRUPT;
    return finding;
}

enum status quality_check(const struct subject *subject, const struct glance *glances,
                          int *pictures, struct findings *findings, struct error *err)
{
    float bars[MEASURES];
    TRY(find_bars(subject, glances, bars, err));
    fault_counts *counts = calloc((size_t)subject->dataset->class_count + 1, sizeof *counts);
    enum status status = counts ? STATUS_OK : error_memory(err);
    for (int image = 0; counts && image < subject->count; image++)
        counts[1 + class_of(subject, image)][fault_of(&glances[image], bars)] +=
            subject_can_read(subject, image);
    for (int image = 0; status == STATUS_OK && image < subject->count; image++) {
        int fault = fault_of(&glances[image], bars), class = class_of(subject, image);
        bool can_read = subject_can_read(subject, image);
        pictures[image] = can_read && fault != MEASURE_CONTRAST ? image : UNSET;
        if (!can_read)
            status = findings_add(findings, finding_of_unreadable(subject, image), err);
        else if (fault < MEASURES && (class == UNSET || !is_usual(counts[1 + class], fault)))
            status = findings_add(
                findings,
                finding_of_fault(image, fault, glances[image].measures[fault], bars[fault]), err);
    }
    free(counts);
    return status;
}
