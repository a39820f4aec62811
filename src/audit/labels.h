/* Which labels are probably wrong, judged by the other images alone. */
#pragma once

#include "audit/labelled.h"

struct opinion {
    float doubt;     /* the probability that the label is wrong; 0 if it is not judged */
    int alternative; /* the likeliest other class, or UNSET */
    float probability;
    bool is_agreed; /* the probe's first choice is the label */
};

/* Writes one for each row. An image is not judged if its class has only a few. */
enum status labels_judge(struct labelled set, struct opinion *opinions, struct error *err);
