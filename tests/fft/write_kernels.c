/* Prints the kernels of all the cases as one C++ file. */
#include <stdio.h>

#include "tests/fft/cases.h"

/* Outside the namespace, so that their guards skip them inside it. */
static void print_includes(const char *source)
{
    printf("%.*s", (int)(strstr(source, "struct") - source), source);
}

int main(void)
{
    puts("#include \"tests/fft/device.hpp\"");
    for (int i = 0; i < CASE_COUNT; i++) {
        const struct launch *launch = case_recipe(&cases[i])->actions.items[0].launch;
        print_includes(launch->source);
        printf("#define %s kernel%d\nnamespace case%d {\n%s}\n#undef %s\n", launch->function, i, i,
               launch->source, launch->function);
    }
    puts("void (*const case_kernels[])(const void *) = {");
    for (int i = 0; i < CASE_COUNT; i++)
        printf("    call<case%d::K, case%d::kernel%d>,\n", i, i, i);
    puts("};");
    return free_arena(NULL);
}
