/* The suite, in an examiner's process, so that a group which crashes does not end the rest. */
#include "cli/selftest/selftest.h"
#include "proof/examiner.h"
#include "proof/suite/suite.h"

static void try_group(struct selftest *selftest, struct examiner *examiner, struct inquiry inquiry,
                      const char *precision)
{
    struct reply reply;
    struct error err;
    if (examiner_ask(examiner, inquiry, &reply, &err) != STATUS_OK)
        reply.error = err;
    selftest_tell(selftest, path_format("%s, %s", suite_group(inquiry.group)->name, precision).text,
                  reply.error.status == STATUS_OK ? SELFTEST_PASSED : SELFTEST_FAILED,
                  reply.error.message);
}

void selftest_conformance(struct selftest *selftest)
{
    struct backend *facts = &selftest->facts;
    const struct {
        enum precision name;
        enum dtype dtype;
        bool is_had;
    } precisions[] = {{PRECISION_F32, DTYPE_F32, true},
                      {PRECISION_BF16, DTYPE_BF16, facts->has_bf16},
                      {PRECISION_F16, DTYPE_F16, facts->has_f16},
                      {PRECISION_TF32, DTYPE_F32, facts->has_tf32}};
    struct examiner examiner = {facts, .has_no_stand_in = true};
    selftest_say(selftest, "Every op, against plain loops and twice for equal bits:");
    for (int i = 0; i < COUNT_OF(precisions); i++) {
        const bool is_tf32 = precisions[i].name == PRECISION_TF32;
        for (int group = 0; precisions[i].is_had && suite_group(group); group++)
            if (is_tf32 ? suite_group(group)->multiplies
                        : precisions[i].dtype == DTYPE_F32 || suite_group(group)->has_halves)
                try_group(
                    selftest, &examiner,
                    (struct inquiry){ASK_CONFORMANCE, is_tf32, .group = group, precisions[i].dtype},
                    precision_names[precisions[i].name]);
    }
    examiner_dismiss(&examiner);
}
