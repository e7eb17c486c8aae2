/* Programmatic dependent launch (PDL), on sm_90 and later.
 *
 * A GPU idles for several microseconds between two kernels, while one ends and the next starts. So
 * the host lets a launch begin early if it touches nothing that the previous kernel writes, and
 * writes nothing that that kernel reads. A kernel whose launch has `dependent_launch` set must call
 * pdl_launch_dependents at its start or pdl_wait later, so that at most two kernels ever run at
 * once. */
#pragma once

#include "kernels/loops/index.cuh"

/* Waits until the previous kernel has ended, and then lets the next one start. The scratch memory
 * of grid reductions may be used only after this. */
DEVICE void pdl_wait()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

/* The next kernel may start once every block has called this. The last block first waits for the
 * previous kernel: it is scheduled last, so it waits least. */
DEVICE void pdl_launch_dependents()
{
#if __CUDA_ARCH__ >= 900
    if (blockIdx.x == gridDim.x - 1 && blockIdx.y == gridDim.y - 1)
        pdl_wait();
    else
        asm volatile("griddepcontrol.launch_dependents;");
#endif
}
