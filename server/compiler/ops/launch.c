/* Calls of users' CUDA kernels. */
#include <inttypes.h>
#include <string.h>

#include "kernels/storage.h"
#include "server/compiler/arrays/range.h"
#include "server/compiler/graph/op.h"

enum { KERNEL, ARGUMENTS, GRID, BLOCK, SHARED, SHAPES };

/* CUDA's limits, on every architecture since sm_30. */
enum { MAX_BLOCK_THREADS = 1024, MAX_SHARED_BYTES = 1 << 20 };
static const int64_t max_grid[] = {INT32_MAX, 65535, 65535}, max_block[] = {1024, 1024, 64};

struct user_launch {
    struct call call;
    LIST(struct array) operands;
    LIST(enum dtype) operand_dtypes;
    LIST(union number) scalars;
    LIST(struct array) halves; /* the arguments that are rounded to complex32 */
    LIST(struct array_type) outputs;
    const struct shape *first_shape; /* of the first array argument */
};

static int64_t read_extents(struct lowering *g, struct term x, const int64_t *most,
                            uint32_t extents[3])
{
    struct shape shape = as_shape(g, x);
    if (shape.rank < 1 || shape.rank > 3)
        refuse_argument(g, x, "one, two or three integers");
    for (int i = 0; i < 3; i++) {
        if (i < shape.rank && shape.extent[i] > most[i])
            refuse(g, "%s[%d] must be at most %" PRId64, x.name, i, most[i]);
        extents[i] = i < shape.rank ? shape.extent[i] : 1;
    }
    return shape_count(&shape);
}

/* The bytes that a scalar parameter of this dtype is passed as. */
static union number scalar_bytes(struct lowering *g, struct term x, enum dtype dtype)
{
    if (!resolve_number(g, &x))
        refuse_argument(g, x, "a number that is known before the run");
    enum scalar type = dtype_scalar(dtype);
    union number wide = number_convert(x.number, x.type, SCALAR_CDOUBLE), bytes = {0};
    c32_cdouble z = {wide.cd[0], wide.cd[1]};
    if (type == SCALAR_INT &&
        (as_int(g, x) < least_integer(dtype) || as_int(g, x) > greatest_integer(dtype)))
        refuse_as(g, ERROR_OVERFLOW, "%s is %" PRId64 ", which %s cannot hold", x.name,
                  as_int(g, x), dtypes[dtype].name);
#define PUT(narrowed) memcpy(&bytes, (__typeof__(narrowed)[]){narrowed}, dtypes[dtype].size)
    if (type == SCALAR_INT) /* the low bytes come first */
        PUT(as_int(g, x));
    else if (dtype == DTYPE_FLOAT16)
        PUT(c32_narrow_float16_double(z.re));
    else if (dtype == DTYPE_COMPLEX32)
        PUT(c32_narrow_complex32_cdouble(z));
    else if (dtype == DTYPE_BCOMPLEX32)
        PUT(c32_narrow_bcomplex32_cdouble(z));
    else
        bytes = number_convert(x.number, x.type, type);
#undef PUT
    return bytes;
}

static void pass_argument(struct lowering *g, struct user_launch *launch, struct term x,
                          const struct user_parameter *parameter)
{
    struct array array = as_array(g, x);
    enum dtype dtype = parameter->dtype;
    /* A real capture has the bits of its integer dtype. */
    if (parameter->role != PARAMETER_SCALAR && dtype_as_capture(dtype) == array.value->dtype)
        dtype = array.value->dtype;
    bool fits = dtypes[dtype].input_only ? array.value->dtype == dtype
                                         : kind_of(array) <= scalar_kind(dtype_scalar(dtype));
    if (!fits)
        refuse_argument(g, x,
                        arena_format(g->arena, "something that %s can hold", dtypes[dtype].name));
    if (dtype == DTYPE_COMPLEX32)
        list_push(g->arena, &launch->halves, to_kind(g, array, KIND_COMPLEX));
    if (parameter->role == PARAMETER_SCALAR) {
        list_push(g->arena, &launch->scalars, scalar_bytes(g, x, dtype));
        return;
    }
    if (!launch->first_shape)
        launch->first_shape = shape_of(array);
    if (size_of(array) == 0) { /* the kernel still needs an address */
        array = weak_int(g, 0);
        dtype = dtypes[dtype].computed;
    }
    list_push(g->arena, &launch->operands, weak(store(g, array, dtype, false).value));
    list_push(g->arena, &launch->operand_dtypes, dtype);
}

static int count_outputs(const struct user_kernel *kernel)
{
    int count = 0;
    for (int i = 0; i < kernel->parameter_count; i++)
        count += kernel->parameters[i].role == PARAMETER_OUTPUT;
    return count;
}

static void read_parameters(struct lowering *g, struct user_launch *launch, const struct term *arg)
{
    const struct user_kernel *kernel = launch->call.kernel;
    int outputs = count_outputs(kernel), given = 0;
    if (outputs == 0 || arg[ARGUMENTS].count != kernel->parameter_count - outputs)
        refuse(g, "the kernel has %d outputs and takes %d arguments, and was given %d", outputs,
               kernel->parameter_count - outputs, arg[ARGUMENTS].count);
    for (int i = 0; i < kernel->parameter_count; i++) {
        if (kernel->parameters[i].role == PARAMETER_OUTPUT) {
            require_storable(g, kernel->parameters[i].dtype);
            list_push(g->arena, &launch->outputs, {.dtype = kernel->parameters[i].dtype});
            continue;
        }
        struct term x = arg[ARGUMENTS].items[given++];
        x.name = arena_format(g->arena, "argument %d", given);
        pass_argument(g, launch, x, &kernel->parameters[i]);
    }

    bool listed = !is_none(arg[SHAPES]);
    if (listed ? item_count(arg[SHAPES]) != outputs : !launch->first_shape)
        refuse(g, "shapes must list a shape for each of the kernel's %d outputs", outputs);
    for (int i = 0; i < launch->outputs.count; i++)
        launch->outputs.items[i].shape =
            listed ? as_shape(g, item_at(g, arg[SHAPES], i)) : *launch->first_shape;
}

static struct term lower_launch(struct lowering *g, const struct term *arg)
{
    if (arg[KERNEL].is != TERM_KERNEL)
        refuse_argument(g, arg[KERNEL], "an input that is bound to a kernel");
    struct user_launch launch = {
        .call = {.routine = &routine_user_kernel, .kernel = arg[KERNEL].kernel}};
    bool runs = read_extents(g, arg[GRID], max_grid, launch.call.grid) > 0;
    int64_t threads = read_extents(g, arg[BLOCK], max_block, launch.call.block);
    if (threads < 1 || threads > MAX_BLOCK_THREADS)
        refuse(g, "a block must have from 1 to %d threads", MAX_BLOCK_THREADS);
    if (as_size(g, arg[SHARED], 0) > MAX_SHARED_BYTES)
        refuse(g, "no GPU has that much shared memory");
    launch.call.shared_bytes = as_int(g, arg[SHARED]);
    read_parameters(g, &launch, arg);
    launch.call.operand_dtypes = launch.operand_dtypes.items;
    launch.call.scalars = launch.scalars.items;

    int count = launch.outputs.count;
    struct array_type *held = arena_copy(g->arena, launch.outputs.items, count * sizeof *held);
    for (int i = 0; i < count; i++)
        if (shape_count(&held[i].shape) == 0)
            held[i].shape = *NO_AXES;
    launch.call.result_types = held;
    launch.call.result_count = count;
    struct value **values =
        call_routine(g, &launch.call, launch.operands.items, launch.operands.count);
    for (int i = 0; i < launch.halves.count; i++)
        require_half_range(g, launch.halves.items[i], values[0]->operands[0],
                           "argument is too large or too small for complex32, and a kernel gets no "
                           "exponent: declare it complex64, or rescale it,");

    struct term *results = arena_new(g->arena, struct term, count);
    for (int i = 0; i < count; i++) {
        const struct array_type *type = &launch.outputs.items[i];
        if (!runs || shape_count(&type->shape) == 0)
            values[i] = build_constant(g, values[i]->type, (union number){0}, &type->shape);
        results[i] = cast(g, weak(values[i]), type->dtype, false);
    }
    return count == 1 ? results[0] : tuple_term(g, results, count);
}

static const struct op ops[] = {
    ROW("launch", "kernel, *arguments, grid, block, shared=0, shapes=None", lower_launch,
        "Runs a CUDA kernel of your own. Its outputs have the shapes given, or the first array's."),
    {0},
};

const struct family launch_family = {"Your own kernels", ops, NULL};
