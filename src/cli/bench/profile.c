#include "cli/bench/profile.h"

#include <math.h>
#include <stdlib.h>

#include "base/strings.h"

static const double LEAST_SHOWN = 0.002; /* of the time */

/* A product is named by its forward pass's input, and any other op by its first operand. */
static struct profile_row name_row(const struct op *op)
{
    struct profile_row row = {0};
    struct op_product product;
    string_format(row.op, sizeof row.op, "%s", op_type(op->kind)->name);
    if (!op_product(op, &product)) {
        const struct tensor_desc *first = op_has(op->inputs) ? op->inputs : op->outputs;
        string_format(row.shape, sizeof row.shape, "%s", shape_format(&first->shape).text);
        return row;
    }
    row.is_bf16_product = product.x.dtype == DTYPE_BF16 && product.groups == 1;
    if (product.is_merged)
        string_format(row.op, sizeof row.op, "%s_backward", product.is_conv ? "conv" : "linear");
    char filter[48] = "";
    if (product.is_conv)
        string_format(filter, sizeof filter, ", %dx%d/%d%s", op->params.window.height,
                      op->params.window.width, op->params.window.stride,
                      product.groups > 1 ? " in groups" : "");
    string_format(row.shape, sizeof row.shape, "%s to %d%s", shape_format(&product.x.shape).text,
                  tensor_channels(&product.y), filter);
    return row;
}

static double operand_bytes(const struct op *op)
{
    size_t bytes = 0;
    for (int i = 0; i < OP_MAX_INPUTS; i++)
        bytes += tensor_bytes(&op->inputs[i]);
    for (int i = 0; i < OP_MAX_OUTPUTS; i++)
        bytes += tensor_bytes(&op->outputs[i]);
    return (double)bytes;
}

static void add_call(struct profile *profile, const struct call *call, double seconds)
{
    struct profile_row named = name_row(call->op), *row = profile->rows;
    while (row < profile->rows + profile->count &&
           !(string_equal(row->op, named.op) && string_equal(row->shape, named.shape)))
        row++;
    if (row == profile->rows + profile->count)
        profile->rows[profile->count++] = named;
    row->count++;
    row->seconds += seconds;
    row->flops += op_flops(call->op);
    row->bytes += call->defers || call->tapped ? (double)NAN : operand_bytes(call->op);
    profile->seconds += seconds;
}

static int slowest_first(const void *a, const void *b)
{
    const struct profile_row *first = a, *second = b;
    return (first->seconds < second->seconds) - (first->seconds > second->seconds);
}

enum status profile_take(struct profile *profile, struct backend *backend,
                         const struct program *program, struct error *err)
{
    size_t count = program_graph(program)->node_count;
    *profile = (struct profile){calloc(count, sizeof *profile->rows)};
    if (!profile->rows)
        return error_memory(err);
    for (size_t i = 0; i < count; i++)
        add_call(profile, &program_calls(program)[i],
                 program_seconds(program)[i] / (double)program_passes(program));
    qsort(profile->rows, profile->count, sizeof *profile->rows, slowest_first);
    return backend->api->measure_limits(backend, &profile->limits, err);
}

void profile_free(struct profile *profile)
{
    free(profile->rows);
    *profile = (struct profile){0};
}

static void write_rate(struct text *text, double amount, double seconds, double limit)
{
    if (amount > 0 && seconds > 0)
        text_printf(text, " %7.1f %4.0f%%", amount / seconds / 1e9, 100 * amount / seconds / limit);
    else
        text_printf(text, " %7s %5s", "-", "-");
}

void profile_write_table(const struct profile *profile, struct text *text)
{
    const struct profile_row *row = profile->rows, *end = row + profile->count;
    const struct backend_limits limits = profile->limits;
    text_printf(text, "  peak         %.0f GFLOP/s in f32, ", limits.flops / 1e9);
    if (limits.bf16_flops > 0)
        text_printf(text, "%.0f for dense products in bf16, ", limits.bf16_flops / 1e9);
    text_printf(text, "and %.1f GB/s from memory\n\n", limits.bytes / 1e9);
    text_printf(text, "%-21s %-43s %3s %8s %6s %7s %5s %7s %5s\n", "op", "shape", "ops", "ms",
                "share", "GFLOP/s", "peak", "GB/s", "peak");
    for (; row < end && row->seconds >= LEAST_SHOWN * profile->seconds; row++) {
        text_printf(text, "%-21s %-43s %3d %8.2f %5.1f%%", row->op, row->shape, row->count,
                    1e3 * row->seconds, 100 * row->seconds / profile->seconds);
        write_rate(text, row->flops, row->seconds,
                   row->is_bf16_product && limits.bf16_flops > 0 ? limits.bf16_flops
                                                                 : limits.flops);
        write_rate(text, row->bytes, row->seconds, limits.bytes);
        text_add(text, "\n");
    }
    struct profile_row rest = {0};
    for (; row < end; row++) {
        rest.count += row->count;
        rest.seconds += row->seconds;
    }
    if (rest.count > 0)
        text_printf(text, "%-65s %3d %8.2f %5.1f%%\n", "the rest", rest.count, 1e3 * rest.seconds,
                    100 * rest.seconds / profile->seconds);
}

void profile_write_json(const struct profile *profile, struct json_writer *writer)
{
    json_put_number(writer, "peak_flops_per_second", profile->limits.flops);
    if (profile->limits.bf16_flops > 0)
        json_put_number(writer, "peak_bf16_flops_per_second", profile->limits.bf16_flops);
    json_put_number(writer, "peak_bytes_per_second", profile->limits.bytes);
    json_begin_array(writer, "profile");
    for (const struct profile_row *row = profile->rows; row < profile->rows + profile->count;
         row++) {
        json_begin_object(writer, NULL);
        json_put_string(writer, "op", row->op);
        json_put_string(writer, "shape", row->shape);
        json_put_integer(writer, "count", row->count);
        json_put_number(writer, "seconds", row->seconds);
        json_put_number(writer, "flops", row->flops);
        json_put_number(writer, "bytes", row->bytes);
        json_end_object(writer);
    }
    json_end_array(writer);
}
