#include "proof/suite/suite.h"

#include "backends/ref/ref.h"
#include "proof/suite/judge.h"

static const struct {
    struct suite_group group;
    void (*run)(struct judge *judge, enum dtype dtype);
} groups[] = {
    {{"elements", true}, judge_elements},   {{"norms", true}, judge_norms},
    {{"pooling", true}, judge_pooling},     {{"products", true, true}, judge_products},
    {{"attention", true}, judge_attention}, {{"sequences", true, true}, judge_sequences},
    {{"losses and updates"}, judge_steps},
};

const struct suite_group *suite_group(int number)
{
    return number < COUNT_OF(groups) ? &groups[number].group : NULL;
}

static enum status run(struct judge *judge, int group, enum dtype dtype)
{
    if (setjmp(judge->failure) != 0)
        return judge->err->status;
    groups[group].run(judge, dtype);
    return STATUS_OK;
}

enum status suite_run(struct backend *candidate, int group, enum dtype dtype,
                      bool seen[OP_KIND_COUNT], struct error *err)
{
    struct judge judge = {
        .candidate = candidate, .random = random_stream(1, dtype, (uint32_t)group), seen, err};
    TRY(ref_open(&judge.reference, err));
    struct backend *reference = judge.reference; /* which a case may put aside */
    enum status status = run(&judge, group, dtype);
    backend_close(reference);
    return status;
}
