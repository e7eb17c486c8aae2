/* Stands in for libFuzzer in an ordinary build: fuzz_NAME MUTANTS FILE... runs each file, and that
 * many mutants of it, with no coverage to guide them. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/fuzzer.h"

enum { ROOM = 1 << 16, GENERATIONS = 3 };

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room)
{
    if (!size)
        return 0;
    size_t at = (size_t)random() % size, span = 1 + (size_t)random() % (size - at) % 16;
    switch (random() % 4) {
    case 0:
        data[at] = (uint8_t)random();
        return size;
    case 1:
        data[at] = data[(size_t)random() % size];
        return size;
    case 2:
        memmove(data + at, data + at + span, size - at - span);
        return size - span;
    default:
        if (size + span > room)
            return at;
        memmove(data + at + span, data + at, size - at);
        return size + span;
    }
}

__attribute__((weak)) size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room,
                                                     unsigned seed)
{
    (void)seed;
    return LLVMFuzzerMutate(data, size, room);
}

/* From a block of its own size, so that a sanitizer sees a read past the end. */
static void try(const uint8_t *data, size_t size)
{
    uint8_t *exact = malloc(size ? size : 1);
    assert(exact);
    LLVMFuzzerTestOneInput(memcpy(exact, data, size), size);
    free(exact);
}

int main(int argc, char **argv)
{
    static uint8_t original[ROOM], mutant[ROOM];
    assert(argc > 2);
    long mutants = strtol(argv[1], NULL, 10);
    for (int i = 2; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");
        assert(file);
        size_t original_size = fread(original, 1, ROOM, file), size = 0;
        fclose(file);
        fprintf(stderr, "%s\n", argv[i]);
        try(original, original_size);
        for (long m = 0; m < mutants; m++) {
            if (m % GENERATIONS == 0)
                memcpy(mutant, original, size = original_size);
            size = LLVMFuzzerCustomMutator(mutant, size, ROOM, (unsigned)random());
            try(mutant, size);
        }
    }
    return 0;
}
