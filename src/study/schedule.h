/* Which trial comes next: one that waits, else one of a setting that has earned a promotion, else
 * one of a new setting. It is a function of the journal, so it does not matter who asks.
 *
 * Pruning is by successive halving, without waiting for a rung to fill (Li and others, 2020): the
 * best half of the settings at each rung go on. A promotion cannot be taken back, so while there
 * are settings still to come only a clear leader gets one, and the rest of the half are chosen at
 * the end. The steps therefore stay within the plan, however the scores arrive. */
#pragma once

#include "study/journal.h"

enum { SCHEDULE_REDUCTION = 2 };

/* Adds whatever records that takes. *trial is UNSET if there is nothing to start just now. */
enum status schedule_next(struct journal_lock *lock, int *trial, struct error *err);

/* Whether no trial runs, and none is to come. */
bool schedule_is_over(const struct study *study);

/* Whether a trial may yet have to be started, other than by a death or a command. */
bool schedule_expects_more(const struct study *study);
