/* The first experiment for a text: the largest of some LSTMs that the text and the time can train.
 */
#pragma once

#include "workload/advice/advice.h"

enum status text_advice_choose(struct advice *advice, struct backend *backend, struct error *err);
void text_advice_write(const struct advice *advice, struct text *text);
void text_advice_write_json(const struct advice *advice, struct json_writer *writer);
