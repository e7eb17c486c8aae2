#include "server/backend/cpu/steps/fft/fft.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "server/backend/cpu/routines/forked.h"
#include "server/backend/cpu/steps/fft/long_fft.h"
#include "server/backend/cpu/steps/fft/packing.h"
#include "server/backend/cpu/steps/fft/primes.h"
#include "server/base/module.h"

enum {
    FUSED_BYTES = 1 << 20, /* of one row */
    ROW_GAP = 8, /* elements of padding, so that a tile's rows map to different cache sets */
    /* FFTW cannot be stopped halfway, so from this length, one that long_fft.h cannot split runs in
       a child process. */
    FORKED_LENGTH = 1 << 21,
};

struct cpu_fft {
    struct fft_batch batch;
    const struct fftw_module *fftw;
    void *plan;
    /* Each of these may be NULL. */
    const struct long_fft *split;      /* it does the work, and there is no plan */
    const struct prime_passes *primes; /* they finish what the plan leaves */
    const struct packing *packing;     /* the transform is a real one */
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

/* Of the complex transform that FFTW is given. */
static int64_t complex_length(const struct kernel *kernel)
{
    return kernel->real_length ? kernel->real_length / 2
                               : kernel->loops.extent[kernel->transform_loop];
}

/* From one line of a tile to the next. A real transform has one more bin than packed values. */
static int64_t line_pitch(const struct kernel *kernel, const struct loop_tiling *tiling)
{
    int64_t length = complex_length(kernel);
    if (kernel->real_length)
        return divide_up(length + 1, ROW_GAP) * ROW_GAP;
    return length + (tiling->transform_axis != 0 && length % (2 * ROW_GAP) == 0 ? ROW_GAP : 0);
}

int64_t cpu_fft_layout(const struct kernel *kernel, const struct loop_tiling *tiling,
                       int64_t *stride)
{
    const struct extents *tile = &tiling->tile;
    int64_t span = line_pitch(kernel, tiling);
    stride[tiling->transform_axis] = 1;
    for (int a = 0; a < tile->rank; a++) {
        if (a != tiling->transform_axis) {
            stride[a] = span;
            span *= tile->count[a];
        }
    }
    return span + long_fft_spare(complex_length(kernel));
}

struct cpu_fft *cpu_fft_plan(struct preparation *preparation, const struct fft_batch *batch)
{
    struct fftw_problem problem;
    struct cpu_fft *transform = arena_new(preparation->arena, struct cpu_fft, 1);
    *transform = (struct cpu_fft){.batch = *batch,
                                  .fftw = load_fftw(preparation->arena),
                                  .primes = prime_passes_prepare(preparation, batch, &problem)};
    list_push(preparation->arena, &preparation->transforms, transform);
    transform->plan = transform->fftw->plan(&problem);
    if (!transform->plan)
        arena_fail(preparation->arena, STATUS_UNSUPPORTED,
                   "FFTW has no transform of length %" PRId64, batch->length);
    return transform;
}

struct cpu_fft *cpu_fft_prepare(struct preparation *preparation, const struct kernel *kernel,
                                int which, const struct loop_tiling *tiling)
{
    struct fft_batch batch = {
        .single = kernel->transform_type == SCALAR_CFLOAT,
        .inverse = kernel->inverse[which],
        .length = complex_length(kernel),
        .lines = extents_points(&tiling->tile) / tiling->tile.count[tiling->transform_axis],
        .pitch = line_pitch(kernel, tiling),
    };
    struct cpu_fft *transform;
    if (long_fft_spare(batch.length)) {
        transform = arena_new(preparation->arena, struct cpu_fft, 1);
        *transform = (struct cpu_fft){batch, .split = long_fft_prepare(preparation, &batch)};
    } else {
        transform = cpu_fft_plan(preparation, &batch);
    }
    if (kernel->real_length)
        transform->packing = packing_prepare(preparation, &batch);
    return transform;
}

void cpu_fft_free(struct cpu_fft *transform)
{
    if (transform->plan)
        transform->fftw->destroy(transform->plan, transform->batch.single);
}

size_t cpu_fft_bytes(const struct cpu_fft *transform)
{
    return (size_t)transform->batch.length * fft_element_bytes(&transform->batch);
}

struct fftw_call {
    const struct cpu_fft *transform;
    void *from, *to;
};

static void call_fftw(void *context)
{
    const struct fftw_call *call = context;
    call->transform->fftw->run(call->transform->plan, call->transform->batch.single, call->from,
                               call->to);
}

void cpu_fft_run(const struct cpu_fft *transform, void *from, void *to,
                 const atomic_bool *cancelled)
{
    struct fftw_call call = {transform, from, to};
    const struct fft_batch *batch = &transform->batch;
    struct iovec result = {to, (size_t)(batch->lines * batch->pitch) * fft_element_bytes(batch)};
    if (is_cancelled(cancelled))
        return;
    if (transform->packing && batch->inverse)
        packing_mix(transform->packing, from, cancelled);
    if (transform->split)
        long_fft_run(transform->split, from, to, cancelled);
    else if (batch->length < FORKED_LENGTH ||
             !forked_run(&(struct forked_call){call_fftw, &call, &result, 1, cancelled}))
        call_fftw(&call);
    if (transform->primes)
        prime_passes_run(transform->primes, to);
    if (transform->packing && !batch->inverse)
        packing_mix(transform->packing, to, cancelled);
}

/* For the kernel's loops, in a buffer whose lines have that many elements. */
static struct index *dense_index(struct arena *arena, const struct library_fft *fft, int64_t extent)
{
    struct index *index = arena_new(arena, struct index, 1);
    *index = (struct index){.stride = {extent * fft->inner, fft->inner, 1}};
    return index;
}

const struct kernel *cpu_fft_as_kernel(struct preparation *preparation,
                                       const struct library_fft *fft)
{
    struct arena *arena = preparation->arena;
    const struct buffer *buffers = preparation->plan->buffers.items;
    enum scalar from = dtype_scalar(buffers[fft->input].dtype);
    enum scalar to = dtype_scalar(buffers[fft->output].dtype);
    int64_t bins = fft->real ? fft->length / 2 + 1 : fft->length;
    int64_t inputs = fft->inverse ? bins : fft->length, outputs = fft->inverse ? fft->length : bins;
    struct kernel *kernel = arena_new(arena, struct kernel, 1);
    *kernel = (struct kernel){
        .loops = {3, {fft->outer, outputs, fft->inner}},
        .transform_count = 1,
        .transform_loop = 1,
        .real_length = fft->real ? fft->length : 0,
        .transform_type = fft->inverse ? from : to,
        .inverse = {fft->inverse},
    };
    list_push(arena, &kernel->stages[0].code,
              (struct instruction){OP_LOAD, from, .index = dense_index(arena, fft, inputs),
                                   .buffer = fft->input});
    list_push(arena, &kernel->stages[1].code,
              (struct instruction){.opcode = OP_TRANSFORMED, .type = to});
    list_push(arena, &kernel->stages[1].stores,
              (struct store){0, NONE, fft->output, *dense_index(arena, fft, outputs)});
    kernel->stages[1].transform_input = NONE;
    return kernel;
}
