/* Who is alive. A worker holds two locks in the study's folder, which the kernel takes back when it
 * dies: one of its own, and one that its trials' processes inherit. So no clock decides, and a
 * trial is never taken over while a process may still be training it. */
#pragma once

#include "study/study.h"

struct presence {
    int own, inherited; /* descriptors, or -1; the second stays open across exec() */
};

/* Call presence_leave() whatever the result. */
enum status presence_take(struct presence *presence, const struct study *study, int worker,
                          struct error *err);
void presence_leave(struct presence *presence, const struct study *study, int worker);

enum liveness {
    WORKER_ALIVE,
    WORKER_DYING, /* it has gone, and its trials are still saving */
    WORKER_DEAD,
};

/* `worker` may be UNSET, who is dead. */
enum liveness presence_of(const struct study *study, int worker);
