#include "attach/borrowed_thread.h"

#include "common/macros.h"
#include "registers.h"
#include "util/clock.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STOP_PATIENCE_S = 5, CALL_PATIENCE_S = 60 };

static bool transfer_registers(int request, pid_t tid, long set, void *bytes, size_t *size)
{
    struct iovec buffer = {bytes, *size};
    bool done = ptrace(request, tid, set, &buffer) == 0;
    *size = buffer.iov_len;
    return done;
}

static bool transfer_general(int request, pid_t tid, struct user_regs_struct *registers)
{
    return transfer_registers(request, tid, NT_PRSTATUS, registers, &(size_t){sizeof *registers});
}

static bool has_returned(pid_t tid)
{
    struct user_regs_struct registers;
    return transfer_general(PTRACE_GETREGSET, tid, &registers) && traced_pc(&registers) == 0;
}

enum stop { STOP_INTERRUPTED, STOP_BY_JOB_CONTROL, STOP_RETURNED, STOP_GONE, STOP_NEVER };

/* Passes on the thread's own signals meanwhile. */
static enum stop await_stop(pid_t tid, int64_t deadline_ns)
{
    for (;;) {
        int status;
        pid_t changed = waitpid(tid, &status, __WALL | WNOHANG);
        if (changed < 0 || (changed > 0 && !WIFSTOPPED(status)))
            return STOP_GONE;
        if (changed == 0) {
            if (clock_ns(CLOCK_MONOTONIC) > deadline_ns)
                return STOP_NEVER;
            usleep(50);
        } else if (status >> 16 == PTRACE_EVENT_STOP) {
            return WSTOPSIG(status) == SIGTRAP ? STOP_INTERRUPTED : STOP_BY_JOB_CONTROL;
        } else if (WSTOPSIG(status) == SIGSEGV && has_returned(tid)) {
            return STOP_RETURNED;
        } else {
            /* Any stop uses up a request to stop. */
            ptrace(PTRACE_INTERRUPT, tid, 0, 0);
            ptrace(PTRACE_CONT, tid, 0, (long)WSTOPSIG(status));
        }
    }
}

static int64_t deadline_in(int seconds)
{
    return clock_ns(CLOCK_MONOTONIC) + seconds * NS_PER_S;
}

/* A call ends with a SIGSEGV that only we see. Were that blocked, the kernel would reset the
 * process's handler. */
static bool blocks_faults(pid_t tid)
{
    uint64_t mask;
    return ptrace(PTRACE_GETSIGMASK, tid, sizeof mask, &mask) < 0 || mask >> (SIGSEGV - 1) & 1;
}

enum borrow_result thread_borrow(struct borrowed_thread *thread, pid_t tid, struct error *error)
{
    *thread = (struct borrowed_thread){.tid = tid, .vector_size = sizeof thread->vector_registers};
    if (ptrace(PTRACE_SEIZE, tid, 0, 0) < 0) {
        enum borrow_result result = errno == ESRCH ? BORROW_LATER : BORROW_REFUSED;
        fail(error, "ptrace: %m");
        return result;
    }
    ptrace(PTRACE_INTERRUPT, tid, 0, 0);
    enum stop stop = await_stop(tid, deadline_in(STOP_PATIENCE_S));
    bool is_held =
        stop == STOP_INTERRUPTED && transfer_general(PTRACE_GETREGSET, tid, &thread->registers);
    if (is_held && traced_undo_interruption(&thread->registers))
        transfer_general(PTRACE_SETREGSET, tid, &thread->registers);
    if (is_held && !blocks_faults(tid) &&
        transfer_registers(PTRACE_GETREGSET, tid, VECTOR_REGISTER_SET, thread->vector_registers,
                           &thread->vector_size)) {
        thread->stack_top = (traced_sp(&thread->registers) - RED_ZONE_BYTES) & ~UINT64_C(15);
        return BORROWED;
    }
    ptrace(PTRACE_DETACH, tid, 0, stop == STOP_RETURNED ? (long)SIGSEGV : 0);
    fail(error, stop == STOP_BY_JOB_CONTROL ? "it is stopped"
                : stop == STOP_NEVER        ? "it waits in the kernel, and cannot be interrupted"
                : stop == STOP_INTERRUPTED  ? "it has SIGSEGV blocked"
                                            : "it is ending");
    return stop == STOP_NEVER ? BORROW_REFUSED : BORROW_LATER;
}

void thread_give_back(struct borrowed_thread *thread)
{
    if (thread->was_changed) {
        transfer_general(PTRACE_SETREGSET, thread->tid, &thread->registers);
        transfer_registers(PTRACE_SETREGSET, thread->tid, VECTOR_REGISTER_SET,
                           thread->vector_registers, &thread->vector_size);
    }
    ptrace(PTRACE_DETACH, thread->tid, 0, 0);
}

ssize_t thread_read(const struct borrowed_thread *thread, uint64_t address, void *to, size_t size)
{
    return process_vm_readv(thread->tid, &(struct iovec){to, size}, 1,
                            &(struct iovec){(void *)address, size}, 1, 0);
}

ssize_t thread_write(const struct borrowed_thread *thread, uint64_t address, const void *from,
                     size_t size)
{
    return process_vm_writev(thread->tid, &(struct iovec){(void *)from, size}, 1,
                             &(struct iovec){(void *)address, size}, 1, 0);
}

uint64_t thread_push_text(struct borrowed_thread *thread, const char *text)
{
    size_t size = strlen(text) + 1;
    thread->stack_top -= roundup(size, 16);
    return thread_write(thread, thread->stack_top, text, size) == (ssize_t)size ? thread->stack_top
                                                                                : 0;
}

int thread_call(struct borrowed_thread *thread, uint64_t function, uint64_t first, uint64_t second,
                uint64_t *result, struct error *error)
{
    struct user_regs_struct registers = thread->registers;
    traced_set_call(&registers, function, first, second, thread->stack_top);
    if (thread_write(thread, thread->stack_top - sizeof(uint64_t), &(uint64_t){0},
                     sizeof(uint64_t)) < 0 ||
        !transfer_general(PTRACE_SETREGSET, thread->tid, &registers))
        return fail(error, "cannot prepare a call: %m");
    thread->was_changed = true;

    int64_t deadline_ns = deadline_in(CALL_PATIENCE_S);
    enum stop stop;
    do {
        ptrace(PTRACE_CONT, thread->tid, 0, 0);
        stop = await_stop(thread->tid, deadline_ns);
    } while (stop == STOP_INTERRUPTED || stop == STOP_BY_JOB_CONTROL);

    if (stop == STOP_NEVER) { /* registers can be restored only in a stop */
        ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
        await_stop(thread->tid, deadline_in(STOP_PATIENCE_S));
        return fail(error, "a call did not return in %d s", CALL_PATIENCE_S);
    }
    if (stop == STOP_GONE || !transfer_general(PTRACE_GETREGSET, thread->tid, &registers))
        return fail(error, "it has ended");
    *result = traced_result(&registers);
    return 0;
}
