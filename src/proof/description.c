#include "proof/description.h"

#include <assert.h>

#include "base/strings.h"

#define ADD(...) string_append(description->text, sizeof description->text, __VA_ARGS__)

static const char *const loss_names[] = {
    [RULE_SOFTMAX] = "softmax",     [RULE_BCE] = "bce", [RULE_ASL] = "asl",
    [RULE_AM_BINARY] = "am_binary", [RULE_KL] = "kl",   [RULE_BERNOULLI_KL] = "bernoulli_kl",
};
static_assert(COUNT_OF(loss_names) == RULE_COUNT, "each loss has a name");

static const char *const update_names[] = {
    [UPDATE_SGD] = "sgd",
    [UPDATE_ADAM] = "adam",
    [UPDATE_AMSGRAD] = "amsgrad",
    [UPDATE_RADAM] = "radam",
    [UPDATE_RMSPROP] = "rmsprop",
    [UPDATE_DIRECTION] = "muon_direction",
    [UPDATE_DESCEND] = "muon_descend",
};
static_assert(COUNT_OF(update_names) == UPDATE_RULE_COUNT, "each update has a name");

static void add_parameters(struct description *description, const struct op *op)
{
    const union op_params *params = &op->params;
    const enum op_kind kind = op->kind;
    if ((kind >= OP_CONV && kind <= OP_CONV_BACKWARD_WEIGHTS) ||
        (kind >= OP_MAX_POOL && kind <= OP_AVERAGE_POOL_BACKWARD))
        ADD(" %dx%d stride %d padding %d", params->window.height, params->window.width,
            params->window.stride, params->window.padding);
    else if (kind == OP_ACTIVATION || kind == OP_ACTIVATION_BACKWARD)
        ADD(" %s", activation_names[params->activation]);
    else if (kind == OP_BATCH_NORM || kind == OP_BATCH_NORM_BACKWARD)
        ADD(" activation %s", activation_names[params->norm.activation]);
    else if (kind == OP_GROUP_NORM || kind == OP_GROUP_NORM_BACKWARD)
        ADD(" groups %d", params->norm.groups);
    else if (kind == OP_ATTENTION || kind == OP_ATTENTION_BACKWARD)
        ADD(" heads %d%s", params->attention.heads, params->attention.is_causal ? " causal" : "");
    else if (kind == OP_RESIZE || kind == OP_RESIZE_BACKWARD)
        ADD("%s", params->resize.antialias ? " antialiased" : "");
    else if (kind == OP_LOSS)
        ADD(" %s%s", loss_names[params->loss.rule], params->loss.arc ? " arc" : "");
    else if (kind == OP_UPDATE)
        ADD(" %s", update_names[params->update.rule]);
}

static void add_operands(struct description *description, const char *word,
                         const struct tensor_desc *operands, int count)
{
    while (count > 0 && !op_has(&operands[count - 1]))
        count--;
    for (int i = 0; i < count; i++) {
        ADD("%s %s", i == 0 ? word : ",", dtype_name(operands[i].dtype));
        if (op_has(&operands[i]))
            ADD(" %s", shape_format(&operands[i].shape).text);
    }
}

struct description description_of(const struct backend *backend, const struct op *op)
{
    struct description made = {""}, *description = &made;
    ADD("%s", op_type(op->kind)->name);
    add_parameters(description, op);
    add_operands(description, " of", op->inputs, OP_MAX_INPUTS);
    add_operands(description, " to", op->outputs, OP_MAX_OUTPUTS);
    if (backend->uses_tf32 && op_flops(op) > 0)
        ADD(" in tf32");
    return made;
}
