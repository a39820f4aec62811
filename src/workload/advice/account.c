#include "base/duration.h"
#include "workload/advice/advice.h"

static bool is_downloaded(const struct advice *advice)
{
    const struct stock_weights *weights = advice->plan.design->weights;
    return weights && advice->supplies[weights - stock] == SUPPLY_HUB;
}

static double images_per_second(const struct plan *plan)
{
    return 1 / (plan->pace.pixel_seconds * extent_pixels(plan->size));
}

static void write_download(const struct advice *advice, struct text *text)
{
    const struct stock_weights *weights = advice->plan.design->weights;
    if (!weights)
        text_add(text, "// Download: nothing, so it needs no network.\n");
    else
        text_printf(text,
                    is_downloaded(advice)
                        ? "// Download: %s, %s, which init has put in the cache.\n"
                        : "// Download: nothing, since %s, %s, is in the cache.\n",
                    weights->address, format_bytes(weights->bytes).text);
}

void advice_write_time(const struct advice *advice, double samples_per_second, struct text *text)
{
    const struct plan *plan = &advice->plan;
    text_add_line(text, "// Time:     about %s, %s a budget of %s; %s did %s %s a second.",
                  duration_in_words(plan->seconds).text,
                  plan->fits ? "in" : "which is too long for",
                  duration_in_words(advice->facts.budget).text, advice->machine,
                  format_short(samples_per_second).text, advice->dataset->medium->samples);
}

void advice_write_time_json(const struct advice *advice, double samples_per_second,
                            struct json_writer *writer)
{
    const struct plan *plan = &advice->plan;
    json_put_string(writer, "machine", advice->machine);
    json_put_number(writer, path_format("%s_per_second", advice->dataset->medium->samples).text,
                    samples_per_second);
    json_put_number(writer, "seconds", plan->seconds);
    json_put_number(writer, "budget_seconds", advice->facts.budget);
    json_put_flag(writer, "fits", plan->fits);
}

void advice_write_comments(const struct advice *advice, struct text *text)
{
    const struct plan *plan = &advice->plan;
    const struct plan_facts *facts = &advice->facts;
    text_printf(text, "// Chosen:   %s, at %dx%d, on %s%s%s training images of %s %s.\n",
                plan->design->words, plan->size.width, plan->size.height,
                plan->images < facts->images ? format_count(plan->images).text : "",
                plan->images < facts->images ? " of the " : "", format_count(facts->images).text,
                format_count(facts->classes).text, advice->dataset->labeling->noun);
    text_printf(text, "// Why:      %s.\n", plan->why);
    write_download(advice, text);
    advice_write_time(advice, images_per_second(plan), text);
}

void advice_write_account(const struct advice *advice, struct json_writer *writer)
{
    const struct plan *plan = &advice->plan;
    const struct stock_weights *weights = plan->design->weights;
    json_begin_object(writer, "plan");
    json_put_string(writer, "method", plan->design->method);
    json_put_string(writer, "chosen", plan->design->words);
    json_put_string(writer, "why", plan->why);
    json_put_string(writer, "weights", weights ? weights->address : NULL);
    json_put_number(writer, "download_bytes", is_downloaded(advice) ? weights->bytes : 0);
    json_put_integer(writer, "height", plan->size.height);
    json_put_integer(writer, "width", plan->size.width);
    json_put_integer(writer, "images", plan->images);
    json_put_integer(writer, "epochs", plan->epochs);
    advice_write_time_json(advice, images_per_second(plan), writer);
    json_end_object(writer);
}
