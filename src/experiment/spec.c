#include "experiment/spec.h"

#include <string.h>

#include "experiment/schema_rows.h"

struct learner_key experiment_learner_key(int index)
{
    struct learner_key key = {""};
    if (index > 0)
        string_format(key.text, sizeof key.text, "aux_models.%d.", index - 1);
    return key;
}

struct model_config model_spec_config(const struct model_spec *spec)
{
    struct model_config config = architectures[spec->arch].config;
    for (const struct field *field = config_section.fields; spec->config.enabled && field->key;
         field++) {
        const char *given = (const char *)&spec->config + field->offset;
        if (!schema_is_open(field, given))
            memcpy((char *)&config + field->offset, given,
                   field->most_items ? sizeof(struct any_list) : field->bytes);
    }
    return config;
}
