/* Runs on an x86-64 stack carved out of its own, below a guard page, entered by code whose CFI
 * knows nothing of that. An unwinder that trusts all of a thread's stack reads the guard. */
#include "common.h"

DEFINE_HOT(hot_in_carved_fiber)

void run_on(char *top, void (*function)(long), long argument);
__asm__(".text\n"
        ".type run_on, @function\n"
        "run_on: .cfi_startproc\n"
        "  push %rbx; .cfi_def_cfa_offset 16\n"
        "  mov %rsp, %rbx; mov %rdi, %rsp; mov %rdx, %rdi\n"
        "  call *%rsi\n"
        "  mov %rbx, %rsp; pop %rbx; ret\n"
        ".cfi_endproc\n"
        ".size run_on, . - run_on\n");

int main(void)
{
    char area[64 * KIB];
    char *guard = area + 48 * KIB - (uintptr_t)area % (4 * KIB);
    MUST(mprotect(guard, 4 * KIB, PROT_NONE) == 0);
    run_on(guard, hot_in_carved_fiber, 100 * MS);
    MUST(mprotect(guard, 4 * KIB, PROT_READ | PROT_WRITE) == 0);
    return ok();
}
