/* The registers and system calls of a stopped thread. Each CPU has its folder. Calls have their
 * 64-bit numbers here, even if the thread runs 32-bit code. */
#ifndef WICK_PTRACE_CPU_H
#define WICK_PTRACE_CPU_H

#include "ptrace/detour_layout.h"
#include "registers.h"

#include <stdbool.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <sys/user.h>

#ifndef SYS_epoll_pwait2 /* before glibc 2.33 */
#define SYS_epoll_pwait2 441
#endif

typedef struct user_regs_struct cpu_state;

enum { NO_CALL = -1, OTHER_CALL = 1000, SOCKETCALL, SENDFILE_32 };

/* Results by which the kernel marks a call that it will restart. No program sees them. */
enum { RESTART_FIRST = 512, RESTART_UNLESS_HANDLED = 514, RESTART_BY_BLOCK = 516 };

struct system_call {
    long number;
    uint64_t arguments[6];
    bool has_32_bit_times;
};

/* The code that a thread runs on a detour. It starts with the offsets of its entry points.
 * Right after those comes a loop that counts a call's second argument down, and then makes it. */
struct detour_code {
    uint64_t magic;
    uint16_t size, step_return, system_call, function_call;
};

/* Whether a stop always shows the arguments of the call that it has ended. */
extern const bool cpu_keeps_arguments;

/* The first release of Linux whose CPU timers fire only on the way back to user mode. */
extern const char cpu_first_harmless_kernel[];

const struct detour_code *cpu_detour_code(bool is_32_bit);

/* Both return false if the thread has gone. */
bool cpu_get(pid_t tid, cpu_state *state);
bool cpu_set(pid_t tid, const cpu_state *state);

/* False if the thread has state that a detour would not put back. */
bool cpu_allows_detour(pid_t tid);

uint64_t cpu_pc(const cpu_state *state);
uint64_t cpu_sp(const cpu_state *state);
long cpu_result(const cpu_state *state);
bool cpu_is_32_bit(const cpu_state *state);
bool cpu_may_repeat_instruction(const cpu_state *state); /* as after a page fault */
void cpu_unwind_registers(const cpu_state *state, struct registers *registers);

/* The number as the thread itself uses it. */
long cpu_own_call_number(bool is_32_bit, long number);
struct system_call cpu_decode_call(bool is_32_bit, long own_number, const uint64_t arguments[6]);

/* The call that the thread is returning from. `seen` is one that it was seen to sleep in, which
 * makes up for a lost argument. Without that, such a call is OTHER_CALL. */
struct system_call cpu_ended_call(pid_t tid, const cpu_state *state,
                                  const struct system_call *seen);

/* The functions below change only a copy of the registers. cpu_jump also leaves any call. */
void cpu_jump(cpu_state *state, uint64_t pc, uint64_t sp);
void cpu_load_call(cpu_state *state, const struct system_call *call);
void cpu_reload_call(cpu_state *state, const struct system_call *ended); /* as the thread made it */
void cpu_load_function(cpu_state *state, uint64_t frame, uint64_t function, uint64_t first,
                       uint64_t second);
void cpu_set_result(cpu_state *state, long result);

/* The thread stands after a system call instruction, with a call loaded. This has it make that
 * call, which fails with EINTR instead if a signal's handler runs first. */
void cpu_make_restartable(cpu_state *state);

/* Does what the kernel would do to a call that it restarts. */
void cpu_apply_restart(cpu_state *state);

/* To and from the words that a detour's code loads on its way back. They were saved with a call
 * loaded. cpu_restore returns that call, and leaves the thread as if it were returning from it. */
void cpu_save(const cpu_state *state, uint64_t saved[SAVED_WORDS]);
struct system_call cpu_restore(cpu_state *state, const uint64_t saved[SAVED_WORDS], uint64_t sp);

#endif
