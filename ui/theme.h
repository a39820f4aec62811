/* How things look on this terminal. Views name a style and write any character; the theme finds
 * what the terminal has for it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_FRAME,
    STYLE_KEY,
    STYLE_SELECTED,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_BAD,
    STYLE_VALIDATION,
    STYLE_EMA,
    STYLE_PEER, /* and two more, which peers take in turn */
    STYLE_SECOND_PEER,
    STYLE_THIRD_PEER,
    /* Each curve's line, then the fainter shade for what lies behind it. */
    STYLE_LOSS,
    STYLE_LOSS_SHADE,
    STYLE_ACCURACY,
    STYLE_ACCURACY_SHADE,
    STYLE_LR,
    STYLE_LR_SHADE,
    STYLE_GRADIENT,
    STYLE_GRADIENT_SHADE,
    STYLE_BEST, /* of a study's settings */
    STYLE_BEST_SHADE,
    STYLE_CHOSEN,
    STYLE_CHOSEN_SHADE,
    STYLE_COUNT
};

struct theme {
    bool unicode;
    int colours;       /* 0, 8 or 256 */
    bool has_pictures; /* half blocks, and any two of those colours together */
};

struct rgb {
    uint8_t red, green, blue;
};

/* From this one on, the 256 colours are the same on every terminal: xterm's cube of six levels, and
 * its greys. */
enum { THEME_FIRST_FIXED = 16 };

struct rgb theme_palette(int number);

/* Reads the locale's character set, and no other part of it. `usual` stands in for a locale that
 * the environment does not name at all. Call it before curses starts. */
void theme_choose_locale(const char *usual);

/* Once curses has started. */
struct theme theme_start(void);

/* Makes curses write in this style. */
void theme_use(const struct theme *theme, enum style style);

/* Or in the nearest to these colours, if the theme has pictures. */
void theme_use_colours(struct rgb ink, struct rgb paper);

/* The character that the terminal gets for `point`, or 0 if it has none. */
uint32_t theme_character(const struct theme *theme, uint32_t point);
