#include "server/backend/cpu/steps/fft.h"

#include <fftw3.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdalign.h>

enum {
    FUSED_BYTES = 1 << 20, /* of one row */
    ROW_GAP = 8, /* elements of padding, so that a tile's rows map to different cache sets */
};

struct cpu_fft {
    fftwf_plan in_float; /* one of these two */
    fftw_plan in_double;
    size_t bytes;
};

/* FFTW's planner has global state. Running a plan does not touch it. */
static pthread_mutex_t planner = PTHREAD_MUTEX_INITIALIZER;

bool cpu_fft_fits_cache(const struct target *target, enum scalar type, int64_t length, int lines)
{
    (void)target;
    (void)lines;
    return length <= FUSED_BYTES / (int64_t)dtypes[scalar_dtype(type)].size;
}

int64_t cpu_fft_layout(const struct loop_tiling *tiling, int64_t *stride)
{
    const struct extents *tile = &tiling->tile;
    int64_t span = tile->count[tiling->transform_axis];
    stride[tiling->transform_axis] = 1;
    if (tiling->transform_axis != 0 && span % (2 * ROW_GAP) == 0)
        span += ROW_GAP;
    for (int a = 0; a < tile->rank; a++) {
        if (a != tiling->transform_axis) {
            stride[a] = span;
            span *= tile->count[a];
        }
    }
    return span;
}

struct cpu_fft *cpu_fft_prepare(struct preparation *preparation, const struct loop_tiling *tiling,
                                const int64_t *stride, enum scalar type, bool inverse)
{
    fftw_iodim64 along = {0}, across[MAX_RANK];
    int across_count = 0;
    for (int a = 0; a < tiling->tile.rank; a++)
        *(a == tiling->transform_axis ? &along : &across[across_count++]) =
            (fftw_iodim64){tiling->tile.count[a], stride[a], stride[a]};
    struct cpu_fft *transform = arena_new(preparation->arena, struct cpu_fft, 1);
    list_push(preparation->arena, &preparation->transforms, transform);
    transform->bytes = (size_t)along.n * dtypes[scalar_dtype(type)].size;

    /* FFTW_ESTIMATE reads no data and times nothing, so a shape always gets the same algorithm
     * and the same bits. Forgetting the wisdom keeps the planner's memory bounded. */
    static alignas(ARRAY_ALIGNMENT) char stand_ins[2][ARRAY_ALIGNMENT];
    void *from = stand_ins[0], *to = stand_ins[1];
    int sign = inverse ? FFTW_BACKWARD : FFTW_FORWARD;
    unsigned flags = FFTW_ESTIMATE | FFTW_DESTROY_INPUT;
    pthread_mutex_lock(&planner);
    if (type == SCALAR_CFLOAT) {
        transform->in_float =
            fftwf_plan_guru64_dft(1, &along, across_count, across, from, to, sign, flags);
        fftwf_forget_wisdom();
    } else {
        transform->in_double =
            fftw_plan_guru64_dft(1, &along, across_count, across, from, to, sign, flags);
        fftw_forget_wisdom();
    }
    pthread_mutex_unlock(&planner);
    if (!transform->in_float && !transform->in_double)
        arena_fail(preparation->arena, STATUS_UNSUPPORTED,
                   "FFTW has no transform of length %" PRId64, (int64_t)along.n);
    return transform;
}

void cpu_fft_free(struct cpu_fft *transform)
{
    pthread_mutex_lock(&planner);
    if (transform->in_float)
        fftwf_destroy_plan(transform->in_float);
    if (transform->in_double)
        fftw_destroy_plan(transform->in_double);
    pthread_mutex_unlock(&planner);
}

size_t cpu_fft_bytes(const struct cpu_fft *transform)
{
    return transform->bytes;
}

void cpu_fft_run(const struct cpu_fft *transform, void *from, void *to)
{
    if (transform->in_float)
        fftwf_execute_dft(transform->in_float, from, to);
    else
        fftw_execute_dft(transform->in_double, from, to);
}

const struct kernel *cpu_fft_as_kernel(struct preparation *preparation,
                                       const struct library_fft *fft)
{
    struct arena *arena = preparation->arena;
    enum scalar type = dtype_scalar(preparation->plan->buffers.items[fft->input].dtype);
    struct index *index = arena_new(arena, struct index, 1);
    *index = (struct index){.stride = {fft->length * fft->inner, fft->inner, 1}};
    struct kernel *kernel = arena_new(arena, struct kernel, 1);
    *kernel = (struct kernel){
        .loops = {3, {fft->outer, fft->length, fft->inner}},
        .transform_count = 1,
        .transform_loop = 1,
        .transform_type = type,
        .inverse = {fft->inverse},
    };
    list_push(arena, &kernel->stages[0].code,
              (struct instruction){OP_LOAD, type, .index = index, .buffer = fft->input});
    list_push(arena, &kernel->stages[1].code,
              (struct instruction){.opcode = OP_TRANSFORMED, .type = type});
    list_push(arena, &kernel->stages[1].stores, (struct store){0, NONE, fft->output, *index});
    kernel->stages[1].transform_input = NONE;
    return kernel;
}
