/* What a study is to try: an experiment, and what varies in it. It is what study.json says, and
 * does not change once the study has begun. */
#pragma once

#include "study/space.h"

enum { DESIGN_MOST_RUNGS = 3, DESIGN_MOST_SETTINGS = SPACE_MOST_KEYS + 2 };

/* A zeroed one is empty. */
struct study_design {
    struct text json; /* study.json: an experiment, which leaves its `study` nothing open */
    struct experiment *experiment; /* read from that */
    struct space space;
    int changes; /* of keys, that the experiment's own steering makes */
    int seeds;
    /* The percentages of a run at which pruning stops it, to be judged. */
    int rung_count, rungs[DESIGN_MOST_RUNGS];
};

struct design_request {
    const char *source;
    const struct experiment *loaded; /* from that, with these settings and any --data */
    const struct setting *settings, *varied;
    int setting_count, varied_count;
};

/* Call design_free() whatever the result. */
enum status design_compose(struct study_design *design, struct design_request request,
                           struct error *err);
enum status design_read(struct study_design *design, const char *path, struct error *err);
void design_free(struct study_design *design);

/* What makes study.json a trial's experiment, as `--set` takes it. Points into the values. */
struct design_settings {
    struct setting items[DESIGN_MOST_SETTINGS];
    int count;
    char seed[24];
};
void design_settings_of(const struct study_design *design, const char *const *values, int repeat,
                        struct design_settings *settings);

/* The seed of a setting's trial number `repeat`, from 0. */
int64_t design_seed_of(const struct study_design *design, const char *const *values, int repeat);

/* The experiment of a setting's last seed. An error names the setting. The caller frees *out. */
enum status design_try(const struct study_design *design, const char *const *values,
                       struct experiment **out, struct error *err);

/* Fails unless it is the same study as `begun`, but for its runtime, its jobs and its length. */
enum status design_check_same(const struct study_design *design, const struct study_design *begun,
                              struct error *err);
