#include "server/backend/cpu/steps/fft.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "server/backend/cpu/routines/forked.h"
#include "server/backend/cpu/steps/long_fft.h"
#include "server/base/module.h"

enum {
    FUSED_BYTES = 1 << 20, /* of one row */
    ROW_GAP = 8, /* elements of padding, so that a tile's rows map to different cache sets */
    /* FFTW cannot be stopped halfway, so from this length, one that long_fft.h cannot split runs in
       a child process. */
    FORKED_LENGTH = 1 << 21,
};

struct cpu_fft {
    const struct fftw_module *fftw;
    void *plan;
    bool single;
    size_t bytes;
    size_t forked_bytes;          /* of a tile, if it runs in a child process */
    const struct long_fft *split; /* if not NULL, it does the work, and there is no plan */
};

static const struct fftw_module *load_fftw(struct arena *arena)
{
    static const struct fftw_module *_Atomic loaded;
    struct error error;
    const struct fftw_module *fftw = atomic_load(&loaded);
    if (!fftw && !(fftw = module_symbol("fftw", "c32_fftw", &error)))
        arena_fail(arena, STATUS_UNSUPPORTED, "an FFT on the CPU needs FFTW, and %s",
                   error.status == STATUS_NOT_FOUND ? "this c32 was built without it" : error.text);
    atomic_store(&loaded, fftw);
    return fftw;
}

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
    return span + long_fft_spare(tile->count[tiling->transform_axis]);
}

struct cpu_fft *cpu_fft_plan(struct preparation *preparation, const struct fftw_problem *problem)
{
    int64_t length = problem->axes[problem->along].count;
    struct cpu_fft *transform = arena_new(preparation->arena, struct cpu_fft, 1);
    *transform = (struct cpu_fft){.fftw = load_fftw(preparation->arena),
                                  .single = problem->single,
                                  .bytes = (size_t)length * (problem->single ? 8 : 16)};
    list_push(preparation->arena, &preparation->transforms, transform);
    transform->plan = transform->fftw->plan(problem);
    if (!transform->plan)
        arena_fail(preparation->arena, STATUS_UNSUPPORTED,
                   "FFTW has no transform of length %" PRId64, length);
    return transform;
}

struct cpu_fft *cpu_fft_prepare(struct preparation *preparation, const struct loop_tiling *tiling,
                                const int64_t *stride, enum scalar type, bool inverse)
{
    struct fftw_axis axes[MAX_RANK] = {0};
    for (int a = 0; a < tiling->tile.rank; a++)
        axes[a] = (struct fftw_axis){tiling->tile.count[a], stride[a]};
    struct fftw_problem problem = {type == SCALAR_CFLOAT, inverse, tiling->tile.rank,
                                   tiling->transform_axis, axes};
    int64_t length = axes[problem.along].count, span = length, lines = 1;
    for (int a = 0; a < problem.rank; a++) {
        span = most(span, axes[a].count * axes[a].stride);
        lines *= a == problem.along ? 1 : axes[a].count;
    }
    if (long_fft_spare(length)) {
        struct cpu_fft *transform = arena_new(preparation->arena, struct cpu_fft, 1);
        transform->split = long_fft_prepare(preparation, &problem, span, lines);
        return transform;
    }
    struct cpu_fft *transform = cpu_fft_plan(preparation, &problem);
    if (length >= FORKED_LENGTH)
        transform->forked_bytes = (size_t)span * dtypes[scalar_dtype(type)].size;
    return transform;
}

void cpu_fft_free(struct cpu_fft *transform)
{
    if (transform->plan)
        transform->fftw->destroy(transform->plan, transform->single);
}

size_t cpu_fft_bytes(const struct cpu_fft *transform)
{
    return transform->bytes;
}

struct fftw_call {
    const struct cpu_fft *transform;
    void *from, *to;
};

static void call_fftw(void *context)
{
    const struct fftw_call *call = context;
    call->transform->fftw->run(call->transform->plan, call->transform->single, call->from,
                               call->to);
}

void cpu_fft_run(const struct cpu_fft *transform, void *from, void *to,
                 const atomic_bool *cancelled)
{
    struct fftw_call call = {transform, from, to};
    struct iovec result = {to, transform->forked_bytes};
    if (is_cancelled(cancelled))
        return;
    if (transform->split)
        long_fft_run(transform->split, from, to, cancelled);
    else if (!result.iov_len ||
             !forked_run(&(struct forked_call){call_fftw, &call, &result, 1, cancelled}))
        call_fftw(&call);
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
