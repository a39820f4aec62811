/* The cases of test_ops.c for what follows a model in a step: losses, guards and updates. */
#pragma once

#include "tests/conformance/judge.h"

void judge_steps(struct judge *judge);
