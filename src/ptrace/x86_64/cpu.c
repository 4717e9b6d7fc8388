#include "ptrace/cpu.h"

#include "common/macros.h"
#include "util/proc.h"

#include <cpuid.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

const bool cpu_keeps_arguments = true;
const char cpu_first_harmless_kernel[] = "5.9";

/* The calls that wick makes or knows. Of two for one job, the one with 64-bit times is first. */
static const struct {
    short native, i386;
} call_numbers[] = {
    {SYS_restart_syscall, 0},
    {SYS_read, 3},
    {SYS_write, 4},
    {SYS_close, 6},
    {SYS_wait4, 7},
    {SYS_execve, 11},
    {SYS_pause, 29},
    {SYS_ioctl, 54},
    {SOCKETCALL, 102},
    {SYS_wait4, 114},
    {SYS_select, 142},
    {SYS_flock, 143},
    {SYS_readv, 145},
    {SYS_writev, 146},
    {SYS_nanosleep, 162},
    {SYS_poll, 168},
    {SYS_prctl, 172},
    {SYS_rt_sigaction, 174},
    {SYS_rt_sigsuspend, 179},
    {SENDFILE_32, 187},
    {SYS_sendfile, 239},
    {SYS_epoll_wait, 256},
    {SYS_timer_create, 259},
    {SYS_timer_delete, 263},
    {SYS_waitid, 284},
    {SYS_epoll_pwait, 319},
    {SYS_getrandom, 355},
    {SYS_connect, 362},
    {SYS_accept4, 364},
    {SYS_getsockopt, 365},
    {SYS_sendto, 369},
    {SYS_sendmsg, 370},
    {SYS_recvfrom, 371},
    {SYS_recvmsg, 372},
    {SYS_clock_nanosleep, 407},
    {SYS_timer_settime, 409},
    {SYS_pselect6, 413},
    {SYS_ppoll, 414},
    {SYS_semtimedop, 420},
    {SYS_rt_sigtimedwait, 421},
    {SYS_futex, 422},
    {SYS_epoll_pwait2, 441},
    {SYS_rt_sigtimedwait, 177},
    {SYS_futex, 240},
    {SYS_clock_nanosleep, 267},
    {SYS_pselect6, 308},
    {SYS_ppoll, 309},
};
enum { FIRST_CALL_WITH_64_BIT_TIMES = 403 };

extern const struct detour_code detour_code_64, detour_code_32;

const struct detour_code *cpu_detour_code(bool is_32_bit)
{
    return is_32_bit ? &detour_code_32 : &detour_code_64;
}

/* Unlike PTRACE_GETREGSET, this gives one layout for 32-bit and 64-bit threads. */
bool cpu_get(pid_t tid, cpu_state *state)
{
    return ptrace(PTRACE_GETREGS, tid, 0, state) == 0;
}

bool cpu_set(pid_t tid, const cpu_state *state)
{
    return ptrace(PTRACE_SETREGS, tid, 0, state) == 0;
}

/* A detour ends with a return that no call matches, which a shadow stack forbids. */
bool cpu_allows_detour(pid_t tid)
{
    enum { SHADOW_STACK_REGISTER_SET = 0x204 };
    struct iovec place = {&(uint64_t){0}, sizeof(uint64_t)};
    return ptrace(PTRACE_GETREGSET, tid, SHADOW_STACK_REGISTER_SET, &place) < 0;
}

uint64_t cpu_pc(const cpu_state *state)
{
    return state->rip;
}

uint64_t cpu_sp(const cpu_state *state)
{
    return state->rsp;
}

bool cpu_is_32_bit(const cpu_state *state)
{
    enum { CODE_SEGMENT_OF_32_BIT = 0x23 };
    return state->cs == CODE_SEGMENT_OF_32_BIT;
}

long cpu_result(const cpu_state *state)
{
    return cpu_is_32_bit(state) ? (int)state->rax : (long)state->rax;
}

bool cpu_may_repeat_instruction(const cpu_state *state)
{
    enum { RESUME_FLAG = 1 << 16 };
    return state->eflags & RESUME_FLAG;
}

void cpu_unwind_registers(const cpu_state *s, struct registers *registers)
{
    *registers =
        (struct registers){{s->rax, s->rdx, s->rcx, s->rbx, s->rsi, s->rdi, s->rbp, s->rsp, s->r8,
                            s->r9, s->r10, s->r11, s->r12, s->r13, s->r14, s->r15, s->rip},
                           (UINT64_C(1) << REGISTER_COUNT) - 1};
}

long cpu_own_call_number(bool is_32_bit, long number)
{
    for (size_t i = 0; is_32_bit && i < COUNT_OF(call_numbers); i++)
        if (call_numbers[i].native == number)
            return call_numbers[i].i386;
    return number;
}

struct system_call cpu_decode_call(bool is_32_bit, long own_number, const uint64_t arguments[6])
{
    struct system_call call = {own_number < 0 ? NO_CALL
                               : is_32_bit    ? OTHER_CALL
                                              : own_number,
                               .has_32_bit_times =
                                   is_32_bit && own_number < FIRST_CALL_WITH_64_BIT_TIMES};
    for (size_t i = 0; is_32_bit && i < COUNT_OF(call_numbers); i++)
        if (call_numbers[i].i386 == own_number)
            call.number = call_numbers[i].native;
    for (int i = 0; i < 6; i++)
        call.arguments[i] = is_32_bit ? (uint32_t)arguments[i] : arguments[i];
    return call;
}

static unsigned long long *argument_of(cpu_state *s, int index)
{
    unsigned long long *native[] = {&s->rdi, &s->rsi, &s->rdx, &s->r10, &s->r8, &s->r9};
    unsigned long long *i386[] = {&s->rbx, &s->rcx, &s->rdx, &s->rsi, &s->rdi, &s->rbp};
    return cpu_is_32_bit(s) ? i386[index] : native[index];
}

static struct system_call call_in(cpu_state state)
{
    uint64_t arguments[6];
    for (int i = 0; i < 6; i++)
        arguments[i] = *argument_of(&state, i);
    return cpu_decode_call(cpu_is_32_bit(&state), (int)state.orig_rax, arguments);
}

/* The call's number is still there at the first instruction of a signal's handler. A 64-bit thread
 * can make a 32-bit call too, which wick leaves to the kernel. */
struct system_call cpu_ended_call(pid_t tid, const cpu_state *state, const struct system_call *seen)
{
    enum { SYSCALL = 0x050f, INT_0X80 = 0x80cd };
    uint16_t usual = cpu_is_32_bit(state) ? INT_0X80 : SYSCALL;
    uint16_t code = usual; /* which stands if the process has closed its memory */
    bool is_in_call = (int)state->orig_rax >= 0;
    if (is_in_call)
        proc_read_memory(tid, state->rip - sizeof code, &code, sizeof code);
    return is_in_call && code == usual ? call_in(*state) : (struct system_call){.number = NO_CALL};
}

void cpu_jump(cpu_state *state, uint64_t pc, uint64_t sp)
{
    state->rip = pc;
    state->rsp = sp;
    state->orig_rax = NO_CALL; /* or the kernel would restart an interrupted call there */
}

void cpu_load_call(cpu_state *state, const struct system_call *call)
{
    state->rax = cpu_own_call_number(cpu_is_32_bit(state), call->number);
    for (int i = 0; i < 6; i++)
        *argument_of(state, i) = call->arguments[i];
}

void cpu_reload_call(cpu_state *state, const struct system_call *ended)
{
    state->rax = state->orig_rax;
}

void cpu_load_function(cpu_state *state, uint64_t frame, uint64_t function, uint64_t first,
                       uint64_t second)
{
    enum { DIRECTION_FLAG = 0x400 };
    unsigned unused, features = 0;
    __get_cpuid(1, &unused, &unused, &features, &unused);
    state->rcx = features & bit_OSXSAVE;
    state->rbx = frame;
    state->r11 = function;
    state->rdi = first;
    state->rsi = second;
    state->eflags &= ~(uint64_t)DIRECTION_FLAG;
}

void cpu_set_result(cpu_state *state, long result)
{
    state->rax = result;
}

void cpu_make_restartable(cpu_state *state)
{
    state->orig_rax = state->rax;
    state->rax = -RESTART_UNLESS_HANDLED;
}

void cpu_apply_restart(cpu_state *state)
{
    long code = -cpu_result(state);
    if ((int)state->orig_rax < 0 || code < RESTART_FIRST || code > RESTART_BY_BLOCK)
        return;
    state->rip -= SYSCALL_CODE_BYTES;
    state->rax = code == RESTART_BY_BLOCK
                     ? cpu_own_call_number(cpu_is_32_bit(state), SYS_restart_syscall)
                     : (long)state->orig_rax;
}

/* In the order of detour_code.S. The words of 32-bit code are short, and end where these do. */
static void exchange(cpu_state *s, uint64_t saved[SAVED_WORDS], bool is_saving)
{
    enum { I386_WORDS = 9 };
    unsigned long long *order[SAVED_WORDS] = {&s->r11, &s->r10, &s->r9,     &s->r8,
                                              &s->rdi, &s->rsi, &s->rdx,    &s->rcx,
                                              &s->rbx, &s->rax, &s->eflags, &s->rip};
    size_t size = cpu_is_32_bit(s) ? sizeof(uint32_t) : sizeof(uint64_t);
    int first = cpu_is_32_bit(s) ? SAVED_WORDS - I386_WORDS : 0;
    if (first)
        order[first] = &s->rbp;
    for (int i = first; i < SAVED_WORDS; i++) {
        char *word = (char *)(saved + SAVED_WORDS) - (SAVED_WORDS - i) * size;
        memcpy(is_saving ? word : (void *)order[i], is_saving ? (void *)order[i] : word, size);
    }
}

void cpu_save(const cpu_state *state, uint64_t saved[SAVED_WORDS])
{
    cpu_state copy = *state;
    exchange(&copy, saved, true);
}

struct system_call cpu_restore(cpu_state *state, const uint64_t saved[SAVED_WORDS], uint64_t sp)
{
    exchange(state, (uint64_t *)saved, false);
    state->rsp = sp;
    state->orig_rax = (uint32_t)state->rax;
    return call_in(*state);
}
