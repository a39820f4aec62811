/* Quantities as people read them. Each result is a value, good until the end of the expression:
 * printf("%s", format_bytes(n).text). */
#pragma once

#include <stdint.h>

struct formatted {
    char text[32];
};

struct formatted format_count(int64_t count);     /* 1,234,567 */
struct formatted format_short(double count);      /* 1.23M */
struct formatted format_bytes(double bytes);      /* 1.2 MB */
struct formatted format_duration(double seconds); /* 0:41, 3:02:11, 2d 03:02 */
struct formatted format_interval(double seconds); /* 0.4 ms, 63 ms, 1.25 s */
struct formatted format_percent(double share);    /* 0.8%, 195% */
struct formatted format_loss(double loss);        /* 0.412, 3.2e+07 */
struct formatted format_time_of_day(double unix_time, const char *pattern); /* by strftime() */

struct counted {
    char text[128];
};

/* A count and its noun, which takes an s: "1 image", "1,200 images". */
struct counted format_plural(int64_t count, const char *noun);

/* For words that change in another way: (count, "class is", "classes are"). */
struct counted format_phrase(int64_t count, const char *of_one, const char *of_several);
