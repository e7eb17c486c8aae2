/* OpenBLAS runs on one thread, on tiles that depend on the shape alone. Its own threads would
 * split the sums by their number, and could not be cancelled. */
#include "server/backend/cpu/product.h"

#include <assert.h>
#include <cblas.h>
#include <limits.h>
#include <string.h>

enum {
    LARGEST_TILE = 1024,
    SMALLEST_TILE = 256, /* smaller ones spend their time on packing */
    TILE_DEPTH = 1024,
    ENOUGH_TILES = 16,
    TASK_PRODUCTS = 1 << 18,
    DIRECT_PRODUCTS = 64, /* a call to the library costs as much as this many */
};

struct tiled_product {
    const struct product *product;
    enum dtype dtype;
    int64_t rows, columns, depth; /* of a tile */
    int64_t tiles, task_tiles;
    int workers;
    size_t worker_bytes, b_copy_at;
};

/* A piece of a matrix. */
struct piece {
    const char *start;
    int64_t row_stride, column_stride;
    bool conjugate;
};

static int64_t place_in(const struct piece *piece, int64_t row, int64_t column)
{
    return row * piece->row_stride + column * piece->column_stride;
}

/* BLAS needs one stride to be 1, and the other to step over a whole row or column. Gives
 * that other one, or else 0. */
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

static int64_t count_tiles(const struct tiled_product *tiled)
{
    const struct product *product = tiled->product;
    return shape_count(&product->batch) * divide_up(product->m, tiled->rows) *
           divide_up(product->n, tiled->columns);
}

const struct tiled_product *product_prepare(struct preparation *preparation,
                                            const struct product *product)
{
    struct tiled_product *tiled = arena_new(preparation->arena, struct tiled_product, 1);
    *tiled =
        (struct tiled_product){product, preparation->plan->buffers.items[product->output].dtype,
                               least(product->m, LARGEST_TILE), least(product->n, LARGEST_TILE),
                               .depth = least(product->k, TILE_DEPTH)};
    if (product->n > INT_MAX) /* the library could not step from row to row */
        tiled->rows = 1;
    while (count_tiles(tiled) < ENOUGH_TILES &&
           most(tiled->rows, tiled->columns) >= 2 * SMALLEST_TILE) {
        int64_t *longer = tiled->rows >= tiled->columns ? &tiled->rows : &tiled->columns;
        *longer = divide_up(*longer, 2);
    }
    tiled->tiles = count_tiles(tiled);
    tiled->task_tiles = divide_up(TASK_PRODUCTS, tiled->rows * tiled->columns * tiled->depth);
    tiled->workers = crew_workers(preparation->crew, divide_up(tiled->tiles, tiled->task_tiles));
    size_t size = dtypes[tiled->dtype].size;
    reserve(&tiled->worker_bytes, copy_bytes(&product->a, tiled->rows, tiled->depth, size));
    tiled->b_copy_at =
        reserve(&tiled->worker_bytes, copy_bytes(&product->b, tiled->depth, tiled->columns, size));
    need_workspace(preparation, (size_t)tiled->workers * tiled->worker_bytes);
    return tiled;
}

/* c (m, n) = a (m, k) b (k, n), or c += that. */
struct multiplication {
    enum dtype dtype;
    int m, n, k;
    struct piece a, b;
    char *c;
    int64_t c_stride;
    bool accumulate;
};

/* `parts` is 1 for real matrices and 2 for complex ones. */
#define MULTIPLY_DIRECTLY(name, Real, parts)                                                       \
    static void name(struct multiplication job)                                                    \
    {                                                                                              \
        const Real a_sign = job.a.conjugate ? -1 : 1, b_sign = job.b.conjugate ? -1 : 1;           \
        for (int i = 0; i < job.m; i++) {                                                          \
            for (int j = 0; j < job.n; j++) {                                                      \
                Real sums[2][2] = {{0}}; /* [part of a][part of b] */                              \
                for (int l = 0; l < job.k; l++) {                                                  \
                    const Real *a = (const Real *)job.a.start + place_in(&job.a, i, l) * (parts);  \
                    const Real *b = (const Real *)job.b.start + place_in(&job.b, l, j) * (parts);  \
                    _Pragma("GCC unroll 4") for (int p = 0; p < (parts) * (parts); p++)            \
                        sums[p / 2][p % 2] += a[p / 2] * b[p % 2];                                 \
                }                                                                                  \
                Real c[] = {sums[0][0] - a_sign * b_sign * sums[1][1],                             \
                            b_sign * sums[0][1] + a_sign * sums[1][0]};                            \
                memcpy(job.c + (i * job.c_stride + j) * (parts) * sizeof *c, c,                    \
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

/* Makes a copy if the piece has strides that BLAS cannot follow. */
static struct blas_matrix for_blas(const struct piece *piece, int rows, int columns, size_t size,
                                   char *copy)
{
    enum CBLAS_TRANSPOSE straight = piece->conjugate ? CblasConjNoTrans : CblasNoTrans;
    int64_t stride = leading(piece->column_stride, columns, piece->row_stride, rows);
    if (stride)
        return (struct blas_matrix){piece->start, straight, (int)stride};
    stride = leading(piece->row_stride, rows, piece->column_stride, columns);
    if (stride)
        return (struct blas_matrix){piece->start, piece->conjugate ? CblasConjTrans : CblasTrans,
                                    (int)stride};
    box_copy(
        &(struct box){2, {columns, rows}},
        &(struct box_copy){size, copy, (int64_t[]){1, columns}, piece->start,
                           .from_stride = (int64_t[]){piece->column_stride, piece->row_stride}});
    return (struct blas_matrix){copy, straight, columns};
}

static void multiply(const struct multiplication *job, char *a_copy, char *b_copy)
{
    enum scalar type = dtype_scalar(job->dtype);
    static void (*const direct[])(struct multiplication) = {
        [SCALAR_FLOAT] = multiply_float, multiply_double, multiply_cfloat, multiply_cdouble};
    if ((int64_t)job->m * job->n * job->k <= DIRECT_PRODUCTS && !job->accumulate) {
        assert(direct[type]);
        direct[type](*job);
        return;
    }
    struct blas_matrix a = for_blas(&job->a, job->m, job->k, dtypes[job->dtype].size, a_copy);
    struct blas_matrix b = for_blas(&job->b, job->k, job->n, dtypes[job->dtype].size, b_copy);
#define GEMM(function, one, keep)                                                                  \
    function(CblasRowMajor, a.transpose, b.transpose, job->m, job->n, job->k, one, a.start,        \
             a.leading, b.start, b.leading, keep, (void *)job->c, (int)job->c_stride)
    if (type == SCALAR_FLOAT)
        GEMM(cblas_sgemm, 1, job->accumulate);
    else if (type == SCALAR_DOUBLE)
        GEMM(cblas_dgemm, 1, job->accumulate);
    else if (type == SCALAR_CFLOAT)
        GEMM(cblas_cgemm, (float[2]){1}, (float[2]){job->accumulate});
    else
        GEMM(cblas_zgemm, (double[2]){1}, (double[2]){job->accumulate});
}

struct job {
    const struct tiled_product *tiled;
    const struct execution *execution;
};

static struct piece piece_of(const struct job *job, const struct matrix *matrix, int64_t batch,
                             int64_t row, int64_t column)
{
    const struct shape *shape = &job->tiled->product->batch;
    struct piece piece = {job->execution->buffers[matrix->buffer], matrix->row_stride,
                          matrix->column_stride, matrix->conjugate};
    int64_t place = matrix->offset + place_in(&piece, row, column);
    for (int a = shape->rank - 1; a >= 0; batch /= shape->extent[a--])
        place += batch % shape->extent[a] * matrix->batch_stride[a];
    piece.start += place * (int64_t)dtypes[job->tiled->dtype].size;
    return piece;
}

static void run_tile(const struct job *job, int64_t tile, char *memory)
{
    const struct tiled_product *tiled = job->tiled;
    const struct product *product = tiled->product;
    int64_t across = divide_up(product->n, tiled->columns),
            down = divide_up(product->m, tiled->rows);
    int64_t column = tile % across * tiled->columns, row = tile / across % down * tiled->rows;
    int64_t batch = tile / across / down;
    int64_t place = (batch * product->m + row) * product->n + column;
    for (int64_t l = 0; l < product->k && !is_cancelled(job->execution->cancelled);
         l += tiled->depth) {
        struct multiplication multiplication = {
            .dtype = tiled->dtype,
            .m = (int)least(tiled->rows, product->m - row),
            .n = (int)least(tiled->columns, product->n - column),
            .k = (int)least(tiled->depth, product->k - l),
            .a = piece_of(job, &product->a, batch, row, l),
            .b = piece_of(job, &product->b, batch, l, column),
            .c = job->execution->buffers[product->output] + place * dtypes[tiled->dtype].size,
            .c_stride = tiled->rows > 1 ? product->n : tiled->columns,
            .accumulate = l > 0,
        };
        multiply(&multiplication, memory, memory + tiled->b_copy_at);
    }
}

static void run_task(void *context, int64_t task, int worker)
{
    const struct job *job = context;
    const struct tiled_product *tiled = job->tiled;
    int64_t first = task * tiled->task_tiles;
    for (int64_t tile = first; tile < least(first + tiled->task_tiles, tiled->tiles); tile++)
        run_tile(job, tile, job->execution->workspace + (size_t)worker * tiled->worker_bytes);
}

void product_run(const struct tiled_product *tiled, const struct execution *execution)
{
    run_tasks(execution, run_task, &(struct job){tiled, execution},
              divide_up(tiled->tiles, tiled->task_tiles), tiled->workers);
}
