/* By the time of a stop, the kernel has rewound a call that it will restart. Of any other, the
 * result has replaced the first argument, and no request tells what that was. 32-bit threads are
 * not traced here. */
#include "ptrace/cpu.h"

#include "util/proc.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#define SYSCALL_CODE 0xd4000001
enum { CALL_NUMBER = 8, FUNCTION = 16, FRAME = 19, LINK = 30 };
enum { SAVED_LINK = FRAME + 1, SAVED_FLAGS = 22, SAVED_PC }; /* as in detour_code.S */

const bool cpu_keeps_arguments = false;
const char cpu_first_harmless_kernel[] = "5.16";

extern const struct detour_code detour_code_64;

const struct detour_code *cpu_detour_code(bool is_32_bit)
{
    return &detour_code_64;
}

static bool transfer(int request, pid_t tid, const cpu_state *state)
{
    struct iovec place = {(void *)state, sizeof *state};
    return ptrace(request, tid, NT_PRSTATUS, &place) == 0 && place.iov_len == sizeof *state;
}

bool cpu_get(pid_t tid, cpu_state *state)
{
    return transfer(PTRACE_GETREGSET, tid, state);
}

bool cpu_set(pid_t tid, const cpu_state *state)
{
    return transfer(PTRACE_SETREGSET, tid, state);
}

/* Any system call discards the scalable vector registers, so the thread must not be using them. A
 * detour ends with a return that no call matches, which a guarded control stack forbids. */
bool cpu_allows_detour(pid_t tid)
{
    enum { SVE_REGISTER_SET = 0x405, FLAGS = 6, IS_IN_USE = 1 };
    uint16_t header[8] = {0};
    ptrace(PTRACE_GETREGSET, tid, SVE_REGISTER_SET, &(struct iovec){header, sizeof header});
    enum { CONTROL_STACK_REGISTER_SET = 0x410 };
    uint64_t features[3] = {0};
    ptrace(PTRACE_GETREGSET, tid, CONTROL_STACK_REGISTER_SET,
           &(struct iovec){features, sizeof features});
    return !(header[FLAGS] & IS_IN_USE) && !features[0];
}

uint64_t cpu_pc(const cpu_state *state)
{
    return state->pc;
}

uint64_t cpu_sp(const cpu_state *state)
{
    return state->sp;
}

bool cpu_is_32_bit(const cpu_state *state)
{
    return false;
}

long cpu_result(const cpu_state *state)
{
    return (long)state->regs[0];
}

/* Nothing marks the return from a page fault, so any instruction may. */
bool cpu_may_repeat_instruction(const cpu_state *state)
{
    return true;
}

void cpu_unwind_registers(const cpu_state *state, struct registers *registers)
{
    for (int i = 0; i < REGISTER_SP; i++)
        registers->value[i] = state->regs[i];
    registers->value[REGISTER_SP] = state->sp;
    registers->value[REGISTER_PC] = state->pc;
    registers->known = (UINT64_C(1) << REGISTER_COUNT) - 1;
}

long cpu_own_call_number(bool is_32_bit, long number)
{
    return number;
}

struct system_call cpu_decode_call(bool is_32_bit, long own_number, const uint64_t arguments[6])
{
    struct system_call call = {.number = own_number < 0 ? NO_CALL : own_number};
    memcpy(call.arguments, arguments, sizeof call.arguments);
    return call;
}

struct system_call cpu_ended_call(pid_t tid, const cpu_state *state, const struct system_call *seen)
{
    uint32_t code = 0;
    proc_read_memory(tid, state->pc - sizeof code, &code, sizeof code);
    bool is_seen = seen && seen->number == (long)state->regs[CALL_NUMBER] &&
                   memcmp(&seen->arguments[1], &state->regs[1], 5 * sizeof(uint64_t)) == 0;
    return code != SYSCALL_CODE ? (struct system_call){.number = NO_CALL}
           : is_seen            ? *seen
                                : (struct system_call){.number = OTHER_CALL};
}

void cpu_jump(cpu_state *state, uint64_t pc, uint64_t sp)
{
    enum { NEEDS_LANDING_PAD = 3 << 10 };
    state->pc = pc;
    state->sp = sp;
    state->pstate &= ~(uint64_t)NEEDS_LANDING_PAD;
}

void cpu_load_call(cpu_state *state, const struct system_call *call)
{
    state->regs[CALL_NUMBER] = call->number;
    memcpy(state->regs, call->arguments, sizeof call->arguments);
}

void cpu_reload_call(cpu_state *state, const struct system_call *ended)
{
    cpu_load_call(state, ended);
}

void cpu_load_function(cpu_state *state, uint64_t frame, uint64_t function, uint64_t first,
                       uint64_t second)
{
    state->regs[0] = first;
    state->regs[1] = second;
    state->regs[FUNCTION] = function;
    state->regs[FRAME] = frame;
}

void cpu_set_result(cpu_state *state, long result)
{
    state->regs[0] = result;
}

/* The kernel has no mark for such a call here, so after a handler it is made all the same. */
void cpu_make_restartable(cpu_state *state)
{
    state->pc -= SYSCALL_CODE_BYTES;
}

void cpu_apply_restart(cpu_state *state)
{
}

void cpu_save(const cpu_state *state, uint64_t saved[SAVED_WORDS])
{
    memcpy(saved, state->regs, (FRAME + 1) * sizeof *saved);
    saved[SAVED_LINK] = state->regs[LINK];
    saved[SAVED_FLAGS] = state->pstate;
    saved[SAVED_PC] = state->pc;
}

struct system_call cpu_restore(cpu_state *state, const uint64_t saved[SAVED_WORDS], uint64_t sp)
{
    memcpy(state->regs, saved, (FRAME + 1) * sizeof *saved);
    state->regs[LINK] = saved[SAVED_LINK];
    state->pstate = saved[SAVED_FLAGS];
    state->pc = saved[SAVED_PC];
    state->sp = sp;
    return cpu_decode_call(false, (long)saved[CALL_NUMBER], saved);
}
