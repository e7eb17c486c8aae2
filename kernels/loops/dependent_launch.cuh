/* A GPU idles for several microseconds between two kernels, while one drains and the next starts.
 * From sm_90 on, the host lets a launch begin early if it touches nothing that the kernel before
 * it writes, and writes nothing that that one reads. A kernel whose launch has `dependent_launch`
 * set must call pdl_launch_dependents first or pdl_wait later, so that no more than two are ever
 * under way. */
#pragma once

#include "kernels/loops/index.cuh"

/* Waits until the kernel before has ended. The rally's memory is free only after that. */
DEVICE void pdl_wait()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

/* The next kernel may begin once every block has come through here. The last one waits for the
 * kernel before, since it has the least time to wait. */
DEVICE void pdl_launch_dependents()
{
#if __CUDA_ARCH__ >= 900
    if (blockIdx.x == gridDim.x - 1 && blockIdx.y == gridDim.y - 1)
        pdl_wait();
    else
        asm volatile("griddepcontrol.launch_dependents;");
#endif
}
