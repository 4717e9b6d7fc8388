/* The kernel's signal frame, and what the unwinder must know of the instruction set. */
#ifndef WICK_ARCH_CONTEXT_H
#define WICK_ARCH_CONTEXT_H

#include "registers.h"

#include <elf.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <ucontext.h>

enum {
    /* A leaf may keep its return address in x30, and use no stack at all. */
    HAS_LINK_REGISTER = true,
    CALL_KEEPS_FIRST_ARGUMENT = false, /* a system call's result replaces it */
    KERNEL_MINSIGSTKSZ = 5120,
    RELOCATION_JUMP_SLOT = R_AARCH64_JUMP_SLOT,
    RELOCATION_GLOBAL_DATA = R_AARCH64_GLOB_DAT,
    RELOCATION_POINTER = R_AARCH64_ABS64,
    CALL_BYTES_BEFORE_RETURN = 4,
    CALL_SETUP_BYTES = 4,
    CALLEE_SAVED_REGISTERS = 0x7ff << 19,
};

#define HANDLER_ENTRY

static inline void registers_from_context(struct registers *registers, const ucontext_t *context)
{
    for (int i = 0; i < REGISTER_SP; i++)
        registers->value[i] = context->uc_mcontext.regs[i];
    registers->value[REGISTER_SP] = context->uc_mcontext.sp;
    registers->value[REGISTER_PC] = context->uc_mcontext.pc;
    registers->known = (UINT64_C(1) << REGISTER_COUNT) - 1;
}

static inline uint64_t context_sp(const ucontext_t *context)
{
    return context->uc_mcontext.sp;
}

/* Of a system call that has just returned. */
static inline long context_result(const ucontext_t *context)
{
    return (long)context->uc_mcontext.regs[0];
}

static inline uint64_t context_pc(const ucontext_t *context)
{
    return context->uc_mcontext.pc;
}

static inline void context_set_result(ucontext_t *context, long result)
{
    context->uc_mcontext.regs[0] = result;
}

/* Of that call; index is from 1 to 3. */
static inline uint64_t context_argument(const ucontext_t *context, int index)
{
    return context->uc_mcontext.regs[index];
}

/* Returns -1 unless the instruction before the pc is "svc 0". */
static inline long ended_call_number(const ucontext_t *context,
                                     const uint8_t before[CALL_SETUP_BYTES])
{
    bool is_call = before[0] == 0x01 && !before[1] && !before[2] && before[3] == 0xd4;
    return is_call ? (long)context->uc_mcontext.regs[8] : -1;
}

/* Cannot be done here: the result has replaced the first argument. */
static inline void context_repeat_call(ucontext_t *context, long number)
{
}

/* Sets the registers that a walk from here needs. The calling function must not return meanwhile.
 */
__attribute__((always_inline)) static inline void context_capture(ucontext_t *context)
{
    /* sp and pc follow x30. */
    __asm__ volatile("stp x19, x20, [%0]; stp x21, x22, [%0, 16]; stp x23, x24, [%0, 32];"
                     "stp x25, x26, [%0, 48]; stp x27, x28, [%0, 64]; stp x29, x30, [%0, 80];"
                     "mov x9, sp; adr x10, .; stp x9, x10, [%0, 96]"
                     :
                     : "r"(&context->uc_mcontext.regs[19])
                     : "x9", "x10", "memory");
}

/* Where glibc's struct pthread has the head of the robust list, which the kernel knows. */
enum { ROBUST_LIST_IN_DESCRIPTOR = 0xe0 };

static inline uint64_t get_thread_pointer(void)
{
    uint64_t pointer;
    __asm__ volatile("mrs %0, tpidr_el0" : "=r"(pointer));
    return pointer;
}

static inline void set_thread_pointer(uint64_t pointer)
{
    __asm__ volatile("msr tpidr_el0, %0" : : "r"(pointer) : "memory");
}

/* Here a function's locals lie above the registers that it saves. */
static inline uint64_t prologue_frame_bytes(const uint8_t *code, size_t size)
{
    return 0;
}

/* The stack pointer at a handler's first instruction. */
static inline char *signal_frame_start(ucontext_t *context, void *info)
{
    return info;
}

/* For a context at host_handler_unmasked: the one that the host's own signal interrupted. */
static inline const ucontext_t *context_for_host_handler(const ucontext_t *context)
{
    return (const ucontext_t *)context->uc_mcontext.regs[21];
}

/* Large SVE state lies outside the frame proper, behind an absolute pointer. */
static inline void signal_frame_moved(ucontext_t *context, intptr_t distance)
{
    struct _aarch64_ctx *record = (void *)context->uc_mcontext.__reserved;
    for (; record->magic; record = (void *)((char *)record + record->size))
        if (record->magic == EXTRA_MAGIC)
            ((struct extra_context *)record)->datap += distance;
}

/* "mov x8, 139; svc 0". The vDSO's trampoline has no usable CFI. */
static inline bool is_sigreturn_code(uint64_t code)
{
    return code == UINT64_C(0xd4000001d2801168);
}

/* From sp at that trampoline to x0..x30, sp and pc, which are in DWARF order. */
enum { SIGNAL_FRAME_REGISTERS_OFFSET = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs) };

/* Whether the instruction before an address is BL, BLR, or an authenticating BLR. */
static inline bool follows_call(const uint8_t before[CALL_BYTES_BEFORE_RETURN])
{
    uint32_t code = before[0] | before[1] << 8 | before[2] << 16 | (uint32_t)before[3] << 24;
    return (code & 0xfc000000) == 0x94000000 || (code & 0xfefff000) == 0xd63f0000;
}

#endif
