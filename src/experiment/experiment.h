/* Loading, changing and writing experiments. An experiment belongs to one thread at a time.
 *
 * Each file calls only those listed after it: compare.c, described.c, experiment.c, the files of
 * rules.h, migrate.c, and the files of schema.h. */
#pragma once

#include "base/json.h"
#include "base/path.h"
#include "base/strings.h"
#include "base/text.h"
#include "experiment/spec.h"

/* One `--set`, or one `set` command. */
struct setting {
    const char *key, *value;
};

/* From a file that a run stored. The caller frees *out. */
enum status experiment_load(const char *path, struct experiment **out, struct error *err);

/* `origin` is the file's name, and `folder` is where its relative paths start (NULL: here). */
enum status experiment_parse(const char *json, size_t length, const char *origin,
                             const char *folder, const struct setting *settings, int setting_count,
                             struct experiment **out, struct error *err);

/* The same, for what Stoker itself stored in a run, a checkpoint or an export. A key that it lacks
 * gets the value that the release which wrote it had built in, and not today's default. */
enum status experiment_parse_stored(const char *json, size_t length, const char *origin,
                                    const char *folder, const struct setting *settings,
                                    int setting_count, struct experiment **out, struct error *err);

/* `source` is a user's file, a run's, or the name of a shipped experiment. The settings are applied
 * to it before it is judged. */
enum status experiment_load_with(const char *source, const struct setting *settings,
                                 int setting_count, struct experiment **out, struct error *err);

/* What that has accepted, as it was written: a key that it leaves out is still left out, so later
 * settings act as they would on the source. Its paths are absolute. The caller deletes *out
 * whatever the result. */
enum status experiment_load_document(const char *source, const struct setting *settings,
                                     int setting_count, struct json **out, struct error *err);

/* One more setting of such a document, as schema_patch_typed() makes it. */
struct field;
enum status experiment_patch(struct json *document, struct setting setting,
                             const struct field **field, const struct json **stored,
                             struct error *err);

/* Only for what those above made, never for a copy. Accepts NULL. */
void experiment_free(struct experiment *experiment);

/* Changes one key, or on failure nothing. experiment_steer() takes only steerable keys. */
enum status experiment_set(struct experiment *experiment, struct setting setting,
                           struct error *err);
enum status experiment_steer(struct experiment *experiment, struct setting setting,
                             struct error *err);

/* Whether a live run may change this key. */
bool experiment_is_steerable(const char *key);

/* Adds a steering entry after all those at or before its step. The list is made anew, in `pool`, so
 * that copies of the experiment keep theirs. */
enum status experiment_add_steering(struct experiment *experiment, int64_t step,
                                    const char *command, struct pool *pool, struct error *err);

/* The folder that holds all of the data; empty for a named set in its usual place. */
struct path experiment_data_folder(const struct data_spec *data);

/* The data is now at `path`: the folder of a named set, `data.path`, the only split, or the splits'
 * parent. A generated set has no folder, so the data there takes its place. */
enum status experiment_move_data(struct experiment *experiment, const char *path,
                                 struct error *err);

/* aliases.c: replaces a learner's model.weights by the same address with a pin (base/address.h). */
enum status experiment_pin_weights(struct experiment *experiment, int learner, const char *pinned,
                                   struct error *err);

/* Appends the experiment as a file that reads back to the same values, less any secrets in its
 * addresses. */
void experiment_write(const struct experiment *experiment, bool pretty, struct text *text);

/* The caller deletes *out. */
enum status experiment_to_document(const struct experiment *experiment, struct json **out,
                                   struct error *err);

/* compare.c */

/* Names the first key in which `given` differs from what a run recorded of it, with both values, or
 * leaves `change` empty. The runtime, and what the run itself filled in or added, do not count. */
enum status experiment_find_change(const struct experiment *given,
                                   const struct experiment *recorded, struct text *change,
                                   struct error *err);

/* The same for a run's file as it `is`, and as it `was` after `step` updates. What cannot have
 * shaped those does not count: where files lie, saving, and the steering that was still to come. */
enum status experiment_find_edit(const struct experiment *is, const struct experiment *was,
                                 int64_t step, struct text *change, struct error *err);
