/* The doctor's findings, in words and in JSON. */
#include <string.h>

#include "base/format.h"
#include "data/doctor.h"

enum {
    IMBALANCED_FROM = 5,
    FEWEST_TO_LEARN = 5,
    MOST_NAMED = 20,
    MOST_EXAMPLES = 3,
    MOST_ROWS = 40,
    MOST_COMPARED = 5000
};

double diagnosis_imbalance(const struct diagnosis *diagnosis)
{
    const int *counts = diagnosis->class_counts[SPLIT_TRAIN];
    return (double)counts[diagnosis->most] / MAX(counts[diagnosis->fewest], 1);
}

bool diagnosis_is_imbalanced(const struct diagnosis *diagnosis)
{
    return diagnosis_imbalance(diagnosis) >= IMBALANCED_FROM &&
           diagnosis->dataset->labeling->is_exclusive;
}

static bool is_missing(const struct diagnosis *diagnosis, int split, int c)
{
    return !diagnosis->dataset->labeling->is_open_set &&
           diagnosis->dataset->splits[split].count > 0 && diagnosis->class_counts[split][c] == 0;
}

static void warn_of_missing(const struct diagnosis *diagnosis, int split, struct text *warnings)
{
    struct text names = {0};
    int count = 0;
    for (int c = 0; c < diagnosis->dataset->class_count; c++)
        if (is_missing(diagnosis, split, c) && count++ < MOST_NAMED)
            text_add_item(&names, ", ", diagnosis->dataset->classes[c]);
    if (count > 0)
        text_add_line(warnings, "%s missing from the %s split: %s%s",
                      format_phrase(count, "class is", "classes are").text, split_names[split],
                      text_string(&names), count > MOST_NAMED ? ", ..." : "");
    text_free(&names);
}

static bool are_spelt_alike(const char *a, const char *b)
{
    static const char marks[] = " _.,*'\"";
    for (;; a++, b++) {
        a += strspn(a, marks);
        b += strspn(b, marks);
        if (!*a || strncasecmp(a, b, 1) != 0)
            return !*a && !*b;
    }
}

static void warn_of_spellings(const struct dataset *dataset, struct text *warnings)
{
    int count = 0;
    for (int i = 0; i < MIN(dataset->class_count, MOST_COMPARED); i++)
        for (int j = 0; j < i; j++)
            if (are_spelt_alike(dataset->classes[i], dataset->classes[j]) &&
                count++ < MOST_EXAMPLES)
                text_add_line(
                    warnings,
                    "the classes \"%s\" and \"%s\" differ only in letter case or punctuation",
                    dataset->classes[j], dataset->classes[i]);
}

enum duplicate_kind { DUPLICATE_LEAKS, DUPLICATE_CONFLICTS, DUPLICATE_REPEATS, DUPLICATE_KINDS };

static enum duplicate_kind kind_of(const struct duplicate *duplicate)
{
    return duplicate->split != duplicate->original_split ? DUPLICATE_LEAKS
           : duplicate->labels_differ                    ? DUPLICATE_CONFLICTS
                                                         : DUPLICATE_REPEATS;
}

static void warn_of_duplicates(const struct diagnosis *diagnosis, enum duplicate_kind kind,
                               struct text *warnings)
{
    static const char *const words[DUPLICATE_KINDS] = {
        "in two splits", "labelled unlike the original", "within one split"};
    const struct duplicate *examples[MOST_EXAMPLES];
    int count = 0;
    for (const struct duplicate *duplicate = diagnosis->duplicates;
         duplicate < diagnosis->duplicates + diagnosis->duplicate_count; duplicate++)
        if (kind_of(duplicate) == kind && count++ < MOST_EXAMPLES)
            examples[count - 1] = duplicate;
    if (count > 0)
        text_add_line(warnings, "%s %s:",
                      format_phrase(count, "duplicate image is", "duplicate images are").text,
                      words[kind]);
    int shown = MIN(count, kind == DUPLICATE_REPEATS ? 1 : MOST_EXAMPLES);
    for (int i = 0; i < shown; i++)
        text_add_line(warnings, "  %s (%s) is %s (%s)", examples[i]->file,
                      split_names[examples[i]->split], examples[i]->original,
                      split_names[examples[i]->original_split]);
    if (count > shown)
        text_add_line(warnings, "  and %s more, which `stoker check --json` names",
                      format_count(count - shown).text);
}

void diagnosis_warn(const struct diagnosis *diagnosis, bool is_balanced, struct text *warnings)
{
    const struct dataset *dataset = diagnosis->dataset;
    const int *counts = diagnosis->class_counts[SPLIT_TRAIN];
    for (int i = 0; i < MIN(diagnosis->unreadable_count, MOST_NAMED); i++)
        text_add_line(warnings, "%s", diagnosis->unreadable[i].message);
    if (diagnosis->unreadable_count > 0)
        text_add_line(warnings, "%s cannot be read%s%s",
                      format_plural(diagnosis->unreadable_count, "image").text,
                      diagnosis->fatal_count ? "" : ", and will be left out",
                      diagnosis->unreadable_count > MOST_NAMED
                          ? "; `stoker check --json` names them all"
                          : "");
    if (diagnosis_is_imbalanced(diagnosis) && !is_balanced)
        text_add_line(warnings,
                      "the classes are imbalanced: \"%s\" has %s training images and \"%s\" has "
                      "%s; see data.sampler",
                      dataset->classes[diagnosis->most], format_count(counts[diagnosis->most]).text,
                      dataset->classes[diagnosis->fewest],
                      format_count(counts[diagnosis->fewest]).text);
    if (diagnosis_is_imbalanced(diagnosis) && counts[diagnosis->fewest] < FEWEST_TO_LEARN)
        text_add_line(warnings, "the class \"%s\" has only %s; add more, or remove it",
                      dataset->classes[diagnosis->fewest],
                      format_plural(counts[diagnosis->fewest], "training image").text);
    for (int split = 0; split < SPLIT_COUNT; split++)
        warn_of_missing(diagnosis, split, warnings);
    warn_of_spellings(dataset, warnings);
    for (enum duplicate_kind kind = 0; diagnosis->duplicates && kind < DUPLICATE_KINDS; kind++)
        warn_of_duplicates(diagnosis, kind, warnings);
    if (diagnosis->examined > 0 && diagnosis->examined < diagnosis->images)
        text_add_line(warnings, "only %s of the %s images were read; `stoker check` reads them all",
                      format_count(diagnosis->examined).text, format_count(diagnosis->images).text);
}

static void describe_classes(const struct diagnosis *diagnosis, struct text *text)
{
    const struct dataset *dataset = diagnosis->dataset;
    text_printf(text, "%9s %9s %9s  class\n", split_names[SPLIT_TRAIN], split_names[SPLIT_VAL],
                split_names[SPLIT_TEST]);
    for (int c = 0; c < dataset->class_count; c++) {
        if (dataset->class_count > MOST_ROWS && c != diagnosis->most && c != diagnosis->fewest)
            continue;
        for (int split = 0; split < SPLIT_COUNT; split++)
            text_printf(text, "%9s ",
                        dataset->splits[split].count
                            ? format_count(diagnosis->class_counts[split][c]).text
                            : "-");
        text_printf(text, " %s%s\n", dataset->classes[c],
                    dataset->class_count <= MOST_ROWS ? ""
                    : c == diagnosis->most            ? " (the largest)"
                                                      : " (the smallest)");
    }
}

void diagnosis_describe_splits(const struct diagnosis *diagnosis, struct text *text)
{
    const struct dataset *dataset = diagnosis->dataset;
    bool is_held = dataset->splits[SPLIT_VAL].source == &dataset->sources[SPLIT_TRAIN];
    text_printf(text, "data        %s %s", format_count(dataset->class_count).text,
                dataset->labeling->description);
    for (int split = 0; split < SPLIT_COUNT; split++)
        text_printf(text, "%s %s %s%s", split ? "," : ":",
                    format_count(dataset->splits[split].count).text, split_names[split],
                    split == SPLIT_VAL && is_held ? " (held out)" : "");
    text_add(text, "\n");
}

void diagnosis_describe(const struct diagnosis *diagnosis, struct text *text)
{
    const struct dataset *dataset = diagnosis->dataset;
    struct image_shape least = diagnosis->smallest, median = diagnosis->median;
    struct image_shape most = diagnosis->largest;
    if (!dataset->labeling->is_open_set)
        describe_classes(diagnosis, text);
    text_add(text, "\n");
    diagnosis_describe_splits(diagnosis, text);
    if (*dataset_describe_tidying(dataset).text)
        text_add_line(text, "tidied      %s", dataset_describe_tidying(dataset).text);
    if (dataset->mending.table)
        text_add_line(text, "fixes       %s", dataset_describe_mending(dataset).text);
    if (median.width == 0)
        return;
    if (least.width == most.width && least.height == most.height)
        text_printf(text, "sizes       all %dx%d", median.width, median.height);
    else
        text_printf(text, "sizes       from %dx%d to %dx%d, with a median of %dx%d", least.width,
                    least.height, most.width, most.height, median.width, median.height);
    if (diagnosis->grey > 0)
        text_printf(text, "; %s are grey", format_count(diagnosis->grey).text);
    text_add(text, "\n");
}

static void put_size(struct json_writer *writer, const char *key, struct image_shape shape)
{
    json_put_raw(writer, key,
                 shape.width ? path_format("[%d, %d]", shape.height, shape.width).text : "null");
}

static void write_faults(const struct diagnosis *diagnosis, struct json_writer *writer)
{
    json_begin_array(writer, "unreadable");
    for (int i = 0; i < diagnosis->unreadable_count; i++) {
        json_begin_object(writer, NULL);
        json_put_printable(writer, "file", diagnosis->unreadable[i].file);
        json_put_printable(writer, "error", diagnosis->unreadable[i].message);
        json_end_object(writer);
    }
    json_end_array(writer);
    json_begin_array(writer, "duplicates");
    for (int i = 0; i < diagnosis->duplicate_count; i++) {
        const struct duplicate *duplicate = &diagnosis->duplicates[i];
        json_begin_object(writer, NULL);
        json_put_printable(writer, "file", duplicate->file);
        json_put_string(writer, "split", split_names[duplicate->split]);
        json_put_printable(writer, "original", duplicate->original);
        json_put_string(writer, "original_split", split_names[duplicate->original_split]);
        json_put_flag(writer, "labels_differ", duplicate->labels_differ);
        json_end_object(writer);
    }
    json_end_array(writer);
}

static void write_mending(struct mending mending, struct json_writer *writer)
{
    if (!mending.table)
        return;
    json_begin_object(writer, "fixes");
    json_put_printable(writer, "file", mending.table);
    json_put_integer(writer, "relabelled", mending.relabelled);
    json_put_integer(writer, "dropped", mending.dropped);
    json_put_integer(writer, "unused", mending.unused);
    json_put_integer(writer, "gone", mending.gone);
    json_end_object(writer);
}

void diagnosis_write(const struct diagnosis *diagnosis, struct json_writer *writer)
{
    const struct dataset *dataset = diagnosis->dataset;
    json_begin_object(writer, "samples");
    for (int split = 0; split < SPLIT_COUNT; split++)
        json_put_integer(writer, split_names[split], dataset->splits[split].count);
    json_end_object(writer);
    json_put_strings(writer, "classes", dataset->classes, dataset->class_count);
    json_put_flag(writer, "multi_label",
                  !dataset->labeling->is_exclusive && !dataset->labeling->is_open_set);
    json_begin_object(writer, "class_counts");
    for (int split = 0; split < SPLIT_COUNT; split++) {
        json_begin_array(writer, split_names[split]);
        json_flatten(writer);
        for (int i = 0; i < dataset->class_count; i++)
            json_put_integer(writer, NULL, diagnosis->class_counts[split][i]);
        json_end_array(writer);
    }
    json_end_object(writer);
    json_put_number(writer, "imbalance", diagnosis_imbalance(diagnosis));
    json_put_integer(writer, "examined", diagnosis->examined);
    json_begin_object(writer, "sizes");
    put_size(writer, "smallest", diagnosis->smallest);
    put_size(writer, "median", diagnosis->median);
    put_size(writer, "largest", diagnosis->largest);
    json_end_object(writer);
    write_faults(diagnosis, writer);
    write_mending(dataset->mending, writer);
}
