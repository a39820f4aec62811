/* A graph made ready to run on one backend: its ops prepared and its scratch memory planned.
 * Only the backend's thread may use it. */
#pragma once

#include "graph/graph.h"

struct program;

/* Takes the graph's contents and leaves it empty, whatever the result. Allocates no backend
 * memory that lasts, so it also serves to learn what a graph would need. A backend's referee sees
 * its ops first. */
enum status program_new(struct backend *backend, struct graph *graph, struct program **out,
                        struct error *err);

size_t program_scratch_bytes(const struct program *program);

/* In any scratch beyond that, it packs as many of the graph's constants as fit, as it starts and
 * not in every pass. The results are the same. This is how much more is worth giving it. */
size_t program_packed_bytes(const struct program *program);

const struct graph *program_graph(const struct program *program);
const struct call *program_calls(const struct program *program); /* one a node */

/* For each of its nodes, the time that it has taken so far, over how many passes. On a GPU they
 * stay zero. */
const double *program_seconds(const struct program *program);
int64_t program_passes(const struct program *program);
void program_forget_time(struct program *program);

/* Fixes every address, and opens the program as a routine, which may run it once. `scratch` and all
 * the graph's homes must be allocated by now, and last until it stops. Scratch holds nothing
 * between passes, so programs may share it; but while one with constants is started, no other may
 * start or run on its scratch. */
enum status program_start(struct program *program, const struct buffer *scratch,
                          struct routine_ports ports, struct error *err);

/* See struct routine_api. */
enum status program_submit(struct program *program, const void *const *inputs, struct error *err);
enum status program_collect(struct program *program, void *output, struct error *err);

/* Drops the passes that are under way. It need not have started, and may start again. */
void program_stop(struct program *program);
void program_free(struct program *program);
