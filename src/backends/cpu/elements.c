/* The ops that take each element by itself, and stream. One that is a tap has nothing left to do.
 */
#include "backends/common/arguments.h"
#include "backends/cpu/links.h"

static void element(const struct cpu_backend *cpu, const struct call *call)
{
    if (!call->tapped)
        cpu_deliver(cpu, call, cpu->kernels->element->map(cpu_park_element(call)));
}

/* What is summed may have no rows to share out, as the weights have none. */
static void add(const struct cpu_backend *cpu, const struct call *call)
{
    if (!call->tapped)
        cpu->kernels->map->add(call_map_args(call));
}

static void dropout(const struct cpu_backend *cpu, const struct call *call)
{
    const struct step_scalars *scalars = call->in[1];
    cpu->kernels->map->dropout(call_map_args(call), call->op->params.dropout, scalars->step);
}

/* Dropout streams only where it takes whole rows, since each reader would draw the mask again. An
 * activation is deferred, since the backward pass keeps its input in any case. */
struct cpu_op cpu_element_op(const struct op *op)
{
    static const struct streaming by_kind[OP_KIND_COUNT] = {
        [OP_ADD] = {.can_tap = SLOT(0) | SLOT(1), .tap_spoils = true, .tap_maps = true},
        [OP_SCALE] = {.can_defer = true,
                      .can_be_tapped = true,
                      .takes_deferred = SLOT(0),
                      .can_tap = SLOT(0),
                      .tap_maps = true},
        [OP_DROPOUT] = {.can_defer = true,
                        .can_be_tapped = true,
                        .can_tap = SLOT(0),
                        .tap_spoils = true,
                        .tap_maps = true},
        [OP_ACTIVATION] = {.can_defer = true},
        [OP_ACTIVATION_BACKWARD] = {.can_tap = SLOT(0), .tap_spoils = true, .tap_maps = true},
    };
    const uint32_t span = op->params.dropout.span;
    if (op->kind == OP_DROPOUT && (span == 1 || span % (uint32_t)tensor_channels(op->inputs) != 0))
        return (struct cpu_op){dropout};
    return (struct cpu_op){op->kind == OP_ADD ? add : element, cpu_parked_workspace,
                           by_kind[op->kind]};
}
