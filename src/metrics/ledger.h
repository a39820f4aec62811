/* What each unit of a split added to an accumulator, so that one metric can be worked out again for
 * any resample. A unit is whatever is independent of the rest: a sample, a group, a query.
 *
 * Units are dealt by their keys into a few thousand lots at most, and it is those that are drawn.
 * Lots of independent units are independent too, so the interval is as good, and neither time nor
 * memory follows the count of samples. Only the classes' average precision needs more: see
 * ledger_add_ranking(). */
#pragma once

#include "metrics/bootstrap.h"
#include "metrics/class_rankings.h"
#include "metrics/metric.h"

struct ledger;

/* For a metric that can choose among models, and an accumulator with these options, among whose
 * tops `k` will be. NULL if memory ran out. */
struct ledger *ledger_new(int metric, int k, struct accumulator_options options);
void ledger_free(struct ledger *ledger);

/* The accumulator calls these three. What it has gained since the last call of the first goes to
 * the last unit. The second is of one sample, and the third of each class that has a positive. */
void ledger_begin_unit(struct ledger *ledger, const struct accumulator *accumulator, uint64_t key);
void ledger_add_class(struct ledger *ledger, int c, bool is_true, bool is_predicted);
void ledger_add_ranking(struct ledger *ledger, const struct ranked_label *ranking, int length);

/* Of an accumulator that has a ledger, and is finished. Only its options, its sums and what it has
 * kept are read. */
enum status ledger_interval(const struct accumulator *accumulator, struct interval *interval,
                            struct error *err);

/* For the first's score less the second's. They must be of the same units, and their ledgers made
 * alike: each resample then scores both, so what the two get right or wrong together cancels. */
enum status ledger_interval_of_difference(const struct accumulator *first,
                                          const struct accumulator *second,
                                          struct interval *interval, struct error *err);

/* For two such: the lots that can tell them apart. Where the metric counts answers, those are the
 * lots in which the two have not as many right, and as many wrong. */
int ledger_count_telling(const struct ledger *first, const struct ledger *second);
