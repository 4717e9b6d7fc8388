#include "child.h"

#include "common/macros.h"
#include "profile/languages.h"
#include "util/clock.h"
#include "util/helper_process.h"
#include "util/proc.h"
#include "util/stop_signals.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_job_stop(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

/* All but faults, those that report on our own I/O, and the one that wakes our tracer. */
static sigset_t watched_signals(bool with_job_stops)
{
    static const int own[] = {SIGSEGV, SIGBUS,  SIGILL,  SIGFPE, SIGTRAP,
                              SIGSYS,  SIGPIPE, SIGXFSZ, SIGURG};
    sigset_t set;
    sigfillset(&set);
    for (size_t i = 0; i < COUNT_OF(own); i++)
        sigdelset(&set, own[i]);
    for (int number = 1; number < NSIG && !with_job_stops; number++)
        if (is_job_stop(number))
            sigdelset(&set, number);
    return set;
}

/* With no command to follow, wick must stop with its job even while it waits to write. */
static void take_back_job_stops(void)
{
    sigset_t set;
    sigemptyset(&set);
    for (int number = 1; number < NSIG; number++)
        if (is_job_stop(number))
            sigaddset(&set, number);
    while (sigtimedwait(&set, NULL, &(struct timespec){0}) > 0)
        continue; /* these were for the command, which may have ended in answer */
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

static pid_t fork_with_socket(int *fd)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    pid_t pid = fork();
    *fd = ends[pid == 0];
    close(ends[pid != 0]);
    return pid;
}

/* Besides a signal's number, the watcher takes these. Any request ends the one before. */
enum { WAKE_ME_WITH_COMMAND = -1, NO_MORE_WAKING = SIGKILL };

static void wake_with_command(pid_t wick, pid_t command)
{
    enum { LOOK_EVERY_MS = 100 };
    char state[32];
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, LOOK_EVERY_MS) == 0)
        if (proc_status_field(proc_live_thread(command), "State", state, sizeof state) &&
            state[0] != 'T' && state[0] != 't')
            kill(wick, SIGCONT);
}

/* A signal sent to the whole process group, as Ctrl-C is, reaches the command by itself, and must
 * not arrive twice. Nothing in a signal says how it was addressed. So this bystander in the group
 * says whether it got one too. The kernel signals the newest members of a group first. It also
 * continues a stopped wick if the command is continued alone, or killed. */
__attribute__((noreturn)) static void watch_group(int fd, pid_t wick, pid_t command)
{
    prctl(PR_SET_NAME, "group-watcher");
    dup2(fd, STDIN_FILENO);
    close_from(STDIN_FILENO + 1);
    for (int number; recv(STDIN_FILENO, &number, sizeof number, 0) > 0;) {
        if (number == WAKE_ME_WITH_COMMAND) {
            wake_with_command(wick, command);
            continue;
        }
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, number);
        bool got_it = sigtimedwait(&set, NULL, &(struct timespec){0}) == number;
        send(STDIN_FILENO, &got_it, sizeof got_it, MSG_NOSIGNAL);
    }
    _exit(0);
}

static bool went_to_whole_group(const struct child *child, int number)
{
    bool got_it = false;
    if (send(child->watcher_fd, &number, sizeof number, MSG_NOSIGNAL) > 0 &&
        poll(&(struct pollfd){child->watcher_fd, POLLIN, 0}, 1, 1000) > 0)
        recv(child->watcher_fd, &got_it, sizeof got_it, 0);
    return got_it;
}

/* systemd names the process that its sockets and watchdog are for, and others ignore them. */
static void take_over_service(void)
{
    static const char *const names[] = {"LISTEN_PID", "WATCHDOG_PID", "SYSTEMD_EXEC_PID"};
    char pid[16];
    snprintf(pid, sizeof pid, "%d", getpid());
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = getenv(names[i]);
        if (value && strtol(value, NULL, 10) == getppid()) {
            setenv(names[i], pid, 1);
            unsetenv("LISTEN_PIDFDID"); /* an optional second name for wick's process */
        }
    }
}

__attribute__((noreturn)) static void run_when_released(int gate_fd, char **argv,
                                                        const char *const *variables)
{
    char go;
    take_over_service();
    for (; *variables; variables += 2)
        setenv(variables[0], variables[1], 1);
    languages_each (language)
        if (language->setting_name)
            setenv(language->setting_name, language->setting_value, 0);
    if (recv(gate_fd, &go, 1, 0) == 1) {
        execvp(argv[0], argv);
        int error_number = errno;
        send(gate_fd, &error_number, sizeof error_number, MSG_NOSIGNAL);
    }
    _exit(EXIT_NOT_FOUND);
}

int child_prepare(struct child *child, char **argv, const char *const *variables, bool is_job,
                  struct error *error)
{
    sigset_t watched = watched_signals(is_job), original_mask;
    sigprocmask(SIG_BLOCK, &watched, &original_mask);
    sighandler_t original_action = signal(SIGCHLD, SIG_DFL); /* SIG_IGN would lose its status */

    *child = (struct child){.watcher_fd = -1, .leads_job = is_job && getpgrp() == getpid()};
    child->pid = fork_with_socket(&child->gate_fd);
    if (child->pid < 0)
        return fail(error, "cannot start a process: %m");
    if (child->pid == 0) {
        /* Under Yama, this lets wick's helper trace the command as wick itself may. */
        prctl(PR_SET_PTRACER, getppid());
        signal(SIGCHLD, original_action);
        sigprocmask(SIG_SETMASK, &original_mask, NULL);
        run_when_released(child->gate_fd, argv, variables);
    }
    pid_t wick = getpid();
    child->watcher_pid = fork_with_socket(&child->watcher_fd);
    if (child->watcher_pid == 0)
        watch_group(child->watcher_fd, wick, child->pid);
    child->signal_fd = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return 0;
}

void child_adopt_orphans(struct child *child)
{
    proc_list_children(getpid(), &child->earlier_children);
    child->adopts_orphans = prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

static void collect_status(struct child *child, int flags)
{
    /* A look first: while another thread traces it, a wait would take that one's stops. */
    struct rusage usage;
    siginfo_t change = {0};
    if (child->has_ended || waitid(P_PID, child->pid, &change, WEXITED | WNOWAIT | flags) < 0 ||
        !change.si_pid || change.si_code == CLD_TRAPPED ||
        wait4(child->pid, &child->status, flags, &usage) != child->pid)
        return;
    child->has_ended = true;
    background_end(&child->background);
    if (child->has_borrowed_terminal)
        pass_terminal(child->pid, getpgrp());
    take_back_job_stops();
    child->peak_bytes = usage.ru_maxrss * 1024;
    child->cpu_ns = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * NS_PER_S +
                    (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * NS_PER_US;
}

/* The signal of the process's latest stop or continuation, or 0 if that has been taken. /proc would
 * show only its main thread, which may have ended. */
static int latest_change(pid_t pid, int flags)
{
    siginfo_t change = {0};
    waitid(P_PID, pid, &change, flags | WNOHANG);
    return change.si_code == CLD_STOPPED || change.si_code == CLD_CONTINUED ? change.si_status : 0;
}

/* With a pid, only if that process is still stopped. The signal is pending before the look, so
 * that a SIGCONT for both of us cannot come too early: it discards the signal. SIGSTOP cannot be
 * kept pending, so after such a SIGCONT it is the watcher that continues us. */
static void stop_self(int number, pid_t pid)
{
    if (number == SIGSTOP) {
        if (latest_change(pid, WSTOPPED))
            raise(number);
        return;
    }
    sigset_t set, mask;
    sigemptyset(&set);
    sigaddset(&set, number);
    pthread_sigmask(SIG_BLOCK, &set, &mask);
    raise(number);
    if (pid && !latest_change(pid, WSTOPPED))
        sigtimedwait(&set, NULL, &(struct timespec){0});
    else
        pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

/* Whether the command has made a group, as `timeout` does, that alone would be the job's. */
static bool has_split_job(const struct child *child)
{
    return child->leads_job && !child->has_ended && getpgid(child->pid) == child->pid &&
           getsid(child->pid) == getsid(0);
}

static bool is_for_terminal(int number)
{
    return number == SIGTTIN || number == SIGTTOU;
}

/* The kernel stops all of a group that touches the terminal, but `timeout` itself ignores that. */
static bool waits_for_terminal(pid_t leader)
{
    bool waits = is_for_terminal(latest_change(leader, WSTOPPED | WNOWAIT));
    pid_list children = {0};
    proc_list_children(leader, &children);
    vector_each (pid, &children)
        waits |= is_for_terminal(proc_stop_signal(*pid)) && getpgid(*pid) == leader;
    vector_free(&children);
    return waits;
}

/* Only on demand, since a later command of the pipeline, such as a pager, may be using it. */
static bool lend_terminal(struct child *child)
{
    if (!has_split_job(child) || child->got_stop_from_wick || foreground_group() != getpgrp() ||
        !waits_for_terminal(child->pid) || !pass_terminal(getpgrp(), child->pid))
        return false;
    child->has_borrowed_terminal = true;
    killpg(child->pid, SIGCONT);
    return true;
}

/* A shell sees only us, so we stop when the command suspends itself. SIGSTOP counts only if a
 * shell at the terminal would see it, or if the command answers a SIGTSTP with it. */
static void mirror_stop(struct child *child)
{
    bool may_answer =
        child->suspended_at_ns && clock_ns(CLOCK_MONOTONIC) - child->suspended_at_ns < 5 * NS_PER_S;
    int number = child->has_ended ? 0 : latest_change(child->pid, WSTOPPED | WNOWAIT);
    if (!number || lend_terminal(child))
        return;
    pid_t group = getpgid(child->pid), foreground = foreground_group();
    bool is_foreground = group > 0 && !child->background.group && group == foreground;
    if (number == SIGSTOP && !may_answer && !is_foreground && !(child->leads_job && foreground > 0))
        return;
    /* No shell would continue a session's first group, for which the kernel drops a SIGTSTP. */
    if (number == SIGSTOP && (child->background.group || getpgrp() == getsid(0)))
        number = SIGTSTP;
    struct sigaction action;
    if (child->background.group) {
        latest_change(child->pid, WSTOPPED);
        background_handle_stop(&child->background, number);
    } else if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL) {
        child->has_stopped_wick = true;
        child->got_stop_from_wick = false;
        if (is_foreground && group != getpgrp())
            child->terminal_group = group;
        send(child->watcher_fd, &(int){WAKE_ME_WITH_COMMAND}, sizeof(int), MSG_NOSIGNAL);
        stop_self(number, child->pid);
        went_to_whole_group(child, NO_MORE_WAKING);
    }
}

static bool watcher_has_pending(const struct child *child, int number)
{
    char text[32];
    return proc_status_field(child->watcher_pid, "ShdPnd", text, sizeof text) &&
           strtoull(text, NULL, 16) >> (number - 1) & 1;
}

/* Whether a SIGCONT was for us alone, while the command is stopped or after a stop signal for the
 * whole group. It may have discarded that signal here, but not in the watcher. */
static bool is_continue_owed(const struct child *child)
{
    char text[32];
    sigset_t own;
    bool has_stop = child->got_stop_of_group || latest_change(child->pid, WSTOPPED | WNOWAIT);
    if (!proc_status_field(child->watcher_pid, "ShdPnd", text, sizeof text) || sigpending(&own) < 0)
        return false;
    uint64_t watchers = strtoull(text, NULL, 16);
    for (int number = 1; number < NSIG; number++) {
        if (is_job_stop(number) && sigismember(&own, number)) /* which came after the SIGCONT */
            return false;
        if (is_job_stop(number) && watchers >> (number - 1) & 1)
            has_stop = went_to_whole_group(child, number);
    }
    return has_stop && !(watchers >> (SIGCONT - 1) & 1) && !child->is_next_continue_of_group;
}

/* Continues a watcher that SIGSTOP has stopped with its group. Then takes its SIGCONT, which may
 * already stand for the next one too. */
static void reset_watcher(struct child *child)
{
    sigset_t own;
    bool is_stopped = child->watcher_pid > 0 && (watcher_has_pending(child, SIGSTOP) ||
                                                 latest_change(child->watcher_pid, WSTOPPED));
    if (is_stopped)
        kill(child->watcher_pid, SIGCONT);
    child->is_next_continue_of_group = went_to_whole_group(child, SIGCONT) && !is_stopped &&
                                       sigpending(&own) == 0 && sigismember(&own, SIGCONT);
}

/* A SIGCONT may have been for us alone, or have overtaken a stop signal that we passed on. */
static void mirror_continue(struct child *child)
{
    /* Asked for both at once, the kernel misses a command that stops again between its looks. */
    bool is_in_same_stop = child->has_stopped_wick &&
                           !latest_change(child->pid, WCONTINUED | WNOWAIT) &&
                           !latest_change(child->pid, WSTOPPED | WNOWAIT);
    bool is_ours = is_continue_owed(child) || is_in_same_stop || child->got_stop_from_wick;
    reset_watcher(child);
    /* The shell has given the terminal and the signal only to the group that it knows. */
    bool is_in_that_group = getpgid(child->pid) == child->terminal_group;
    pid_t group = is_in_same_stop && is_in_that_group ? child->terminal_group : 0;
    if (group)
        pass_terminal(getpgrp(), group);
    if (!child->has_ended && is_ours)
        kill(group ? -group : has_split_job(child) ? -child->pid : child->pid, SIGCONT);
    child->suspended_at_ns = 0;
    child->got_stop_from_wick = child->got_stop_of_group = child->has_stopped_wick = false;
}

int child_release(struct child *child)
{
    int error_number = 0;
    send(child->gate_fd, "!", 1, MSG_NOSIGNAL);
    while (poll(&(struct pollfd){child->gate_fd, POLLIN, 0}, 1, 50) == 0)
        mirror_stop(child); /* the job may be suspended before the exec */
    recv(child->gate_fd, &error_number, sizeof error_number, 0); /* exec closes the other end */
    close(child->gate_fd);
    child->gate_fd = -1;
    return error_number;
}

/* As a container's PID 1, we are the parent of every orphan without having asked. */
static void reap_orphans(struct child *child)
{
    for (;;) {
        siginfo_t ended = {0};
        if ((getpid() != 1 && !child->adopts_orphans) ||
            waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT | __WNOTHREAD) < 0 ||
            !ended.si_pid || ended.si_code == CLD_TRAPPED || ended.si_pid == child->pid)
            return;
        if (waitpid(ended.si_pid, NULL, 0) == child->watcher_pid)
            child->watcher_pid = -1;
    }
}

static void pass_on_signal(struct child *child, int number, pid_t sender)
{
    bool is_for_group = went_to_whole_group(child, number);
    pid_t group = getpgid(child->pid);
    bool is_split = has_split_job(child);
    if (is_for_terminal(number) && is_for_group && child->has_borrowed_terminal &&
        pass_terminal(child->pid, getpgrp())) { /* a later command of the pipeline wants it back */
        killpg(getpgrp(), SIGCONT);
        return;
    }
    if (is_job_stop(number) && is_for_group && group != getpgrp() && !is_split) {
        stop_self(number, 0); /* the command has left the job */
        return;
    }
    if (number == SIGTSTP)
        child->suspended_at_ns = clock_ns(CLOCK_MONOTONIC);
    child->got_stop_of_group |= is_job_stop(number) && is_for_group;
    if (sender == child->pid || (is_for_group && group == getpgrp()))
        return;
    child->got_stop_from_wick |= is_job_stop(number);
    kill(is_for_group && (is_split || group == child->background.group) ? -group : child->pid,
         number);
}

/* Returns whether there were any. */
static bool take_signals(struct child *child)
{
    bool has_taken = false;
    for (struct signalfd_siginfo info; read(child->signal_fd, &info, sizeof info) > 0;) {
        int number = (int)info.ssi_signo;
        has_taken = true;
        if (number == SIGCHLD) {
            collect_status(child, WNOHANG);
            reap_orphans(child);
        } else if (number == SIGCONT) {
            if ((pid_t)info.ssi_pid != child->watcher_pid)
                mirror_continue(child);
        } else if (number == SIGXCPU && info.ssi_code == SI_KERNEL) {
            continue; /* for wick's own CPU time */
        } else if (child->has_ended) {
            sigset_t stops = stop_signals();
            child->interrupted |=
                number == SIGHUP ? sigismember(&stops, number) : number != SIGWINCH;
        } else {
            pass_on_signal(child, number, (pid_t)info.ssi_pid);
        }
    }
    return has_taken;
}

void child_poll(struct child *child, bool block)
{
    if (block)
        poll(&(struct pollfd){child->signal_fd, POLLIN, 0}, 1, -1);
    lend_terminal(child);
    while (take_signals(child)) /* all of them first, since a stop discards a pending SIGCONT */
        mirror_stop(child);
}

void child_dismiss(struct child *child)
{
    if (child->gate_fd >= 0)
        close(child->gate_fd);
    close(child->watcher_fd);
    if (child->watcher_pid > 0 && kill(child->watcher_pid, SIGKILL) == 0)
        waitpid(child->watcher_pid, NULL, 0);
    collect_status(child, 0);
}

int child_mirror_status(const struct child *child)
{
    if (!WIFSIGNALED(child->status))
        return WEXITSTATUS(child->status);
    int number = WTERMSIG(child->status);
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    prctl(PR_SET_DUMPABLE, 0); /* a core of ours would replace the command's */
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    raise(number);
    return 128 + number;
}
