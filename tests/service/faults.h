/* Faults on demand. A test and the daemon both map the file that C32_TEST_FAULTS names. */
#pragma once

#include <stdbool.h>

/* As in faults.py. */
enum fault {
    FAULT_HOST_MEMORY = 1,
    FAULT_DEVICE_MEMORY,
    FAULT_COMPILE,
    FAULT_LAUNCH, /* or transfer */
    FAULT_DISK,
    FAULT_DEVICE_LOST,
    FAULT_SLOW_COMPILE,   /* every compile waits for as long as this is armed */
    FAULT_STALLED_RUNS,   /* no event of the compute stream completes while this is armed */
    FAULT_STALLED_DRIVER, /* and no allocation returns while this is */
};

/* Counts one chance of that fault, and says whether this is the one to fail. */
bool fault_strikes(enum fault fault);
bool fault_is_armed(enum fault fault);

/* While it is set, this thread stands for hardware, and meets no faults. */
extern _Thread_local volatile bool faults_suspended;
