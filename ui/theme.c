#include "ui/theme.h"

#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"

enum { FIRST_GREY = 232, FIXED_COLOURS = 256 - THEME_FIRST_FIXED };
enum { DEFAULT = -1, SHADE = 240, SHADE_ON_LIGHT = 250 };

/* The background is always the terminal's own, so the colours are middle tones, which show on light
 * and on dark. `plainer` is added where there are not 256 of them. */
static const struct look {
    short of_256, of_8;
    attr_t always, plainer;
} looks[STYLE_COUNT] = {
    [STYLE_PLAIN] = {DEFAULT, DEFAULT},
    [STYLE_STRONG] = {DEFAULT, DEFAULT, A_BOLD},
    [STYLE_FAINT] = {244, DEFAULT, A_NORMAL, A_DIM},
    [STYLE_FRAME] = {242, DEFAULT, A_NORMAL, A_DIM},
    [STYLE_KEY] = {32, COLOR_CYAN, A_BOLD},
    [STYLE_SELECTED] = {32, COLOR_CYAN, A_BOLD | A_REVERSE},
    [STYLE_GOOD] = {35, COLOR_GREEN, A_BOLD},
    [STYLE_WARNING] = {172, COLOR_YELLOW, A_BOLD},
    [STYLE_BAD] = {197, COLOR_RED, A_BOLD},
    [STYLE_VALIDATION] = {170, COLOR_MAGENTA, A_BOLD},
    [STYLE_EMA] = {135, COLOR_MAGENTA},
    [STYLE_PEER] = {37, COLOR_CYAN},
    [STYLE_SECOND_PEER] = {106, COLOR_GREEN},
    [STYLE_THIRD_PEER] = {69, COLOR_BLUE},
    [STYLE_LOSS] = {208, COLOR_RED, A_BOLD},
    [STYLE_LOSS_SHADE] = {SHADE, COLOR_RED, A_NORMAL, A_DIM},
    [STYLE_ACCURACY] = {35, COLOR_GREEN, A_BOLD},
    [STYLE_ACCURACY_SHADE] = {SHADE, COLOR_GREEN, A_NORMAL, A_DIM},
    [STYLE_LR] = {33, COLOR_CYAN, A_BOLD},
    [STYLE_LR_SHADE] = {67, COLOR_CYAN, A_NORMAL, A_DIM},
    [STYLE_GRADIENT] = {37, COLOR_CYAN, A_BOLD},
    [STYLE_GRADIENT_SHADE] = {SHADE, COLOR_CYAN, A_NORMAL, A_DIM},
    [STYLE_BEST] = {41, COLOR_GREEN, A_BOLD},
    [STYLE_BEST_SHADE] = {29, COLOR_GREEN, A_NORMAL, A_DIM},
    [STYLE_CHOSEN] = {214, COLOR_YELLOW, A_BOLD},
    [STYLE_CHOSEN_SHADE] = {94, COLOR_YELLOW},
};

static bool is_unicode(void)
{
    return string_equal(nl_langinfo(CODESET), "UTF-8");
}

/* Some terminals say what their background is, as the last number of "0;15". */
static bool is_known_light(void)
{
    const char *colours = getenv("COLORFGBG");
    return colours && (string_ends_with(colours, ";15") || string_ends_with(colours, ";7"));
}

void theme_choose_locale(const char *usual)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    const char *name = NULL;
    for (int i = 0; i < COUNT_OF(variables) && !(name && *name); i++)
        name = getenv(variables[i]);
    if (!name || !*name)
        name = usual;
    /* SSH often brings the name of a locale that this machine does not have. */
    if (!setlocale(LC_CTYPE, name) && (strcasestr(name, "UTF-8") || strcasestr(name, "UTF8")))
        setlocale(LC_CTYPE, "C.UTF-8");
}

struct theme theme_start(void)
{
    struct theme theme = {is_unicode()};
    const char *no_colour = getenv("NO_COLOR");
    if ((no_colour && *no_colour) || !has_colors() || start_color() == ERR ||
        use_default_colors() == ERR || COLORS < 8)
        return theme;
    theme.colours = COLORS == 256 ? 256 : 8; /* beyond 256, numbers are not the palette's */
    theme.has_pictures = theme.unicode && theme.colours == 256 &&
                         COLOR_PAIRS > STYLE_COUNT + FIXED_COLOURS * FIXED_COLOURS;
    for (int style = 1; style < STYLE_COUNT; style++) {
        short colour = theme.colours == 256 ? looks[style].of_256 : looks[style].of_8;
        init_pair((short)style, colour == SHADE && is_known_light() ? SHADE_ON_LIGHT : colour,
                  DEFAULT);
    }
    return theme;
}

void theme_use(const struct theme *theme, enum style style)
{
    attr_t attributes = looks[style].always | (theme->colours < 256 ? looks[style].plainer : 0);
    wattr_set(stdscr, attributes, (short)(theme->colours ? style : 0), NULL);
}

struct rgb theme_palette(int number)
{
    static const uint8_t levels[] = {0, 95, 135, 175, 215, 255};
    uint8_t grey = (uint8_t)(8 + 10 * (number - FIRST_GREY));
    if (number >= FIRST_GREY)
        return (struct rgb){grey, grey, grey};
    number -= THEME_FIRST_FIXED;
    return (struct rgb){levels[number / 36], levels[number / 6 % 6], levels[number % 6]};
}

static int cube_level(int level)
{
    return level < 48 ? 0 : level < 115 ? 1 : (level - 35) / 40;
}

static int distance(struct rgb a, struct rgb b)
{
    return (a.red - b.red) * (a.red - b.red) + (a.green - b.green) * (a.green - b.green) +
           (a.blue - b.blue) * (a.blue - b.blue);
}

static int nearest_colour(struct rgb colour)
{
    int cube = THEME_FIRST_FIXED + 36 * cube_level(colour.red) + 6 * cube_level(colour.green) +
               cube_level(colour.blue);
    int grey = FIRST_GREY +
               CLAMP(((colour.red + colour.green + colour.blue) / 3 - 3) / 10, 0, 255 - FIRST_GREY);
    return distance(colour, theme_palette(grey)) < distance(colour, theme_palette(cube)) ? grey
                                                                                         : cube;
}

/* Each two have a pair of their own, so that none on screen is ever redefined. */
void theme_use_colours(struct rgb ink, struct rgb paper)
{
    int front = nearest_colour(ink), back = nearest_colour(paper);
    int pair = STYLE_COUNT + (front - THEME_FIRST_FIXED) * FIXED_COLOURS + back - THEME_FIRST_FIXED;
    init_extended_pair(pair, front, back);
    wattr_set(stdscr, A_NORMAL, 0, &pair);
}

uint32_t theme_character(const struct theme *theme, uint32_t point)
{
    static const char *const stand_ins[] = {
        "+╭╮╰╯└┬┤", "-─·▃", "|│",  "#━▇█•", "=▅▆▓", ".░", ":▒", "~▄…",
        "_▁▂",      "*●★",  "o◆○", "^▲↑",   "v▼↓",  "<←", ">→", "x×",
    };
    if (theme->unicode || point < 0x80)
        return point;
    char character[5];
    utf8_encode(point, character);
    for (int i = 0; i < COUNT_OF(stand_ins); i++)
        if (strstr(stand_ins[i], character))
            return (uint32_t)stand_ins[i][0];
    return 0;
}
