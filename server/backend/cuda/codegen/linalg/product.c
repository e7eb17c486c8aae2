/* Simplifies a matrix product's batch axes, and chooses the kernel or library that computes it. */
#include <string.h>

#include "server/backend/cuda/codegen/linalg/writer.h"
#include "server/backend/cuda/codegen/writer/stage.h"

_Static_assert((int)LINALG_BATCH_AXES >= (int)MAX_RANK, "the kernels take every batch axis");

static struct matrix_operand operand_of(const struct plan *plan, const struct matrix *matrix,
                                        int64_t rows, int64_t row_stride, int64_t k_stride)
{
    enum dtype dtype = plan->buffers.items[matrix->buffer].dtype;
    return (struct matrix_operand){
        .dtype = dtype,
        .address = {ADDRESS_BUFFER, matrix->buffer, matrix->offset * dtypes[dtype].size},
        .layout = {.rows = rows,
                   .row_stride = rows > 1 ? row_stride : 0,
                   .k_stride = k_stride,
                   .conjugate = matrix->conjugate && dtypes[dtype].kind == 'c'},
    };
}

/* Merges the axis into the one before it where both operands allow that. */
static void add_batch_axis(struct contraction *c, int64_t extent, int64_t a_stride,
                           int64_t b_stride)
{
    c32_int *a = c->a.layout.batch_stride, *b = c->b.layout.batch_stride;
    int axis = c->batch_rank - 1;
    if (axis < 0 || a[axis] != extent * a_stride || b[axis] != extent * b_stride) {
        axis = c->batch_rank++;
        c->batch.extent[axis] = 1;
    }
    c->batch.extent[axis] *= extent;
    c->batch.count *= extent;
    a[axis] = a_stride;
    b[axis] = b_stride;
}

/* Matrices of a that follow each other and share one b are a single taller matrix. */
static void stack_rows(struct contraction *c)
{
    struct linalg_operand *a = &c->a.layout;
    int axis = c->batch_rank - 1;
    if (axis < 0 || c->b.layout.batch_stride[axis] != 0 ||
        a->batch_stride[axis] != a->rows * a->row_stride)
        return;
    a->rows *= c->batch.extent[axis];
    c->batch.count /= c->batch.extent[axis];
    c->batch_rank--;
}

static bool has_one_operand(const struct contraction *c)
{
    const struct linalg_operand *a = &c->a.layout, *b = &c->b.layout;
    return c->a.address.index == c->b.address.index && c->a.address.offset == c->b.address.offset &&
           a->rows == b->rows && a->row_stride == b->row_stride && a->k_stride == b->k_stride &&
           memcmp(a->batch_stride, b->batch_stride, sizeof a->batch_stride) == 0;
}

static struct contraction contraction_of(const struct plan *plan, const struct product *p)
{
    const struct buffer *output = &plan->buffers.items[p->output];

    struct contraction c = {
        .computed = dtypes[output->dtype].computed,
        .output = output->dtype,
        .a = operand_of(plan, &p->a, p->m, p->a.row_stride, p->k > 1 ? p->a.column_stride : 0),
        .b = operand_of(plan, &p->b, p->n, p->b.column_stride, p->k > 1 ? p->b.row_stride : 0),
        .batch.count = 1,
        .k = p->k,
        .splits = 1,
        .result = plan_address(p->output),
        .report = {ADDRESS_REPORT, .offset = most(output->report, 0) * sizeof(int64_t)},
        .tf32 = p->tf32,
        .epilogue = p->epilogue,
    };
    for (int axis = 0; axis < p->batch.rank; axis++)
        if (p->batch.extent[axis] > 1)
            add_batch_axis(&c, p->batch.extent[axis], p->a.batch_stride[axis],
                           p->b.batch_stride[axis]);
    stack_rows(&c);
    c.symmetric = has_one_operand(&c);
    c.a.layout.output_stride = c.b.layout.rows;
    c.b.layout.output_stride = 1;
    return c;
}

static bool has_tensor_cores(const struct target *target, enum dtype a, enum dtype b)
{
    return a == b &&
           (a == DTYPE_COMPLEX32 || (a == DTYPE_BCOMPLEX32 && target->architecture >= 80));
}

/* Whether each value takes part in so few multiplications that the product is memory-bound. The
 * limits are where the kernels' times cross on an H100 or H200. */
static bool is_thin(const struct contraction *c, bool tensor_cores)
{
    int64_t fewer = least(c->a.layout.rows, c->b.layout.rows);
    int64_t more = most(c->a.layout.rows, c->b.layout.rows), k = c->k;
    if (tensor_cores)
        return k <= 8 || fewer <= 2 || more <= 8 || (more <= 16 && k <= 16);
    if (fewer <= 4 || more <= 8)
        return true;
    switch (c->computed) {
    case DTYPE_COMPLEX128: /* its tiles take so many registers that few loads are in flight */
        return k <= (fewer <= 8 ? 8 : 4);
    case DTYPE_COMPLEX64:
        if (more <= 16)
            return k < 32;
        if (fewer <= 16)
            return k <= (fewer <= 8 || more <= 64 ? 16 : 12);
        return k <= (c->epilogue ? 8 : 12); /* the thin kernel takes no epilogue */
    default:
        return more <= 16 || k <= (fewer <= 16 ? 16 : 8);
    }
}

/* Whether our kernel for the fp64 cores is faster than cuBLAS. */
static bool prefers_fp64_kernel(const struct contraction *c)
{
    int64_t fewer = least(c->a.layout.rows, c->b.layout.rows);
    /* In complex128 ours wins only with a short k or a symmetric result. */
    if (c->a.dtype == DTYPE_COMPLEX128)
        return c->k <= (fewer <= 32 ? 64 : 32) || (c->symmetric && fewer > 32);
    if (c->a.dtype != DTYPE_COMPLEX64 || c->b.dtype != DTYPE_COMPLEX64 || c->tf32)
        return false;
    /* It pads k to whole stages. A plain large product cannot afford a quarter of padding. */
    int64_t stage_k = STAGE_ROW_BYTES / dtypes[DTYPE_COMPLEX64].size;
    int64_t padded = divide_up(c->k, stage_k) * stage_k;
    return 4 * (padded - c->k) < padded || fewer <= 64 || c->epilogue || c->symmetric;
}

/* For the fp64 cores and cuBLAS, narrow operands are best widened by the kernels that make them. */
bool linalg_reads_narrow(const struct target *target, const struct product *product, enum dtype a,
                         enum dtype b)
{
    struct contraction c = {.computed = dtypes[a].computed,
                            .a.layout.rows = product->m,
                            .b.layout.rows = product->n,
                            .k = product->k};
    return has_tensor_cores(target, a, b) || is_thin(&c, false);
}

/* Only the kernel for the fp64 cores takes an epilogue. A thread has a copy of it for each of its
 * results, so it must be short. Few results are not worth a kernel of their own. */
bool linalg_fuses_epilogue(const struct target *target, const struct plan *plan,
                           const struct product *product, const struct kernel *epilogue)
{
    enum { MAX_COST = 64, MIN_RESULTS = 1 << 20 };
    struct contraction c = contraction_of(plan, product);
    c.epilogue = epilogue;
    return target->fast_doubles && !is_thin(&c, false) && prefers_fp64_kernel(&c) &&
           c.k <= MAX_K_PER_SPLIT && epilogue->loops.extent[0] >= MIN_RESULTS &&
           stage_cost(epilogue->stages) <= MAX_COST;
}

void linalg_write_product(struct arena *arena, struct recipe *recipe, const struct target *target,
                          const struct product *product)
{
    struct linalg_writer w = {arena, recipe, target, 0};
    struct contraction c = contraction_of(recipe->plan, product);
    bool tensor_cores = has_tensor_cores(target, c.a.dtype, c.b.dtype);
    if (is_thin(&c, tensor_cores))
        linalg_write_direct(&w, &c);
    else if (tensor_cores)
        linalg_write_tensor(&w, &c);
    else if (target->fast_doubles && prefers_fp64_kernel(&c))
        linalg_write_doubles(&w, &c);
    else
        linalg_write_library(&w, &c);
}
