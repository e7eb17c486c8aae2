/* The least that a server can do with its device. bare_cuda.c and bare_cpu.c each implement it. */
#pragma once

void bare_device_open(void);
/* Computes a*a + a on SMALL_COUNT resident complex64 values, and fetches the result. */
void bare_device_run(void *result);
/* Prints copy_gbps, which counts bytes read and written, if the device has memory of its own. */
void bare_device_measure_copy(void);
/* Prints upload_shared_gbps and download_shared_gbps, for the fastest kind of host memory. */
void bare_device_measure_transfers(void);
