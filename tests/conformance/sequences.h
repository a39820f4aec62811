/* The cases of test_ops.c for embeddings, recurrences and carried state. */
#pragma once

#include "tests/conformance/judge.h"

void judge_sequences(struct judge *judge);
