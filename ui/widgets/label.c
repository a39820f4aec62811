#include "ui/widgets/label.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/strings.h"

struct path label_ellipsize(const char *name, int width)
{
    size_t length = strlen(name), most = (size_t)MAX(width, 1);
    if (length <= most)
        return path_format("%s", name);
    const char *tail = name + length - most + 1;
    while (utf8_is_continuation(*tail))
        tail++;
    return path_format("…%s", tail);
}

struct path label_shorten(const char *words, int width)
{
    const char *end = words;
    for (int count = 1; *end && count < width; count++)
        for (end++; utf8_is_continuation(*end);)
            end++;
    return path_format("%.*s%s", (int)(end - words), words, strlen(end) > 1 ? "…" : end);
}

struct formatted label_share(double share)
{
    struct formatted score = {"-"};
    if (isfinite(share))
        string_format(score.text, sizeof score.text, share < 0.99995 ? "%.2f%%" : "%.1f%%",
                      100 * share);
    return score;
}

struct formatted label_score(int metric, double value)
{
    return metric_table[metric].format == METRIC_SHARE || !isfinite(value)
               ? label_share(value)
               : metric_format(metric, value, 2);
}

enum style label_state_style(enum run_state state)
{
    static const enum style styles[] = {
        [STATE_STARTING] = STYLE_KEY,    [STATE_TRAINING] = STYLE_GOOD,
        [STATE_PAUSED] = STYLE_WARNING,  [STATE_EVALUATING] = STYLE_VALIDATION,
        [STATE_SEARCHING] = STYLE_LR,    [STATE_DIVERGED] = STYLE_BAD,
        [STATE_STOPPED] = STYLE_WARNING, [STATE_DONE] = STYLE_GOOD,
        [STATE_FAILED] = STYLE_BAD,
    };
    return styles[state];
}

enum style label_trial_style(enum study_state state)
{
    static const enum style styles[] = {
        [STUDY_RUNNING] = STYLE_KEY, [STUDY_WAITING] = STYLE_FAINT,   [STUDY_DIVERGED] = STYLE_BAD,
        [STUDY_FAILED] = STYLE_BAD,  [STUDY_STOPPED] = STYLE_WARNING, [STUDY_PRUNED] = STYLE_FAINT,
        [STUDY_DONE] = STYLE_GOOD,
    };
    return styles[state];
}

int label_draw_state(struct area header, enum run_state state, const char *word)
{
    char words[32];
    string_format(words, sizeof words, "● %s", word);
    for (char *letter = strchr(words, ' '); *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    int column = header.rect.width - paint_width(header.theme, words);
    pen_write(&(struct pen){header, column}, label_state_style(state), words);
    return column;
}
