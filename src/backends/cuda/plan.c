#include "backends/cuda/plan.h"

#include <assert.h>

#include "base/format.h"
#include "base/strings.h"

/* cuDNN 9 marks these two as deprecated, but before 9.8 it has nothing in their place. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
static const cudnnBackendAttributeName_t graph_handle = CUDNN_ATTR_OPERATIONGRAPH_HANDLE,
                                         plan_handle = CUDNN_ATTR_EXECUTION_PLAN_HANDLE;
#pragma GCC diagnostic pop

enum { MOST_NOTES = 64, MOST_CANDIDATES = 256, MOST_KNOBS = 64 };

static const size_t usual_workspace_limit = 256 << 20;

static void destroy(descriptor *made)
{
    if (*made)
        cudnnBackendDestroyDescriptor(*made);
    *made = NULL;
}

/* The caller destroys *out whatever the result. */
static enum status describe(cudnnBackendDescriptorType_t type, const struct attribute *attributes,
                            descriptor *out, struct error *err)
{
    TRY(cudnn_check(cudnnBackendCreateDescriptor(type, out), err));
    for (const struct attribute *it = attributes; it->values; it++)
        TRY(cudnn_check(cudnnBackendSetAttribute(*out, it->name, it->type, it->count, it->values),
                        err));
    return cudnn_check(cudnnBackendFinalize(*out), err);
}

static int64_t unique_id(int number)
{
    return 1 + number;
}

enum status plan_add_tensor(struct plan *plan, int number, struct plan_tensor tensor,
                            struct error *err)
{
    const bool is_virtual = tensor.home == NEVER_STORED, is_by_value = tensor.home == ON_HOST;
    assert(number < PLAN_MOST_TENSORS && !plan->tensors[number]);
    plan->has_address[number] = !is_virtual;
    return describe(
        CUDNN_BACKEND_TENSOR_DESCRIPTOR,
        ATTRIBUTES({CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &tensor.type},
                   {CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, PLAN_RANK, tensor.dims},
                   {CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, PLAN_RANK, tensor.strides},
                   {CUDNN_ATTR_TENSOR_UNIQUE_ID, INTEGERS(1, unique_id(number))},
                   {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, INTEGERS(1, tensor.alignment)},
                   {CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, 1, &is_virtual},
                   {CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, 1, &is_by_value}),
        &plan->tensors[number], err);
}

enum status plan_add_settings(struct plan *plan, cudnnBackendDescriptorType_t type,
                              const struct attribute *attributes, descriptor *out,
                              struct error *err)
{
    assert(plan->operation_count < PLAN_MOST_OPERATIONS);
    TRY(describe(type, attributes, &plan->settings[plan->operation_count], err));
    *out = plan->settings[plan->operation_count];
    return STATUS_OK;
}

enum status plan_add_operation(struct plan *plan, cudnnBackendDescriptorType_t type,
                               const struct attribute *attributes, struct error *err)
{
    assert(plan->operation_count < PLAN_MOST_OPERATIONS);
    return describe(type, attributes, &plan->operations[plan->operation_count++], err);
}

#define NOTE(name) (1ULL << CUDNN_NUMERICAL_NOTE_##name)

static unsigned long long unwanted_notes(struct arithmetic arithmetic)
{
    unsigned long long notes = NOTE(NONDETERMINISTIC) | NOTE(REDUCED_PRECISION_REDUCTION);
    if (arithmetic.type == GPU_F32)
        notes |= NOTE(DOWN_CONVERT_INPUTS) | NOTE(FFT) | NOTE(WINOGRAD);
    return arithmetic_suits_tensor_cores(arithmetic) ? notes : notes | NOTE(TENSOR_CORE);
}

static bool read_attribute(descriptor from, cudnnBackendAttributeName_t name,
                           cudnnBackendAttributeType_t type, int64_t capacity, int64_t *count,
                           void *to)
{
    return cudnnBackendGetAttribute(from, name, type, capacity, count, to) == CUDNN_STATUS_SUCCESS;
}

/* Gives the engine's number, or -1 if its notes rule it out. */
static int64_t suitable_engine(descriptor configuration, const struct plan_search *search)
{
    descriptor engine = NULL;
    cudnnBackendNumericalNote_t numerics[MOST_NOTES];
    cudnnBackendBehaviorNote_t habits[MOST_NOTES];
    int64_t count = 0, number = -1, numeric_count = 0, habit_count = 0;
    bool suits = cudnnBackendCreateDescriptor(CUDNN_BACKEND_ENGINE_DESCRIPTOR, &engine) ==
                     CUDNN_STATUS_SUCCESS &&
                 read_attribute(configuration, CUDNN_ATTR_ENGINECFG_ENGINE,
                                CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &count, &engine) &&
                 read_attribute(engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, 1, &count,
                                &number) &&
                 read_attribute(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                                MOST_NOTES, &numeric_count, numerics) &&
                 read_attribute(engine, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE,
                                MOST_NOTES, &habit_count, habits);
    destroy(&engine);
    unsigned long long notes = 0;
    for (int64_t i = 0; suits && i < numeric_count; i++)
        notes |= 1ULL << numerics[i];
    suits = suits && !(notes & unwanted_notes(search->arithmetic)) &&
            (notes & NOTE(TENSOR_CORE) || !search->needs_tensor_cores ||
             !arithmetic_suits_tensor_cores(search->arithmetic));
    for (int64_t i = 0; suits && i < habit_count; i++)
        suits = search->may_compile || habits[i] != CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION;
    return suits ? number : -1;
}

/* cuDNN 9.23's engine 5 for a forward convolution varies from run to run on capability 8.6, though
 * its notes deny that. Two runs might happen to agree, so this is not left to the self-check. */
static bool is_known_unsteady(const struct plan *plan, int64_t number)
{
    return cudnnGetVersion() / 100 == 923 && plan->cuda->capability == 86 && number == 5;
}

/* As "cuDNN engine 23 k2=1 k13=0". cuDNN lists the knobs in no fixed order. */
static struct engine_name name_of(descriptor configuration, int64_t number, const char *variant)
{
    descriptor knobs[MOST_KNOBS] = {NULL};
    int64_t count = 0, values[MOST_KNOBS], room = 0;
    bool is_set[MOST_KNOBS] = {false};
    while (room < MOST_KNOBS && cudnnBackendCreateDescriptor(CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR,
                                                             &knobs[room]) == CUDNN_STATUS_SUCCESS)
        room++;
    read_attribute(configuration, CUDNN_ATTR_ENGINECFG_KNOB_CHOICES, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                   room, &count, knobs);
    for (int64_t i = 0, one; i < room; i++) {
        cudnnBackendKnobType_t type;
        if (i < count &&
            read_attribute(knobs[i], CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, CUDNN_TYPE_KNOB_TYPE, 1,
                           &one, &type) &&
            (int)type < MOST_KNOBS)
            is_set[type] = read_attribute(knobs[i], CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE,
                                          CUDNN_TYPE_INT64, 1, &one, &values[type]);
        destroy(&knobs[i]);
    }
    struct engine_name name;
    string_format(name.text, sizeof name.text, "cuDNN engine %d", (int)number);
    for (int type = 0; type < MOST_KNOBS; type++)
        if (is_set[type])
            string_append(name.text, sizeof name.text, " k%d=%d", type, (int)values[type]);
    string_append(name.text, sizeof name.text, "%s", variant ? variant : "");
    return name;
}

static void keep_refusal(struct plan *plan, const struct error *refusal)
{
    if (plan->refusal.status == STATUS_OK)
        plan->refusal = *refusal;
}

/* A configuration that the heuristics offer may still fail to become a plan. */
static enum status make_execution(struct plan *plan, descriptor configuration, size_t operand_bytes,
                                  struct error *err)
{
    int64_t count = 0, bytes = 0;
    TRY(describe(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
                 ATTRIBUTES({CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, PART(configuration)},
                            {plan_handle, CUDNN_TYPE_HANDLE, 1, &plan->cuda->cudnn}),
                 &plan->execution, err));
    TRY(cudnn_check(cudnnBackendGetAttribute(plan->execution,
                                             CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                                             CUDNN_TYPE_INT64, 1, &count, &bytes),
                    err));
    plan->workspace_bytes = (size_t)bytes;
    if (plan->workspace_bytes > MAX(usual_workspace_limit, 2 * operand_bytes))
        return error_set(err, ERR_BACKEND, "it wants a workspace of %s",
                         format_bytes((double)bytes).text);
    return STATUS_OK;
}

static bool offer(struct plan *plan, descriptor configuration, const struct plan_search *search,
                  struct choice *choice)
{
    int64_t number = suitable_engine(configuration, search);
    if (number < 0 || is_known_unsteady(plan, number))
        return false;
    struct engine_name name = name_of(configuration, number, search->variant);
    struct error refusal;
    if (!choice_considers(choice, &name))
        return false;
    if (make_execution(plan, configuration, search->operand_bytes, &refusal) != STATUS_OK) {
        error_prefix(&refusal, "%s", name.text);
        keep_refusal(plan, &refusal);
    } else if (choice_takes(choice, &name, search->is_last_resort)) {
        return true;
    }
    destroy(&plan->execution);
    return false;
}

/* No engine at all is not an error to cuDNN: it gives an empty list. */
static enum status list_candidates(descriptor graph, cudnnBackendHeurMode_t mode,
                                   descriptor *heuristics, descriptor candidates[MOST_CANDIDATES],
                                   int64_t *count, struct error *err)
{
    TRY(describe(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR,
                 ATTRIBUTES({CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, PART(graph)},
                            {CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, 1, &mode}),
                 heuristics, err));
    TRY(cudnn_check(cudnnBackendGetAttribute(*heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                             CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, count, NULL),
                    err));
    int64_t capacity = MIN(*count, MOST_CANDIDATES);
    for (int64_t i = 0; i < capacity; i++)
        TRY(cudnn_check(
            cudnnBackendCreateDescriptor(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, &candidates[i]), err));
    if (capacity > 0)
        TRY(cudnn_check(cudnnBackendGetAttribute(*heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                                 CUDNN_TYPE_BACKEND_DESCRIPTOR, capacity, count,
                                                 candidates),
                        err));
    *count = MIN(*count, capacity);
    return STATUS_OK;
}

static enum status finish_graph(struct plan *plan, struct error *err)
{
    if (plan->graph ||
        describe(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
                 ATTRIBUTES({CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                             plan->operation_count, plan->operations},
                            {graph_handle, CUDNN_TYPE_HANDLE, 1, &plan->cuda->cudnn}),
                 &plan->graph, err) == STATUS_OK)
        return STATUS_OK;
    destroy(&plan->graph);
    return err->status;
}

void plan_choose(struct plan *plan, struct plan_search search, struct choice *choice)
{
    descriptor heuristics = NULL, candidates[MOST_CANDIDATES] = {NULL};
    int64_t count = 0;
    int enough = choice_count(choice) + search.most;
    struct error refusal;
    if (finish_graph(plan, &refusal) != STATUS_OK ||
        list_candidates(plan->graph, search.mode, &heuristics, candidates, &count, &refusal) !=
            STATUS_OK) {
        keep_refusal(plan, &refusal);
        count = 0;
    }
    for (int i = 0; i < MOST_CANDIDATES; i++) {
        if (i < count && !plan->execution && choice_count(choice) < enough &&
            offer(plan, candidates[i], &search, choice))
            plan->configuration = candidates[i];
        else
            destroy(&candidates[i]);
    }
    destroy(&heuristics);
}

enum status plan_run(const struct plan *plan, void *const *addresses, void *workspace,
                     struct error *err)
{
    void *given[PLAN_MOST_TENSORS];
    int64_t ids[PLAN_MOST_TENSORS], count = 0;
    for (int number = 0; number < PLAN_MOST_TENSORS; number++) {
        if (plan->has_address[number]) {
            given[count] = addresses[number];
            ids[count++] = unique_id(number);
        }
    }
    descriptor pack = NULL;
    enum status status = describe(
        CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
        ATTRIBUTES({CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, count, given},
                   {CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, count, ids},
                   {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1, &workspace}),
        &pack, err);
    if (status == STATUS_OK)
        status = cudnn_check(cudnnBackendExecute(plan->cuda->cudnn, plan->execution, pack), err);
    destroy(&pack);
    return status;
}

void plan_release(struct plan *plan)
{
    destroy(&plan->execution);
    destroy(&plan->configuration);
    destroy(&plan->graph);
    for (int i = 0; i < PLAN_MOST_OPERATIONS; i++) {
        destroy(&plan->operations[i]);
        destroy(&plan->settings[i]);
    }
    for (int i = 0; i < PLAN_MOST_TENSORS; i++)
        destroy(&plan->tensors[i]);
    plan->operation_count = 0;
}
