/* A traced thread's system calls. 32-bit threads are not traced here. */
#ifndef WICK_ARCH_TRACED_CALLS_H
#define WICK_ARCH_TRACED_CALLS_H

#include "common/macros.h"
#include "registers.h"
#include "remote_call.h"

#include <sys/syscall.h>

enum { SYSCALL_CODE_BYTES = 4, CALL_NUMBER_REGISTER = 8, OTHER_CALL = 1000, SOCKETCALL };

static inline bool traced_is_32_bit(const struct user_regs_struct *registers)
{
    return false;
}

static inline long call_number_from(bool is_32_bit, long number)
{
    return number;
}

static inline void traced_set_syscall(struct user_regs_struct *registers, uint64_t call_site,
                                      long number, const uint64_t *arguments, int count)
{
    enum { NEEDS_LANDING_PAD = 3 << 10 };
    registers->pc = call_site;
    registers->pstate &= ~(uint64_t)NEEDS_LANDING_PAD;
    registers->regs[CALL_NUMBER_REGISTER] = number;
    for (int i = 0; i < count; i++)
        registers->regs[i] = arguments[i];
}

static inline void traced_add_to_result(struct user_regs_struct *registers, uint64_t more)
{
    registers->regs[0] += more;
}

/* Nothing marks the return from a page fault, so any instruction may. */
static inline bool traced_repeats_instruction(const struct user_regs_struct *registers)
{
    return true;
}

static inline void traced_registers(struct registers *to, const struct user_regs_struct *from)
{
    for (int i = 0; i < REGISTER_SP; i++)
        to->value[i] = from->regs[i];
    to->value[REGISTER_SP] = from->sp;
    to->value[REGISTER_PC] = from->pc;
    to->known = (UINT64_C(1) << REGISTER_COUNT) - 1;
}

#endif
