#include "experiment/spec.h"

#include "base/strings.h"

struct learner_key experiment_learner_key(int index)
{
    struct learner_key key = {""};
    if (index > 0)
        string_format(key.text, sizeof key.text, "aux_models.%d.", index - 1);
    return key;
}
