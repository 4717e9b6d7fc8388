#include "ptrace/sleep.h"

#include "ptrace/descriptor.h"
#include "ptrace/filters.h"
#include "util/clock.h"
#include "util/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

enum { TEXT_BYTES = 1024 };

/* The text is empty if the file cannot be read. */
static char *read_text(pid_t tid, const char *name, char text[TEXT_BYTES])
{
    char path[64];
    snprintf(path, sizeof path, "task/%d/%s", tid, name);
    int fd = proc_open(tid, path, O_RDONLY);
    ssize_t size = fd < 0 ? 0 : read(fd, text, TEXT_BYTES - 1);
    if (fd >= 0)
        close(fd);
    text[MAX(size, 0)] = '\0';
    return text;
}

/* When the scheduler last accounted for the thread, which for a sleeper is when it fell asleep. */
static int64_t last_accounted_ns(pid_t tid)
{
    char text[TEXT_BYTES], *field = strstr(read_text(tid, "sched", text), "\nse.exec_start");
    if (!field || !(field = strchr(field, ':')))
        return 0;
    int64_t ms = strtoll(field + 1, &field, 10);
    return ms * NS_PER_MS + strtoll(field + (*field == '.'), NULL, 10);
}

static bool is_among(long number, const long *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (numbers[i] == number)
            return true;
    return false;
}

bool call_may_lose_descriptors(const struct tracee *tracee, const struct system_call *call)
{
    enum { MESSAGE = 1, FLAGS, CONTROL_SIZE = 5 };
    return call->number == SYS_recvmsg && call->arguments[FLAGS] & MSG_WAITALL &&
           tracee_word(tracee, call->arguments[MESSAGE], CONTROL_SIZE);
}

static enum stop_cost cost_of_transfer(const struct tracee *tracee, const struct system_call *call)
{
    int fd = (int)call->arguments[0];
    bool reads = call->number == SYS_read || call->number == SYS_readv;
    enum descriptor_kind kind = reads ? descriptor_guess_kind(tracee, fd) : DESCRIPTOR_OTHER;
    if (kind == DESCRIPTOR_TERMINAL)
        return descriptor_reads_plainly(tracee, fd) ? STOP_IS_EXACT : STOP_IS_HARMFUL;
    if (kind == DESCRIPTOR_PIPE)
        return STOP_IS_EXACT;
    if (call_may_lose_descriptors(tracee, call))
        return STOP_IS_HARMFUL;
    return filters_allow_detours(tracee->tid) ? STOP_NEEDS_TRANSFER : STOP_IS_HARMFUL;
}

/* ppoll and select go on with the time that was left at the stop, and so end later by its length.
 */
static enum stop_cost cost_of_call(const struct tracee *tracee, const struct system_call *call)
{
    static const long exact[] = {
        SYS_futex,    SYS_nanosleep, SYS_clock_nanosleep, SYS_restart_syscall, SYS_ppoll,
        SYS_pselect6, SYS_wait4,     SYS_waitid,          SYS_rt_sigsuspend,   SYS_flock,
        SYS_fcntl,    SYS_msgrcv,    SYS_msgsnd,          SYS_mq_timedreceive, SYS_mq_timedsend,
#ifdef SYS_poll
        SYS_poll,     SYS_select,    SYS_pause,
#endif
    };
    static const long timed[] = {
        SYS_epoll_pwait, SYS_epoll_pwait2, SYS_rt_sigtimedwait, SYS_semop, SYS_semtimedop,
#ifdef SYS_epoll_wait
        SYS_epoll_wait,
#endif
    };
    static const long transfers[] = {SYS_read,    SYS_readv,   SYS_recvfrom, SYS_recvmsg,
                                     SYS_write,   SYS_writev,  SYS_sendto,   SYS_sendmsg,
                                     SYS_accept,  SYS_accept4, SOCKETCALL,   SYS_sendfile,
                                     SENDFILE_32, SYS_recvmmsg};
    return is_among(call->number, exact, COUNT_OF(exact))           ? STOP_IS_EXACT
           : is_among(call->number, timed, COUNT_OF(timed))         ? STOP_NEEDS_TIMEOUT
           : is_among(call->number, transfers, COUNT_OF(transfers)) ? cost_of_transfer(tracee, call)
                                                                    : STOP_IS_HARMFUL;
}

static void read_call(const struct tracee *tracee, struct thread_sleep *sleep)
{
    enum { ARGUMENTS = 6, SP = ARGUMENTS, PC, FIELDS };
    char text[TEXT_BYTES], *next;
    uint64_t fields[FIELDS];
    long number = strtol(read_text(tracee->tid, "syscall", text), &next, 10);
    bool is_asleep = next != text;
    for (int i = 0; i < FIELDS; i++)
        fields[i] = strtoull(next, &next, 16);
    sleep->call = cpu_decode_call(tracee->is_32_bit, is_asleep ? number : NO_CALL, fields);
    sleep->sp = fields[SP];
    sleep->pc = fields[PC];
    sleep->cost = text[0] == 'r' ? STOP_FINDS_IT_RUNNING : cost_of_call(tracee, &sleep->call);
}

/* Returns its state's letter in /proc. */
static char read_state_and_cpu(pid_t tid, int *cpu)
{
    enum { STATE = 3, PROCESSOR = 39 }; /* the fields' numbers in proc(5) */
    char text[TEXT_BYTES], *state = strrchr(read_text(tid, "stat", text), ')');
    const char *space = state ? state + 1 : NULL;
    for (int field = STATE; space && field < PROCESSOR; field++)
        space = strchr(space + 1, ' ');
    *cpu = space ? (int)strtol(space, NULL, 10) : 0;
    return space ? state[2] : 'X';
}

static int64_t switches_of(pid_t tid)
{
    return proc_status_number(tid, "voluntary_ctxt_switches", 0, 0);
}

static int64_t transfers_of(pid_t tid)
{
    char text[TEXT_BYTES], *reads = strstr(read_text(tid, "io", text), "syscr:");
    const char *writes = strstr(text, "syscw:");
    size_t skip = strlen("syscr:");
    return reads && writes ? strtoll(reads + skip, NULL, 10) + strtoll(writes + skip, NULL, 10) : 0;
}

/* The idle threads of most programs wait like this, and the registers tell all about such a call.
 */
static bool is_endless_futex(const struct system_call *call)
{
    enum { TIMEOUT = 3 };
    return cpu_keeps_arguments && call->number == SYS_futex && !call->arguments[TIMEOUT];
}

void sleep_look(const struct tracee *tracee, struct thread_sleep *sleep)
{
    struct schedule before = {0}, after = {0};
    proc_schedule(tracee->pid, tracee->tid, &before);
    if (sleep->turns && sleep->turns == before.turns)
        return;
    struct thread_sleep found = {.turns = before.turns};
    read_call(tracee, &found);
    /* A thread in uninterruptible sleep would stop only later, in a call that nobody saw. */
    int state =
        found.cost == STOP_FINDS_IT_RUNNING ? 'R' : read_state_and_cpu(tracee->tid, &found.cpu);
    if (state == 'S' && !is_endless_futex(&found.call)) {
        found.switches = switches_of(tracee->tid);
        found.transfers = transfers_of(tracee->tid);
        found.left_cpu_ns = last_accounted_ns(tracee->tid);
    }
    if (state == 'S') {
        found.seen_ns = clock_ns(CLOCK_MONOTONIC);
        proc_schedule(tracee->pid, tracee->tid, &after);
    }
    if (state != 'S' || after.turns != before.turns) {
        sleep->cost = state == 'S' || state == 'R' ? STOP_FINDS_IT_RUNNING : STOP_IS_HARMFUL;
        sleep->turns = 0;
        return;
    }
    /* Some kernels do not say when it fell asleep, and then any timeout would start again. */
    if (!sleep->seen_ns && !found.left_cpu_ns && found.cost > STOP_FINDS_IT_RUNNING)
        found.cost = STOP_IS_HARMFUL;
    *sleep = found;
}

/* A thread that woke by itself, and was stopped just as it made its next call, has no more
 * switches. But it will have read or written what woke it. An interrupted call may count as one
 * transfer. */
bool sleep_was_ended_by_stop(const struct tracee *tracee, const struct thread_sleep *sleep)
{
    long number = sleep->call.number;
    bool is_transfer = number == SYS_read || number == SYS_readv || number == SYS_write ||
                       number == SYS_writev || number == SYS_sendfile;
    return sleep->switches && switches_of(tracee->tid) == sleep->switches + 1 &&
           transfers_of(tracee->tid) <= sleep->transfers + is_transfer + (number == SYS_sendfile);
}

/* Each CPU has a scheduler's clock of its own, which only a thread on that CPU can read. It leaves
 * out time that a hypervisor stole, and may be a little faster than CLOCK_MONOTONIC. */
int64_t sleep_start_ns(const struct thread_sleep *sleep)
{
    enum { MAX_DRIFT_RATIO = 1000 };
    cpu_set_t own, theirs;
    CPU_ZERO(&theirs);
    CPU_SET(sleep->cpu, &theirs);
    if (!sleep->left_cpu_ns || sched_getaffinity(0, sizeof own, &own) < 0 ||
        sched_setaffinity(0, sizeof theirs, &theirs) < 0)
        return sleep->seen_ns;
    clock_ns(CLOCK_THREAD_CPUTIME_ID); /* has the scheduler account for this thread now */
    int64_t slept_ns = last_accounted_ns((pid_t)syscall(SYS_gettid)) - sleep->left_cpu_ns;
    int64_t start_ns = clock_ns(CLOCK_MONOTONIC) - slept_ns + slept_ns / MAX_DRIFT_RATIO;
    sched_setaffinity(0, sizeof own, &own);
    return MIN(start_ns, sleep->seen_ns);
}
