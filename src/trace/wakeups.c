#include "trace/wakeups.h"

#include "util/proc.h"

#include <limits.h>
#include <linux/net.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>

enum { MEMORY_DEVICES = 1 };

/* Most reads come back short by nature. Those of /dev/zero and its like do only for a signal. */
static bool reads_memory_device(pid_t tid, uint64_t fd)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", tid, (int)fd);
    return stat(path, &status) == 0 && S_ISCHR(status.st_mode) &&
           major(status.st_rdev) == MEMORY_DEVICES;
}

struct call {
    pid_t tid;
    size_t word_bytes;
    long number;
    uint64_t arguments[6];
};

static uint64_t word_at(const struct call *call, uint64_t address, uint64_t index)
{
    uint64_t word = 0;
    proc_read_memory(call->tid, address + index * call->word_bytes, &word, call->word_bytes);
    return word;
}

/* Makes it a plain transfer of the iovec in which this many bytes end. Returns how many of those
 * are in that one. */
static uint64_t choose_vector(struct call *call, uint64_t vectors, uint64_t count, uint64_t done)
{
    call->arguments[2] = 0;
    for (uint64_t i = 0; i < MIN(count, IOV_MAX) && done >= call->arguments[2]; i++) {
        done -= call->arguments[2];
        call->arguments[1] = word_at(call, vectors, 2 * i);
        call->arguments[2] = word_at(call, vectors, 2 * i + 1);
    }
    return done;
}

/* Turns a call that has moved this many bytes into one that moves the next. */
static bool advance(struct call *call, uint64_t done)
{
    enum { MESSAGE_VECTORS = 2, MESSAGE_VECTOR_COUNT = 3 };
    uint64_t *arguments = call->arguments, *buffer = &arguments[1], *size = &arguments[2];
    uint64_t message = arguments[1], no_buffer = 0;
    switch (call->number) {
    case SYS_write:
    case SYS_sendto:
        break;
    case SYS_writev:
        call->number = SYS_write;
        done = choose_vector(call, arguments[1], arguments[2], done);
        break;
    case SYS_sendmsg: /* only on a stream, which needs no address, is it ever short */
        *call = (struct call){
            call->tid, call->word_bytes, SYS_sendto, {arguments[0], 0, 0, arguments[2]}};
        done = choose_vector(call, word_at(call, message, MESSAGE_VECTORS),
                             word_at(call, message, MESSAGE_VECTOR_COUNT), done);
        break;
    case SYS_sendfile: /* which moves its own offset */
        buffer = &no_buffer;
        size = &arguments[3];
        break;
    case SYS_getrandom:
        buffer = &arguments[0];
        size = &arguments[1];
        break;
    default:
        if (!(call->number == SYS_read && reads_memory_device(call->tid, arguments[0])) &&
            !(call->number == SYS_recvfrom &&
              (arguments[3] & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL))
            return false;
    }
    if (done >= *size)
        return false;
    *buffer += done;
    *size -= done;
    return true;
}

/* 32-bit glibc reaches sockets through one call, whose arguments are in memory. */
static void unpack_socketcall(struct call *call)
{
    uint64_t kind = call->arguments[0], words = call->arguments[1];
    int count = kind == SYS_SEND || kind == SYS_RECV ? 4 : 6;
    for (int i = 0; i < 6; i++)
        call->arguments[i] = i < count ? word_at(call, words, i) : 0;
    call->number = kind == SYS_SEND || kind == SYS_SENDTO     ? SYS_sendto
                   : kind == SYS_RECV || kind == SYS_RECVFROM ? SYS_recvfrom
                   : kind == SYS_SENDMSG                      ? SYS_sendmsg
                                                              : OTHER_CALL;
}

static void run_next_piece(pid_t tid, struct rest_of_call *rest)
{
    struct user_regs_struct registers = rest->registers;
    struct call call = {.tid = tid, .word_bytes = traced_is_32_bit(&registers) ? 4 : 8};
    long done = (long)traced_result(&registers);
    call.number = tracee_call(tid, registers, call.arguments);
    if (call.number == SOCKETCALL)
        unpack_socketcall(&call);
    rest->has_entered = false;
    rest->is_running = done > 0 && advance(&call, done);
    if (rest->is_running)
        traced_set_syscall(&registers, traced_pc(&registers) - SYSCALL_CODE_BYTES, call.number,
                           call.arguments, COUNT_OF(call.arguments));
    tracee_set(tid, &registers);
}

void wakeup_undo(pid_t tid, struct rest_of_call *rest)
{
    if (!tracee_get(tid, &rest->registers))
        return;
    tracee_undo_interruption(tid, &rest->registers);
    run_next_piece(tid, rest);
}

void wakeup_drop_rest(pid_t tid, struct rest_of_call *rest)
{
    tracee_set(tid, &rest->registers);
    rest->is_running = false;
}

/* Returns whether a piece has ended, and is part of the total. */
static bool count_piece(pid_t tid, struct rest_of_call *rest)
{
    struct user_regs_struct registers;
    if (!rest->has_entered || !tracee_get(tid, &registers)) {
        rest->has_entered = true;
        return false;
    }
    long result = (long)traced_result(&registers);
    traced_add_to_result(&rest->registers, MAX(result, 0));
    wakeup_drop_rest(tid, rest);
    uint64_t arguments[6];
    long number = tracee_call(tid, registers, arguments);
    /* After a short one, the stop for the signal that ended it decides. */
    return (number == SYS_write || number == SYS_sendto) && (uint64_t)result == arguments[2];
}

void wakeup_follow_rest(pid_t tid, struct rest_of_call *rest)
{
    if (count_piece(tid, rest))
        run_next_piece(tid, rest);
}

void wakeup_end_rest(pid_t pid, pid_t tid, struct rest_of_call *rest)
{
    while (rest->is_running) {
        ptrace(PTRACE_INTERRUPT, tid, 0, 0);
        if (tracee_await_stop(pid, tid) != SYSCALL_STOP)
            wakeup_drop_rest(tid, rest);
        else if (count_piece(tid, rest), rest->is_running)
            ptrace(PTRACE_SYSCALL, tid, 0, 0);
    }
}

enum stop_harm wakeup_harm(pid_t pid, pid_t tid, bool is_32_bit)
{
    switch (call_number_from(is_32_bit, proc_thread_syscall(pid, tid))) {
    case SYS_futex:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall:
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_rt_sigsuspend:
    case SYS_flock:
#ifdef SYS_poll
    case SYS_poll:
    case SYS_select:
    case SYS_pause:
#endif
        return HARM_NONE;
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
    case SYS_rt_sigtimedwait:
    case SYS_accept:
    case SYS_accept4:
    case SYS_read:
        return HARM_TIMEOUT;
    case THREAD_RUNS:
        return HARM_UNLIKELY;
    default:
        return HARM_LIKELY;
    }
}
