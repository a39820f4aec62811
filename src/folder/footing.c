#include "folder/footing.h"

#include <stdlib.h>

#include "base/strings.h"

enum footing_match footing_match(const struct footing *a, const struct footing *b)
{
    if (a->medium != b->medium || a->samples != b->samples || a->gallery != b->gallery)
        return FOOTING_OTHER;
    if (*a->hash.text && *b->hash.text)
        return string_equal(a->hash.text, b->hash.text) ? FOOTING_SAME : FOOTING_OTHER;
    bool has_same_data = fingerprint_matches(a->data.text, b->data.text) ||
                         fingerprint_matches(b->data.text, a->data.text);
    return has_same_data && a->split == b->split ? FOOTING_SAME : FOOTING_UNKNOWN;
}

bool footing_is_drawn(const struct footing *footing)
{
    return footing->protocol == PROTOCOL_CUHK03 &&
           (footing->metric == METRIC_NONE || metric_table[footing->metric].stem);
}

const char *footing_qualifier(const struct footing *footing)
{
    return footing_is_drawn(footing) ? " (cuhk03)" : "";
}

const char *footing_noun(const struct footing *footing)
{
    return footing->gallery > 0 ? "queries" : media[footing->medium].samples;
}

static struct path describe(const struct footing *footing, const char *before, const char *after)
{
    return path_format("%s %s%s %s%s%s", format_count(footing->samples).text, before,
                       footing->split == SPLIT_VAL ? "validation" : split_names[footing->split],
                       footing_noun(footing), footing_qualifier(footing), after);
}

struct path footing_describe(const struct footing *footing)
{
    return describe(footing, "", "");
}

int footings_find(const struct footings *footings, const struct footing *footing)
{
    for (size_t i = 0; i < footings->count; i++) {
        const struct footing *known = &footings->items[i];
        if (known->metric == footing->metric && known->split == footing->split &&
            footing_is_drawn(known) == footing_is_drawn(footing) &&
            footing_match(known, footing) == FOOTING_SAME)
            return (int)i;
    }
    return UNSET;
}

int footings_add(struct footings *footings, const struct footing *footing)
{
    int place = footings_find(footings, footing);
    if (place != UNSET && !*footings->items[place].hash.text)
        footings->items[place].hash = footing->hash;
    if (place != UNSET || footing->samples <= 0 ||
        !memory_reserve(&footings->items, &footings->capacity, footings->count + 1,
                        sizeof *footing))
        return place;
    footings->items[footings->count] = *footing;
    return (int)footings->count++;
}

void footings_free(struct footings *footings)
{
    free(footings->items);
    *footings = (struct footings){0};
}

bool footings_clash(const struct footings *footings)
{
    int counts[SPLIT_COUNT] = {0};
    for (size_t i = 0; i < footings->count; i++)
        if (++counts[footings->items[i].split] > 1)
            return true;
    return false;
}

struct path footings_describe(const struct footings *footings, int place)
{
    const struct footing *own = &footings->items[place];
    bool has_twin = false, is_sure = true;
    for (const struct footing *earlier = footings->items; earlier < own; earlier++) {
        if (earlier->split != own->split || earlier->samples != own->samples)
            continue;
        enum footing_match match = footing_match(earlier, own);
        if (match == FOOTING_SAME)
            return footing_describe(own);
        has_twin = true;
        is_sure &= match == FOOTING_OTHER;
    }
    return describe(own, has_twin && is_sure ? "other " : "", is_sure ? "" : ", perhaps others");
}

struct formatted footings_letter(int place)
{
    enum { LETTERS = 26 };
    struct formatted word = {""};
    for (; place >= 0; place = place / LETTERS - 1) {
        struct formatted rest = word;
        string_format(word.text, sizeof word.text, "%c%s", 'a' + place % LETTERS, rest.text);
    }
    return word;
}
