/* A client's own CUDA kernel, which a CPU refuses when the plan is loaded. */
#include "server/backend/cpu/routines/routine.h"

bool routine_refuse_user_kernel(struct error *error)
{
    return error_set(error, STATUS_UNSUPPORTED,
                     "a CUDA kernel cannot run on a cpu device; it needs a GPU");
}

static struct phase_size refuse_call(const struct routine_arguments *arguments)
{
    struct error refusal;
    routine_refuse_user_kernel(&refusal);
    arena_fail(arguments->arena, refusal.status, "%s", refusal.text);
}

CPU_ROUTINE(user_kernel, {refuse_call, NULL});
