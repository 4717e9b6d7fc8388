/* How a tracer makes a stopped thread call a function. */
#ifndef WICK_ARCH_REMOTE_CALL_H
#define WICK_ARCH_REMOTE_CALL_H

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

#define SYSCALL_CODE 0xd4000001
enum { VECTOR_REGISTER_SET = NT_PRFPREG };

static inline uint64_t traced_sp(const struct user_regs_struct *registers)
{
    return registers->sp;
}

static inline uint64_t traced_pc(const struct user_regs_struct *registers)
{
    return registers->pc;
}

static inline uint64_t traced_result(const struct user_regs_struct *registers)
{
    return registers->regs[0];
}

/* Of a call that the stop has interrupted: its number, or -1. code is the word at the pc. */
static inline long traced_interrupted_call(const struct user_regs_struct *registers, uint32_t code,
                                           uint64_t *second_argument)
{
    *second_argument = registers->regs[1];
    return code == SYSCALL_CODE ? (long)registers->regs[8] : -1;
}

/* Not possible here: the result of a call that failed has replaced its first argument. */
static inline bool traced_undo_interruption(struct user_regs_struct *registers)
{
    return false;
}

/* The function returns to address 0. The kernel has already rewound an interrupted system call, so
 * restoring the registers restarts it. */
static inline void traced_set_call(struct user_regs_struct *registers, uint64_t function,
                                   uint64_t first, uint64_t second, uint64_t stack_top)
{
    registers->pc = function;
    registers->regs[0] = first;
    registers->regs[1] = second;
    registers->regs[30] = 0;
    registers->sp = stack_top;
}

#endif
