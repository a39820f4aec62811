/* Data that cannot be opened as it stands, and might be if it were tidied. */
#pragma once

#include "data/mess.h"
#include "experiment/experiment.h"

/* Looks at the data as an audit would, asking nothing. It leaves the mess empty unless accepting
 * that gets past `cause`, the error on which the experiment's data failed to open. */
void refused_data_find_mess(const struct experiment *experiment, const struct error *cause,
                            double census_seconds, const struct progress *progress,
                            struct mess *mess);
