#include "review/casebook.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "experiment/experiment.h"

enum { FORM = 1, LARGEST_FILE = 2000000000 };

static const char *const kind_names[] = {"none", "classes", "labels", "queries", NULL};

static void write_whereabouts(struct casebook_contents contents, struct json_writer *writer)
{
    const struct review *review = contents.review;
    const struct source *source = review->split->source;
    struct text experiment = {0};
    experiment_write(contents.experiment, false, &experiment);
    json_put_string(writer, "experiment", text_string(&experiment));
    writer->text->failed |= experiment.failed;
    text_free(&experiment);
    json_put_printable(writer, "home", review->dataset->home ? review->dataset->home : "");
    json_put_integer(writer, "images", review->split->count);
    if (!source->root) {
        json_put_printable(writer, "source", source->path);
        json_put_string(writer, "source_split", split_names[source - review->dataset->sources]);
    }
    if (review->kind == REVIEW_QUERIES)
        json_put_strings(writer, "identities", source->classes, (int)source->class_count);
}

void casebook_write_cases(struct casebook_contents contents, struct text *bytes)
{
    const struct review *review = contents.review;
    const struct dataset *dataset = review->dataset;
    struct casebook_key key = contents.key;
    struct scores scores = scores_of(contents.accumulator);
    /* The confusion matrix follows from the cases, which for many classes are far fewer. */
    struct accumulator tables = *contents.accumulator;
    if (review->kind == REVIEW_CLASSES)
        tables.kept &= ~(unsigned)STATISTIC_CONFUSION;

    struct json_writer writer = {bytes};
    json_begin_object(&writer, NULL);
    json_put_integer(&writer, "form", FORM);
    json_put_string(&writer, "split", key.split == UNSET ? "all" : split_names[key.split]);
    json_put_integer(&writer, "step", key.step);
    json_put_string(&writer, "variant", variant_names[key.variant]);
    json_put_flag(&writer, "by_hand", contents.by_hand);
    json_put_string(&writer, "computed_in", contents.precision);
    scores_write(&scores, &writer);
    scores_write_tables(&tables, dataset->classes, dataset->class_count, &writer);
    json_put_string(&writer, "kind", kind_names[review->kind]);
    json_put_integer(&writer, "cases", (int64_t)review->count);
    json_put_integer(&writer, "left_out", review->left_out);
    if (review->kind != REVIEW_NO_CASES)
        write_whereabouts(contents, &writer);
    if (*review->sample) {
        json_put_string(&writer, "prompt", review->prompt);
        json_put_string(&writer, "sample", review->sample);
    }
    json_end_object(&writer);
    text_add(bytes, "\n");
    if (review->count > 0)
        text_append(bytes, review->cases, review->count * sizeof *review->cases);
    if (review->queries)
        text_append(bytes, review->queries, review->count * sizeof *review->queries);
}

/* The head has the home in printable form, so one that is not cannot shorten the names. */
static const char *usable_home(const struct dataset *dataset)
{
    struct text printable = {0};
    text_add_printable(&printable, dataset->home ? dataset->home : "");
    bool is_usable = dataset->home && string_equal(text_string(&printable), dataset->home);
    text_free(&printable);
    return is_usable ? dataset->home : NULL;
}

void casebook_write_images(const struct review *review, struct text *bytes)
{
    const struct dataset *dataset = review->dataset;
    const struct split *split = review->split;
    const char *home = usable_home(dataset);
    for (int i = 0; review->kind != REVIEW_NO_CASES && i < split->count; i++) {
        struct path name =
            dataset_row_name(dataset, &dataset->fixes, split->source, &split->samples[i]);
        struct path file = dataset_sample_name(split, i);
        if (home && string_equal(path_join(home, name.text).text, file.text))
            *file.text = '\0';
        text_append(bytes, name.text, strlen(name.text) + 1);
        text_append(bytes, file.text, strlen(file.text) + 1);
    }
}

void casebook_free(struct casebook *book)
{
    json_free(book->head);
    pool_free(&book->pool);
    *book = (struct casebook){0};
}

static enum status refuse(struct error *err)
{
    return error_set(err, ERR_INPUT, "the evaluation is damaged, or is of another release");
}

static enum status read_head(struct casebook *book, struct error *err)
{
    const struct json *head = book->head, *names = json_member(head, "identities"), *name;
    names = names ? names : json_member(head, "classes");
    book->key = (struct casebook_key){json_integer(head, "step", UNSET),
                                      (enum variant)json_choice(head, "variant", variant_names),
                                      string_index(split_names, json_string(head, "split", ""))};
    book->home = path_format("%s", json_string(head, "home", ""));
    book->labels = pool_alloc(&book->pool, (size_t)json_size(names) + 1, sizeof(char *));
    if (!book->labels)
        return error_memory(err);
    JSON_EACH (name, names) {
        book->labels[book->label_count++] = json_is(name, JSON_STRING) ? name->text : "";
    }
    return STATUS_OK;
}

struct reader {
    const char *at, *end;
};

/* Copies them, since they lie at any alignment. `out` points to a pointer. */
static enum status take_items(struct casebook *book, struct reader *reader, size_t count,
                              size_t item_bytes, void *out, struct error *err)
{
    if (count > (size_t)(reader->end - reader->at) / item_bytes)
        return refuse(err);
    void *items = pool_alloc(&book->pool, count + 1, item_bytes);
    if (!items)
        return error_memory(err);
    memcpy(items, reader->at, count * item_bytes);
    memcpy(out, &items, sizeof items);
    reader->at += count * item_bytes;
    return STATUS_OK;
}

static enum status read_images(struct casebook *book, struct reader *reader, struct error *err)
{
    int64_t count = json_integer(book->head, "images", 0), length = reader->end - reader->at;
    const char *names = NULL;
    if (count < 0 || count > MIN(length, SOURCE_MOST_SAMPLES))
        return refuse(err);
    TRY(take_items(book, reader, (size_t)length, 1, &names, err));
    if (!(book->images = pool_alloc(&book->pool, (size_t)count + 1, sizeof *book->images)))
        return error_memory(err);
    const char *end = names + length;
    for (int64_t i = 0; i < 2 * count; i++, names += strlen(names) + 1) {
        if (names >= end)
            return refuse(err);
        if (i % 2 == 0)
            book->images[book->image_count++] = names;
    }
    return names == end ? STATUS_OK : refuse(err);
}

static bool is_below(int32_t number, int count)
{
    return number >= 0 && number < count;
}

static bool is_sound(const struct casebook *book, int number)
{
    const struct review_case *found = &book->cases[number];
    const struct review_query *query = book->queries ? &book->queries[number] : NULL;
    if (query && !is_below(query->nearest_count, REVIEW_NEAREST + 1))
        return false;
    for (int i = 0; query && i < query->nearest_count; i++)
        if (!is_below(query->nearest[i], book->image_count))
            return false;
    bool has_truth = is_below(found->truth, book->label_count);
    bool has_prediction = is_below(found->predicted, book->label_count);
    return is_below(found->image, book->image_count) &&
           (has_truth ? has_prediction || found->predicted == UNSET
                      : has_prediction && found->truth == UNSET && book->kind == REVIEW_LABELS);
}

static enum status parse(struct casebook *book, const struct text *bytes, struct error *err)
{
    const char *start = text_string(bytes), *head_end = memchr(start, '\n', bytes->length);
    if (!head_end)
        return refuse(err);
    TRY(json_parse(start, (size_t)(head_end - start), JSON_STRICT, &book->head, err));
    int64_t count = json_integer(book->head, "cases", UNSET);
    if (json_integer(book->head, "form", 0) != FORM || count < 0 || count > INT_MAX)
        return refuse(err);
    TRY(read_head(book, err));
    book->kind = (enum review_kind)json_choice(book->head, "kind", kind_names);
    book->count = (int)count;
    struct reader reader = {head_end + 1, start + bytes->length};
    TRY(take_items(book, &reader, (size_t)count, sizeof *book->cases, &book->cases, err));
    if (book->kind == REVIEW_QUERIES)
        TRY(take_items(book, &reader, (size_t)count, sizeof *book->queries, &book->queries, err));
    TRY(read_images(book, &reader, err));
    for (int i = 0; i < book->count; i++)
        if (!is_sound(book, i))
            return refuse(err);
    return STATUS_OK;
}

static enum status keep_if_sound(struct casebook *book, enum status status)
{
    if (status != STATUS_OK)
        casebook_free(book);
    return status;
}

enum status casebook_parse(struct casebook *book, const struct text *bytes, struct error *err)
{
    casebook_free(book);
    return keep_if_sound(book, parse(book, bytes, err));
}

enum status casebook_read(struct casebook *book, const char *path, struct error *err)
{
    struct text bytes = {0};
    enum status status = file_read(path, LARGEST_FILE, &bytes, err);
    if (status == STATUS_OK && (status = casebook_parse(book, &bytes, err)) != STATUS_OK)
        error_prefix(err, "%s", path);
    text_free(&bytes);
    return keep_if_sound(book, status);
}

enum status casebook_of_scores(struct casebook *book, const struct json *scores,
                               enum split_kind split, struct error *err)
{
    casebook_free(book);
    if (!json_is(scores, JSON_OBJECT))
        return STATUS_OK;
    book->has_only_scores = true;
    book->head = json_copy(scores);
    return keep_if_sound(book, json_add(book->head, "split", json_new_string(split_names[split]))
                                   ? read_head(book, err)
                                   : error_memory(err));
}

struct path casebook_file(const struct casebook *book, int image)
{
    const char *name = book->images[image], *file = name + strlen(name) + 1;
    return *file ? path_format("%s", file) : path_join(book->home.text, name);
}

/* A label that is not there is a mistake of its own class. */
static bool passes(const struct review_case *found, struct casebook_filter filter)
{
    if (filter.predicted != UNSET)
        return found->truth == filter.truth && found->predicted == filter.predicted;
    int class = found->truth == UNSET ? found->predicted : found->truth;
    return found->truth != found->predicted && (filter.truth == UNSET || filter.truth == class);
}

static float badness_of(const struct casebook *book, int number)
{
    const struct review_case *found = &book->cases[number];
    if (book->queries)
        return (float)book->queries[number].first_match;
    return found->truth == found->predicted ? -review_certainty(found) : review_certainty(found);
}

static int compare_worst_first(const void *a, const void *b)
{
    const struct listed_case *one = a, *other = b;
    return one->badness != other->badness ? (one->badness < other->badness ? 1 : -1)
                                          : one->number - other->number;
}

enum status casebook_select(const struct casebook *book, struct casebook_filter filter,
                            struct case_list *list, struct error *err)
{
    list->count = 0;
    if (!memory_reserve(&list->items, &list->capacity, (size_t)book->count + 1,
                        sizeof *list->items))
        return error_memory(err);
    for (int i = 0; i < book->count; i++)
        if (passes(&book->cases[i], filter))
            list->items[list->count++] = (struct listed_case){i, badness_of(book, i)};
    qsort(list->items, (size_t)list->count, sizeof *list->items, compare_worst_first);
    return STATUS_OK;
}
