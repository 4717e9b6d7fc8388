/* How a tracer makes a stopped thread call a function, or the kernel. */
#ifndef WICK_ARCH_REMOTE_CALL_H
#define WICK_ARCH_REMOTE_CALL_H

#include "registers.h"

#include <elf.h>
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/user.h>

#define SYSCALL_CODE "\x0f\x05"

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

/* A stop fails epoll_wait and calls with a socket timeout with EINTR. This has the kernel start the
 * call again unless a handler runs, as it does for the others. Returns whether there was one. */
static inline bool traced_undo_interruption(struct user_regs_struct *registers)
{
    enum { RESTART_UNLESS_HANDLED = 514 };
    bool interrupted = (long)registers->orig_rax >= 0 && registers->orig_rax != SYS_close &&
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

/* The call that the thread is returning from, or a negative number. */
static inline long traced_syscall(const struct user_regs_struct *r, uint64_t arguments[6])
{
    const uint64_t values[] = {r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9};
    __builtin_memcpy(arguments, values, sizeof values);
    return (long)r->orig_rax;
}

static inline void traced_set_syscall(struct user_regs_struct *r, uint64_t call_site, long number,
                                      const uint64_t arguments[6])
{
    r->rip = call_site;
    r->rax = number;
    r->orig_rax = -1;
    r->rdi = arguments[0];
    r->rsi = arguments[1];
    r->rdx = arguments[2];
    r->r10 = arguments[3];
    r->r8 = arguments[4];
    r->r9 = arguments[5];
}

static inline void traced_add_to_result(struct user_regs_struct *registers, uint64_t more)
{
    registers->rax += more;
}

static inline void traced_registers(struct registers *to, const struct user_regs_struct *r)
{
    *to = (struct registers){{r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8,
                              r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15, r->rip},
                             (UINT64_C(1) << REGISTER_COUNT) - 1};
}

#endif
