/* How a name, a score or a run's state appears, wherever it does. */
#pragma once

#include "base/format.h"
#include "protocol/event.h"
#include "ui/theme.h"

/* A file's name that is too long keeps its end. */
struct path label_ellipsize(const char *name, int width);

/* In percent, and at most six columns; or a dash. */
struct formatted label_score(double share);

enum style label_state_style(enum run_state state);
