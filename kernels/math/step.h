/* The small records that cross between the host and a backend in each step. They live in backend
 * memory, so a prepared step never has to be prepared again. */
#pragma once

#include <stdint.h>

/* Written by the host before a step: one of these for each model, */
struct step_scalars {
    uint64_t step; /* the update being made, from 1: the counter of its random draws */
    float lambda;  /* a mixed sample's own share of its target */
    float label_smoothing;
    float target_share; /* 1 / the batch's size, or with class weights 1 / the sum of its labels' */
    float ema_rate;     /* 1 - decay, which a float holds far better than the decay */
    int32_t ends_streams; /* it is an epoch's last, so no state is carried beyond it */
};

/* and one of these for each span of parameters that is updated alike. */
struct update_scalars {
    float lr;
    float momentum; /* beta1 for Adam */
    float weight_decay;
    float first_correction;  /* 1 / (1 - beta1^updates) */
    float second_correction; /* 1 / sqrt(1 - beta2^updates) */
    float rectifier;         /* RAdam's; 0 while the variance is not to be trusted */
};

enum { STEP_REPORT_SUMS = 3 };

/* Filled in by the step's ops, for each model. */
struct step_report {
    /* The first STEP_REPORT_SUMS add up across ranks. */
    float loss, mutual_loss; /* means over the batch: its own, and its KL from its peers */
    float correct;
    float gradient_norm;
    float gradient_scale; /* that clipping asks for */
    float ema_distance;   /* |ema - weights| / |weights| */
    /* Only the main model's counts. Something was not finite, in any model, and no op changes
     * state until the host clears it. */
    int32_t halted;
};
