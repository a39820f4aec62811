#include "state/divergence.h"

#include <math.h>

static const double hopeless_ratio = 100, exploded_ratio = 1e5; /* to the loss of guessing */

static bool is_beyond(const struct loss_spec *spec, int classes, double loss, double ratio)
{
    double guessing = loss_is_binary(spec) ? classes * M_LN2 : log(classes);
    double widest_logits = 2 * (double)loss_cosine_scale(spec, classes);
    return !(loss <= ratio * guessing + widest_logits);
}

bool loss_is_hopeless(const struct experiment *experiment, double loss)
{
    return is_beyond(&experiment->loss, experiment->model.classes, loss, hopeless_ratio);
}

bool loss_has_exploded(const struct loss_spec *spec, int classes, double loss)
{
    return is_beyond(spec, classes, loss, exploded_ratio);
}

bool train_state_is_hopeless(const struct train_state *state, const struct experiment *experiment)
{
    const struct score *loss = scores_loss(&state->latest.scores);
    return (loss && loss_is_hopeless(experiment, loss->value)) ||
           (state->step > 0 &&
            loss_is_hopeless(experiment, state->epoch_sums.loss / state->epoch_sums.samples));
}
