#include "findings/listing.h"

#include "base/format.h"
#include "base/json_writer.h"

static void write_finding(const struct findings *findings, const struct finding *finding,
                          struct json_writer *writer)
{
    const struct dataset *dataset = findings->dataset;
    json_begin_object(writer, NULL);
    json_flatten(writer);
    json_put_string(writer, "kind", finding_kind_names[finding->kind]);
    json_put_printable(writer, "file", findings_name(findings, finding->image).text);
    json_put_string(writer, "split", split_names[dataset_image_at(dataset, finding->image).kind]);
    json_put_string(writer, "label", findings_label(findings, finding->image));
    json_put_float(writer, "score", (float)finding->score);
    if (finding->suggested != UNSET) {
        json_put_string(writer, "suggested", dataset->classes[finding->suggested]);
        json_put_float(writer, "probability", (float)finding->probability);
    }
    if (finding->of != UNSET)
        json_put_printable(writer, "of", findings_name(findings, finding->of).text);
    if (finding->detail)
        json_put_string(writer, "detail", finding->detail);
    json_put_flag(writer, "sure", finding->is_sure);
    json_end_object(writer);
}

static void write_leak_costs(const struct findings *findings, struct json_writer *writer)
{
    json_begin_object(writer, "leaks");
    for (enum split_kind kind = 0; kind < SPLIT_COUNT; kind++) {
        struct leak_cost cost = findings->leak_costs[kind];
        if (cost.leaked == 0)
            continue;
        json_begin_object(writer, split_names[kind]);
        json_flatten(writer);
        json_put_integer(writer, "images", cost.images);
        json_put_integer(writer, "leaked", cost.leaked);
        json_put_number(writer, "top1", cost.with);
        json_put_number(writer, "top1_without_leaks", cost.without);
        json_end_object(writer);
    }
    json_end_object(writer);
}

void findings_write_json(const struct findings *findings, struct text *text)
{
    struct json_writer writer = {text, .pretty = true};
    struct image_shape shape = findings->dataset->framing.shape;
    json_begin_object(&writer, NULL);
    json_put_integer(&writer, "images", dataset_image_count(findings->dataset));
    json_put_integer(&writer, "embedded", findings->embedded);
    json_put_printable(&writer, "weights", findings->weights.text);
    json_put_numbers(&writer, "size", (const double[]){shape.height, shape.width}, 2);
    json_put_integer(&writer, "labels_judged", findings->judged);
    json_put_number(&writer, "agreement", findings_agreement(findings));
    json_begin_object(&writer, "counts");
    json_flatten(&writer);
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++)
        json_put_integer(&writer, finding_kind_names[kind], findings_count(findings, kind));
    json_end_object(&writer);
    write_leak_costs(findings, &writer);
    json_begin_array(&writer, "findings");
    for (size_t i = 0; i < findings->count; i++)
        write_finding(findings, &findings->items[i], &writer);
    json_end_array(&writer);
    json_end_object(&writer);
    text_add(text, "\n");
}

static void tell_of_labels(const struct findings *findings, struct text *text)
{
    int unjudged = dataset_image_count(findings->dataset) - findings->judged;
    if (findings->judged == 0) {
        text_add(text, "Labels were not checked. That needs one label per image, and two classes "
                       "of five or more images.\n");
        return;
    }
    double agreement = findings_agreement(findings);
    text_printf(
        text, "A linear probe that has not seen an image agrees with its label %.1f%% of the time.",
        100 * agreement);
    if (unjudged > 0)
        text_printf(text, " %s could not be judged.", format_plural(unjudged, "image").text);
    text_add(text, agreement < FINDINGS_LEAST_AGREEMENT
                       ? "\nThat is too seldom for --fix to change any; other --weights may suit "
                         "these images better.\n"
                       : "\n");
}

static void tell_of_leaks(struct leak_cost cost, enum split_kind kind, struct text *text)
{
    if (cost.leaked == cost.images)
        text_printf(text, "Every %s image is a leak, so no true score can be had from them.\n",
                    split_names[kind]);
    else
        text_printf(text, "The linear probe scores %.1f%% on %s, and %.1f%% without its %s %s.\n",
                    100 * cost.with, split_names[kind], 100 * cost.without,
                    format_count(cost.leaked).text,
                    finding_kind_words[FINDING_LEAK][cost.leaked > 1]);
}

void findings_write_summary(const struct findings *findings, struct text *text)
{
    struct text counts = {0};
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
        int count = findings_count(findings, kind);
        if (count > 0)
            text_add_item(
                &counts, ", ",
                path_format("%s %s", format_count(count).text, finding_kind_words[kind][count > 1])
                    .text);
    }
    text_printf(text, "In %s images: %s.\n",
                format_count(dataset_image_count(findings->dataset)).text,
                counts.length ? counts.data : "no problems found");
    text->failed |= counts.failed;
    text_free(&counts);
    if (findings->settled > 0)
        text_printf(text, "%s more are left out, since data.fixes has your decision on them.\n",
                    format_count(findings->settled).text);
    tell_of_labels(findings, text);
    for (enum split_kind kind = 0; kind < SPLIT_COUNT; kind++)
        if (findings->leak_costs[kind].leaked > 0)
            tell_of_leaks(findings->leak_costs[kind], kind, text);
}

void findings_write_list(const struct findings *findings, int most, struct text *text)
{
    const struct finding *first = findings->items;
    for (enum finding_kind kind = 0; kind < FINDING_KINDS && first; kind++) {
        int count = findings_count(findings, kind);
        for (const struct finding *at = first; at < first + MIN(count, most); at++)
            text_add_line(text, "%-9s  %.2f  %s: %s", finding_kind_names[kind], at->score,
                          findings_name(findings, at->image).text,
                          findings_describe(findings, at).text);
        if (count > most)
            text_printf(text, "%17sand %s more\n", "", format_count(count - most).text);
        first += count;
    }
}
