/* For threads that poll memory in a loop. */
#pragma once

/* Tells the core that this thread is only waiting, which leaves more to its sibling hyperthread. */
static inline void spin_pause(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}
