/* The cases of test_ops.c for convolutions and matrix products. */
#pragma once

#include "tests/conformance/judge.h"

void judge_products(struct judge *judge, enum dtype dtype);
