/* An examiner is a child process that has opened a backend of its own, and answers questions about
 * it. An illegal address ends a GPU's context for good, and a faulty library may crash or hang;
 * then only the child is lost, and the next question starts another. */
#pragma once

#include <sys/types.h>

#include "proof/inquiry.h"

/* The child is this program, given this, a device's name and a number of threads. */
#define EXAMINER_WORD "--examiner"

/* It begins zeroed, but for the members before `process`. */
struct examiner {
    struct backend *backend; /* which the child opens anew; its `progress` may cancel a wait */
    const char *activity;    /* and is told these */
    int done, total;
    bool has_no_stand_in; /* the backend is only a copy of a closed one's facts */

    pid_t process;     /* 0 unless there is one */
    int socket, words; /* to it, and a file of what it has printed */
    /* A GPU may allow one process, or have no memory for a second. This one then answers itself. */
    struct answerer stand_in;
};

/* A child that crashes or hangs has answered with ERR_BACKEND. To fail is to have no reply. */
enum status examiner_ask(struct examiner *examiner, struct inquiry inquiry, struct reply *reply,
                         struct error *err);

/* Ends the child, which frees its memory on the GPU. More may be asked afterwards. */
void examiner_dismiss(struct examiner *examiner);

/* The child's whole life, once it has tried to open its backend, which is NULL if that was refused.
 */
void examiner_serve(struct backend *backend, const struct error *refusal);
