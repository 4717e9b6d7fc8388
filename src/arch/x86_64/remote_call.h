/* How a tracer makes a stopped thread call a function. */
#ifndef WICK_ARCH_REMOTE_CALL_H
#define WICK_ARCH_REMOTE_CALL_H

#include <elf.h>
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/user.h>

enum { VECTOR_REGISTER_SET = NT_X86_XSTATE };

static inline uint64_t traced_sp(const struct user_regs_struct *registers)
{
    return registers->rsp;
}

static inline uint64_t traced_pc(const struct user_regs_struct *registers)
{
    return registers->rip;
}

static inline uint64_t traced_result(const struct user_regs_struct *registers)
{
    return registers->rax;
}

static inline bool traced_is_32_bit(const struct user_regs_struct *registers)
{
    enum { CODE_SEGMENT_OF_32_BIT = 0x23 };
    return registers->cs == CODE_SEGMENT_OF_32_BIT;
}

/* Of a call that the stop has interrupted: its number, or -1. code is the word at the pc. */
static inline long traced_interrupted_call(const struct user_regs_struct *registers, uint32_t code,
                                           uint64_t *second_argument)
{
    *second_argument = registers->rsi;
    return (long)registers->orig_rax;
}

/* A stop fails epoll_wait and calls with a socket timeout with EINTR. This has the kernel start the
 * call again unless a handler runs, as it does for the others. Returns whether there was one. */
static inline bool traced_undo_interruption(struct user_regs_struct *registers)
{
    enum { RESTART_UNLESS_HANDLED = 514 };
    enum { CLOSE_OF_32_BIT = 6 };
    bool interrupted =
        (long)registers->orig_rax >= 0 &&
        registers->orig_rax != (traced_is_32_bit(registers) ? CLOSE_OF_32_BIT : SYS_close) &&
        (long)registers->rax == -EINTR;
    if (interrupted)
        registers->rax = -RESTART_UNLESS_HANDLED;
    return interrupted;
}

/* The function returns to address 0. stack_top is aligned, and the word below it is 0. */
static inline void traced_set_call(struct user_regs_struct *registers, uint64_t function,
                                   uint64_t first, uint64_t second, uint64_t stack_top)
{
    enum { DIRECTION_FLAG = 0x400 };
    registers->rip = function;
    registers->rdi = first;
    registers->rsi = second;
    registers->rsp = stack_top - sizeof(uint64_t);
    registers->eflags &= ~(uint64_t)DIRECTION_FLAG;
    registers->orig_rax = -1; /* or the kernel would restart an interrupted system call there */
}

#endif
