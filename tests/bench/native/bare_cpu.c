#include <complex.h>
#include <stdlib.h>
#include <string.h>

#include "tests/bench/native/bare_device.h"
#include "tests/bench/native/measure.h"

static float complex resident[SMALL_COUNT];

void bare_device_open(void)
{
    for (int i = 0; i < SMALL_COUNT; i++)
        resident[i] = i;
}

void bare_device_run(void *result)
{
    float complex values[SMALL_COUNT];
    for (int i = 0; i < SMALL_COUNT; i++)
        values[i] = resident[i] * resident[i] + resident[i];
    memcpy(result, values, sizeof values);
}

void bare_device_measure_copy(void) {}

static void copy(void *memory)
{
    memcpy((char *)memory + TRANSFER_BYTES, memory, TRANSFER_BYTES);
}

void bare_device_measure_transfers(void)
{
    void *memory = measure_buffer(2 * TRANSFER_BYTES);
    measure_rate("upload_shared_gbps", TRANSFER_BYTES, copy, memory);
    measure_rate("download_shared_gbps", TRANSFER_BYTES, copy, memory);
    free(memory);
}
