#include "metrics/scores.h"

#include <math.h>

#include "base/format.h"
#include "base/strings.h"

double scores_metric(const struct scores *scores, enum metric metric)
{
    const double values[] = {
        [METRIC_TOP1] = scores->top1,         [METRIC_MEAN_CLASS_TOP1] = scores->mean_class_top1,
        [METRIC_MACRO_F1] = scores->macro_f1, [METRIC_MAP] = scores->map,
        [METRIC_RANK1] = scores->top1,
    };
    return round(values[metric] * 1e4) / 1e4;
}

double scores_loss(const struct scores *scores)
{
    return scores->is_reid ? 1 - scores->map : scores->loss;
}

bool scores_are_sound(const struct scores *scores)
{
    return isfinite(scores_loss(scores));
}

void scores_ask(struct scores *scores, const int *ks, int count)
{
    for (int i = 0; i < count; i++) {
        bool is_known = ks[i] == 1;
        for (int j = 0; j < i; j++)
            is_known |= ks[j] == ks[i];
        if (!is_known)
            scores->topk[scores->topk_count++].k = ks[i];
    }
}

struct scores_text scores_describe(const struct scores *scores, enum metric metric)
{
    struct scores_text words;
    enum metric other = metric == METRIC_MAP ? METRIC_RANK1 : METRIC_MAP;
    if (scores->is_reid)
        string_format(words.text, sizeof words.text, "%s %.2f%%, %s %.2f%%", metric_names[metric],
                      100 * scores_metric(scores, metric), metric_names[other],
                      100 * scores_metric(scores, other));
    else
        string_format(words.text, sizeof words.text, "%s %.2f%%, loss %s", metric_names[metric],
                      100 * scores_metric(scores, metric), format_loss(scores->loss).text);
    return words;
}

static void write_tops(const struct scores *scores, const char *stem, struct json_writer *writer)
{
    for (int i = -1; i < scores->topk_count; i++) {
        char key[24];
        string_format(key, sizeof key, "%s%d", stem, i < 0 ? 1 : scores->topk[i].k);
        json_put_number(writer, key, i < 0 ? scores->top1 : scores->topk[i].rate);
    }
}

void scores_write(const struct scores *scores, struct json_writer *writer)
{
    json_put_integer(writer, "samples", scores->samples);
    json_put_integer(writer, "unreadable", scores->unreadable);
    if (scores->is_reid) {
        json_put_integer(writer, "skipped", scores->skipped);
        json_put_integer(writer, "gallery", scores->gallery);
        write_tops(scores, "rank", writer);
        json_put_number(writer, "map", scores->map);
        return;
    }
    json_put_number(writer, "loss", scores->loss);
    json_put_number(writer, "perplexity", exp(scores->loss));
    write_tops(scores, "top", writer);
    json_put_number(writer, "mean_class_top1", scores->mean_class_top1);
    json_put_number(writer, "macro_f1", scores->macro_f1);
    json_put_number(writer, "map", scores->map);
    if (!scores->is_multi_label)
        return;
    json_put_number(writer, "precision", scores->precision);
    json_put_number(writer, "recall", scores->recall);
    json_put_number(writer, "f1", scores->f1);
}

struct scores scores_read(const cJSON *object)
{
    const double none = (double)NAN;
    bool is_reid = json_member(object, "rank1") != NULL;
    struct scores scores = {
        .is_reid = is_reid,
        .skipped = (int)json_integer(object, "skipped", 0),
        .gallery = (int)json_integer(object, "gallery", 0),
        .samples = (int)json_integer(object, "samples", 0),
        .unreadable = (int)json_integer(object, "unreadable", 0),
        .loss = json_number(object, "loss", none),
        .top1 = json_number(object, is_reid ? "rank1" : "top1", none),
        .mean_class_top1 = json_number(object, "mean_class_top1", none),
        .macro_f1 = json_number(object, "macro_f1", none),
        .map = json_number(object, "map", none),
        .is_multi_label = json_member(object, "f1") != NULL,
        .precision = json_number(object, "precision", none),
        .recall = json_number(object, "recall", none),
        .f1 = json_number(object, "f1", none),
    };
    for (const cJSON *member = cJSON_IsObject(object) ? object->child : NULL;
         member && scores.topk_count < SPEC_MOST_TOPK; member = member->next) {
        const char *digits = string_after(member->string, is_reid ? "rank" : "top");
        int64_t k;
        if (digits && string_to_integer(digits, &k) && k > 1) {
            scores.topk[scores.topk_count].k = (int)k;
            scores.topk[scores.topk_count++].rate = member->valuedouble;
        }
    }
    return scores;
}
