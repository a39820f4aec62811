/* What an examiner can be asked of a backend, and the answering of it, in whichever process. */
#pragma once

#include "proof/description.h"
#include "proof/specimen.h"

/* A verdict needs the op's specimen. To ask for that first keeps the CPU's time and faults apart.
 */
struct inquiry {
    enum { ASK_ENGINES, ASK_SPECIMEN, ASK_TIME, ASK_VERDICT, ASK_CONFORMANCE } kind;
    bool uses_tf32;
    struct op op;              /* for all but the last, */
    struct engine_name engine; /* for a time or a verdict */
    int group;                 /* of the suite, with */
    enum dtype dtype;
};

struct reply {
    struct error error; /* ERR_BACKEND is a fault of the backend's, and another is nobody's */
    bool is_lost;       /* the backend is of no more use */
    struct engine_list engines;
    double seconds;
};

/* It begins zeroed, but for the backend. It keeps the last op's specimen, for the next engine. */
struct answerer {
    struct backend *backend, *cpu;
    struct specimen specimen;
    struct description of_specimen;
};

void answerer_answer(struct answerer *answerer, const struct inquiry *inquiry, struct reply *reply);

/* It leaves the backend open. */
void answerer_close(struct answerer *answerer);
