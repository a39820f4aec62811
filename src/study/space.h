/* The keys that a study varies, and the values that each may take. A value is always JSON, which
 * `--set` takes as it is. */
#pragma once

#include "base/json_writer.h"
#include "base/path.h"
#include "experiment/experiment.h"
#include "state/tpe.h"

enum { SPACE_MOST_KEYS = TPE_MOST_AXES };

struct dimension {
    const char *key;
    const char **choices; /* or NULL, for a range */
    int choice_count;
    double low, high;
    bool is_log, is_integer; /* of a range */
    bool is_ordered;         /* all its values are numbers */
    bool is_light;           /* it has no bearing on the data, the model or the memory */
};

/* A zeroed one is empty. */
struct space {
    struct dimension dimensions[SPACE_MOST_KEYS];
    int count;
    struct pool pool;
};

/* Each reads values by their keys' types, and sets them in `document`, a scratch copy of the
 * experiment, so that a key may depend on a `type` before it. A key takes the place of any with its
 * name. The first is from "A,B,C", "LOW..HIGH" or "log:LOW..HIGH". The second is from study.vary,
 * whose paths start at `folder`: an object of such words or of lists, or a list of "KEY=WORDS". */
enum status space_add(struct space *space, struct json *document, struct setting words,
                      struct error *err);
enum status space_read(struct space *space, struct json *document, const struct json *vary,
                       const char *folder, struct error *err);
void space_free(struct space *space);

/* As study.vary. */
void space_write(const struct space *space, struct json_writer *writer);

/* An object of its keys, with a value for each. */
void space_write_setting(const struct space *space, const char *name, const char *const *values,
                         struct json_writer *writer);

/* Of the settings that it has; infinite if a range is of real numbers. */
double space_size(const struct space *space);
int space_find(const struct space *space, const char *key); /* or UNSET */

/* Between a value and its place on an axis of state/tpe.h. A value that a list lacks, or that is
 * no number where one is needed, has a place of NaN. */
struct path dimension_value(const struct dimension *dimension, double place);
double dimension_place(const struct dimension *dimension, const char *value);

/* As a value. */
struct path space_number(double number);

/* For people: without quotes, and not yet safe to print. */
struct path space_value_words(const char *value);

/* "optimizer.lr=0.01 mix.prob=0.5", likewise. */
struct path space_setting_words(const struct space *space, const char *const *values);

/* Whether two settings differ in no key that could give them other samples. */
bool space_shares_data(const struct space *space, const char *const *first,
                       const char *const *second);
