#ifndef WICK_ARCH_RAW_SYSCALL_H
#define WICK_ARCH_RAW_SYSCALL_H

#include <linux/audit.h>

#define SECCOMP_ARCH AUDIT_ARCH_X86_64
#define ELF_MACHINE EM_X86_64
#define VDSO_CLOCK_GETTIME "__vdso_clock_gettime"

/* Returns a negative errno on failure, and leaves errno alone. */
static inline long raw_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

#endif
