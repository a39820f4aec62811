#include "cli/runs/cohort.h"

#include "cli/runs/tabular.h"

enum verdict { VERDICT_UNSETTLED, VERDICT_WITHIN_NOISE, VERDICT_BEYOND_NOISE };
static const char *const verdict_names[] = {"unsettled", "within noise", "beyond noise"};

/* Were these the only images on which two models differ, a coin would give them all to one of the
 * two once in 16 times. So no test at 95% can accept such a lead (McNemar, 1947). */
enum { MOST_LUCKY_IMAGES = 5 };

struct lead {
    const struct cohort_member *first, *second; /* the latter is NULL for a run that is alone */
    double size;
    int images; /* that it comes to, if the metric counts them; or UNSET */
    enum verdict verdict;
};

enum status cohorts_find(const struct overviews *runs, enum split_kind split,
                         struct cohorts *cohorts, struct error *err)
{
    *cohorts = (struct cohorts){0};
    if (!(cohorts->items = pool_alloc(&cohorts->pool, runs->count, sizeof *cohorts->items)))
        return error_memory(err);
    for (size_t i = 0; i < runs->count; i++) {
        const struct overview_score *score = &runs->items[i].scores[split];
        if (!isfinite(score->value) || score->footing.samples <= 0)
            continue;
        int place = footings_add(&cohorts->footings, &score->footing);
        if (place == UNSET)
            return error_memory(err);
        struct cohort *cohort = &cohorts->items[place];
        cohort->footing = cohorts->footings.items[place];
        if (!cohort->members &&
            !(cohort->members = pool_alloc(&cohorts->pool, runs->count, sizeof *cohort->members)))
            return error_memory(err);
        cohort->members[cohort->count++] =
            (struct cohort_member){(int)i, score->step, score->unrounded, score->interval};
    }
    return STATUS_OK;
}

void cohorts_free(struct cohorts *cohorts)
{
    footings_free(&cohorts->footings);
    pool_free(&cohorts->pool);
}

/* Intervals that lie apart prove a lead. Those that overlap prove nothing, since two models mostly
 * find the same images hard. */
static enum verdict judge(const struct cohort *cohort, const struct lead *lead)
{
    struct interval first = lead->first->interval, second = lead->second->interval,
                    gap = lead->second->gap;
    int telling = cohort->is_paired ? lead->second->telling : cohort->footing.samples;
    if (lead->size == 0 || telling <= MOST_LUCKY_IMAGES ||
        (lead->images != UNSET && lead->images <= MOST_LUCKY_IMAGES))
        return VERDICT_WITHIN_NOISE;
    if (cohort->is_paired && !isnan(gap.low))
        return gap.low > 0 || gap.high < 0 ? VERDICT_BEYOND_NOISE : VERDICT_WITHIN_NOISE;
    return first.low > second.high || first.high < second.low ? VERDICT_BEYOND_NOISE
                                                              : VERDICT_UNSETTLED;
}

/* Of all but `other`, which may be NULL. */
static const struct cohort_member *find_best(const struct cohort *cohort,
                                             const struct cohort_member *other)
{
    const struct cohort_member *best = NULL;
    for (const struct cohort_member *member = cohort->members;
         member < cohort->members + cohort->count; member++)
        if (member != other && isfinite(member->value) &&
            (!best || metric_lead(cohort->footing.metric, member->value, best->value) > 0))
            best = member;
    return best;
}

static struct lead find_lead(const struct cohort *cohort)
{
    const struct footing *footing = &cohort->footing;
    struct lead lead = {find_best(cohort, NULL), .size = (double)NAN, UNSET};
    if (!lead.first || !(lead.second = find_best(cohort, lead.first)))
        return lead;
    lead.size = metric_lead(footing->metric, lead.first->value, lead.second->value);
    if (metric_table[footing->metric].stem && media[footing->medium].has_pixels &&
        !footing_is_drawn(footing))
        lead.images = (int)lround(fmin(lead.size, 1) * footing->samples);
    lead.verdict = judge(cohort, &lead);
    return lead;
}

bool cohort_is_unsettled(const struct cohort *cohort)
{
    struct lead lead = find_lead(cohort);
    return lead.second && lead.verdict == VERDICT_UNSETTLED;
}

static struct path describe_lead(const struct cohort *cohort, const struct lead *lead)
{
    int first = 1 + lead->first->run, second = 1 + lead->second->run;
    if (lead->size == 0)
        return path_format("Runs %d and %d tie.", first, second);
    struct path images = lead->images == UNSET
                             ? (struct path){""}
                             : path_format(" (%s of the %s)", format_count(lead->images).text,
                                           footing_noun(&cohort->footing));
    bool has_intervals = !isnan(lead->first->interval.low) && !isnan(lead->second->interval.low);
    const char *ending = lead->verdict == VERDICT_WITHIN_NOISE   ? ", which is within the noise."
                         : lead->verdict == VERDICT_BEYOND_NOISE ? ", which is beyond the noise."
                         : has_intervals ? ". Their intervals overlap, so that may be noise."
                                         : ". Without both intervals, that may be noise.";
    return path_format("Run %d leads run %d by %s%s%s", first, second,
                       metric_format_difference(cohort->footing.metric, lead->size).text,
                       images.text, ending);
}

static struct formatted format_gap(int metric, double gap)
{
    bool is_share = metric_table[metric].format == METRIC_SHARE;
    struct formatted words;
    string_format(words.text, sizeof words.text, is_share ? "%+.2f" : "%+.3g",
                  is_share ? 100 * gap : gap);
    return words;
}

static void add_member(const struct cohort *cohort, const struct cohort_member *member,
                       const struct cohort_member *best, struct tabular *table)
{
    int metric = cohort->footing.metric;
    tabular_add(table, "%d", 1 + member->run);
    tabular_add(table, "%s", metric_format(metric, member->value, 2).text);
    if (isnan(member->interval.low))
        tabular_add(table, "-");
    else
        tabular_add(table, "%s to %s", metric_format(metric, member->interval.low, 1).text,
                    metric_format(metric, member->interval.high, 1).text);
    tabular_add(table, "%s", format_count(member->step).text);
    if (cohort->is_paired && best && member != best && !isnan(member->gap.low))
        tabular_add(table, "%s (%s to %s)", format_gap(metric, member->value - best->value).text,
                    format_gap(metric, member->gap.low).text,
                    format_gap(metric, member->gap.high).text);
    else
        tabular_add(table, "%s", "");
    tabular_end_row(table, "");
}

void cohort_write_text(const struct cohort *cohort, const char *title, struct text *text)
{
    const char *const headings[] = {"", metric_table[cohort->footing.metric].name, "95% interval",
                                    "at step", "against the best"};
    struct lead lead = find_lead(cohort);
    struct tabular table = {"<>>><"};
    for (int i = 0; i < COUNT_OF(headings); i++)
        tabular_add(&table, "%s", headings[i]);
    tabular_end_row(&table, "");
    for (int i = 0; i < cohort->count; i++)
        add_member(cohort, &cohort->members[i], lead.first, &table);
    text_add(text, "\n");
    tabular_add_prose(text, 0, title);
    tabular_finish(&table, text);
    if (lead.second)
        tabular_add_prose(text, 0, describe_lead(cohort, &lead).text);
}

void cohort_write_json(const struct cohort *cohort, struct json_writer *writer)
{
    struct lead lead = find_lead(cohort);
    json_put_string(writer, "split", split_names[cohort->footing.split]);
    json_put_string(writer, "metric", metric_table[cohort->footing.metric].name);
    json_put_integer(writer, "samples", cohort->footing.samples);
    json_begin_array(writer, "runs");
    json_flatten(writer);
    for (int i = 0; i < cohort->count; i++)
        json_put_integer(writer, NULL, cohort->members[i].run);
    json_end_array(writer);
    json_put_number(writer, "leader", lead.second ? lead.first->run : (double)NAN);
    json_put_number(writer, "lead", lead.size);
    json_put_string(writer, "verdict", lead.second ? verdict_names[lead.verdict] : NULL);
}

struct path cohort_tell_apart(const struct cohort *first, const struct cohort *other)
{
    const struct footing *a = &first->footing, *b = &other->footing;
    int one = 1 + first->members->run, two = 1 + other->members->run;
    const char *noun = footing_noun(a), *verb = a->split == SPLIT_VAL ? "validated" : "tested";
    enum footing_match match = footing_match(a, b);
    if (match == FOOTING_SAME)
        return path_format("Run %d is scored by %s%s, and run %d by %s%s.", one,
                           metric_table[a->metric].name, footing_qualifier(a), two,
                           metric_table[b->metric].name, footing_qualifier(b));
    if (match == FOOTING_UNKNOWN)
        return path_format("Runs %d and %d may have been %s on different %s: their data differs, "
                           "and run %d is too old to have recorded which they were.",
                           one, two, verb, noun, *a->hash.text ? two : one);
    if (!string_equal(noun, footing_noun(b)))
        return path_format("Run %d was %s on %s, and run %d on %s.", one, verb, noun, two,
                           footing_noun(b));
    if (a->samples != b->samples)
        return path_format("Runs %d and %d were %s on different %s, %s against %s.", one, two, verb,
                           noun, format_count(a->samples).text, format_count(b->samples).text);
    return path_format("Runs %d and %d were %s on as many %s, but %s.", one, two, verb, noun,
                       !media[a->medium].has_pixels ? "not on the same ones"
                       : a->gallery > 0             ? "those or their galleries differ"
                                                    : "the pictures or their labels differ");
}
