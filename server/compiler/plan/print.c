/* A plan as `explain` shows it. */
#include <inttypes.h>

#include "server/compiler/plan/plan.h"
#include "server/compiler/plan/text.h"

struct printer {
    struct text text;
    const struct plan *plan;
    int rank; /* of the kernel that is being printed */
};

static const char *reducer_name(enum reducer reducer)
{
    return (const char *[]){"sum", "prod", "min", "max", "argmin", "argmax"}[reducer];
}

static void print_buffer(struct printer *printer, int id)
{
    if (id == NONE) {
        text_add(&printer->text, "_");
        return;
    }
    const struct buffer *buffer = &printer->plan->buffers.items[id];
    static const char *const regions[] = {"input", "output", "temporary", "table", "check"};
    bool numbered = buffer->region == REGION_INPUT || buffer->region == REGION_OUTPUT;
    text_add(&printer->text, "%s%d%s", regions[buffer->region], numbered ? buffer->index : id,
             numbered && buffer->offset ? ".exponent" : "");
}

static void print_part(struct printer *printer, bool *first, int64_t scale, char name, int number)
{
    uint64_t size = scale < 0 ? -(uint64_t)scale : (uint64_t)scale;
    text_add(&printer->text, "%s", *first ? (scale < 0 ? "-" : "") : (scale < 0 ? " - " : " + "));
    if (size != 1 || !name)
        text_add(&printer->text, "%" PRIu64 "%s", size, name ? "*" : "");
    if (name)
        text_add(&printer->text, "%c%d", name, number);
    *first = false;
}

static void print_index(struct printer *printer, const struct index *index)
{
    bool first = true;
    for (int loop = 0; loop < MAX_RANK; loop++)
        if (index->stride[loop])
            print_part(printer, &first, index->stride[loop], 'i', loop);
    for (int i = 0; i < index->term_count; i++)
        print_part(printer, &first, index->terms[i].scale, 'v', index->terms[i].instruction);
    if (index->offset || first)
        print_part(printer, &first, index->offset, 0, 0);
}

static void print_element(struct printer *printer, int buffer, const struct index *index)
{
    print_buffer(printer, buffer);
    text_add(&printer->text, "[");
    print_index(printer, index);
    text_add(&printer->text, "]");
}

static void print_constant(struct text *text, union number number, enum scalar type)
{
    union number wide = number_convert(number, type, SCALAR_CDOUBLE);
    if (type == SCALAR_INT)
        text_add(text, "%" PRId64, number.i);
    else if (type < SCALAR_CFLOAT)
        text_add(text, "%g", wide.cd[0]);
    else
        text_add(text, "%g%+gj", wide.cd[0], wide.cd[1]);
}

static const char *call_name(const struct instruction *instruction)
{
    static const char *const names[] = {[OP_INDEX] = "index",
                                        [OP_QUOTIENT] = "quotient",
                                        [OP_CLAMP] = "clamp",
                                        [OP_INSIDE] = "inside",
                                        [OP_TRANSFORMED] = "spectrum"};
    if (instruction->opcode == OP_POINTWISE)
        return instruction->form->name;
    if (instruction->opcode == OP_ROUND)
        return dtypes[instruction->dtype].name;
    if (instruction->opcode == OP_CONVERT)
        return dtypes[scalar_dtype(instruction->type)].name;
    return names[instruction->opcode];
}

static void print_window(struct printer *printer, const struct tile_window *window)
{
    struct text *text = &printer->text;
    if (!window_is_one_element(window))
        text_add(text, "%s of ", reducer_name(window->reducer));
    text_add(text, "tile%d[", window->tile);
    for (int loop = 0; loop < printer->rank; loop++) {
        struct index first = {.offset = window->start[loop]};
        first.stride[loop] = 1;
        text_add(text, "%s", loop ? ", " : "");
        print_index(printer, &first);
        if (window->extent[loop] > 1)
            text_add(text, " + (0..%" PRId64 ")", window->extent[loop] - 1);
    }
    text_add(text, "]");
    if (window->weights != NONE) {
        text_add(text, ", weighted by ");
        print_buffer(printer, window->weights);
    }
}

static void print_instruction(struct printer *printer, const struct instruction *instruction)
{
    struct text *text = &printer->text;
    if (instruction->opcode == OP_CONSTANT) {
        print_constant(text, instruction->constant, instruction->type);
    } else if (instruction->opcode == OP_SCALAR) {
        text_add(text, "scalar%d", instruction->scalar);
    } else if (instruction->opcode == OP_LOAD) {
        print_element(printer, instruction->buffer, instruction->index);
    } else if (instruction->opcode == OP_WINDOW) {
        print_window(printer, instruction->window);
    } else if (instruction->opcode == OP_REDUCED) {
        text_add(text, "r%d", instruction->reduction);
    } else if (instruction->opcode == OP_CARRIED) {
        text_add(text, "carry%d", instruction->carry);
    } else {
        text_add(text, "%s(", call_name(instruction));
        for (int i = 0; i < instruction->operand_count; i++)
            text_add(text, "%sv%d", i ? ", " : "", instruction->operands[i]);
        if (instruction->index)
            print_index(printer, instruction->index);
        if (instruction->index && instruction->opcode != OP_INDEX)
            text_add(text, ", %" PRId64, instruction->bound);
        text_add(text, ")");
    }
}

static void end_line(struct printer *printer, int guard)
{
    if (guard != NONE)
        text_add(&printer->text, " if v%d", guard);
    text_add(&printer->text, "\n");
}

static void print_stage(struct printer *printer, const struct stage *stage)
{
    for (int i = 0; i < stage->code.count; i++) {
        text_add(&printer->text, "    v%d = ", i);
        print_instruction(printer, &stage->code.items[i]);
        end_line(printer, NONE);
    }
    for (int i = 0; i < stage->stores.count; i++) {
        const struct store *store = &stage->stores.items[i];
        text_add(&printer->text, "    ");
        print_element(printer, store->buffer, &store->index);
        text_add(&printer->text, " = v%d", store->value);
        end_line(printer, store->guard);
    }
}

static void print_filter(struct printer *printer, const struct planned_filter *planned)
{
    static const char *const methods[] = {
        [FILTER_DIRECT] = "directly",
        [FILTER_MASKED] = "directly, where FFTs are not exact enough",
        [FILTER_OVERLAP_SAVE] = "by overlap-save, or directly where that is not exact enough"};
    const struct filter *filter = &planned->filter;
    text_add(&printer->text, ", with %" PRId64 " taps", planned->taps);
    if (filter->up > 1 || filter->down > 1)
        text_add(&printer->text, ", up %" PRId64 " and down %" PRId64, filter->up, filter->down);
    text_add(&printer->text, ", %s\n", methods[filter->method]);
}

static const char *fft_name(bool inverse, bool real)
{
    static const char *const names[2][2] = {{"fft", "ifft"}, {"rfft", "irfft"}};
    return names[real][inverse];
}

static void print_transform(struct printer *printer, const struct kernel *kernel, int which)
{
    const char *name =
        kernel->filter ? "filter" : fft_name(kernel->inverse[which], kernel->real_length != 0);
    text_add(&printer->text, "  %s of v%d along ", name, kernel->stages[which].transform_input);
    for (int loop = 0; loop < kernel->transform_loop; loop++)
        if (kernel_transforms(kernel, loop))
            text_add(&printer->text, "i%d, ", loop);
    text_add(&printer->text, "i%d", kernel->transform_loop);
    if (kernel->filter)
        print_filter(printer, kernel->filter);
    else
        end_line(printer, NONE);
}

/* A tile's own tiles come before it. Each stage numbers those that it reads from 0. */
static void print_tiles(struct printer *printer, const struct kernel *kernel)
{
    for (int i = 0; i < kernel->tiles.count; i++) {
        const struct kernel *tile = kernel->tiles.items[i];
        print_tiles(printer, tile);
        print_stage(printer, tile->stages);
        text_add(&printer->text, "  tile%d is v%d, over %s\n", i, tile->stages[0].transform_input,
                 shape_text(&tile->loops).text);
    }
}

static void print_kernel(struct printer *printer, const struct kernel *kernel)
{
    struct text *text = &printer->text;
    text_add(text, "over %s\n", shape_text(&kernel->loops).text);
    printer->rank = kernel->loops.rank;
    print_tiles(printer, kernel);
    for (int i = 0; i <= kernel->transform_count; i++) {
        print_stage(printer, &kernel->stages[i]);
        if (i < kernel->transform_count)
            print_transform(printer, kernel, i);
    }
    for (int i = 0; i < kernel->reductions.count; i++) {
        const struct reduction *reduction = &kernel->reductions.items[i];
        text_add(text, "  r%d = %s of v%d", i, reducer_name(reduction->reducer), reduction->value);
        for (int loop = 0; loop < kernel->loops.rank; loop++)
            if (kernel->reduced >> loop & 1)
                text_add(text, "%s i%d", kernel->reduced % (1u << loop) ? "," : " along", loop);
        end_line(printer, reduction->guard);
    }
    for (int i = 0; i < kernel->carries.count; i++)
        text_add(text, "  carry%d starts as v%d and becomes v%d, along i0\n", i,
                 kernel->carries.items[i].first, kernel->carries.items[i].next);
    print_stage(printer, &kernel->tail);
    if (kernel->next_sweep) {
        text_add(text, "  and then the same rows, ");
        print_kernel(printer, kernel->next_sweep);
    }
}

static void print_call(struct printer *printer, const int *results, int result_count,
                       const char *function, const int *operands, int operand_count)
{
    for (int i = 0; i < result_count; i++) {
        print_buffer(printer, results[i]);
        text_add(&printer->text, i + 1 < result_count ? ", " : " = ");
    }
    text_add(&printer->text, "%s(", function);
    for (int i = 0; i < operand_count; i++) {
        text_add(&printer->text, "%s", i ? ", " : "");
        print_buffer(printer, operands[i]);
    }
    text_add(&printer->text, ")");
}

static void print_loader(struct printer *printer, const struct kernel *loader, int operand)
{
    text_add(&printer->text, "  operand %d is v%d, over %s\n", operand,
             loader->stages[0].transform_input, shape_text(&loader->loops).text);
    print_stage(printer, &loader->stages[0]);
}

static void print_attributes(struct printer *printer, const struct call *call)
{
    for (int i = 0; i < call->routine->attribute_count; i++) {
        const struct routine_attribute *attribute = &call->routine->attributes[i];
        if (attribute->is_real)
            text_add(&printer->text, ", %s=%g", attribute->name, call->attributes.all[i].real);
        else
            text_add(&printer->text, ", %s=%" PRId64, attribute->name,
                     call->attributes.all[i].integer);
    }
}

static void print_plan(void *context);

/* The body's inputs and outputs are numbered as the loop's operands and results are. */
static void print_loop(struct printer *printer, const struct planned_loop *planned)
{
    struct text *text = &printer->text;
    const struct loop *loop = planned->loop;
    print_call(printer, planned->results.items, planned->results.count, "loop",
               planned->operands.items, planned->operands.count);
    if (loop->length != ENDLESS)
        text_add(text, ", of %" PRId64 " steps%s", loop->length, loop->reverse ? " backwards" : "");
    if (loop->conditional)
        text_add(text, ", while output%d", loop->carry_count - 1);
    text_add(text, "\n  At every step:\n");
    struct printer body = {.text = text_new(text->arena), .plan = planned->step};
    print_plan(&body);
    for (const char *line = text_string(&body.text); *line; line += strcspn(line, "\n") + 1)
        text_add(text, "    %.*s\n", (int)strcspn(line, "\n"), line);
}

static void print_step(struct printer *printer, const struct step *step)
{
    const struct product *product = &step->product;
    const struct routine_call *call = &step->call;
    switch (step->kind) {
    case STEP_KERNEL:
        text_add(&printer->text, "kernel ");
        print_kernel(printer, step->kernel);
        break;
    case STEP_FFT:
        print_call(printer, &step->fft.output, 1, fft_name(step->fft.inverse, step->fft.real),
                   &step->fft.input, 1);
        text_add(&printer->text, ", %" PRId64 " of length %" PRId64 ", by the FFT library\n",
                 step->fft.outer * step->fft.inner, step->fft.length);
        break;
    case STEP_FILTER:
        print_call(printer, &step->filter->result, 1, "filter", step->filter->operands,
                   step->filter->operand_count);
        print_filter(printer, step->filter);
        break;
    case STEP_PRODUCT:
        print_call(printer, &product->output, 1, "matmul",
                   (int[]){product->a.buffer, product->b.buffer}, 2);
        text_add(&printer->text,
                 ", %" PRId64 " of (%" PRId64 ", %" PRId64 ") by (%" PRId64 ", %" PRId64
                 "), from %s\n",
                 shape_count(&product->batch), product->m, product->k, product->k, product->n,
                 dtypes[printer->plan->buffers.items[product->a.buffer].dtype].name);
        if (product->epilogue)
            print_stage(printer, product->epilogue->stages);
        break;
    case STEP_LOOP:
        print_loop(printer, step->loop);
        break;
    case STEP_CALL:
        print_call(printer, call->results.items, call->results.count, call->call->routine->name,
                   call->operands.items, call->operands.count);
        print_attributes(printer, call->call);
        end_line(printer, NONE);
        for (int i = 0; i < call->loaders.count; i++)
            print_loader(printer, call->loaders.items[i], i);
        if (call->epilogue)
            print_stage(printer, call->epilogue->stages);
        break;
    }
}

static void print_plan(void *context)
{
    struct printer *printer = context;
    for (int i = 0; i < printer->plan->program->outputs.count; i++)
        if (printer->plan->output_base[i] != NONE)
            text_add(&printer->text,
                     "output%d starts as input%d, which is copied if it is still needed\n", i,
                     printer->plan->output_base[i]);
    for (int i = 0; i < printer->plan->steps.count; i++) {
        text_add(&printer->text, "step %d: ", i + 1);
        print_step(printer, &printer->plan->steps.items[i]);
    }
}

const char *plan_print(struct arena *arena, const struct plan *plan, struct error *error)
{
    struct printer printer = {.text = text_new(arena), .plan = plan};
    return arena_guard(arena, print_plan, &printer, error) ? text_string(&printer.text) : NULL;
}
