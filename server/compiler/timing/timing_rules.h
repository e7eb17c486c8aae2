/* Timing rules (see timing.h and op.h) that serve a family of ops, or ops of several files. */
#pragma once

#include "server/compiler/graph/op.h"
#include "server/compiler/timing/timing_ops.h"

/* For ops that are lowered to views and reshapes alone, which keep timings up to date. */
timing_rule time_as_lowered;
timing_rule time_pointwise;
/* For ops that reduce their first argument along their parameter `axis`. */
timing_rule time_reduction;
timing_rule time_cumsum, time_array, time_stack;
timing_rule time_matmul, time_einsum;
timing_rule time_upfirdn;

/* Gives the result of an op its timings: by the rule, which may be NULL. */
struct term timing_apply(struct lowering *g, timing_rule *rule, const struct term *arguments,
                         int count, struct term result);
