#include "ui/evaluation/prints.h"

#include <stdlib.h>
#include <string.h>

#include "experiment/experiment.h"

enum { LONGEST_SIDE = 64 };

static void read_experiment(struct prints *prints)
{
    const char *json = json_string(prints->book->head, "experiment", "");
    struct experiment *experiment = NULL;
    experiment_parse_stored(json, strlen(json), "the evaluation", NULL, NULL, 0, &experiment,
                            &(struct error){0});
    experiment_free(prints->experiment);
    prints->experiment = NULL;
    if (experiment && experiment->data.size.count == 2 && experiment->data.channels != UNSET) {
        prints->experiment = experiment;
        prints->framing = framing_of(&experiment->data);
    } else {
        experiment_free(experiment);
    }
}

void prints_turn_to(struct prints *prints, const struct casebook *book)
{
    struct path origin = path_format("%s %s", json_string(book->head, "source_split", ""),
                                     json_string(book->head, "source", ""));
    prints->book = book;
    read_experiment(prints);
    for (int i = 0; i < PRINTS_KEPT; i++)
        prints->kept[i].seen_at = 0;
    prints->why_no_source = NULL;
    if (!string_equal(origin.text, prints->origin.text))
        source_free(&prints->source);
    prints->origin = origin;
}

void prints_free(struct prints *prints)
{
    for (int i = 0; i < PRINTS_KEPT; i++)
        free(prints->kept[i].small.pixels);
    experiment_free(prints->experiment);
    source_free(&prints->source);
    image_tools_free(&prints->tools);
    free(prints->seen.pixels);
    memset(prints, 0, sizeof *prints);
}

double prints_aspect(const struct prints *prints)
{
    struct image_shape shape = prints->framing.shape;
    return prints->experiment ? (double)shape.width / shape.height : 1;
}

/* Returns why not. A public set that has left the cache is not fetched again only to be shown. */
static const char *open_source(struct prints *prints)
{
    const struct json *head = prints->book->head;
    const struct data_spec *spec = &prints->experiment->data;
    if (spec->dataset != DATASET_SHAPES && !path_exists(json_string(head, "source", "")))
        return "the data is gone";
    struct source sources[SPLIT_COUNT] = {{0}};
    struct source_options options = {spec, NULL, SPEC_USUAL_FRAMES, .is_for_scoring = true,
                                     .has_begun = true};
    int own = json_choice(head, "source_split", split_names);
    bool is_open = sources_open(options, sources, &(struct error){0}) == STATUS_OK &&
                   sources[own].sample_count > 0;
    for (int split = 0; split < SPLIT_COUNT; split++) {
        if (is_open && split == own)
            prints->source = sources[split];
        else
            source_free(&sources[split]);
    }
    return is_open ? NULL : "the data cannot be read";
}

/* Into tools.decoded. Returns why not. */
static const char *decode(struct prints *prints, int image)
{
    static const char unreadable[] = "it cannot be read";
    const struct source *source = &prints->source;
    struct path file = casebook_file(prints->book, image);
    struct error err;
    if (!prints->experiment)
        return unreadable;
    if (prints_are_files(prints)) {
        if (image_read(file.text, &prints->framing, false, &prints->tools, &err) == STATUS_OK)
            return NULL;
        return path_exists(file.text) ? unreadable : "the file is gone";
    }
    if (source->sample_count == 0 && !prints->why_no_source)
        prints->why_no_source = open_source(prints);
    if (prints->why_no_source)
        return prints->why_no_source;
    int64_t number, first = source->samples[0].index;
    if (!string_to_integer(file.text, &number) || number < first ||
        number - first >= (int64_t)source->sample_count)
        return "the data has changed";
    return source_read(source, &source->samples[number - first], &prints->framing, true,
                       &prints->tools, &err) == STATUS_OK
               ? NULL
               : unreadable;
}

static enum status shrink(struct prints *prints, struct image *out, struct error *err)
{
    struct image_tools *tools = &prints->tools;
    struct image_shape shape = prints->framing.shape;
    int longest = MAX(shape.height, shape.width), side = MIN(longest, LONGEST_SIDE);
    struct framing small = {
        {MAX(shape.height * side / longest, 1), MAX(shape.width * side / longest, 1), 3},
        RESIZE_STRETCH,
        1};
    TRY(image_reshape(&prints->seen, shape, err));
    TRY(image_reshape(out, small.shape, err));
    TRY(framing_apply(&prints->framing, &tools->decoded, tools, prints->seen.pixels, err));
    return framing_apply(&small, &prints->seen, tools, out->pixels, err);
}

const struct print *prints_get(struct prints *prints, int image)
{
    struct print *oldest = prints->kept;
    for (struct print *kept = prints->kept; kept < prints->kept + PRINTS_KEPT; kept++) {
        if (kept->seen_at > 0 && kept->image == image) {
            kept->seen_at = ++prints->clock;
            return kept;
        }
        if (kept->seen_at < oldest->seen_at)
            oldest = kept;
    }
    *oldest = (struct print){image, ++prints->clock, oldest->small, decode(prints, image)};
    if (!oldest->why_not && shrink(prints, &oldest->small, &(struct error){0}) != STATUS_OK)
        oldest->why_not = "out of memory";
    return oldest;
}

enum status prints_encode_png(struct prints *prints, int image, struct text *bytes,
                              struct error *err)
{
    const char *why_not = decode(prints, image);
    return why_not ? error_set(err, ERR_INPUT, "%s: %s", prints->book->images[image], why_not)
                   : image_encode_png(&prints->tools.decoded, bytes, err);
}
