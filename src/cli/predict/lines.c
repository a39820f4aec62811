#include "cli/predict/lines.h"

#include "eval/predictions.h"

static void add_guess(struct text *line, struct guess guess)
{
    text_add(line, "\t");
    text_add_printable(line, guess.label);
    text_printf(line, "\t%.1f%%", 100 * guess.probability);
}

static bool is_shown(const struct verdict *verdict, int class)
{
    for (int i = 0; i < verdict->shown; i++)
        if (verdict->guesses[i].label == verdict->saved->classes[class])
            return true;
    return false;
}

void lines_write_words(const struct arguments *arguments, const struct verdict *verdict,
                       struct text *line)
{
    int classes = verdict->saved->model->classes;
    text_add_printable(line, verdict->file);
    for (int i = 0; i < verdict->shown; i++)
        add_guess(line, verdict->guesses[i]);
    for (int c = 0; c < classes; c++)
        if (verdict_affirms(verdict, c) && !is_shown(verdict, c))
            add_guess(line,
                      (struct guess){verdict->saved->classes[c],
                                     predictions_probability(verdict->logits, classes, c, true)});
    for (int c = 0; arguments->given[OPTION_LOGITS] && c < classes; c++)
        text_printf(line, "%c%.7g", c ? ' ' : '\t', (double)verdict->logits[c]);
}

static void put_guess(struct json_writer *writer, struct guess guess)
{
    json_put_string(writer, "label", guess.label);
    json_put_float(writer, "probability", (float)guess.probability);
}

void lines_write_json(const struct arguments *arguments, const struct verdict *verdict,
                      struct json_writer *writer)
{
    int classes = verdict->saved->model->classes;
    json_put_printable(writer, "file", verdict->file);
    put_guess(writer, verdict->guesses[0]);
    if (arguments->given[OPTION_LIKELIEST]) {
        json_begin_array(writer, "topk");
        for (int i = 0; i < verdict->shown; i++) {
            json_begin_object(writer, NULL);
            put_guess(writer, verdict->guesses[i]);
            json_end_object(writer);
        }
        json_end_array(writer);
    }
    if (verdict_is_multiple(verdict->saved)) {
        json_begin_array(writer, "labels");
        for (int c = 0; c < classes; c++)
            if (verdict_affirms(verdict, c))
                json_put_string(writer, NULL, verdict->saved->classes[c]);
        json_end_array(writer);
    }
    if (arguments->given[OPTION_LOGITS]) {
        json_begin_array(writer, "logits");
        for (int c = 0; c < classes; c++)
            json_put_float(writer, NULL, verdict->logits[c]);
        json_end_array(writer);
    }
}
