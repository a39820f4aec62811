#include "findings/findings.h"

#include <math.h>
#include <stdlib.h>

#include "base/strings.h"

const char *const finding_kind_names[] = {"label", "duplicate", "leak", "outlier", "quality", NULL};

const char *const finding_kind_words[FINDING_KINDS][2] = {
    [FINDING_LABEL] = {"doubtful label", "doubtful labels"},
    [FINDING_DUPLICATE] = {"duplicate", "duplicates"},
    [FINDING_LEAK] = {"leak", "leaks"},
    [FINDING_OUTLIER] = {"outlier", "outliers"},
    [FINDING_QUALITY] = {"poor image", "poor images"},
};

struct finding finding_of(enum finding_kind kind, int image, double score)
{
    struct finding finding = {kind, image, score, .suggested = UNSET, .of = UNSET};
    for (int i = 0; i < FINDING_NEIGHBOURS; i++)
        finding.neighbours[i] = UNSET;
    return finding;
}

enum status findings_add(struct findings *findings, struct finding finding, struct error *err)
{
    if (!memory_reserve(&findings->items, &findings->capacity, findings->count + 1, sizeof finding))
        return error_memory(err);
    findings->items[findings->count++] = finding;
    return STATUS_OK;
}

static int by_kind_and_score(const void *a, const void *b)
{
    const struct finding *first = a, *second = b;
    if (first->kind != second->kind)
        return (int)first->kind - (int)second->kind;
    int order = (first->score < second->score) - (first->score > second->score);
    return order ? order : first->image - second->image;
}

void findings_sort(struct findings *findings)
{
    if (findings->count > 0)
        qsort(findings->items, findings->count, sizeof *findings->items, by_kind_and_score);
}

int findings_count(const struct findings *findings, enum finding_kind kind)
{
    int count = 0;
    for (size_t i = 0; i < findings->count; i++)
        count += findings->items[i].kind == kind;
    return count;
}

void findings_free(struct findings *findings)
{
    free(findings->items);
    *findings = (struct findings){0};
}

double findings_agreement(const struct findings *findings)
{
    return findings->judged ? (double)findings->agreed / findings->judged : (double)NAN;
}

struct path findings_name(const struct findings *findings, int image)
{
    struct dataset_image found = dataset_image_at(findings->dataset, image);
    return dataset_image_name(findings->dataset, found.split->source, found.sample);
}

struct path findings_row_name(const struct findings *findings, const struct fixes *fixes, int image)
{
    struct dataset_image found = dataset_image_at(findings->dataset, image);
    return dataset_row_name(findings->dataset, fixes, found.split->source, found.sample);
}

const struct fix *findings_fix(const struct findings *findings, const struct fixes *fixes,
                               int image)
{
    struct dataset_image found = dataset_image_at(findings->dataset, image);
    return dataset_find_fix(findings->dataset, fixes, found.split->source, found.sample);
}

const char *findings_label(const struct findings *findings, int image)
{
    const struct dataset *dataset = findings->dataset;
    const struct sample *sample = dataset_image_at(dataset, image).sample;
    return dataset->labeling->is_exclusive && sample->label != UNSET
               ? dataset->classes[sample->label]
               : NULL;
}

struct path findings_describe(const struct findings *findings, const struct finding *finding)
{
    const struct dataset *dataset = findings->dataset;
    if (finding->suggested != UNSET)
        return path_format("labelled %s, but looks like %s",
                           findings_label(findings, finding->image),
                           dataset->classes[finding->suggested]);
    if (finding->of == UNSET)
        return path_format("%s", finding->detail ? finding->detail : "unlike any class");
    const char *label = findings_label(findings, finding->image);
    const char *twins = findings_label(findings, finding->of);
    bool differs = label && twins && !dataset->labeling->is_open_set && !string_equal(label, twins);
    return path_format("%s copy of %s%s", finding->detail,
                       findings_name(findings, finding->of).text,
                       differs ? ", with another label" : "");
}
