/* A pointer, an int64 and a float64 all have 8 bytes, so the driver cannot tell them apart. A
 * mix-up would fault the device, or overwrite an array that other clients share. */
#include "server/backend/cuda/codegen/signature.h"

#include "server/compiler/plan/text.h"

/* An enum c32_passing of kernels/signature.cuh, and the error message for a mismatch. */
struct passing {
    const char *name, *advice;
};

static struct passing passing_of(struct arena *arena, const struct user_parameter *parameter)
{
    if (parameter->role == PARAMETER_INPUT)
        return (struct passing){"INPUT", "in, so it must be a pointer to const"};
    if (parameter->role == PARAMETER_OUTPUT)
        return (struct passing){"OUTPUT", "out, so it must be a pointer without const"};
    bool real = parameter->dtype == DTYPE_FLOAT32 || parameter->dtype == DTYPE_FLOAT64;
    return (struct passing){
        real ? "REAL" : "OTHER",
        arena_format(arena, "scalar %s, but has another type", dtypes[parameter->dtype].name)};
}

const char *signature_checked_source(struct arena *arena, const struct user_kernel *kernel)
{
    struct text text = text_new(arena);
    text_add(&text, "%s\n\n#include \"kernels/signature.cuh\"\n#line 1 \"signature\"\n",
             kernel->source);
    for (int i = 0; i < kernel->parameter_count; i++) {
        struct passing passing = passing_of(arena, &kernel->parameters[i]);
        text_add(&text,
                 "static_assert(c32_takes(&%s, %d, C32_PASS_%s),\n"
                 "              \"parameter %d was declared as %s\");\n",
                 kernel->function, i, passing.name, i + 1, passing.advice);
    }
    return text_string(&text);
}
