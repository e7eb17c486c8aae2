/* Matrix products, batched over leading axes. */
#include "server/compiler/ops/linalg/einsum.h"
#include "server/compiler/timing/timing_rules.h"

static struct term lower_matmul(struct lowering *g, const struct term *arg)
{
    bool tf32 = !is_none(arg[2]) && as_choice(g, arg[2], "highest tf32") == 1;
    return array_term(matmul(g, as_array(g, arg[0]), as_array(g, arg[1]), tf32));
}

static const struct op ops[] = {
    ROW("matmul", "a, b, precision=None", lower_matmul,
        "The matrix product a @ b. precision='tf32' trades complex64's accuracy for speed.",
        .timing = time_matmul, .namespaces = "linalg"),
    ROW("einsum", "subscripts, *operands, optimize=False", lower_einsum,
        "Einstein summation over any number of operands, always in a cheap order.",
        .timing = time_einsum),
    {0},
};

const struct family matmul_family = {"Linear algebra", ops, NULL};
