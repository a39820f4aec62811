/* How a name, a score or a state appears, wherever it does. */
#pragma once

#include "base/format.h"
#include "protocol/event.h"
#include "study/study.h"
#include "ui/paint.h"

/* A file's name that is too long keeps its end. */
struct path label_ellipsize(const char *name, int width);

/* Other words keep their start. */
struct path label_shorten(const char *words, int width);

/* In percent, and at most six columns; or a dash. The second is in the metric's own format. */
struct formatted label_share(double share);
struct formatted label_score(int metric, double value);

enum style label_state_style(enum run_state state);
enum style label_trial_style(enum study_state state);

/* In capitals, at the end of a header. Returns the column at which it begins. */
int label_draw_state(struct area header, enum run_state state, const char *word);
