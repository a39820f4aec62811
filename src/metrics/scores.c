#include "metrics/scores.h"

#include <assert.h>
#include <math.h>

#include "base/strings.h"

/* A perplexity overflows long before its loss does. Beyond this all are equal, so that the loss
 * decides, and each can still be stored and subtracted. */
static const double largest_compared = 1e30;

static bool is_score(int metric)
{
    return metric_table[metric].name && metric_table[metric].format != METRIC_TABLE;
}

struct scores scores_of(const struct accumulator *accumulator)
{
    const struct sample_sums *sums = &accumulator->sums;
    struct scores scores = {sums->samples, accumulator->unreadable, accumulator->skipped,
                            accumulator->gallery};
    for (int metric = 0; is_score(metric); metric++) {
        if (!(metric_table[metric].from & accumulator->options.statistics))
            continue;
        for (int i = 0; i < (metric_table[metric].stem ? sums->top_count : 1); i++) {
            int k = sums->tops[i].k;
            assert(scores.count < SCORES_MOST);
            scores.items[scores.count++] =
                (struct score){metric, k,
                               metric_table[metric].from & accumulator->kept
                                   ? metric_compute(metric, k, accumulator)
                                   : (double)NAN};
        }
    }
    return scores;
}

const struct score *scores_find(const struct scores *scores, int metric)
{
    for (const struct score *score = scores->items; score < scores->items + scores->count; score++)
        if (score->metric == metric && score->k == 1)
            return score;
    return NULL;
}

double scores_metric(const struct scores *scores, int metric)
{
    const struct score *score = scores_find(scores, metric);
    double value = score ? score->value : (double)NAN;
    return value > largest_compared ? largest_compared : round(value * 1e4) / 1e4;
}

const struct score *scores_accuracy(const struct scores *scores)
{
    for (const struct score *score = scores->items; score < scores->items + scores->count; score++)
        if (metric_table[score->metric].stem && score->k == 1)
            return score;
    return NULL;
}

const struct score *scores_loss(const struct scores *scores)
{
    return scores_find(scores, metric_named("loss"));
}

const struct score *scores_find_tie_breaker(const struct scores *scores)
{
    for (const struct score *score = scores->items; score < scores->items + scores->count; score++)
        if (metric_table[score->metric].breaks_ties)
            return score;
    return scores->count > 0 ? scores->items : NULL;
}

double scores_tie_breaker(const struct scores *scores)
{
    const struct score *score = scores_find_tie_breaker(scores);
    if (!score)
        return 0;
    return metric_table[score->metric].is_lower_better ? score->value : 1 - score->value;
}

bool scores_are_sound(const struct scores *scores)
{
    return isfinite(scores_tie_breaker(scores));
}

/* A share is rounded as it is compared. */
static void describe(const struct scores *scores, const struct score *score, const char *before,
                     struct scores_text *words)
{
    int metric = score->metric;
    double value =
        metric_table[metric].format == METRIC_SHARE ? scores_metric(scores, metric) : score->value;
    struct scores_text earlier = *words;
    string_format(words->text, sizeof words->text, "%s%s%s %s", earlier.text, before,
                  metric_table[metric].name, metric_format(metric, value, 2).text);
}

struct scores_text scores_describe(const struct scores *scores, int metric)
{
    struct scores_text words = {""};
    const struct score *own = scores_find(scores, metric), *other = scores->items;
    describe(scores, own ? own : &(struct score){metric, 1, (double)NAN}, "", &words);
    while (other < scores->items + scores->count && (other == own || other->k != 1))
        other++;
    if (other < scores->items + scores->count)
        describe(scores, other, ", ", &words);
    return words;
}

void scores_write(const struct scores *scores, struct json_writer *writer)
{
    json_put_integer(writer, "samples", scores->samples);
    json_put_integer(writer, "unreadable", scores->unreadable);
    if (scores->gallery > 0) {
        json_put_integer(writer, "skipped", scores->skipped);
        json_put_integer(writer, "gallery", scores->gallery);
    }
    for (const struct score *score = scores->items; score < scores->items + scores->count; score++)
        json_put_number(writer, metric_name(score->metric, score->k).text, score->value);
}

struct scores scores_read(const struct json *object)
{
    struct scores scores = {
        (int)json_integer(object, "samples", 0), (int)json_integer(object, "unreadable", 0),
        (int)json_integer(object, "skipped", 0), (int)json_integer(object, "gallery", 0)};
    for (const struct json *member = json_is(object, JSON_OBJECT) ? object->child : NULL;
         member && scores.count < SCORES_MOST; member = member->next) {
        int k, metric = metric_parse(member->key, &k);
        if (metric != METRIC_NONE && is_score(metric))
            scores.items[scores.count++] =
                (struct score){metric, k, json_number(object, member->key, (double)NAN)};
    }
    return scores;
}

void scores_write_tables(const struct accumulator *accumulator, const char *const *names,
                         int name_count, struct json_writer *writer)
{
    if (!(accumulator->kept & STATISTIC_CLASSES))
        return;
    json_begin_array(writer, "classes");
    json_flatten(writer);
    for (int c = 0; c < accumulator->options.classes; c++) {
        char number[16];
        string_format(number, sizeof number, "%d", c);
        json_put_string(writer, NULL, c < name_count ? names[c] : number);
    }
    json_end_array(writer);

    for (const struct metric *metric = metric_table; metric->name; metric++) {
        if (metric->write_rows && metric->from & accumulator->kept) {
            json_begin_array(writer, metric->name);
            metric->write_rows(accumulator, writer);
            json_end_array(writer);
        } else if (metric->write_rows) {
            json_put_null(writer, metric->name);
        }
    }
}
