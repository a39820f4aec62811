#include "proof/closeness.h"

#include <math.h>
#include <string.h>

/* So few results may all be sums that happen to cancel. Their terms are about 1. */
enum { FEW = 8 };

static enum status check_report(const struct step_report *got, const struct step_report *wanted,
                                double tolerance, struct error *err)
{
    const struct {
        const char *name;
        double got, wanted, tolerance;
    } figures[] = {
#define FIGURE(name, tolerance) {#name, (double)got->name, (double)wanted->name, tolerance}
        FIGURE(halted, 0),
        FIGURE(correct, 0),
        FIGURE(loss, tolerance),
        FIGURE(mutual_loss, tolerance),
        FIGURE(gradient_scale, tolerance),
        FIGURE(gradient_norm, tolerance),
        FIGURE(ema_distance, tolerance),
    };
    for (int i = 0; i < (wanted->halted ? 2 : COUNT_OF(figures));
         i++) /* the rest are then unsound */
        if (!(fabs(figures[i].got - figures[i].wanted) <=
              figures[i].tolerance * fabs(figures[i].wanted)))
            return error_set(err, ERR_BACKEND, "its %s is %.9g, not %.9g", figures[i].name,
                             figures[i].got, figures[i].wanted);
    return STATUS_OK;
}

static bool is_recurrence(const struct op *op)
{
    return op->kind >= OP_LSTM && op->kind <= OP_GRU_BACKWARD;
}

/* Two roundings of whatever is rounded most coarsely on the way to the output. A recurrence's h may
 * round either way before a product, which its f32 outputs then show. */
static double tolerance_of(const struct closeness *closeness)
{
    const struct op *op = closeness->op;
    struct op_product product;
    bool multiplies = is_recurrence(op) || (closeness->output == 0 && op_product(op, &product));
    enum dtype dtype = op->outputs[closeness->output].dtype;
    if (multiplies)
        dtype = op->inputs[0].dtype;
    if (dtype == DTYPE_BF16)
        return 0x1p-6;
    if (dtype == DTYPE_F16)
        return 0x1p-8;
    return multiplies && closeness->candidate->uses_tf32 ? 0x1p-6 : closeness->least_tolerance;
}

/* A sum's error follows its terms, not its result, so part of the tolerance follows the tensor's
 * usual size; or its largest, for a GPU's attention, whose terms are rounded to halves one by one.
 */
static double usual_size(const struct closeness *closeness, const void *wanted)
{
    const struct op *op = closeness->op;
    const struct tensor_desc *desc = &op->outputs[closeness->output];
    const size_t count = tensor_count(desc);
    double total = 0, largest = 0;
    for (size_t i = 0; i < count; i++) {
        double size = fabs(tensor_load(closeness->wanted_dtype, wanted, i));
        total += isnan(size) ? 0 : size;
        largest = size > largest ? size : largest;
    }
    if (closeness->candidate->is_gpu && dtype_is_half(desc->dtype) &&
        (op->kind == OP_ATTENTION || op->kind == OP_ATTENTION_BACKWARD))
        return largest;
    return fmax(total / (double)count, count < FEW ? 0.5 : 0);
}

static enum status check_floats(const struct closeness *closeness, const void *got,
                                const void *wanted, struct error *err)
{
    const struct tensor_desc *desc = &closeness->op->outputs[closeness->output];
    const double tolerance = tolerance_of(closeness), usual = usual_size(closeness, wanted);
    for (size_t i = 0, count = tensor_count(desc); i < count; i++) {
        double ours = tensor_load(desc->dtype, got, i),
               theirs = tensor_load(closeness->wanted_dtype, wanted, i);
        if (isnan(theirs) ? !isnan(ours)
                          : !(fabs(ours - theirs) <= tolerance * (fabs(theirs) + usual)))
            return error_set(err, ERR_BACKEND,
                             "it gives %.6g where it should give %.6g, in output %d", ours, theirs,
                             closeness->output);
    }
    return STATUS_OK;
}

enum status closeness_check(const struct closeness *closeness, const void *got, const void *wanted,
                            struct error *err)
{
    const struct tensor_desc *desc = &closeness->op->outputs[closeness->output];
    if (closeness_is_record(desc))
        return check_report(got, wanted, closeness->least_tolerance / 2, err);
    if (dtype_is_float(desc->dtype))
        return check_floats(closeness, got, wanted, err);
    return memcmp(got, wanted, tensor_bytes(desc)) == 0
               ? STATUS_OK
               : error_set(err, ERR_BACKEND, "it gives other integers in output %d",
                           closeness->output);
}
