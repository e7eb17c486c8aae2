#include "server/backend/cpu/executable.h"

#include <cblas.h>
#include <pthread.h>
#include <stdlib.h>

#include "server/backend/cpu/routines/routine.h"
#include "server/backend/cpu/steps/fft/fft.h"
#include "server/backend/cpu/steps/filter.h"
#include "server/backend/cpu/steps/fused_kernel.h"
#include "server/backend/cpu/steps/matmul.h"
#include "server/backend/cpu/steps/scan.h"
#include "server/backend/cpu/steps/stencil.h"

enum { ARENA_LIMIT = 1 << 30 };

union prepared_step {
    const struct fused_kernel *fused;
    const struct prepared_scan *scan;
    const struct prepared_stencil *stencil;
    const struct tiled_matmul *product;
    const struct prepared_call *call;
};

struct cpu_executable {
    struct executable base;
    struct arena arena;
    struct preparation preparation;
    union prepared_step *steps;
};

static union prepared_step prepare_step(struct preparation *preparation, const struct step *step)
{
    switch (step->kind) {
    case STEP_KERNEL:
        if (step->kernel->carries.count)
            return (union prepared_step){.scan = scan_prepare(preparation, step->kernel)};
        if (step->kernel->tiles.count)
            return (union prepared_step){.stencil = stencil_prepare(preparation, step->kernel)};
        return (union prepared_step){.fused = fused_kernel_prepare(preparation, step->kernel)};
    case STEP_FFT:
        return (union prepared_step){
            .fused = fused_kernel_prepare(preparation, cpu_fft_as_kernel(preparation, &step->fft))};
    case STEP_FILTER:
        return (union prepared_step){0};
    case STEP_PRODUCT:
        return (union prepared_step){.product = matmul_prepare(preparation, &step->product)};
    default:
        return (union prepared_step){.call = routine_prepare(preparation, &step->call)};
    }
}

static void run_step(const struct step *step, union prepared_step prepared,
                     const struct execution *execution)
{
    if (step->kind == STEP_FILTER)
        filter_run(step->filter, execution);
    else if (step->kind == STEP_PRODUCT)
        matmul_run(prepared.product, execution);
    else if (step->kind == STEP_CALL)
        routine_run(prepared.call, execution);
    else if (step->kind == STEP_KERNEL && step->kernel->carries.count)
        scan_run(prepared.scan, execution);
    else if (step->kind == STEP_KERNEL && step->kernel->tiles.count)
        stencil_run(prepared.stencil, execution);
    else
        fused_kernel_run(prepared.fused, execution);
}

static void prepare(void *context)
{
    struct cpu_executable *executable = context;
    struct preparation *preparation = &executable->preparation;
    const struct plan *plan = executable->base.plan;
    struct arena *arena = &executable->arena;
    executable->steps = arena_new(arena, union prepared_step, plan->steps.count);
    for (int s = 0; s < plan->steps.count; s++)
        executable->steps[s] = prepare_step(preparation, &plan->steps.items[s]);
    executable->base.scratch_bytes =
        array_padded(plan->scratch_bytes) + preparation->workspace_bytes;
    for (int t = 0; t < preparation->transforms.count; t++)
        executable->base.held_bytes += cpu_fft_bytes(preparation->transforms.items[t]);
    executable->base.host_bytes = arena->held;
}

/* The thread pool runs several BLAS calls at once instead: see steps/matmul.c. */
static void keep_blas_to_one_thread(void)
{
    openblas_set_num_threads(1);
}

struct executable *executable_load(const struct plan *plan, const struct isa *isa,
                                   struct thread_pool *pool, struct arena_budget *budget,
                                   struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, keep_blas_to_one_thread);
    struct cpu_executable *executable = malloc(sizeof *executable);
    if (!executable) {
        error_format(error, STATUS_NO_MEMORY, "out of host memory");
        return NULL;
    }
    *executable = (struct cpu_executable){
        .base.plan = plan,
        .arena = {.limit = ARENA_LIMIT, .budget = budget},
        .preparation = {.arena = &executable->arena, .plan = plan, .isa = isa, .pool = pool},
    };
    if (arena_guard(&executable->arena, prepare, executable, error))
        return &executable->base;
    executable_free(&executable->base);
    return NULL;
}

void executable_free(struct executable *base)
{
    struct cpu_executable *executable = (struct cpu_executable *)base;
    for (int t = 0; t < executable->preparation.transforms.count; t++)
        cpu_fft_free(executable->preparation.transforms.items[t]);
    arena_free(&executable->arena);
    free(executable);
}

static char *region_start(const struct plan *plan, const struct run_arguments *run,
                          const struct buffer *buffer)
{
    switch (buffer->region) {
    case REGION_INPUT:
        return buffer_address(run->inputs[buffer->index]);
    case REGION_OUTPUT:
        return buffer_address(run->outputs[buffer->index]);
    case REGION_SCRATCH:
        return buffer_address(run->scratch);
    case REGION_TABLES:
        return (char *)plan->tables;
    default:
        return (char *)run->report;
    }
}

bool executable_run(struct executable *base, struct thread_pool *pool,
                    const struct run_arguments *run, struct error *error)
{
    struct cpu_executable *executable = (struct cpu_executable *)base;
    const struct preparation *preparation = &executable->preparation;
    const struct plan *plan = base->plan;
    char **buffers = malloc((plan->buffers.count + 1) * sizeof *buffers);
    if (!buffers)
        return error_set(error, STATUS_NO_MEMORY, "out of host memory");
    for (int b = 0; b < plan->buffers.count; b++) {
        const struct buffer *buffer = &plan->buffers.items[b];
        buffers[b] = region_start(plan, run, buffer) + buffer->offset;
    }
    for (int w = 0; w < plan->report_words; w++)
        run->report[w] = 0;
    struct execution execution = {
        .isa = preparation->isa,
        .pool = pool,
        .buffers = buffers,
        .scalars = run->scalars,
        .report = run->report,
        .workspace = (char *)buffer_address(run->scratch) + array_padded(plan->scratch_bytes),
        .cancelled = run->cancelled,
    };
    for (int s = 0; s < plan->steps.count; s++)
        run_step(&plan->steps.items[s], executable->steps[s], &execution);
    free(buffers);
    return !is_cancelled(run->cancelled) ||
           error_set(error, STATUS_CANCELLED, "the run was cancelled");
}
