/* A table of fixes. If it can be read, a decision can be added to it, and the others then stand. */
#include <stdlib.h>

#include "data/fixes.h"
#include "tests/fuzz/fuzz.h"

static void assert_same(const struct fix *got, const struct fix *wanted)
{
    assert_non_null(got);
    assert_int_equal(got->action, wanted->action);
    if (wanted->label)
        assert_string_equal(got->label, wanted->label);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct path path = scratch_file("fixes.csv", data, size);
    struct fixes before, after = {0};
    struct error err;
    if (accepts(fixes_read(path.text, &before, &err), "fixes.csv")) {
        char *label = fuzz_string(data, size);
        const struct fix added[] = {
            {before.count ? before.items[0].file : "first", FIX_DROP},
            {"new/\"1\".png", FIX_RELABEL, *label ? label : "cat"},
        };
        if (accepts(fixes_record(path.text, added, COUNT_OF(added), &err), "fixes.csv")) {
            assert_ok(fixes_read(path.text, &after, &err));
            assert_same(fixes_find(&after, added[1].file), &added[1]);
            for (size_t i = 1; i < before.count; i++)
                if (!string_equal(before.items[i].file, added[1].file))
                    assert_same(fixes_find(&after, before.items[i].file), &before.items[i]);
        }
        free(label);
    }
    fixes_free(&before);
    fixes_free(&after);
    return 0;
}
