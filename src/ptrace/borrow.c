#include "ptrace/borrow.h"

#include "util/proc.h"

#include <errno.h>
#include <stddef.h>
#include <sys/ptrace.h>

/* The kernel kills a thread that causes one of these while it is blocked. */
#define FAULTS                                                                            \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | \
     SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))

static bool get_mask(const struct tracee *tracee, uint64_t *mask)
{
    return ptrace(PTRACE_GETSIGMASK, tracee->tid, sizeof *mask, mask) == 0;
}

static bool set_mask(const struct tracee *tracee, uint64_t mask)
{
    return ptrace(PTRACE_SETSIGMASK, tracee->tid, sizeof mask, &mask) == 0;
}

/* The kernel would see the thread leave a restartable sequence, and not abort that later. */
static void save_rseq(struct borrowed_thread *thread)
{
    pid_t tid = thread->detour.tracee->tid;
    uint64_t configuration[3] = {0};
    if (ptrace(PTRACE_GET_RSEQ_CONFIGURATION, tid, sizeof configuration, configuration) > 0 &&
        configuration[0]) {
        thread->rseq_address = configuration[0] + sizeof(uint64_t);
        proc_read_memory(tid, thread->rseq_address, &thread->rseq_section, sizeof(uint64_t));
    }
}

static cpu_state state_at(const struct borrowed_thread *thread, uint64_t offset, uint64_t sp)
{
    cpu_state state = thread->state;
    cpu_jump(&state, thread->detour.code_address + offset, sp);
    return state;
}

bool borrow_begin(struct borrowed_thread *thread, const struct tracee *tracee, uint64_t let_through)
{
    struct detour *detour = &thread->detour;
    *thread = (struct borrowed_thread){0};
    /* A fault that is pending belongs to the instruction at which the thread stands. */
    struct signal_sets signals = thread_signals(tracee->tid);
    if (!cpu_get(tracee->tid, &thread->state) || signals.pending & FAULTS)
        return false;
    /* An ignored signal that was blocked would be queued, and wake another thread. */
    let_through |= signals.ignored;
    cpu_state back = thread->state;
    cpu_apply_restart(&back);
    detour_begin(detour, tracee, &back);
    detour->frame.errno_address = detour->frame_address + FRAME_ERRNO;
    save_rseq(thread);
    cpu_state on_way_back =
        state_at(thread, detour->code->system_call + SYSCALL_CODE_BYTES, detour->frame_address);
    if (!get_mask(tracee, &detour->frame.mask))
        return false;
    thread->held_signals = ~(detour->frame.mask | FAULTS | let_through);
    /* A signal that is passed on while it is blocked goes back into the queue as it was sent. */
    int status = tracee_await_stop(tracee);
    if (status > 0 && status < NSIG && status != SPARE_SIGNAL &&
        SIGNAL_BIT(status) & thread->held_signals)
        thread->signal = status;
    return detour_commit(detour, &on_way_back) &&
           set_mask(tracee, detour->frame.mask | thread->held_signals);
}

static bool is_own_fault(const struct tracee *tracee, int signal)
{
    siginfo_t info;
    return SIGNAL_BIT(signal) & FAULTS && ptrace(PTRACE_GETSIGINFO, tracee->tid, 0, &info) == 0 &&
           info.si_code > 0;
}

/* Runs the thread to the end of the detour's own system call. A function's faults are its handler's
 * business. A system call's, as under syscall user dispatch, make it fail. A stop of the job is put
 * off, and borrow_end tells of it. */
static bool run_to_end_of_call(struct borrowed_thread *thread, cpu_state *state, bool is_function)
{
    const struct detour *detour = &thread->detour;
    uint64_t end = detour->code_address + detour->code->system_call + SYSCALL_CODE_BYTES;
    if (detour->has_failed || !cpu_set(detour->tracee->tid, state))
        return false;
    int signal = thread->signal;
    thread->signal = 0;
    for (int stops_at_end = 0; stops_at_end < 2;) {
        int status = tracee_run(detour->tracee, PTRACE_SYSCALL, signal);
        signal = status < NSIG ? status : 0;
        if (status == TRACEE_GONE || !cpu_get(detour->tracee->tid, state) ||
            (signal && !is_function && is_own_fault(detour->tracee, signal)))
            return false;
        stops_at_end += status == SYSCALL_STOP && cpu_pc(state) == end;
    }
    return true;
}

long borrow_system_call(struct borrowed_thread *thread, struct system_call call, void *bytes,
                        size_t size)
{
    struct detour *detour = &thread->detour;
    uint64_t sp = detour->sp, address = size ? detour_push(detour, bytes, size) : 0;
    detour->sp = sp;
    for (int i = 0; i < 6; i++)
        if (call.arguments[i] - BORROWED_BYTES < size)
            call.arguments[i] += address - BORROWED_BYTES;
    cpu_state state = state_at(thread, detour->code->system_call, detour->frame_address);
    cpu_load_call(&state, &call);
    detour->has_failed = !run_to_end_of_call(thread, &state, false);
    if (size)
        proc_read_memory(detour->tracee->tid, address, bytes, size);
    return detour->has_failed ? -ESRCH : cpu_result(&state);
}

void borrow_spin(struct borrowed_thread *thread, uint32_t steps)
{
    struct detour *detour = &thread->detour;
    cpu_state state = state_at(thread, sizeof *detour->code, detour->frame_address);
    /* The call only ends the loop. It names no timer, and whatever allows timers allows it. */
    cpu_load_call(&state, &(struct system_call){SYS_timer_delete, .arguments = {-1, steps}});
    detour->has_failed = !run_to_end_of_call(thread, &state, false);
}

void borrow_keep_errno(struct borrowed_thread *thread, uint64_t address)
{
    const struct detour *detour = &thread->detour;
    /* The value is written first, so that no moment has the address without it. */
    uint64_t value = tracee_word(detour->tracee, address, 0);
    tracee_write(detour->tracee, detour->frame_address + FRAME_ERRNO, &value, sizeof value);
    tracee_write(detour->tracee, detour->frame_address + FRAME_ERRNO_ADDRESS, &address,
                 sizeof address);
}

bool borrow_function(struct borrowed_thread *thread, uint64_t function, uint64_t first,
                     uint64_t second, uint64_t *result)
{
    enum { ALIGNMENT = 64, XSAVE_HEADER = 512 };
    struct detour *detour = &thread->detour;
    uint64_t vectors = (detour->sp - VECTOR_AREA_BYTES) & -(uint64_t)ALIGNMENT;
    cpu_state state = state_at(thread, detour->code->function_call, vectors);
    cpu_load_function(&state, detour->frame_address, function, first, second);
    detour->has_failed =
        !detour->code->function_call ||
        !tracee_write(detour->tracee, vectors + XSAVE_HEADER, (char[ALIGNMENT]){0}, ALIGNMENT) ||
        !run_to_end_of_call(thread, &state, true);
    *result = tracee_word(detour->tracee, detour->frame_address + FRAME_TOTAL, 0);
    return !detour->has_failed;
}

/* If the tracer dies between two of these requests, the thread still goes back by itself. */
int borrow_end(struct borrowed_thread *thread)
{
    const struct tracee *tracee = thread->detour.tracee;
    /* Only on its way out of such a stop does the kernel restart a call that was interrupted. */
    ptrace(PTRACE_INTERRUPT, tracee->tid, 0, 0);
    int status = tracee_run(tracee, PTRACE_CONT, thread->signal);
    uint64_t mask; /* which the library's start may have changed for good */
    if (get_mask(tracee, &mask))
        set_mask(tracee, mask & ~thread->held_signals);
    cpu_set(tracee->tid, &thread->state);
    if (thread->rseq_section)
        tracee_write(tracee, thread->rseq_address, &thread->rseq_section, sizeof(uint64_t));
    return status;
}
