/* Going on with a run that has begun, or with a branch of one, as --set steers it. */
#pragma once

#include "cli/session/recorded.h"
#include "cli/session/session.h"

/* What --set asks of it, besides its runtime. */
struct steering {
    struct setting settings[MOST_SETTINGS];
    int count;
    bool lengthens;
};

/* Gives the runtime's settings to `recorded`, and the rest to the zeroed `steering`. */
enum status going_on_sort_settings(const struct arguments *arguments, struct recorded *recorded,
                                   struct steering *steering, struct error *err);

/* In the session's folder, which is open. Returns the exit status. */
int going_on_train(struct session *session, const struct recorded *recorded,
                   const struct steering *steering);
