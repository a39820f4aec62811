#include "weights/verdict.h"

#include <string.h>

#include "base/strings.h"
#include "weights/names.h"

enum { KEYS_WEIGHED = 256 };

/* The length of what stands before the model's name in the tensor's, or 0 if it would not fit. */
static size_t key_length(const struct stored_tensor *tensor, const struct match *match)
{
    if (!shape_equal(&tensor->desc.shape, &match->shape) ||
        !string_ends_with(tensor->name, match->name))
        return 0;
    size_t length = strlen(tensor->name) - strlen(match->name);
    return length > 1 && tensor->name[length - 1] == '.' ? length - 1 : 0;
}

/* Names the query under which most of the model would be found, if there is one. */
static void advise(const struct matching *matching, const struct match *matches, size_t count,
                   struct text *advice)
{
    const struct tensor_file *file = &matching->pretrained->file;
    struct key {
        const char *name;
        size_t length, votes;
    } keys[KEYS_WEIGHED] = {{""}}, *best = keys;
    for (const struct match *match = matches; match < matches + count; match++) {
        const struct offer *offer = offers_find(matching, match->name, true);
        keys[0].votes += offer && shape_equal(&offer->tensor->desc.shape, &match->shape);
        for (size_t i = 0; i < file->count; i++) {
            const char *name = file->tensors[i].name;
            size_t length = key_length(&file->tensors[i], match);
            for (struct key *key = keys + 1; length && key < keys + KEYS_WEIGHED; key++) {
                if (key->name && (key->length != length || strncmp(key->name, name, length) != 0))
                    continue;
                *key = (struct key){name, length, key->votes + 1};
                best = key->votes > best->votes ? key : best;
                break;
            }
        }
    }
    if (best != keys && best->votes >= keys[0].votes && best->votes > matching->loaded.count)
        text_printf(advice, "; try ?key=%.*s", (int)best->length, best->name);
    else if (keys[0].votes > matching->loaded.count)
        text_add(advice, "; try ?matching_heuristics=true");
}

static size_t count_wanted(const struct matching *matching)
{
    return matching->loaded.count + matching->reshaped_count + matching->missing.count;
}

static bool is_too_little(const struct matching *matching, const struct match *matches,
                          size_t count)
{
    double wanted = 0, loaded = 0;
    for (const struct match *match = matches; match < matches + count; match++) {
        bool counts = !match->is_optional && !match->is_classifier && !match->is_neck;
        wanted += counts;
        loaded += counts && match->sources[0];
    }
    if (matching->demand == MATCHING_PART && 2 * matching->loaded.count < matching->offer_count &&
        3 * loaded < wanted)
        return true;
    return matching->loaded.count == 0 ||
           (matching->demand >= MATCHING_MOST && loaded < 0.9 * wanted);
}

static enum status refuse(struct matching *matching, const struct match *matches, size_t count,
                          struct error *err)
{
    struct text ours = {0}, theirs = {0}, advice = {0};
    advise(matching, matches, count, &advice);
    names_describe(matching->missing.names, matching->missing.count, &ours);
    if (matching->reshaped_count > 0)
        text_add_item(&ours, ", ", text_string(&matching->reshaped));
    names_describe(matching->unexpected.names, matching->unexpected.count, &theirs);
    const char *file = matching->pretrained->file.name,
               *others = theirs.length ? theirs.data : "no others";
    if (matching->loaded.count == 0)
        error_format(
            err, ERR_INPUT,
            "%s: no tensor has the name and shape of one in the model%s. The model has %.300s; "
            "the file has %.300s",
            file, text_string(&advice), text_string(&ours), others);
    else
        error_format(
            err, ERR_INPUT,
            "%s: only %zu of the model's %zu tensors would load, so these are likely another "
            "model's weights%s; if the rest should start fresh, add ?partial=true. The model "
            "also has %.250s; the file has %.250s",
            file, matching->loaded.count, count_wanted(matching), text_string(&advice),
            text_string(&ours), others);
    text_free(&ours);
    text_free(&theirs);
    text_free(&advice);
    return ERR_INPUT;
}

/* With a neck or a cosine head the last tensor is the classifier's weights, and there is no bias.
 */
static struct spelt dropped_bias(const struct matching *matching, const struct match *last)
{
    return spelling_apply(matching->spelling,
                          path_format("%s.bias", path_stem(last->name).text).text);
}

/* Beside a backbone of transformers', a head for some other task is no fault. */
static enum status check_whole(struct matching *matching, const struct match *last,
                               struct error *err)
{
    const struct spelling *spelling = &matching->spelling;
    const struct spelt bias = dropped_bias(matching, last);
    struct name_set extra = {matching->unexpected.names};
    for (size_t i = 0; i < matching->unexpected.count; i++) {
        const char *name = extra.names[i];
        if (!string_equal(name, bias.pieces[0]) &&
            (!spelling->has_root || string_after(name, spelling->naming->type))) {
            extra.names[i] = extra.names[extra.count];
            extra.names[extra.count++] = name;
        }
    }
    struct name_set set = matching->lacked.count ? matching->lacked : extra;
    if (set.count == 0 && !matching->misfit)
        return STATUS_OK;
    struct text names = {0};
    names_describe(set.names, set.count, &names);
    error_format(err, ERR_INPUT,
                 "%s: it is not the whole of the model that it is said to be: %s %.600s; to take "
                 "what fits all the same, add ?partial=true",
                 matching->pretrained->file.name,
                 matching->lacked.count ? "it lacks"
                 : set.count            ? "that has no place for"
                                        : "it has other shapes for",
                 text_string(set.count ? &names : &matching->reshaped));
    text_free(&names);
    return ERR_INPUT;
}

/* Without their adapters, weights are as they were before they learned. */
static enum status check_adapters(const struct matching *matching, struct error *err)
{
    for (size_t i = 0; i < matching->offer_count; i++) {
        const struct offer *weight = &matching->offers[i];
        const struct offer *down =
            weight->taker ? offers_find_adapter(matching, weight->name, 'A') : NULL;
        if (down && !down->taker)
            return error_set(
                err, ERR_INPUT,
                "%s: it has LoRA's adapters, such as %s, but does not say their alpha; "
                "merge them first",
                matching->pretrained->file.name, down->name);
    }
    return STATUS_OK;
}

static void report_names(struct text *report, const char *fate, struct name_set set)
{
    if (set.count == 0)
        return;
    text_printf(report, "%s (%zu): ", fate, set.count);
    names_describe(set.names, set.count, report);
    text_add(report, "\n");
}

static void write_report(struct matching *matching, struct text *report)
{
    size_t count = count_wanted(matching);
    text_printf(report, "loaded %zu of %zu tensors from ", matching->loaded.count, count);
    text_add_printable(report, matching->pretrained->file.name);
    if (matching->loaded.count < count) {
        text_add(report, ": ");
        names_describe(matching->loaded.names, matching->loaded.count, report);
    }
    text_add(report, "\n");
    text_add(report, text_string(&matching->resized));
    if (matching->merged_count > 0)
        text_printf(report, "merged the adapters of %zu layers into their weights\n",
                    matching->merged_count);
    if (matching->reshaped_count > 0)
        text_printf(report, "newly initialised, since the shape differs (%zu): %s%s\n",
                    matching->reshaped_count, text_string(&matching->reshaped),
                    matching->reshaped_count > SHAPES_SHOWN ? ", ..." : "");
    report_names(report, "newly initialised, since missing from the file", matching->missing);
    report_names(report, "unexpected in the file, and not used", matching->unexpected);
}

/* A quantiser's range may follow it. */
static const struct match *last_learned(const struct match *matches, size_t count)
{
    while (count > 1 && matches[count - 1].is_optional)
        count--;
    return &matches[count - 1];
}

enum status verdict_give(struct matching *matching, const struct match *matches, size_t count,
                         struct text *report, struct error *err)
{
    TRY(check_adapters(matching, err));
    if (matching->demand == MATCHING_ALL && matching->loaded.count > 0)
        TRY(check_whole(matching, last_learned(matches, count), err));
    if (is_too_little(matching, matches, count))
        return refuse(matching, matches, count, err);
    write_report(matching, report);
    TRY(text_check(&matching->reshaped, err));
    TRY(text_check(&matching->resized, err));
    return text_check(report, err);
}
