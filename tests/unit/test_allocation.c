/* The linker sends Stoker's own allocations here; those inside shared libraries are not counted. */
#include "tests/support/support.h"

static _Thread_local int allocations;

/* NOLINTBEGIN(*-reserved-*): these are the linker's names */
#define COUNTED(result, name, parameters, arguments) \
    result __real_##name parameters; \
    result __wrap_##name parameters; \
    result __wrap_##name parameters \
    { \
        allocations++; \
        return __real_##name arguments; \
    }

COUNTED(void *, malloc, (size_t bytes), (bytes))
COUNTED(void *, calloc, (size_t count, size_t bytes), (count, bytes))
COUNTED(void *, reallocarray, (void *old, size_t count, size_t bytes), (old, count, bytes))
COUNTED(int, posix_memalign, (void **out, size_t alignment, size_t bytes), (out, alignment, bytes))
/* NOLINTEND(*-reserved-*) */

/* Returns how many views a probe's backbones ran on meanwhile. */
static int64_t step_without_allocating(const char *json)
{
    struct experiment *experiment = must_parse(json);
    struct workload workload;
    struct step_result result;
    struct error err;
    assert_ok(workload_open(&workload, experiment, NULL, &err));
    assert_ok(workload_initialise(&workload, NULL, &err));
    assert_ok(trainer_step(workload.trainer, (struct step_options){experiment}, &result, &err));
    assert_true(allocations > 0);

    const struct probe *probe = workload.trainer->probe;
    int64_t before = probe ? probe->computed : 0;
    allocations = 0;
    for (int step = 0; step < 8; step++)
        assert_ok(trainer_step(workload.trainer, (struct step_options){experiment}, &result, &err));
    assert_int_equal(allocations, 0);
    int64_t computed = probe ? probe->computed - before : 0;
    workload_close(&workload);
    experiment_free(experiment);
    return computed;
}

TEST(a_step_allocates_nothing)
{
    step_without_allocating("{\"data\": {\"dataset\": \"shapes\", \"size\": 8, \"limit\": 12},"
                            " \"model\": {\"arch\": \"resnet20\"}, \"aux_models\": [{}],"
                            " \"mix\": {\"type\": \"fmix\"}, \"optimizer\": {\"sam\": true},"
                            " \"train\": {\"batch_size\": 4, \"accumulate\": 2}}");
}

TEST(nor_does_one_that_computes_features)
{
    assert_true(
        step_without_allocating("{\"data\": {\"dataset\": \"shapes\", \"size\": 8, \"limit\": 12},"
                                " \"model\": {\"arch\": \"resnet20\", \"tune\": \"head\"},"
                                " \"train\": {\"batch_size\": 4}}") > 0);
}

TEST(nor_does_one_on_text)
{
    step_without_allocating(
        path_format("{\"data\": {\"text\": \"%s\"}, \"train\": {\"batch_size\": 2},"
                    " \"model\": {\"layers\": [{\"type\": \"embedding\", \"out\": 4},"
                    " {\"type\": \"lstm\", \"out\": 4}, {\"type\": \"linear\"}]}}",
                    fixture_path("labels.json").text)
            .text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_allocates_nothing),
        cmocka_unit_test(nor_does_one_that_computes_features),
        cmocka_unit_test(nor_does_one_on_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
