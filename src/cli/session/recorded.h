/* A run as its folder records it, for the subcommands that go on with it or repeat it. */
#pragma once

#include "base/json.h"
#include "cli/cli.h"

struct recorded {
    struct experiment *experiment; /* with --data applied */
    struct json *summary;          /* NULL if the run has none that can be read */
    struct error no_summary;       /* then, why */
    struct runtime_spec runtime;   /* of its last session */
};

/* Call recorded_free() whatever the result. It sets `data.begun`, so the data opens with this run's
 * classes alone; a caller that wants the new ones too zeroes that. */
enum status recorded_read(const struct arguments *arguments, const char *folder,
                          struct recorded *recorded, struct error *err);
void recorded_free(struct recorded *recorded);

bool recorded_is_done(const struct recorded *recorded);

static inline bool setting_is_runtime(struct setting setting)
{
    return string_after(setting.key, "runtime.") != NULL;
}

/* Applies one setting under `runtime` to recorded->runtime. */
enum status recorded_set_runtime(struct recorded *recorded, struct setting setting,
                                 struct error *err);
