/* Spins in x86-64 assembly with junk in rbp and with missing or false CFI.
 * An unwinder that trusts frame pointers or unwind tables reads unmapped memory,
 * reads a protected page, or follows a cycle for ever. */
#include "common.h"

#define SPINNER(name, cfi_start, cfi_end)                             \
    long name(long rounds, uintptr_t junk);                           \
    __asm__(".text\n"                                                 \
            ".type " #name ", @function\n" #name ":\n" cfi_start "\n" \
            "  push %rbp; push %rsi; push %rsi\n"                     \
            "  mov %rsi, %rbp\n"                                      \
            "1: dec %rdi; jnz 1b\n"                                   \
            "  mov %rbp, %rax\n"                                      \
            "  add $16, %rsp; pop %rbp; ret\n" cfi_end "\n"           \
            ".size " #name ", . - " #name "\n");

SPINNER(hot_no_cfi, "", "")
SPINNER(hot_cfi_uses_rbp, ".cfi_startproc; .cfi_def_cfa %rbp, 16; .cfi_offset %rbp, -16",
        ".cfi_endproc")
SPINNER(hot_cfi_huge_frame, ".cfi_startproc; .cfi_def_cfa_offset 0x100000", ".cfi_endproc")
SPINNER(hot_cfi_no_progress, ".cfi_startproc; .cfi_def_cfa_offset 0; .cfi_same_value %rip",
        ".cfi_endproc")

int main(void)
{
    long (*const spinners[])(long, uintptr_t) = {hot_no_cfi, hot_cfi_uses_rbp, hot_cfi_huge_frame,
                                                 hot_cfi_no_progress};
    uintptr_t cycle[2] = {(uintptr_t)cycle, (uintptr_t)hot_cfi_uses_rbp + 8};
    uintptr_t guard = (uintptr_t)map_guarded(1) - 64;
    const uintptr_t junk[] = {
        0, 1, 0xdeadbeefdeadbeef, guard, (uintptr_t)cycle, (uintptr_t)cycle + 90000};
    for (size_t i = 0; i < sizeof spinners / sizeof spinners[0]; i++)
        for (size_t j = 0; j < sizeof junk / sizeof junk[0]; j++)
            FOR_CPU_TIME (25 * MS)
                CHECK((uintptr_t)spinners[i](200000, junk[j]) == junk[j], "rbp changed");
    return ok();
}
