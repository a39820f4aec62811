/* What the schema's tables are written in. A row is {key, type, AT(member), default, help, what
 * else applies}, where IN names the struct. */
#pragma once

#include <limits.h>
#include <stddef.h>

#include "experiment/schema.h"

/* clang-format off */
#define AT(member) offsetof(struct IN, member), sizeof(((struct IN *)NULL)->member)
#define LIST_AT(member) offsetof(struct IN, member), sizeof(*((struct IN *)NULL)->member.items)
#define FIELDS(...) (const struct field[]){__VA_ARGS__, {NULL}}
#define REQUIRED NULL
#define OPEN "null"
#define RANGE(low, high) .min = (low), .max = (high)
#define POSITIVE(high) RANGE(0, high), .above_min = true
#define FRACTION RANGE(0, 1), .below_max = true
#define IMAGES .only_for = (&media[MEDIUM_IMAGES])
#define TEXT .only_for = (&media[MEDIUM_TEXT])
#define LARGEST_INTEGER 9007199254740991.0 /* that a JSON number holds exactly */
#define LARGEST_NUMBER 1e38                /* that the engine's floats hold */
#define MOST_EPOCHS 1000000
/* clang-format on */

/* schema_data.c */
extern const struct section data_section;

/* schema_model.c */
extern const struct section model_section, config_section, lora_section;

/* schema_recipe.c */
extern const struct section loss_section, optimizer_section, schedule_section, mix_section,
    mutual_section, compression_section;
