/* How often a study calls a difference real when there is none, and when there is one. */
#include <stdlib.h>

#include "base/random.h"
#include "study/standings.h"
#include "tests/support/support.h"

enum { SETTINGS = 12, SEEDS = 5, STUDIES = 1000 };

/* The scores have a deviation of 1, and the first setting's are lower by `handicap`. */
static bool finds_difference(struct random *random, double handicap)
{
    struct standing items[SETTINGS];
    for (int i = 0; i < SETTINGS; i++) {
        double scores[SEEDS];
        for (int seed = 0; seed < SEEDS; seed++)
            scores[seed] = random_normal(random) - (i == 0 ? handicap : 0);
        struct sample_summary summary = statistics_summarise(scores, SEEDS);
        items[i] = (struct standing){i, STUDY_DONE, .merit = summary.mean, .scores = summary};
    }
    qsort(items, SETTINGS, sizeof *items, standing_compare);
    struct standings standings = {items, SETTINGS, SETTINGS};
    for (int place = 1; place < SETTINGS; place++)
        if (standings_gap(&standings, place).verdict == VERDICT_REAL)
            return true;
    return false;
}

static int count_findings(double handicap)
{
    struct random random = random_stream(1, 0, 0);
    int count = 0;
    for (int i = 0; i < STUDIES; i++)
        count += finds_difference(&random, handicap);
    return count;
}

static void equal_settings_seldom_differ(void **state)
{
    (void)state;
    assert_in_range(count_findings(0), 0, STUDIES / 20);
}

static void a_large_difference_is_found(void **state)
{
    (void)state;
    assert_in_range(count_findings(5), STUDIES * 9 / 10, STUDIES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_settings_seldom_differ),
        cmocka_unit_test(a_large_difference_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
