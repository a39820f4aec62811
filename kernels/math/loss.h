/* Losses of one row of logits, with their gradients. A cosine head's logits are its cosines times
 * its scale. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

#include "kernels/math/activation.h"
#include "kernels/math/step.h"

enum loss_rule {
    RULE_SOFTMAX, /* with a margin, AM-Softmax */
    RULE_BCE,     /* this and the next two take each class apart */
    RULE_ASL,     /* the asymmetric loss */
    RULE_AM_BINARY,
    RULE_KL,           /* from a peer's logits, as one distribution */
    RULE_BERNOULLI_KL, /* or class by class */
    RULE_COUNT
};

struct loss_params {
    enum loss_rule rule;
    int first_row;   /* of these logits within the batch; the first rows start the report afresh */
    float row_share; /* what one row counts for */
    float scale, margin;      /* of a cosine head */
    bool arc;                 /* the margin is added to the angle, and not taken from the cosine */
    float confidence_penalty; /* softmax's */
    float shift, gamma_pos, gamma_neg; /* ASL's */
    float balance;                     /* AM binary's: the weight of positives against negatives */
};

/* `labels` or `hot`, and `partners`, cover the whole batch; the rest only these rows. */
struct loss_args {
    struct loss_params params;
    int rows, classes;
    const float *logits;
    const struct step_scalars *scalars;
    const int32_t *labels;       /* one a row, or NULL and */
    const uint8_t *hot;          /* a 0 or 1 for each class */
    const int32_t *partners;     /* NULL if nothing is mixed */
    const float *class_weights;  /* or NULL */
    const float *peer, *earlier; /* for a KL: the peer's logits, and the gradient to add to */
    float *gradient;
};

struct loss_row {
    const struct loss_args *args;
    const float *logits;
    float *gradient;
    int own, partner; /* rows of the batch */
    float lambda;
};

/* The first of the largest. */
MATH_INLINE int loss_argmax(const float *logits, int classes)
{
    int best = 0;
    for (int c = 1; c < classes; c++)
        if (logits[c] > logits[best])
            best = c;
    return best;
}

MATH_INLINE float loss_has_label(const struct loss_args *args, int row, int c)
{
    return args->hot ? (float)args->hot[(size_t)row * (size_t)args->classes + (size_t)c]
                     : (float)(args->labels[row] == c);
}

MATH_INLINE float loss_target(const struct loss_row *row, int c)
{
    return row->lambda * loss_has_label(row->args, row->own, c) +
           (1.0f - row->lambda) * loss_has_label(row->args, row->partner, c);
}

/* Of the two rows that were mixed, the one with the larger share. */
MATH_INLINE int loss_heavier(const struct loss_row *row)
{
    return row->lambda >= 0.5f ? row->own : row->partner;
}

/* Turns logits into their distance from the largest, and returns the log of their powers' sum. */
MATH_INLINE float loss_centre(float *logits, int classes)
{
    float largest = logits[loss_argmax(logits, classes)], total = 0.0f;
    for (int c = 0; c < classes; c++) {
        logits[c] -= largest;
        total += expf(logits[c]);
    }
    return logf(total);
}

/* The target's logit under the margin, and its slope. */
MATH_INLINE float loss_with_margin(const struct loss_params *params, float logit, float *slope)
{
    const float cap = 1.0f - 1e-7f, margin = params->margin;
    *slope = 1.0f;
    if (!params->arc)
        return logit - params->scale * margin;
    float cosine = logit / params->scale;
    if (fabsf(cosine) > cap) {
        cosine = copysignf(cap, cosine);
        *slope = 0.0f;
    }
    if (cosine <= -cosf(margin))
        return params->scale * (cosine - margin * sinf(margin));
    float sine = sqrtf((1.0f - cosine) * (1.0f + cosine));
    *slope *= cosf(margin) + cosine / sine * sinf(margin);
    return params->scale * (cosine * cosf(margin) - sine * sinf(margin));
}

MATH_INLINE float loss_softmax_weight(const struct loss_row *row, int c)
{
    const struct loss_args *args = row->args;
    float smoothing = args->scalars->label_smoothing;
    float target = (1.0f - smoothing) * loss_target(row, c) + smoothing / (float)args->classes;
    return args->scalars->target_share * target *
           (args->class_weights ? args->class_weights[c] : 1.0f);
}

/* The gradient's memory holds the logarithms on the way. */
MATH_INLINE float loss_softmax(const struct loss_row *row)
{
    const struct loss_args *args = row->args;
    int classes = args->classes, heavier = args->labels[loss_heavier(row)];
    float *logs = row->gradient, slope;
    for (int c = 0; c < classes; c++)
        logs[c] = row->logits[c];
    logs[heavier] = loss_with_margin(&args->params, logs[heavier], &slope);
    float log_total = loss_centre(logs, classes), loss = 0.0f, entropy = 0.0f;
    double weight = 0; /* smoothing's many equal terms would all round one way in a float */
    for (int c = 0; c < classes; c++) {
        logs[c] -= log_total;
        weight += (double)loss_softmax_weight(row, c);
        loss -= loss_softmax_weight(row, c) * logs[c];
        entropy -= expf(logs[c]) * logs[c];
    }
    float penalty = args->params.confidence_penalty * args->params.row_share;
    for (int c = 0; c < classes; c++)
        row->gradient[c] = expf(logs[c]) * ((float)weight + penalty * (logs[c] + entropy)) -
                           loss_softmax_weight(row, c);
    row->gradient[heavier] *= slope;
    return loss - penalty * entropy;
}

/* ln sigmoid(x) */
MATH_INLINE float loss_log_sigmoid(float x)
{
    return (x > 0.0f ? 0.0f : x) - log1pf(expf(-fabsf(x)));
}

/* Each of these is the loss of one class, with its slope. */

MATH_INLINE float loss_bce(float z, float t, float *slope)
{
    *slope = activation_sigmoid(z) - t;
    return -t * loss_log_sigmoid(z) - (1.0f - t) * loss_log_sigmoid(-z);
}

/* -(a ln p + b ln q), with the logarithms' arguments floored, from p and q and their slopes. */
MATH_INLINE float loss_floored_logs(float a, float p, float dp, float b, float q, float dq,
                                    float *slope)
{
    const float least = 1e-8f;
    *slope = -(p < least ? 0.0f : a * dp / p) - (q < least ? 0.0f : b * dq / q);
    return -a * logf(p < least ? least : p) - b * logf(q < least ? least : q);
}

MATH_INLINE float loss_asl(const struct loss_params *params, float z, float t, float *slope)
{
    float p = activation_sigmoid(z), not_p = activation_sigmoid(-z), dp = p * not_p;
    bool capped = not_p + params->shift > 1.0f;
    float q = capped ? 1.0f : not_p + params->shift, dq = capped ? 0.0f : -dp;
    float logs = loss_floored_logs(t, p, dp, 1.0f - t, q, dq, slope);
    float miss = not_p * t + (1.0f - q) * (1.0f - t);
    float power = params->gamma_pos * t + params->gamma_neg * (1.0f - t), focus = powf(miss, power);
    *slope *= focus;
    if (miss > 1e-30f)
        *slope -= logs * power * focus / miss * (dp * t + dq * (1.0f - t));
    return logs * focus;
}

MATH_INLINE float loss_am_binary(const struct loss_params *params, float z, float t, float *slope)
{
    float margin = params->scale * params->margin, k = params->balance;
    float p = activation_sigmoid(z - margin), q = activation_sigmoid(-z - margin);
    return loss_floored_logs(k * t / params->scale, p, p * activation_sigmoid(margin - z),
                             (1.0f - k) * (1.0f - t) / params->scale, q,
                             -q * activation_sigmoid(z + margin), slope);
}

/* Adds one class's loss. Given a peer's logits, it is the Bernoulli KL from those. */
MATH_INLINE void loss_add_class(const struct loss_row *row, const float *peer, int c, float *loss,
                                float *slope)
{
    const struct loss_params *params = &row->args->params;
    float z = row->logits[c];
    if (peer) {
        float t = activation_sigmoid(peer[c]);
        *loss -= loss_bce(peer[c], t, slope);
        *loss += loss_bce(z, t, slope);
    } else if (params->rule == RULE_BCE) {
        *loss += loss_bce(z, loss_target(row, c), slope);
    } else if (params->rule == RULE_ASL) {
        *loss += loss_asl(params, z, loss_target(row, c), slope);
    } else {
        *loss += loss_am_binary(params, z, loss_target(row, c), slope);
    }
}

MATH_INLINE float loss_by_class(const struct loss_row *row, const float *peer)
{
    float loss = 0.0f, share = row->args->params.row_share;
    for (int c = 0; c < row->args->classes; c++) {
        float slope;
        loss_add_class(row, peer, c, &loss, &slope);
        row->gradient[c] = share * slope;
    }
    return share * loss;
}

MATH_INLINE float loss_kl(const struct loss_row *row, const float *peer)
{
    int classes = row->args->classes;
    float *logs = row->gradient, largest = peer[loss_argmax(peer, classes)];
    float peer_total = 0.0f, loss = 0.0f, share = row->args->params.row_share;
    for (int c = 0; c < classes; c++) {
        logs[c] = row->logits[c];
        peer_total += expf(peer[c] - largest);
    }
    float log_total = loss_centre(logs, classes), peer_log_total = logf(peer_total);
    for (int c = 0; c < classes; c++) {
        float ours = logs[c] - log_total, theirs = peer[c] - largest - peer_log_total;
        loss += expf(theirs) * (theirs - ours);
        row->gradient[c] = share * (expf(ours) - expf(theirs));
    }
    return share * loss;
}

struct loss_result {
    float loss;    /* the row's share of the batch's */
    float correct; /* 1 if its largest logit is a label's; under mixing, the heavier sample's */
};

MATH_INLINE struct loss_row loss_row_of(const struct loss_args *args, int index)
{
    size_t first = (size_t)index * (size_t)args->classes;
    int own = args->params.first_row + index;
    struct loss_row row = {args,
                           args->logits + first,
                           args->gradient + first,
                           own,
                           args->partners ? args->partners[own] : own,
                           args->partners ? args->scalars->lambda : 1.0f};
    return row;
}

MATH_INLINE struct loss_result loss_of_row(const struct loss_args *args, int index)
{
    size_t first = (size_t)index * (size_t)args->classes;
    struct loss_row row = loss_row_of(args, index);
    struct loss_result result = {0.0f, 0.0f};
    if (!args->peer) {
        result.loss =
            args->params.rule == RULE_SOFTMAX ? loss_softmax(&row) : loss_by_class(&row, NULL);
        result.correct =
            loss_has_label(args, loss_heavier(&row), loss_argmax(row.logits, args->classes));
        return result;
    }
    result.loss = args->params.rule == RULE_KL ? loss_kl(&row, args->peer + first)
                                               : loss_by_class(&row, args->peer + first);
    for (int c = 0; c < args->classes; c++)
        row.gradient[c] += args->earlier[first + (size_t)c];
    return result;
}

/* Takes the sums of the rows' results. */
MATH_INLINE void loss_report(const struct loss_args *args, double loss, double correct,
                             struct step_report *report)
{
    if (args->peer) {
        report->mutual_loss += (float)loss;
        return;
    }
    if (args->params.first_row == 0) {
        report->loss = report->mutual_loss = 0.0f;
        report->correct = 0.0f;
    }
    report->loss += (float)loss;
    report->correct += (float)correct;
}
