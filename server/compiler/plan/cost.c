#include "server/compiler/plan/cost.h"

#include <math.h>

/* In operations. */
enum {
    ACCESS_COST = 8,    /* a load or a store */
    BUTTERFLY_COST = 4, /* an FFT, for each element and each factor of two in its length */
    ROUTINE_COST = 100, /* a routine such as a sort, for each element of its operands */
    MOST_TAPS = 256,    /* a longer filter goes by FFTs, if it can */
    MEDIAN_COST = 100,  /* a sample's entry into the window of a median filter */
    CELL_COST = 4,      /* a point's share in one cell of a grid */
    DELAY_COST = 4,     /* one delay of a recursive filter, for each sample */
};

static double points_of(const struct shape *shape)
{
    double points = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        points *= (double)shape->extent[axis];
    return points;
}

static double rate_for(const struct device_speed *speed, enum scalar type)
{
    bool is_double = type == SCALAR_DOUBLE || type == SCALAR_CDOUBLE;
    return is_double ? speed->double_operations : speed->operations;
}

static double instruction_cost(const struct instruction *instruction)
{
    double elements = 1;
    switch (instruction->opcode) {
    case OP_POINTWISE:
        return instruction->form->cost;
    case OP_LOAD:
        return ACCESS_COST;
    case OP_WINDOW:
        for (int loop = 0; loop < MAX_RANK; loop++)
            elements *= (double)instruction->window->extent[loop];
        return 2 * elements;
    default:
        return 1;
    }
}

static double fft_cost(int64_t length)
{
    return BUTTERFLY_COST * log2((double)length + 1);
}

/* For each output. */
static double filter_cost(const struct planned_filter *filter)
{
    double taps = ceil((double)filter->taps / (double)filter->filter.up);
    return 2 * (filter->filter.method == FILTER_DIRECT ? taps : fmin(taps, MOST_TAPS));
}

static double kernel_microseconds(const struct kernel *kernel, const struct device_speed *speed)
{
    double operations = 0, each = 0; /* of one iteration: its operations, and its time */
    for (int s = 0; s <= kernel->transform_count; s++) {
        const struct stage *stage = &kernel->stages[s];
        for (int i = 0; i < stage->code.count; i++) {
            double cost = instruction_cost(&stage->code.items[i]);
            operations += cost;
            each += cost / rate_for(speed, stage->code.items[i].type);
        }
        each += stage->stores.count * ACCESS_COST / speed->operations;
    }
    if (kernel->filter)
        each += filter_cost(kernel->filter) / rate_for(speed, kernel->filter->result_type);
    else if (kernel->transform_count)
        each += kernel->transform_count * fft_cost(kernel->loops.extent[kernel->transform_loop]) /
                rate_for(speed, kernel->transform_type);

    double total = each * points_of(&kernel->loops);
    for (int i = 0; i < kernel->tiles.count; i++)
        total += kernel_microseconds(kernel->tiles.items[i], speed);
    if (!kernel->carries.count)
        return total;
    double steps = (double)kernel->loops.extent[0];
    total = fmax(total, steps * operations / speed->serial_operations);
    return kernel->segment ? total * (double)kernel->segment / steps : total;
}

static double rate_of_buffer(const struct plan *plan, int buffer, const struct device_speed *speed)
{
    enum dtype dtype = plan->buffers.items[buffer].dtype;
    return dtype == DTYPE_FLOAT64 || dtype == DTYPE_COMPLEX128 ? speed->double_operations
                                                               : speed->operations;
}

/* How many times longer a step takes because it has fewer rows than the device has threads. */
static double idleness(int64_t rows, const struct device_speed *speed)
{
    return fmax(1, speed->row_threads / (double)most(rows, 1));
}

/* The operations of routines whose work grows faster than their operands. */
static double window_operations(const struct plan *plan, const struct routine_call *step)
{
    const struct shape *const *shapes = step->shapes.items;
    const struct shape *result = &plan->buffers.items[step->results.items[0]].shape;
    switch (step->call->routine->id) {
    case ROUTINE_ID_sliding_median:
        return MEDIAN_COST * points_of(shapes[1]) * points_of(shapes[2]) *
               ((double)step->call->attributes.sliding_median.length +
                (double)step->call->attributes.sliding_median.width);
    case ROUTINE_ID_iir:
        return DELAY_COST * points_of(shapes[0]) * points_of(shapes[1]) / 2;
    case ROUTINE_ID_spread:
    case ROUTINE_ID_interpolate: {
        const struct shape *values =
            step->call->routine->id == ROUTINE_ID_spread ? shapes[0] : result;
        const int64_t *polynomials = shapes[4]->extent; /* rank, width + 1, width */
        return CELL_COST * points_of(values) * pow((double)polynomials[2], (double)polynomials[0]);
    }
    default:
        return 0;
    }
}

static double call_microseconds(const struct plan *plan, const struct routine_call *step,
                                const struct device_speed *speed)
{
    double operations = step->call->work + window_operations(plan, step);
    for (int i = 0; !step->call->kernel && i < step->shapes.count; i++)
        operations += ROUTINE_COST * points_of(step->shapes.items[i]);
    const struct shape *first = step->shapes.count ? step->shapes.items[0] : NULL;
    int64_t rows = first && first->rank > 1 ? first->extent[0] : 1;
    return operations * idleness(rows, speed) / rate_of_buffer(plan, step->results.items[0], speed);
}

static double step_microseconds(const struct plan *plan, const struct step *step,
                                const struct device_speed *speed)
{
    const struct product *product = &step->product;
    switch (step->kind) {
    case STEP_KERNEL:
        return kernel_microseconds(step->kernel, speed);
    case STEP_FFT:
        return (double)(step->fft.outer * (step->fft.length >> step->fft.real) * step->fft.inner) *
               fft_cost(step->fft.length) * idleness(step->fft.outer * step->fft.inner, speed) /
               rate_of_buffer(plan, step->fft.input, speed);
    case STEP_FILTER:
        return (double)step->filter->lines * (double)step->filter->outputs *
               filter_cost(step->filter) / rate_for(speed, step->filter->result_type);
    case STEP_PRODUCT:
        return points_of(&product->batch) * (double)product->m * (double)product->n *
               (double)product->k / rate_of_buffer(plan, product->a.buffer, speed);
    default:
        return call_microseconds(plan, &step->call, speed);
    }
}

double plan_microseconds(const struct plan *plan, const struct device_speed *speed)
{
    double total = 0;
    for (int i = 0; i < plan->steps.count; i++)
        total += step_microseconds(plan, &plan->steps.items[i], speed);
    return total;
}
