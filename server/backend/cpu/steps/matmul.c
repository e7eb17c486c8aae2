/* Each OpenBLAS call is single-threaded, on a tile that depends on the shape alone. With
 * OpenBLAS's own threads, the bits of a sum would depend on their number, and a run could not be
 * cancelled. */
#include "server/backend/cpu/steps/matmul.h"

#include <assert.h>
#include <cblas.h>
#include <limits.h>
#include <string.h>

enum {
    LARGEST_TILE = 1024,
    SMALLEST_TILE = 256, /* smaller ones spend their time on packing */
    TILE_K = 1024,
    ENOUGH_TILES = 16,
    CHUNK_PRODUCTS = 1 << 18,
    DIRECT_PRODUCTS = 64, /* a BLAS call's overhead, in multiply-adds */
};

struct tiled_matmul {
    const struct product *product;
    enum dtype dtype;
    int64_t rows, columns, k; /* of a tile */
    int64_t tiles, chunk_tiles;
    int threads;
    size_t thread_bytes, b_copy_at;
};

/* A strided view of part of a matrix. Strides are in elements. */
struct matrix_view {
    const char *start;
    int64_t row_stride, column_stride;
    bool conjugate;
};

static int64_t offset_in(const struct matrix_view *view, int64_t row, int64_t column)
{
    return row * view->row_stride + column * view->column_stride;
}

/* The leading dimension for BLAS, or 0 if there is none: BLAS needs one stride to be 1, and the
 * other to step over at least a whole row or column. */
static int64_t leading(int64_t near_stride, int64_t near_count, int64_t far_stride,
                       int64_t far_count)
{
    if (far_count == 1)
        far_stride = near_count;
    bool usable = near_stride == 1 || near_count == 1;
    return usable && far_stride >= near_count && far_stride <= INT_MAX ? far_stride : 0;
}

static size_t copy_bytes(const struct matrix *matrix, int64_t rows, int64_t columns, size_t size)
{
    bool usable = leading(matrix->column_stride, columns, matrix->row_stride, rows) ||
                  leading(matrix->row_stride, rows, matrix->column_stride, columns);
    return usable ? 0 : (size_t)(rows * columns) * size;
}

static int64_t count_tiles(const struct tiled_matmul *tiled)
{
    const struct product *product = tiled->product;
    return shape_count(&product->batch) * divide_up(product->m, tiled->rows) *
           divide_up(product->n, tiled->columns);
}

const struct tiled_matmul *matmul_prepare(struct preparation *preparation,
                                          const struct product *product)
{
    struct tiled_matmul *tiled = arena_new(preparation->arena, struct tiled_matmul, 1);
    *tiled = (struct tiled_matmul){product, preparation->plan->buffers.items[product->output].dtype,
                                   least(product->m, LARGEST_TILE), least(product->n, LARGEST_TILE),
                                   .k = least(product->k, TILE_K)};
    if (product->n > INT_MAX) /* BLAS's int cannot hold the output's row stride */
        tiled->rows = 1;
    while (count_tiles(tiled) < ENOUGH_TILES &&
           most(tiled->rows, tiled->columns) >= 2 * SMALLEST_TILE) {
        int64_t *longer = tiled->rows >= tiled->columns ? &tiled->rows : &tiled->columns;
        *longer = divide_up(*longer, 2);
    }
    tiled->tiles = count_tiles(tiled);
    tiled->chunk_tiles = divide_up(CHUNK_PRODUCTS, tiled->rows * tiled->columns * tiled->k);
    tiled->threads =
        thread_pool_width(preparation->pool, divide_up(tiled->tiles, tiled->chunk_tiles));
    size_t size = dtypes[tiled->dtype].size;
    reserve(&tiled->thread_bytes, copy_bytes(&product->a, tiled->rows, tiled->k, size));
    tiled->b_copy_at =
        reserve(&tiled->thread_bytes, copy_bytes(&product->b, tiled->k, tiled->columns, size));
    need_workspace(preparation, (size_t)tiled->threads * tiled->thread_bytes);
    return tiled;
}

/* c (m, n) = a (m, k) b (k, n), or c += that. */
struct gemm_call {
    enum dtype dtype;
    int m, n, k;
    struct matrix_view a, b;
    char *c;
    int64_t c_stride;
    bool accumulate;
};

/* `parts` is 1 for real matrices and 2 for complex ones. */
#define MULTIPLY_DIRECTLY(name, Real, parts)                                                       \
    static void name(struct gemm_call gemm)                                                        \
    {                                                                                              \
        const Real a_sign = gemm.a.conjugate ? -1 : 1, b_sign = gemm.b.conjugate ? -1 : 1;         \
        for (int i = 0; i < gemm.m; i++) {                                                         \
            for (int j = 0; j < gemm.n; j++) {                                                     \
                Real sums[2][2] = {{0}}; /* [part of a][part of b] */                              \
                for (int l = 0; l < gemm.k; l++) {                                                 \
                    const Real *a =                                                                \
                        (const Real *)gemm.a.start + offset_in(&gemm.a, i, l) * (parts);           \
                    const Real *b =                                                                \
                        (const Real *)gemm.b.start + offset_in(&gemm.b, l, j) * (parts);           \
                    _Pragma("GCC unroll 4") for (int p = 0; p < (parts) * (parts); p++)            \
                        sums[p / 2][p % 2] += a[p / 2] * b[p % 2];                                 \
                }                                                                                  \
                Real c[] = {sums[0][0] - a_sign * b_sign * sums[1][1],                             \
                            b_sign * sums[0][1] + a_sign * sums[1][0]};                            \
                memcpy(gemm.c + (i * gemm.c_stride + j) * (parts) * sizeof *c, c,                  \
                       (parts) * sizeof *c);                                                       \
            }                                                                                      \
        }                                                                                          \
    }

MULTIPLY_DIRECTLY(multiply_float, float, 1)
MULTIPLY_DIRECTLY(multiply_double, double, 1)
MULTIPLY_DIRECTLY(multiply_cfloat, float, 2)
MULTIPLY_DIRECTLY(multiply_cdouble, double, 2)

struct blas_matrix {
    const void *start;
    enum CBLAS_TRANSPOSE transpose;
    int leading;
};

/* Packs the view into `copy` if BLAS cannot express its strides. */
static struct blas_matrix for_blas(const struct matrix_view *view, int rows, int columns,
                                   size_t size, char *copy)
{
    enum CBLAS_TRANSPOSE straight = view->conjugate ? CblasConjNoTrans : CblasNoTrans;
    int64_t stride = leading(view->column_stride, columns, view->row_stride, rows);
    if (stride)
        return (struct blas_matrix){view->start, straight, (int)stride};
    stride = leading(view->row_stride, rows, view->column_stride, columns);
    if (stride)
        return (struct blas_matrix){view->start, view->conjugate ? CblasConjTrans : CblasTrans,
                                    (int)stride};
    strided_copy(
        &(struct extents){2, {columns, rows}},
        &(struct strided_copy){size, copy, (int64_t[]){1, columns}, view->start,
                               .from_stride = (int64_t[]){view->column_stride, view->row_stride}});
    return (struct blas_matrix){copy, straight, columns};
}

static void multiply(const struct gemm_call *gemm, char *a_copy, char *b_copy)
{
    enum scalar type = dtype_scalar(gemm->dtype);
    static void (*const direct[])(struct gemm_call) = {
        [SCALAR_FLOAT] = multiply_float, multiply_double, multiply_cfloat, multiply_cdouble};
    if ((int64_t)gemm->m * gemm->n * gemm->k <= DIRECT_PRODUCTS && !gemm->accumulate) {
        assert(direct[type]);
        direct[type](*gemm);
        return;
    }
    struct blas_matrix a = for_blas(&gemm->a, gemm->m, gemm->k, dtypes[gemm->dtype].size, a_copy);
    struct blas_matrix b = for_blas(&gemm->b, gemm->k, gemm->n, dtypes[gemm->dtype].size, b_copy);
#define GEMM(function, one, keep)                                                                  \
    function(CblasRowMajor, a.transpose, b.transpose, gemm->m, gemm->n, gemm->k, one, a.start,     \
             a.leading, b.start, b.leading, keep, (void *)gemm->c, (int)gemm->c_stride)
    if (type == SCALAR_FLOAT)
        GEMM(cblas_sgemm, 1, gemm->accumulate);
    else if (type == SCALAR_DOUBLE)
        GEMM(cblas_dgemm, 1, gemm->accumulate);
    else if (type == SCALAR_CFLOAT)
        GEMM(cblas_cgemm, (float[2]){1}, (float[2]){gemm->accumulate});
    else
        GEMM(cblas_zgemm, (double[2]){1}, (double[2]){gemm->accumulate});
}

struct matmul_context {
    const struct tiled_matmul *tiled;
    const struct execution *execution;
};

static struct matrix_view view_of(const struct matmul_context *run, const struct matrix *matrix,
                                  int64_t batch, int64_t row, int64_t column)
{
    const struct shape *shape = &run->tiled->product->batch;
    struct matrix_view view = {run->execution->buffers[matrix->buffer], matrix->row_stride,
                               matrix->column_stride, matrix->conjugate};
    int64_t offset = matrix->offset + offset_in(&view, row, column);
    for (int a = shape->rank - 1; a >= 0; batch /= shape->extent[a--])
        offset += batch % shape->extent[a] * matrix->batch_stride[a];
    view.start += offset * (int64_t)dtypes[run->tiled->dtype].size;
    return view;
}

static void run_tile(const struct matmul_context *run, int64_t tile, char *memory)
{
    const struct tiled_matmul *tiled = run->tiled;
    const struct product *product = tiled->product;
    int64_t across = divide_up(product->n, tiled->columns),
            down = divide_up(product->m, tiled->rows);
    int64_t column = tile % across * tiled->columns, row = tile / across % down * tiled->rows;
    int64_t batch = tile / across / down;
    int64_t offset = (batch * product->m + row) * product->n + column;
    for (int64_t l = 0; l < product->k && !is_cancelled(run->execution->cancelled); l += tiled->k) {
        struct gemm_call gemm = {
            .dtype = tiled->dtype,
            .m = (int)least(tiled->rows, product->m - row),
            .n = (int)least(tiled->columns, product->n - column),
            .k = (int)least(tiled->k, product->k - l),
            .a = view_of(run, &product->a, batch, row, l),
            .b = view_of(run, &product->b, batch, l, column),
            .c = run->execution->buffers[product->output] + offset * dtypes[tiled->dtype].size,
            .c_stride = tiled->rows > 1 ? product->n : tiled->columns,
            .accumulate = l > 0,
        };
        multiply(&gemm, memory, memory + tiled->b_copy_at);
    }
}

static void run_chunk(void *context, int64_t chunk, int thread)
{
    const struct matmul_context *run = context;
    const struct tiled_matmul *tiled = run->tiled;
    int64_t first = chunk * tiled->chunk_tiles;
    for (int64_t tile = first; tile < least(first + tiled->chunk_tiles, tiled->tiles); tile++)
        run_tile(run, tile, run->execution->workspace + (size_t)thread * tiled->thread_bytes);
}

void matmul_run(const struct tiled_matmul *tiled, const struct execution *execution)
{
    parallel_for(execution, run_chunk, &(struct matmul_context){tiled, execution},
                 divide_up(tiled->tiles, tiled->chunk_tiles), tiled->threads);
}
