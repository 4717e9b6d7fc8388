/* A traced thread's system calls, by their 64-bit numbers even if it runs 32-bit code. */
#ifndef WICK_ARCH_TRACED_CALLS_H
#define WICK_ARCH_TRACED_CALLS_H

#include "common/macros.h"
#include "registers.h"
#include "remote_call.h"

enum { SYSCALL_CODE_BYTES = 2, OTHER_CALL = 1000, SOCKETCALL };

/* The calls that a tracer makes or knows. Those with 64-bit times come first. */
static const struct {
    short native, i386;
} call_numbers[] = {
    {SYS_restart_syscall, 0}, {SYS_read, 3},
    {SYS_write, 4},           {SYS_wait4, 7},
    {SYS_execve, 11},         {SYS_pause, 29},
    {SYS_wait4, 114},         {SYS_select, 142},
    {SYS_flock, 143},         {SYS_writev, 146},
    {SYS_nanosleep, 162},     {SYS_poll, 168},
    {SYS_rt_sigaction, 174},  {SYS_rt_sigprocmask, 175},
    {SYS_rt_sigsuspend, 179}, {SYS_epoll_wait, 256},
    {SYS_timer_create, 259},  {SYS_timer_delete, 263},
    {SYS_waitid, 284},        {SYS_epoll_pwait, 319},
    {SYS_getrandom, 355},     {SYS_accept4, 364},
    {SYS_sendto, 369},        {SYS_sendmsg, 370},
    {SYS_recvfrom, 371},      {SYS_clock_nanosleep, 407},
    {SYS_timer_settime, 409}, {SYS_pselect6, 413},
    {SYS_ppoll, 414},         {SYS_rt_sigtimedwait, 421},
    {SYS_futex, 422},         {SYS_rt_sigtimedwait, 177},
    {SYS_futex, 240},         {SYS_clock_nanosleep, 267},
    {SYS_pselect6, 308},      {SYS_ppoll, 309},
    {SYS_sendfile, 239},      {SYS_sendfile, 187},
    {SOCKETCALL, 102},
};

static inline long call_number_for(bool is_32_bit, long native)
{
    for (size_t i = 0; is_32_bit && i < COUNT_OF(call_numbers); i++)
        if (call_numbers[i].native == native)
            return call_numbers[i].i386;
    return native;
}

/* A negative number, which means no call, stays as it is. */
static inline long call_number_from(bool is_32_bit, long number)
{
    for (size_t i = 0; is_32_bit && i < COUNT_OF(call_numbers); i++)
        if (call_numbers[i].i386 == number)
            return call_numbers[i].native;
    return is_32_bit && number >= 0 ? OTHER_CALL : number;
}

static inline unsigned long long *traced_argument(struct user_regs_struct *r, int index)
{
    unsigned long long *native[] = {&r->rdi, &r->rsi, &r->rdx, &r->r10, &r->r8, &r->r9};
    unsigned long long *i386[] = {&r->rbx, &r->rcx, &r->rdx, &r->rsi, &r->rdi, &r->rbp};
    return traced_is_32_bit(r) ? i386[index] : native[index];
}

static inline void traced_set_syscall(struct user_regs_struct *registers, uint64_t call_site,
                                      long number, const uint64_t *arguments, int count)
{
    registers->rip = call_site;
    registers->rax = call_number_for(traced_is_32_bit(registers), number);
    registers->orig_rax = -1;
    for (int i = 0; i < count; i++)
        *traced_argument(registers, i) = arguments[i];
}

static inline void traced_add_to_result(struct user_regs_struct *registers, uint64_t more)
{
    registers->rax += more;
}

static inline bool traced_repeats_instruction(const struct user_regs_struct *registers)
{
    enum { RESUME_FLAG = 1 << 16 };
    return registers->eflags & RESUME_FLAG;
}

/* The registers with which a stopped thread will go on if no handler runs. */
static inline struct user_regs_struct traced_after_restart(struct user_regs_struct registers)
{
    enum { FIRST_RESTART_CODE = 512, RESTART_BY_BLOCK = 516 };
    long code = -(long)registers.rax;
    if ((long)registers.orig_rax >= 0 && code >= FIRST_RESTART_CODE && code <= RESTART_BY_BLOCK) {
        registers.rip -= SYSCALL_CODE_BYTES;
        registers.rax = code == RESTART_BY_BLOCK
                            ? call_number_for(traced_is_32_bit(&registers), SYS_restart_syscall)
                            : (long)registers.orig_rax;
    }
    return registers;
}

static inline void traced_registers(struct registers *to, const struct user_regs_struct *r)
{
    *to = (struct registers){{r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8,
                              r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15, r->rip},
                             (UINT64_C(1) << REGISTER_COUNT) - 1};
}

#endif
