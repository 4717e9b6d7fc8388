/* The kernel's signal frame, and what the unwinder must know of the instruction set. */
#ifndef WICK_ARCH_CONTEXT_H
#define WICK_ARCH_CONTEXT_H

#include "raw_syscall.h"
#include "registers.h"

#include <asm/prctl.h>
#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum {
    /* A call pushes the return address, so a caller's sp is always above its callee's. */
    HAS_LINK_REGISTER = false,
    CALL_KEEPS_FIRST_ARGUMENT = true,
    KERNEL_MINSIGSTKSZ = 2048,
    RELOCATION_JUMP_SLOT = R_X86_64_JUMP_SLOT,
    RELOCATION_GLOBAL_DATA = R_X86_64_GLOB_DAT,
    RELOCATION_POINTER = R_X86_64_64,
    CALL_BYTES_BEFORE_RETURN = 8, /* enough for follows_call */
    CALL_SETUP_BYTES = 24,        /* enough for ended_call_number */
    CALLEE_SAVED_REGISTERS = 1 << 3 | 1 << 6 | 0xf << 12,
};

/* qemu-user 7 enters a handler with a misaligned stack. */
#define HANDLER_ENTRY __attribute__((force_align_arg_pointer))

static inline void registers_from_context(struct registers *registers, const ucontext_t *context)
{
    static const uint8_t slots[REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (int i = 0; i < REGISTER_COUNT; i++)
        registers->value[i] = context->uc_mcontext.gregs[slots[i]];
    registers->known = (UINT64_C(1) << REGISTER_COUNT) - 1;
}

static inline uint64_t context_sp(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RSP];
}

/* Of a system call that has just returned. */
static inline long context_result(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RAX];
}

static inline uint64_t context_pc(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RIP];
}

static inline void context_set_result(ucontext_t *context, long result)
{
    context->uc_mcontext.gregs[REG_RAX] = result;
}

/* Of that call; index is from 0 to 4. */
static inline uint64_t context_argument(const ucontext_t *context, int index)
{
    static const uint8_t slots[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};
    return context->uc_mcontext.gregs[slots[index]];
}

/* The result has replaced the number, but the C library's code before the pc still shows it:
 * "mov $N, %eax", perhaps loads from the stack, and "syscall". Returns -1 for other code. */
static inline long ended_call_number(const ucontext_t *context,
                                     const uint8_t before[CALL_SETUP_BYTES])
{
    const uint8_t *end = before + CALL_SETUP_BYTES - 2;
    if (end[0] != 0x0f || end[1] != 0x05)
        return -1;
    while (end - before >= 10 && end[-4] == 0x8b && (end[-3] & 0xc7) == 0x44 && end[-3] != 0x44 &&
           end[-2] == 0x24)
        end -= (end[-5] & 0xf0) == 0x40 ? 5 : 4;
    if (end[-2] == 0x31 && end[-1] == 0xc0) /* xor %eax, %eax, which stands for read */
        return 0;
    return end[-5] == 0xb8 && !end[-2] && !end[-1] ? end[-4] | end[-3] << 8 : -1;
}

static inline void context_repeat_call(ucontext_t *context, long number)
{
    context->uc_mcontext.gregs[REG_RAX] = number;
    context->uc_mcontext.gregs[REG_RIP] -= 2;
}

/* Sets the registers that a walk from here needs. The calling function must not return meanwhile.
 */
__attribute__((always_inline)) static inline void context_capture(ucontext_t *context)
{
    greg_t *slots = context->uc_mcontext.gregs;
    __asm__ volatile("mov %%rbx, %0; mov %%rbp, %1; mov %%r12, %2; mov %%r13, %3; mov %%r14, %4;"
                     "mov %%r15, %5; mov %%rsp, %6; lea 0(%%rip), %%rax; mov %%rax, %7"
                     : "=m"(slots[REG_RBX]), "=m"(slots[REG_RBP]), "=m"(slots[REG_R12]),
                       "=m"(slots[REG_R13]), "=m"(slots[REG_R14]), "=m"(slots[REG_R15]),
                       "=m"(slots[REG_RSP]), "=m"(slots[REG_RIP])
                     :
                     : "rax");
}

/* Where glibc's struct pthread has the head of the robust list, which the kernel knows. */
enum { ROBUST_LIST_IN_DESCRIPTOR = 0x2e0 };

static inline uint64_t get_thread_pointer(void)
{
    uint64_t pointer;
    __asm__ volatile("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

static inline void set_thread_pointer(uint64_t pointer)
{
    raw_syscall(SYS_arch_prctl, ARCH_SET_FS, (long)pointer, 0, 0, 0, 0);
}

/* How far below its frame pointer a function's prologue, which starts at code, puts sp: by the
 * pushes after "mov %rsp, %rbp", and the first "sub $N, %rsp". */
static inline uint64_t prologue_frame_bytes(const uint8_t *code, size_t size)
{
    const uint8_t *at = code, *end = code + (size < 48 ? size : 48);
    uint64_t pushed = 0;
    while (at + 3 <= end && !(at[0] == 0x48 && at[1] == 0x89 && at[2] == 0xe5))
        at++;
    for (at += 3; at + 2 <= end && (at[0] == 0x53 || (at[0] == 0x41 && (at[1] & 0xfc) == 0x54));
         at += at[0] == 0x53 ? 1 : 2)
        pushed += 8;
    for (; at + 4 <= end; at++) {
        if (at[0] == 0x48 && at[1] == 0x83 && at[2] == 0xec)
            return pushed + at[3];
        if (at[0] == 0x48 && at[1] == 0x83 && at[2] == 0xc4 && at[3] == 0x80) /* add $-128 */
            return pushed + 128;
        if (at + 7 <= end && at[0] == 0x48 && at[1] == 0x81 && at[2] == 0xec)
            return pushed + (at[3] | at[4] << 8 | at[5] << 16);
    }
    return pushed;
}

/* The stack pointer at a handler's first instruction: the frame starts with its return address. */
static inline char *signal_frame_start(ucontext_t *context, void *info)
{
    return (char *)context - sizeof(uint64_t);
}

/* For a context at host_handler_unmasked: the one that the host's own signal interrupted. */
static inline const ucontext_t *context_for_host_handler(const ucontext_t *context)
{
    return (const ucontext_t *)context->uc_mcontext.gregs[REG_R13];
}

static inline void signal_frame_moved(ucontext_t *context, intptr_t distance)
{
    if (context->uc_mcontext.fpregs)
        context->uc_mcontext.fpregs = (void *)((char *)context->uc_mcontext.fpregs + distance);
}

/* The C library's trampoline has CFI here, so no code needs recognizing. */
static inline bool is_sigreturn_code(uint64_t code)
{
    return false;
}

enum { SIGNAL_FRAME_REGISTERS_OFFSET = 0 };

/* Whether the bytes before an address end with a call: direct, or through a register or memory. */
static inline bool follows_call(const uint8_t before[CALL_BYTES_BEFORE_RETURN])
{
    const uint8_t *end = before + CALL_BYTES_BEFORE_RETURN;
    for (int length = 2; length <= 7; length++)
        if (length != 5 && end[-length] == 0xff && (end[1 - length] & 0x38) == 0x10)
            return true;
    return end[-5] == 0xe8;
}

#endif
