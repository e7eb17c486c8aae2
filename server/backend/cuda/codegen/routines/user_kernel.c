/* A client's own CUDA kernel: one launch, with the client's source, grid and parameters. */
#include "server/backend/cuda/codegen/routines/routine.h"

void routine_write_user_kernel(struct routine_writer *writer)
{
    const struct routine_call *step = writer->call;
    const struct call *call = step->call;
    struct launch *launch = launch_add(writer->arena, writer->recipe, call->kernel->function);
    launch->source = call->kernel->source;
    launch->from_user = true;
    launch->shared_bytes = call->shared_bytes;
    for (int axis = 0; axis < 3; axis++) {
        launch->grid[axis] = call->grid[axis];
        launch->block[axis] = call->block[axis];
    }
    const int *operand = step->operands.items, *result = step->results.items;
    const union number *scalar = call->scalars;
    for (int i = 0; i < call->kernel->parameter_count; i++) {
        const struct user_parameter *parameter = &call->kernel->parameters[i];
        size_t size = dtypes[parameter->dtype].size;
        if (parameter->role == PARAMETER_SCALAR)
            launch_value(writer->arena, launch, scalar++, size, size);
        else
            launch_pointer(
                writer->arena, launch,
                plan_address(parameter->role == PARAMETER_INPUT ? *operand++ : *result++));
    }
}
