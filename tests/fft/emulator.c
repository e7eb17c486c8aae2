#include "tests/fft/emulator.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "server/backend/cuda/codegen/recipe.h"

enum { STACK_BYTES = 128 << 10, POISON = 0xff };

struct grid_index threadIdx, blockIdx, gridDim;
_Alignas(16) unsigned char fft_shared[EMULATED_SHARED_BYTES];

static struct {
    void (*kernel)(const void *);
    const void *parameters;
    ucontext_t scheduler, *threads;
    unsigned finished;
    bool votes, verdict;
} block;

bool emulator_barrier(bool vote)
{
    block.votes |= vote;
    swapcontext(&block.threads[threadIdx.x], &block.scheduler);
    return block.verdict;
}

static void run_thread(void)
{
    block.kernel(block.parameters);
    block.finished++;
}

static void start_thread(ucontext_t *thread, char *stack)
{
    getcontext(thread);
    thread->uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    thread->uc_link = &block.scheduler;
    makecontext(thread, run_thread, 0);
    thread->uc_stack = (stack_t){0}; /* or ASan clears the whole stack's shadow at every switch */
}

static void run_block(const struct launch *launch, char *stacks, bool backwards)
{
    unsigned threads = launch->block[0];
    memset(fft_shared, POISON, sizeof fft_shared);
    for (unsigned t = 0; t < threads; t++)
        start_thread(&block.threads[t], stacks + (size_t)t * STACK_BYTES);
    for (block.finished = 0; !block.finished;) {
        block.verdict = block.votes;
        block.votes = false;
        for (unsigned t = 0; t < threads; t++) {
            threadIdx.x = backwards ? threads - 1 - t : t;
            swapcontext(&block.scheduler, &block.threads[threadIdx.x]);
        }
    }
    assert(block.finished == threads); /* every thread met every barrier */
    for (size_t i = launch->shared_bytes; i < sizeof fft_shared; i++)
        assert(fft_shared[i] == POISON);
}

void emulator_run(void (*kernel)(const void *), const struct launch *launch, const void *parameters,
                  bool backwards)
{
    char *stacks = malloc((size_t)launch->block[0] * STACK_BYTES);
    block.threads = calloc(launch->block[0], sizeof *block.threads);
    assert(stacks && block.threads);
    block.kernel = kernel;
    block.parameters = parameters;
    gridDim = (struct grid_index){launch->grid[0], launch->grid[1]};
    for (unsigned n = 0, count = gridDim.x * gridDim.y; n < count; n++) {
        unsigned number = backwards ? count - 1 - n : n;
        blockIdx = (struct grid_index){number % gridDim.x, number / gridDim.x};
        run_block(launch, stacks, backwards);
    }
    free(block.threads);
    free(stacks);
}

void emulator_run_blocks(void (*kernel)(const void *), const void *parameters, unsigned blocks,
                         unsigned threads, unsigned shared_bytes, bool backwards)
{
    struct launch launch = {
        .grid = {blocks, 1, 1}, .block = {threads, 1, 1}, .shared_bytes = shared_bytes};
    emulator_run(kernel, &launch, parameters, backwards);
}
